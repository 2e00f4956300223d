//! The multigrid, on the device that `TWISTED_CLOVER_DEVICE` names. A wrong coarse level only slows a
//! solve, so these tests count iterations.

#[path = "../common/mod.rs"]
mod common;

#[allow(unused, reason = "the tests of the operator use the rest")]
#[path = "../dirac/fields.rs"]
mod fields;
#[allow(unused, reason = "the tests of the operator use the rest")]
#[path = "../dirac/setup.rs"]
mod setup;
#[path = "../dirac/systems.rs"]
mod systems;

mod bad_input;
mod batches;
mod converging;
mod files;
mod following;
mod gpu;
mod light;
mod memory;
mod schur;
mod slices;
mod solving;
mod stopping;
