//! Lattices split over ranks, on the device that `TWISTED_CLOVER_DEVICE` names. Each test starts this
//! same executable again under `mpirun`; on a GPU all ranks share it.

#[path = "../common/mod.rs"]
mod common;
#[cfg(target_os = "linux")]
#[path = "../common/fork.rs"]
mod fork;

mod bad_input;
mod communicator;
mod doublet;
mod dynamics;
mod heatbath;
mod launch;
mod memory;
mod mpirun;
mod multigrid;
mod operators;
mod pair;
mod settings;
mod slices;
mod solver;
mod systems;
mod threads;
