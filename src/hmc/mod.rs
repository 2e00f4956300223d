//! The quarks' part of hybrid Monte Carlo: fermion forces and rational approximations.

mod bilinear_halo;
pub(crate) mod fermion_force;
mod force_sum;
pub(crate) mod zolotarev;
