//! Observables, and the sources and contractions that they are made of.

mod batch_algebra;
pub(crate) mod contraction;
mod effective_mass;
pub(crate) mod gaussian;
pub(crate) mod momenta;
pub(crate) mod pion;
mod shift;
pub(crate) mod smeared_pion;
mod smearing_plan;
mod spinor;
