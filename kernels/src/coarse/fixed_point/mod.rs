//! A patch of integers times segments that are rounded to 16-bit fixed point.
//!
//! Each segment of each source gets a scale of its own. The sums over a patch are then exact
//! integers, so tensor cores and a CPU's loops give the same bits, whatever else is in the batch.
//! A patch in 16 bits is taken as two of bytes, its high and its low *digits*.

mod factors;
#[cfg(not(target_arch = "nvptx64"))]
mod loops;
#[cfg(target_arch = "nvptx64")]
mod tensor_cores;

pub(super) use factors::{Factors, GROUP};
#[cfg(not(target_arch = "nvptx64"))]
pub(super) use loops::Sums;
#[cfg(target_arch = "nvptx64")]
pub(super) use tensor_cores::Sums;
