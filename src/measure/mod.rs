//! Observables, and the sources and contractions that they are made of.

mod effective_mass;
pub(crate) mod pion;
mod spinor;
