//! Kernels that tell one time slice from another. Within a parity, the sites of a slice are
//! consecutive.

pub mod open;
pub mod spinors;
pub mod table;
