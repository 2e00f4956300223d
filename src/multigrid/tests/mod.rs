//! The parts of the multigrid against plain arithmetic in `f64`, on the device that
//! `TWISTED_CLOVER_DEVICE` names.

mod cycle;
mod fixture;
mod galerkin;
mod host;
mod kernels;
mod one_pass;
mod plain;
mod prolongator;
mod smoother;
