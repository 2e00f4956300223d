//! Smearing, the gradient flow and contractions, on the device that `TWISTED_CLOVER_DEVICE` names.

#[macro_use(assert_error)]
extern crate twisted_clover_testkit;

mod bad_input;
mod batches;
mod contraction;
mod covariance;
mod files;
mod flow;
mod gpu;
mod links;
mod quarks;
mod reference;
mod setup;
