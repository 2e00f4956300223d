//! Spinor and propagator files.

mod copy;
mod read;
mod write;

pub use read::{SpinorFile, read_spinors};
pub use write::{SpinorWriter, write_spinor_part, write_spinors};
