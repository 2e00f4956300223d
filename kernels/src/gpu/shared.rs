//! Writing records of awkward sizes through shared memory, so that a warp's stores are contiguous.

use twisted_clover_primitives::magic::Divisor;

use crate::launch::Thread;

/// The bytes that a lane moves at a time. Every record is a multiple of it.
pub(crate) const WORD: usize = 8;

/// Has `fill` write this thread's record of `words` words, at most `MAX_WORDS`, for `address`.
/// Nothing is written to a null address. On the GPU, the block must be a single warp.
#[inline(always)]
pub(crate) unsafe fn write_record<const MAX_WORDS: usize>(
    thread: Thread,
    address: *mut u8,
    words: Divisor,
    fill: impl FnOnce(*mut u8),
) {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            use core::arch::asm;

            use twisted_clover_primitives::warp::{WARP_SIZE, first_lanes_mask, lane_id, shuffle_idx};

            use super::memory::store_part;

            // An odd stride puts the lanes' records in different banks.
            let mask = first_lanes_mask(thread.lanes);
            let lane = lane_id();
            let stride = words.get() | 1;
            let staged: *mut u64;
            // SAFETY: each lane fills its own part of the buffer, and reads the others' only after
            // the barrier; the mask names exactly the lanes that run the body.
            unsafe {
                asm!(
                    "{{ .shared .align 8 .b64 records[{length}]; cvta.shared.u64 {staged}, records; }}",
                    length = const (MAX_WORDS | 1) * WARP_SIZE as usize,
                    staged = out(reg64) staged,
                    options(nostack),
                );
                fill(staged.add((lane * stride) as usize).cast());
                super::warp::synchronize(thread);
                for round in 0..words.get() {
                    let (record, word) = words.div_rem(round * thread.lanes + lane);
                    let value = *staged.add((record * stride + word) as usize);
                    let start = shuffle_idx(mask, address as u64, record) as *mut u8;
                    if !start.is_null() {
                        store_part(&value, 0, WORD, start.add(word as usize * WORD));
                    }
                }
            }
        }
        _ => {
            let _ = (thread, words);
            if !address.is_null() {
                fill(address);
            }
        }
    }
}
