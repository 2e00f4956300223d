//! Reductions over a warp or a block, in one fixed order on the device and on the host.
//!
//! The order is the pairwise tree: neighbours first, then neighbouring pairs, and so on, with the
//! earlier operand always on the left. Five values give `((v0 v1) (v2 v3)) v4`. The operation needs
//! no identity and need not commute, and a floating-point sum has the same bits on every run.
//!
//! On the device, `warp_reduce` and `block_reduce` take one value from each thread. [`warp_tree`]
//! and [`block_tree`] give the same results from a slice, on either side.

#[cfg(target_arch = "nvptx64")]
mod device;

#[cfg(target_arch = "nvptx64")]
pub use device::{block_reduce, warp_reduce};

use crate::functor::BinaryOp;
use crate::lanes::WARP_SIZE;

/// The most threads that a block can have.
pub const MAX_BLOCK_SIZE: u32 = WARP_SIZE * WARP_SIZE;

/// What `warp_reduce` returns in lane 0 when lane `i` holds `values[i]`.
///
/// `values` is overwritten with partial results. `None` unless there are 1 to 32 of them.
///
/// ```
/// use twisted_clover_primitives::{functor::Plus, reduce::warp_tree};
///
/// // From left to right, each 1.0 would be rounded away.
/// assert_eq!(warp_tree(&mut [1e16, 0.0, 1.0, 1.0], Plus), Some(1e16 + 2.0));
/// ```
#[inline]
pub fn warp_tree<T: Copy, Op: BinaryOp<T>>(values: &mut [T], op: Op) -> Option<T> {
    if values.len() <= WARP_SIZE as usize { pairwise_tree(values, op) } else { None }
}

/// What `block_reduce` returns in thread 0 when thread `i` holds `values[i]`.
///
/// `values` is overwritten with partial results. `None` unless there are 1 to 1024 of them.
#[inline]
pub fn block_tree<T: Copy, Op: BinaryOp<T>>(values: &mut [T], op: Op) -> Option<T> {
    // A warp is a whole subtree, so the tree over the warps' results continues the same tree.
    if values.len() <= MAX_BLOCK_SIZE as usize { pairwise_tree(values, op) } else { None }
}

#[inline]
fn pairwise_tree<T: Copy, Op: BinaryOp<T>>(values: &mut [T], op: Op) -> Option<T> {
    let mut distance = 1;
    while distance < values.len() {
        let mut left = 0;
        while let Some(&right) = values.get(left + distance) {
            let partial = values.get_mut(left)?;
            *partial = op.apply(*partial, right);
            left += 2 * distance;
        }
        distance *= 2;
    }
    values.first().copied()
}
