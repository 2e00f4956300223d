//! Fetching what the neighbouring ranks hold at the ghost sites of a level.

use std::{array, ops::Range};

use twisted_clover_kernels::{geometry::Sense, layout::patches::Segments};

use crate::{
    base::error::Result,
    comm::{exchange::Writer, split::FaceBytes},
    lattice::handle::Lattice,
    multigrid::{
        aggregation::CHIRALITIES,
        grid::CoarseGrid,
        patches::Patches,
        select::{Record, Selection},
    },
};

/// The most bytes of patches that travel at once. A face of a basis has 32 vectors on a whole slice
/// of blocks, which would take gigabytes of buffers.
pub(super) const PIECE_BYTES: usize = 16 << 20;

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

    /// Has `meanwhile` queue work that needs no ghosts, and then `read` its work on the vectors `own`,
    /// with the ghost segments as their second run. `own` must be of the grid and parity that these
    /// ghosts were made for, with that many sources, and `meanwhile` must not write it.
    pub(super) unsafe fn with_vectors(
        &self,
        own: Segments,
        sources: usize,
        meanwhile: impl FnOnce() -> Result<()>,
        read: impl FnOnce(Segments) -> Result<()>,
    ) -> Result<()> {
        let record = Record::segment(sources);
        let faces = self.faces.map(|pair| pair.map(|count| count * record.bytes()));
        self.lattice.exchange_faces(faces, Writer::Any, |exchange| {
            let message = record.packed(exchange.outgoing());
            // SAFETY: the caller's promise; the faces have room for all that is sent.
            unsafe { self.sent.all().copy(exchange.queue(), record, own, message) }?;
            exchange.transfer_beside(meanwhile)?;
            let arrived = record.packed(exchange.finish()?);
            read(Segments { runs: [own.runs[0], arrived.runs[0]], ..own })
        })
    }

    /// Fills the end of `patches`, after the rank's `own`.
    pub(super) fn append_to(&self, patches: &mut Patches, own: u32) -> Result<()> {
        let record = Record::patches(patches.format().bytes());
        let base = patches.array_mut(own + self.count())?.base;
        for (faces, places) in self.pieces(record.bytes()) {
            self.lattice.exchange_faces(faces, Writer::Any, |exchange| {
                let (queue, message) = (exchange.queue(), record.packed(exchange.outgoing()));
                let appended = base.wrapping_add((own + places.start) as usize * record.bytes());
                let bytes = places.len() * record.bytes();
                // SAFETY: only the rank's own patches are sent, and there is room after them for as many.
                unsafe {
                    self.sent.part(places).copy(queue, record, record.packed(base), message)?;
                    exchange.transfer()?;
                    queue.copy(exchange.incoming(), appended, bytes)?;
                }
                exchange.finish().map(drop)
            })?;
        }
        Ok(())
    }

    /// Cuts what is sent into stretches of [`PIECE_BYTES`], each with its share of every face.
    fn pieces(&self, record_bytes: usize) -> impl Iterator<Item = (FaceBytes, Range<u32>)> {
        let length = PIECE_BYTES / record_bytes;
        (0..self.count() as usize).step_by(length).map(move |start| {
            let end = (start + length).min(self.count() as usize);
            let mut face_end = 0;
            let mut share = |count: usize| {
                face_end += count;
                end.min(face_end).saturating_sub(start.max(face_end - count)) * record_bytes
            };
            (self.faces.map(|pair| pair.map(&mut share)), start as u32..end as u32)
        })
    }
}
