//! Small buffers that calls borrow from their lattice, so that none need allocate.

use crate::{Lattice, device::lock, memory::Buffer, reduction::Sums};

#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) sums: Vec<Sums>,
    pub(crate) error_slots: Vec<Option<Buffer>>,
    #[cfg(feature = "mpi")]
    pub(crate) halos: Vec<crate::ranks::HaloBuffers>,
}

impl Lattice {
    /// Lends an item of one of the pools. The lock is not held meanwhile: a rayon thread that waits
    /// for a kernel may take up another call on the same lattice.
    pub(crate) fn borrowing<Item: Default, T>(
        &self,
        pool: fn(&mut Scratch) -> &mut Vec<Item>,
        work: impl FnOnce(&mut Item) -> T,
    ) -> T {
        let mut item = pool(&mut lock(self.scratch())).pop().unwrap_or_default();
        let outcome = work(&mut item);
        pool(&mut lock(self.scratch())).push(item);
        outcome
    }
}
