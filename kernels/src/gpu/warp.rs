//! Cooperation within a warp. Every thread that has a site must make the same calls.

use bytemuck::Pod;
#[cfg(target_arch = "nvptx64")]
use twisted_clover_primitives::warp::{exchange, first_lanes_mask};

#[cfg(target_arch = "nvptx64")]
use super::memory::{Access, load_part, store_part};
use crate::launch::Thread;

/// This thread's lane; on the CPU, the first.
#[inline(always)]
pub(crate) fn lane() -> u32 {
    core::cfg_select! {
        target_arch = "nvptx64" => super::thread::thread_idx_x() % twisted_clover_primitives::lanes::WARP_SIZE,
        _ => 0,
    }
}

/// Waits for the other threads of the warp. The assembler moves no load across this.
#[inline(always)]
pub(crate) fn synchronize(thread: Thread) {
    core::cfg_select! {
        // SAFETY: the mask names exactly the lanes that run the body.
        target_arch = "nvptx64" => unsafe {
            core::arch::asm!("bar.warp.sync {};", in(reg32) first_lanes_mask(thread.lanes), options(nostack));
        },
        _ => {
            let _ = thread;
        }
    }
}

/// Whether `condition` holds in any thread of the warp; on the CPU, in this thread.
#[inline(always)]
pub(crate) fn vote_any(thread: Thread, condition: bool) -> bool {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            let any: u32;
            // SAFETY: the mask names exactly the lanes that run the body.
            unsafe {
                core::arch::asm!(
                    "{{ .reg .pred p; setp.ne.u32 p, {condition}, 0;",
                    "vote.sync.ballot.b32 {any}, p, {mask}; }}",
                    any = out(reg32) any,
                    condition = in(reg32) u32::from(condition),
                    mask = in(reg32) first_lanes_mask(thread.lanes),
                    options(nomem, nostack),
                );
            }
            any != 0
        }
        _ => {
            let _ = thread;
            condition
        }
    }
}

/// Reads this thread's record, a multiple of 32 bytes long, from an array of such records. A null
/// address gives zeros.
///
/// Alone, each load would take half of a 32-byte memory sector. So two lanes read a sector of the
/// first one's record, then of the second one's, and exchange halves.
#[inline(always)]
pub(crate) unsafe fn load_record<T: Pod>(thread: Thread, address: *const u8) -> T {
    let mut record = T::zeroed();
    core::cfg_select! {
        target_arch = "nvptx64" => {
            // SAFETY: each address is null or a whole record's, and a warp's lanes come in pairs.
            unsafe {
                let pair = Pair::new(thread, address);
                for at in (0..size_of::<T>() / SECTOR).map(|sector| sector * SECTOR) {
                    let mut halves = [[0; 4]; 2];
                    for lane in 0..2 {
                        if let Some(address) = pair.half(lane, at) {
                            load_part(&mut halves[lane], 0, 16, address, Access::Coherent);
                        }
                    }
                    bytemuck::bytes_of_mut(&mut record)[at..at + SECTOR]
                        .copy_from_slice(bytemuck::bytes_of(&pair.exchange(halves)));
                }
            }
        }
        _ => {
            let _ = thread;
            if !address.is_null() {
                // SAFETY: an address that is not null has a whole record.
                record = unsafe { address.cast::<T>().read_unaligned() };
            }
        }
    }
    record
}

/// The reverse of [`load_record`]. Nothing is written to a null address.
#[inline(always)]
pub(crate) unsafe fn store_record<T: Pod>(thread: Thread, address: *mut u8, record: &T) {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            // SAFETY: each address is null or its lane's own record, and lanes come in pairs.
            unsafe {
                let pair = Pair::new(thread, address);
                for at in (0..size_of::<T>() / SECTOR).map(|sector| sector * SECTOR) {
                    let sector = &bytemuck::bytes_of(record)[at..at + SECTOR];
                    let halves = pair.exchange(bytemuck::pod_read_unaligned(sector));
                    for lane in 0..2 {
                        if let Some(address) = pair.half(lane, at) {
                            store_part(&halves[lane], 0, 16, address);
                        }
                    }
                }
            }
        }
        _ => {
            let _ = thread;
            if !address.is_null() {
                // SAFETY: an address that is not null is this thread's own record.
                unsafe { address.cast::<T>().write_unaligned(*record) };
            }
        }
    }
}

#[cfg(target_arch = "nvptx64")]
const SECTOR: usize = 32;

/// Two neighbouring lanes and the addresses of their records.
#[cfg(target_arch = "nvptx64")]
struct Pair {
    mask: u32,
    records: [u64; 2],
    /// Where this lane's half lies in a sector.
    half: u64,
}

#[cfg(target_arch = "nvptx64")]
impl Pair {
    #[inline(always)]
    unsafe fn new(thread: Thread, address: *const u8) -> Self {
        let mask = first_lanes_mask(thread.lanes);
        let address = address as u64;
        // SAFETY: the mask names exactly the lanes that run the body.
        let records = unsafe { exchange::<2, 0, u64>(mask, address, address) }.into();
        Self { mask, records, half: u64::from(thread.index % 2) * 16 }
    }

    /// This lane's half of the sector at byte `at` of the record of the pair's first or second lane.
    #[inline(always)]
    fn half(&self, lane: usize, at: usize) -> Option<*mut u8> {
        let record = self.records[lane];
        (record != 0).then_some((record + self.half + at as u64) as *mut u8)
    }

    #[inline(always)]
    unsafe fn exchange(&self, [a, b]: [[u32; 4]; 2]) -> [[u32; 4]; 2] {
        // SAFETY: the mask names exactly the lanes that run the body.
        unsafe { exchange::<2, 0, _>(self.mask, a, b) }.into()
    }
}
