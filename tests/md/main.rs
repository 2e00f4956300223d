//! What moves the links, on the device that `TWISTED_CLOVER_DEVICE` names.

#[macro_use(assert_error)]
extern crate twisted_clover_testkit;

mod bad_input;
mod chain;
mod distribution;
mod forces;
mod gpu;
mod momenta;
mod monomials;
mod reference;
mod refusals;
mod setup;
mod trajectory;
mod update;
