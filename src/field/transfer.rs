//! Copies from one layout to another: between fields, and to and from a caller's arrays.

use std::slice;

use twisted_clover_kernels::{
    faults::Faults,
    launch::{Grid, Kernel},
    layout::caller::Window,
    transfer::copy::CopyArgs,
};

use crate::{
    base::{error::Result, pool::lend},
    device::{
        array::{RawArray, check_apart},
        buffer::Buffer,
        launch::Call,
    },
    lattice::handle::Lattice,
};

/// A host array passes through at most this much device memory at a time.
const WINDOW_BYTES: usize = 256 << 20;

pub(super) type TransferKernel<From, To> = Option<Kernel<CopyArgs<From, To>>>;

/// A copying kernel, with a thread for each record of a field.
pub(crate) struct Transfer<'a, From, To> {
    pub(super) lattice: &'a Lattice,
    pub(super) kernel: TransferKernel<From, To>,
    pub(super) grid: Grid,
}

/// The launch contract applies to `from` and `to`.
impl<From: Copy, To: Copy> Transfer<'_, From, To> {
    /// Queues the copy, and checks no values.
    pub(super) unsafe fn queue(&self, from: From, to: To) -> Result<()> {
        // SAFETY: the caller's promise that `from` and `to` cover the grid.
        unsafe { self.launch(from, to, self.lattice.ignoring_faults()) }
    }

    /// Fails with the first site that `to` cannot hold.
    pub(crate) unsafe fn checked(&self, from: From, to: To) -> Result<()> {
        // SAFETY: the caller's promise that `from` and `to` cover the grid.
        self.lattice.checking_faults(|faults| unsafe { self.launch(from, to, faults) })
    }

    /// As [`Self::checked`], from a caller. `ends` gives `from` and `to` for a window on an array.
    pub(super) unsafe fn import(
        &self,
        arrays: &[Records<'_>],
        ends: impl Fn(usize, Window) -> (From, To),
    ) -> Result<()> {
        self.lattice.checking_faults(|faults| {
            // SAFETY: `ends` covers the grid by the caller's promise, and the arrays are only read.
            unsafe { self.through_windows(Direction::Import, arrays, ends, faults) }
        })
    }

    /// The reverse of [`Self::import`], with no check of the values. The arrays must be writable.
    pub(super) unsafe fn export(
        &self,
        arrays: &[Records<'_>],
        ends: impl Fn(usize, Window) -> (From, To),
    ) -> Result<()> {
        let ranks = self.lattice.ranks();
        let faults = self.lattice.ignoring_faults();
        ranks.agree(check_apart(arrays.iter().map(|records| records.array)))?;
        // SAFETY: the caller's promise that `ends` covers the grid and the arrays are writable.
        ranks.agree(unsafe { self.through_windows(Direction::Export, arrays, ends, faults) })
    }

    unsafe fn through_windows(
        &self,
        direction: Direction,
        arrays: &[Records<'_>],
        ends: impl Fn(usize, Window) -> (From, To),
        faults: Faults,
    ) -> Result<()> {
        // SAFETY: the caller vouches for `ends`, and a kernel stays within its window.
        arrays.iter().enumerate().try_for_each(|(array, records)| unsafe {
            let launch = |window| {
                let (from, to) = ends(array, window);
                self.launch(from, to, faults)
            };
            records.for_each_window(self.lattice, direction, launch)
        })
    }

    unsafe fn launch(&self, from: From, to: To, faults: Faults) -> Result<()> {
        let call = Call::new(self.kernel, self.grid, CopyArgs { from, to, faults })?;
        // SAFETY: the caller's promise that `from` and `to` cover the grid.
        unsafe { call.run(self.lattice.device()) }
    }
}

/// Which way the values go.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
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
        array.check(lattice.device(), count * values)?;
        Ok(Self { array, first: 0, count })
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

    /// These records as part `part` of a longer run.
    pub(crate) fn as_part(self, part: usize) -> Self {
        Self { first: part * self.count, ..self }
    }

    /// The array itself, which must be device memory.
    pub(crate) fn whole(&self) -> Window {
        Window { base: self.array.start, first: self.first as u64, count: self.count as u64 }
    }

    /// Calls `kernel` on windows that cover the array. To export, the array must be writable.
    unsafe fn for_each_window(
        &self,
        lattice: &Lattice,
        direction: Direction,
        mut kernel: impl FnMut(Window) -> Result<()>,
    ) -> Result<()> {
        if self.array.device.is_some() || !lattice.device().is_gpu() {
            return kernel(self.whole());
        }
        // SAFETY: the caller's promise.
        unsafe { self.stage(lattice, WINDOW_BYTES, direction, kernel) }
    }

    /// As [`Self::for_each_window`], for a host array that passes through `window_bytes` of
    /// device memory.
    unsafe fn stage(
        &self,
        lattice: &Lattice,
        window_bytes: usize,
        direction: Direction,
        mut kernel: impl FnMut(Window) -> Result<()>,
    ) -> Result<()> {
        let record_bytes = self.array.bytes() / self.count;
        let per_window = (window_bytes / record_bytes).min(self.count);
        let window_bytes = per_window * record_bytes;
        lend(&lattice.scratch().windows, |slot| {
            let allocate = || Buffer::zeroed(lattice.device(), window_bytes);
            let staged = Buffer::at_least(slot, window_bytes, allocate)?;
            for first in (0..self.count).step_by(per_window) {
                let count = per_window.min(self.count - first);
                let window = Window {
                    base: staged.start(),
                    first: (self.first + first) as u64,
                    count: count as u64,
                };
                let host = self.array.start.wrapping_add(first * record_bytes);
                let bytes = count * record_bytes;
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
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::{array::sealed::Array as _, handle::Device};

    /// Only a GPU stages its arrays, so no other test does on the CPU.
    #[test]
    fn windows_cover_a_part_and_number_its_records_within_the_whole() {
        let lattice = Lattice::new(&Device::cpu(), [2; 4].into()).unwrap();
        let mut values = [0_u64; 7];
        let records = Records { array: values.raw_mut(), first: 0, count: 7 }.as_part(2);
        // SAFETY: the array is borrowed exclusively, and a window holds `count` records.
        let outcome = unsafe {
            records.stage(&lattice, 3 * size_of::<u64>(), Direction::Export, |window| {
                let base = window.base.cast::<u64>();
                (0..window.count).for_each(|k| base.add(k as usize).write(window.first + k));
                Ok(())
            })
        };
        assert_eq!((outcome, values), (Ok(()), [14, 15, 16, 17, 18, 19, 20]));
    }
}
