//! Small buffers that calls borrow from their lattice, so that none need allocate.

use std::sync::Mutex;

use crate::{device::lock, memory::Buffer, reduction::Sums};

#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) sums: Mutex<Vec<Sums>>,
    pub(crate) error_slots: Mutex<Vec<Option<Buffer>>>,
    #[cfg(feature = "mpi")]
    pub(crate) halos: Mutex<Vec<crate::ranks::HaloBuffers>>,
}

/// Lends an item of a pool. The lock is not held meanwhile: a rayon thread that waits for a kernel or
/// a copy may take up another call that needs the same pool.
pub(crate) fn lend<Item: Default, T>(
    pool: &Mutex<Vec<Item>>,
    work: impl FnOnce(&mut Item) -> T,
) -> T {
    let mut item = lock(pool).pop().unwrap_or_default();
    let outcome = work(&mut item);
    lock(pool).push(item);
    outcome
}
