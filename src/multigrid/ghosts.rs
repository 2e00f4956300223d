//! Fetching what the neighbouring ranks hold at the ghost sites of a level.

use std::array;

use twisted_clover_kernels::{geometry::Sense, layout::patches::Segments};

use crate::{
    base::error::Result,
    lattice::{faces::BufferRetention, handle::Lattice},
    multigrid::{
        aggregation::CHIRALITIES,
        grid::CoarseGrid,
        patches::Patches,
        select::{Record, Selection},
    },
};

/// The segments or patches that a rank sends. It gets as many back, in the same order.
pub(super) struct Ghosts {
    lattice: Lattice,
    sent: Selection,
    /// How many are sent, by direction and then by the edge of the receiver.
    faces: [[usize; 2]; 4],
}

impl Ghosts {
    /// `sent` lists the records for a direction and an edge of the receiver. None if all are empty.
    fn new(lattice: &Lattice, sent: impl Fn(usize, Sense) -> Vec<u32>) -> Result<Option<Self>> {
        let lists: [_; 4] = array::from_fn(|d| Sense::BOTH.map(|edge| sent(d, edge)));
        let all = lists.as_flattened().concat();
        if all.is_empty() {
            return Ok(None);
        }
        Ok(Some(Self {
            lattice: lattice.clone(),
            sent: Selection::new(lattice, &all)?,
            faces: lists.map(|pair| pair.map(|list| list.len())),
        }))
    }

    /// The ghosts of vectors on one parity, beyond both edges.
    pub(super) fn of_vectors(
        lattice: &Lattice,
        grid: CoarseGrid,
        parity: usize,
    ) -> Result<Option<Self>> {
        Self::new(lattice, |direction, edge| {
            let face = grid.face(direction, edge);
            // Like the rank's own sites, ghost sites come in pairs with one of each parity.
            let sites =
                face.chunks(2).map(|pair| pair[usize::from(grid.parity(pair[0]) != parity)]);
            sites.flat_map(|site| CHIRALITIES.map(|side| grid.segment(site, side))).collect()
        })
    }

    /// The ghosts of patches beyond one edge. `sent` lists those for each direction.
    pub(super) fn of_patches(
        lattice: &Lattice,
        beyond: Sense,
        sent: impl Fn(usize) -> Vec<u32>,
    ) -> Result<Option<Self>> {
        Self::new(lattice, |d, edge| if edge == beyond { sent(d) } else { Vec::new() })
    }

    pub(super) fn count(&self) -> u32 {
        self.sent.count()
    }

    /// Has `read` queue its work on the vectors `own`, with the ghost segments as their second run.
    /// `own` must be of the grid and parity that these ghosts were made for, with that many sources.
    pub(super) unsafe fn with_vectors(
        &self,
        own: Segments,
        sources: usize,
        read: impl FnOnce(Segments) -> Result<()>,
    ) -> Result<()> {
        let record = Record::segment(sources);
        let joined =
            |arrived| Segments { runs: [own.runs[0], record.packed(arrived).runs[0]], ..own };
        // SAFETY: the caller's promise.
        unsafe {
            self.exchange(record, own, BufferRetention::Kept, |arrived| read(joined(arrived)))
        }
    }

    /// Fills the end of `patches`, after the rank's `own`.
    pub(super) fn append_to(&self, patches: &mut Patches, own: u32) -> Result<()> {
        let record = Record::patches(patches.format().bytes());
        let base = patches.array_mut(own + self.count())?.base;
        let appended = base.wrapping_add(own as usize * record.bytes());
        let bytes = self.count() as usize * record.bytes();
        let backend = self.lattice.device().backend();
        // A face of the basis holds 32 vectors on a whole slice of blocks, which is too much to keep.
        // SAFETY: only the rank's own patches are sent, and there is room after them for as many.
        unsafe {
            self.exchange(record, record.packed(base), BufferRetention::Freed, |arrived| {
                backend.copy(arrived, appended, bytes)
            })
        }
    }

    /// Sends the records of `own`, which must have them, and gives `read` those that arrive.
    unsafe fn exchange(
        &self,
        record: Record,
        own: Segments,
        retention: BufferRetention,
        read: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        let faces = self.faces.map(|pair| pair.map(|count| count * record.bytes()));
        // SAFETY: the caller's promise; the faces have room for all that is sent.
        let pack = |outgoing| unsafe { self.sent.copy(record, own, record.packed(outgoing)) };
        self.lattice.exchange_faces(faces, retention, pack, read)
    }
}
