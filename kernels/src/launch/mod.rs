//! How a body gets its threads, and how their partial values are combined.
//!
//! A warp takes one tile of 32 sites, of one parity and one member. A reducing body returns a value
//! for its site; each warp combines those by a fixed tree, and [`finish`] combines the warps. The
//! result therefore depends neither on the device nor on the size of a block.

#[cfg(target_arch = "x86_64")]
mod avx2;
mod body;
#[cfg(target_arch = "nvptx64")]
mod device;
mod entry;
pub mod finish;
mod gang;
mod grid;
#[cfg(not(target_arch = "nvptx64"))]
mod host;
mod reduction;
pub(crate) mod table;
pub(crate) mod team;

pub use body::Launch;
pub(crate) use body::{Body, Outlined};
pub use entry::Kernel;
pub(crate) use entry::{Entry, InTeams};
pub(crate) use gang::{InGangs, Lanes, Single, Wide};
pub use grid::{Grid, Thread, Walk};
pub(crate) use reduction::{Largest, Partial, Sum};
pub use reduction::{MAX_VALUES, Reduction};
