//! The host's threads, for the library and for its files alike.
//!
//! Internal to `twisted-clover`: nothing here is a stable interface.

#![forbid(unsafe_code)]

mod pool;
mod process;

pub use pool::{watch_for_forks, with_threads};
pub use process::Process;
