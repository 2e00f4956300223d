//! Runs the program as a user would, on the device that `TWISTED_CLOVER_DEVICE` names.

mod apply;
mod bad_input;
mod bench;
mod files;
mod flow;
mod folder;
mod heatbath;
mod hmc;
#[cfg(unix)]
mod hmc_restarts;
#[cfg(unix)]
mod nothing_lost;
mod pion;
#[cfg(feature = "mpi")]
mod ranks;
mod slices;
mod smearing;
mod solve;
mod systems;
