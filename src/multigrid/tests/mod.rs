//! The parts of the multigrid against plain arithmetic in `f64`, on the device that
//! `TWISTED_CLOVER_DEVICE` names.

mod coarse;
mod cycle;
mod fixture;
mod host;
mod kernels;
mod plain;
mod prolongator;
