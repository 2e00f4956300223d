//! What moves the links: the gauge action and its heatbath, the link update, and forces.

pub(crate) mod action;
#[cfg(feature = "mpi")]
mod bilinear_halo;
pub(crate) mod bilinears;
pub(crate) mod evolving_gauge;
pub(crate) mod force_sum;
mod gauge_force;
pub(crate) mod heatbath;
mod pass;
