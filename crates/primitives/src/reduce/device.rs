//! The pairwise tree across threads: shuffles within a warp, shared memory between warps.

use core::arch::{asm, nvptx};
use core::marker::PhantomData;

use bytemuck::Pod;

use crate::functor::BinaryOp;
use crate::warp::{WARP_SIZE, first_lanes_mask, lane_id, shuffle_down};
use crate::words::{from_words, word};

/// Combines the `value` of the first `lanes` lanes of a warp. Only lane 0 gets the result.
///
/// It has the bits of [`warp_tree`](super::warp_tree). What other lanes get is unspecified.
///
/// # Safety
///
/// `lanes` is from 1 to 32. Exactly the first `lanes` lanes make this call, with the same `lanes`.
#[inline(always)]
pub unsafe fn warp_reduce<T: Pod, Op: BinaryOp<T>>(mut value: T, lanes: u32, op: Op) -> T {
    let (mask, lane) = (first_lanes_mask(lanes), lane_id());
    for step in 0..WARP_SIZE.ilog2() {
        let distance = 1 << step;
        // SAFETY: the mask names exactly the lanes that call.
        let right = unsafe { shuffle_down(mask, value, distance) };
        if lane + distance < lanes {
            value = op.apply(value, right);
        }
    }
    value
}

/// Combines the `value` of every thread of a block. Only thread 0 gets the result.
///
/// It has the bits of [`block_tree`](super::block_tree). What other threads get is unspecified.
/// A kernel may call it any number of times, in a loop too. Each call site takes shared memory for
/// 32 values.
///
/// # Safety
///
/// The block is one-dimensional, and all its threads reach this same call together.
#[inline(always)]
pub unsafe fn block_reduce<T: Pod, Op: BinaryOp<T>>(value: T, op: Op) -> T {
    // SAFETY: these only read special registers.
    let (thread, threads) = unsafe { (nvptx::_thread_idx_x(), nvptx::_block_dim_x()) };
    let (warp, warps) = (thread / WARP_SIZE, threads.div_ceil(WARP_SIZE));
    let lanes = (threads - warp * WARP_SIZE).min(WARP_SIZE);

    // SAFETY: in a one-dimensional block this warp has `lanes` threads, and all of them are here.
    let partial = unsafe { warp_reduce(value, lanes, op) };
    // SAFETY: all threads are here. A block has at most 32 warps, and one thread writes each slot,
    // between two barriers: the first waits for the readers of an earlier pass through this call.
    let partials = unsafe {
        let partials = WarpSlots::declare();
        nvptx::_syncthreads();
        if thread % WARP_SIZE == 0 {
            partials.store(warp, partial);
        }
        nvptx::_syncthreads();
        partials
    };
    if thread < warps {
        // SAFETY: exactly the first `warps` lanes of warp 0 are here, and their slots are written.
        unsafe { warp_reduce(partials.load(thread), warps, op) }
    } else {
        partial
    }
}

/// One `T` for each warp, in shared memory. Word-major, so that the readers hit different banks.
struct WarpSlots<T> {
    address: u32,
    values: PhantomData<T>,
}

impl<T: Pod> WarpSlots<T> {
    const WORDS: usize = size_of::<T>().div_ceil(4);

    /// A `static` would land in global memory, so the buffer is declared in PTX. Each copy of this
    /// code declares its own: a barrier must follow directly, which the compiler cannot duplicate
    /// into divergent branches.
    #[inline(always)]
    fn declare() -> Self {
        let address;
        // SAFETY: this only takes the address of a new buffer, whose name ends with the braces.
        unsafe {
            asm!(
                "{{ .shared .align 4 .b32 warp_slots[{words}]; mov.u32 {address}, warp_slots; }}",
                // PTX has no empty arrays.
                words = const if Self::WORDS == 0 { 1 } else { Self::WORDS * WARP_SIZE as usize },
                address = out(reg32) address,
                options(nostack),
            );
        }
        Self { address, values: PhantomData }
    }

    #[inline(always)]
    fn word_address(&self, slot: u32, index: usize) -> u32 {
        self.address + 4 * (index as u32 * WARP_SIZE + slot)
    }

    /// # Safety
    ///
    /// `slot < 32`, and no other thread uses it until the next barrier.
    #[inline(always)]
    unsafe fn store(&self, slot: u32, value: T) {
        for index in 0..Self::WORDS {
            // SAFETY: the address is inside the buffer, and the caller rules out a race.
            unsafe {
                asm!(
                    "st.shared.b32 [{}], {};",
                    in(reg32) self.word_address(slot, index),
                    in(reg32) word(&value, index),
                    options(nostack),
                );
            }
        }
    }

    /// # Safety
    ///
    /// `slot` was written before the last barrier, and is not written again before the next.
    #[inline(always)]
    unsafe fn load(&self, slot: u32) -> T {
        from_words(|index| {
            let loaded;
            // SAFETY: the address is inside the buffer, and the caller rules out a race.
            unsafe {
                asm!(
                    "ld.shared.b32 {}, [{}];",
                    out(reg32) loaded,
                    in(reg32) self.word_address(slot, index),
                    options(readonly, nostack),
                );
            }
            loaded
        })
    }
}
