//! Lattices split over ranks, on the device that `TWISTED_CLOVER_DEVICE` names. Each test starts this
//! same executable again under `mpirun`; on a GPU all ranks share it.

#[macro_use(assert_error)]
extern crate twisted_clover_testkit;

mod bad_input;
mod calls;
mod communicator;
mod doublet;
mod dynamics;
#[cfg(feature = "io")]
mod files;
mod heatbath;
mod large;
mod launch;
mod memory;
mod mirror;
mod multigrid;
mod multigrid_doublet;
mod operators;
mod pair;
mod settings;
mod slices;
mod smearing;
mod solver;
mod systems;
mod threads;
mod transports;
