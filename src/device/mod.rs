//! The CPU and GPUs: their memory, and how a kernel is launched.

pub(crate) mod array;
pub(crate) mod backend;
pub(crate) mod buffer;
pub(crate) mod cpu;
#[cfg(feature = "cuda")]
pub(crate) mod cuda;
pub(crate) mod handle;
pub(crate) mod launch;
pub(crate) mod memory;
pub(crate) mod owned;
pub(crate) mod queue;
pub(crate) mod recycling;
mod spares;
pub(crate) mod tuning;
