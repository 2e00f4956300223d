//! The time slices and sites of the whole lattice that this rank holds.

use std::ops::Range;

use twisted_clover_kernels::slices::spinors::OwnSlices;

use crate::lattice::handle::Lattice;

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

    /// The index within its parity of a site of the whole lattice, if this rank has it.
    pub(crate) fn own_index(&self, site: [usize; 4]) -> Option<u32> {
        let geometry = self.geometry();
        let local = [0, 1, 2, 3].map(|axis| site[axis].wrapping_sub(self.origin()[axis]));
        let is_own = (0..4).all(|axis| local[axis] < geometry.extents[axis] as usize);
        is_own.then(|| geometry.site_at(local.map(|coordinate| coordinate as u32)).index())
    }
}
