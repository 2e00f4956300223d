//! Bringing a caller's array within reach of the import and export kernels.

use std::slice;

use twisted_clover_kernels::layout::caller::{SiteRecords, Window};

use crate::{Lattice, Result, Sites, array::RawArray, memory::Buffer};

/// A host array passes through at most this much device memory at a time.
const WINDOW_BYTES: usize = 256 << 20;

/// Which way the values go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Direction {
    Import,
    Export,
}

/// A caller's array as a run of equal records.
#[derive(Clone, Copy)]
pub(crate) struct Records<'a> {
    array: RawArray<'a>,
    /// The number that the kernel gives to the array's first record.
    first: usize,
    count: usize,
}

impl<'a> Records<'a> {
    /// Fails unless the array is `count` records of `values` values.
    pub(crate) fn local(
        lattice: &Lattice,
        array: RawArray<'a>,
        count: usize,
        values: usize,
    ) -> Result<Self> {
        array.check(lattice.device(), count * values).map(|()| Self { array, first: 0, count })
    }

    /// As [`Self::local`], failing on every rank if it does on one.
    pub(crate) fn new(
        lattice: &Lattice,
        array: RawArray<'a>,
        count: usize,
        values: usize,
    ) -> Result<Self> {
        lattice.ranks().agree(Self::local(lattice, array, count, values))
    }

    /// The same records as part `part` of a longer run.
    pub(crate) fn as_part(self, part: usize) -> Self {
        Self { first: part * self.count, ..self }
    }

    /// The array itself, which must be device memory.
    pub(crate) fn whole(&self) -> Window {
        Window { base: self.array.start, first: self.first as u64, count: self.count as u64 }
    }

    /// Calls `kernel` on windows that cover the array. To export, the array must be writable.
    pub(crate) unsafe fn for_each_window(
        &self,
        lattice: &Lattice,
        direction: Direction,
        mut kernel: impl FnMut(Window) -> Result<()>,
    ) -> Result<()> {
        let device = lattice.device();
        if self.array.device.is_some() || !device.is_gpu() {
            return kernel(self.whole());
        }
        let record_bytes = self.array.bytes() / self.count;
        let per_window = (WINDOW_BYTES / record_bytes).min(self.count);
        let staged = Buffer::zeroed(device, per_window * record_bytes)?;
        for first in (0..self.count).step_by(per_window) {
            let count = per_window.min(self.count - first);
            let window = Window {
                base: staged.start(),
                first: (self.first + first) as u64,
                count: count as u64,
            };
            let (host, bytes) =
                (self.array.start.wrapping_add(first * record_bytes), count * record_bytes);
            if direction == Direction::Import {
                // SAFETY: these records lie within the borrowed array.
                staged.write(unsafe { slice::from_raw_parts(host, bytes) })?;
            }
            kernel(window)?;
            if direction == Direction::Export {
                // SAFETY: as above, and the caller vouches that it is writable.
                staged.read(unsafe { slice::from_raw_parts_mut(host, bytes) })?;
            }
        }
        Ok(())
    }
}

impl Lattice {
    /// A window of records in this lattice's site order.
    pub(crate) fn site_records(&self, window: Window, sites: Sites) -> SiteRecords {
        SiteRecords {
            window,
            order: self.site_order(self.convention()),
            all_sites: sites == Sites::All,
        }
    }
}
