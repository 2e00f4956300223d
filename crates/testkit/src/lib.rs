//! The fixtures that more than one of twisted-clover's test suites uses.

#![expect(missing_docs, reason = "a fixture has a comment only where its name is not enough")]

#[cfg(feature = "library")]
pub mod device;
#[cfg(feature = "library")]
pub mod fields;
pub mod files;
#[cfg(target_os = "linux")]
pub mod fork;
pub mod mpirun;
#[cfg(feature = "library")]
pub mod setup;
#[cfg(feature = "library")]
pub mod systems;
