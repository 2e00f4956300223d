//! The multigrid, on the device that `TWISTED_CLOVER_DEVICE` names. A wrong coarse level only slows a
//! solve, so these tests count iterations.

mod bad_input;
mod batches;
mod choosing;
mod converging;
mod doublet;
mod files;
mod following;
mod gpu;
mod light;
mod memory;
mod schur;
mod slices;
mod solving;
mod stopping;
mod trajectory;
