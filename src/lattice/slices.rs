//! The time slices and sites of the whole lattice that this rank holds.

use std::ops::{AddAssign, Range};

use bytemuck::Pod;
use twisted_clover_kernels::slices::spinors::OwnSlices;

use crate::{
    base::{error::Result, pool::lend},
    comm::ranks::Ranks,
    device::launch::Call,
    lattice::{handle::Lattice, reduction::Summing},
};

impl Lattice {
    /// This rank's sites of one parity in a time slice.
    pub(crate) fn slice_sites(&self) -> u32 {
        self.geometry().half_volume() / self.geometry().extents[3]
    }

    pub(crate) fn own_slices(&self) -> OwnSlices {
        OwnSlices {
            sites: self.slice_sites(),
            first: self.placement().origin[3],
            count: self.geometry().extents[3],
        }
    }

    /// The indices, within a parity, of this rank's sites in these time slices of the whole lattice.
    pub(crate) fn own_indices(&self, slices: Range<usize>) -> Range<u32> {
        let first_index = |t: usize| {
            let own = t.saturating_sub(self.origin()[3]).min(self.local_extents().t);
            own as u32 * self.slice_sites()
        };
        first_index(slices.start)..first_index(slices.end)
    }

    /// Runs a summing kernel whose grid has as many tiles for each of this rank's slices, and returns
    /// each value of each member on every slice of the whole lattice. The launch contract applies.
    pub(crate) unsafe fn reduce_by_slice<Args: Copy>(
        &self,
        call: Call<Args>,
    ) -> Result<Vec<Vec<f64>>> {
        let own = lend(&self.scratch().sums, |sums| {
            // SAFETY: the caller vouches for the arguments, and `collect` sizes the partial results.
            unsafe { sums.collect(call, self.summing())?.run(self.device()) }?;
            sums.split_values(self.own_slices().count);
            sums.read(Summing { device: self.device(), ranks: &Ranks::default() })
        });
        self.join_slices(&self.ranks().agree(own)?)
    }

    /// From rows with a sum for each of this rank's slices, to rows with the sum over all ranks for
    /// each slice of the whole lattice.
    pub(crate) fn join_slices<T: Pod + AddAssign>(&self, own: &[T]) -> Result<Vec<Vec<T>>> {
        let count = self.local_extents().t;
        let mut rows = vec![vec![T::zeroed(); self.extents().t]; own.len() / count];
        let first_times = self.ranks().gather(&[self.own_slices().first])?;
        for (first, theirs) in
            first_times.into_iter().zip(self.ranks().gather(own)?.chunks(own.len()))
        {
            for (row, parts) in rows.iter_mut().zip(theirs.chunks(count)) {
                row[first as usize..].iter_mut().zip(parts).for_each(|(sum, &part)| *sum += part);
            }
        }
        Ok(rows)
    }

    /// The index within its parity of a site of the whole lattice, if this rank has it.
    pub(crate) fn own_index(&self, site: [usize; 4]) -> Option<u32> {
        let geometry = self.geometry();
        let local = [0, 1, 2, 3].map(|axis| site[axis].wrapping_sub(self.origin()[axis]));
        let is_own = (0..4).all(|axis| local[axis] < geometry.extents[axis] as usize);
        is_own.then(|| geometry.site_at(local.map(|coordinate| coordinate as u32)).index())
    }
}
