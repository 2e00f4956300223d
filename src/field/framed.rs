//! A field on all sites that, on a split lattice, lies within layers of its neighbours' sites.

use std::ops::Range;

use twisted_clover_kernels::{geometry::Placement, layout::tiles::Tiles, variant::Storage};

use crate::{
    base::{error::Result, sites::Sites},
    field::{frame::FrameExchange, tiled::Field},
    lattice::{arguments::Identity, handle::Lattice},
};

pub(crate) struct Framed<Record> {
    field: Field<Record>,
    frame: Placement,
    record_bytes: usize,
    exchange: Option<FrameExchange>,
}

impl<Record> Framed<Record> {
    /// A field of `members` records on each site of `frame`. None of this rank's may be read before
    /// it is written.
    pub(crate) unsafe fn unfilled(
        lattice: &Lattice,
        storage: Storage,
        frame: Placement,
        members: usize,
        record_bytes: usize,
    ) -> Result<Self> {
        let shape = Sites::All.batch(members);
        let sites = frame.outer.half_volume();
        // SAFETY: the caller writes this rank's records, and those around them are zeroed.
        let field = unsafe { Field::unfilled(lattice, storage, shape, sites, record_bytes) }?;
        let mut framed = Self { field, frame, record_bytes, exchange: None };
        if lattice.ranks().is_split() {
            // The first layers to travel take the corners of the frame along.
            lattice.ranks().agree(framed.set_zero())?;
        }
        Ok(framed)
    }

    /// Fetches the neighbours' layers of these members. The first call allocates what that takes.
    pub(crate) fn fill_frame(&mut self, members: Range<usize>) -> Result<()> {
        if self.lattice().ranks().with_halos().is_some() {
            let exchange = match self.exchange.take() {
                Some(exchange) => exchange,
                None => FrameExchange::new(self.lattice(), &self.frame)?,
            };
            let mut changed = self.field.view_mut().into_sources(members)?;
            // SAFETY: the exchange was made for this frame, and the records have this size.
            unsafe { self.exchange.insert(exchange).fill(&mut changed, self.record_bytes) }?;
        }
        Ok(())
    }

    /// Frees what [`Self::fill_frame`] keeps, for a field that is not expected to change.
    pub(crate) fn free_exchange(&mut self) {
        self.exchange = None;
    }

    pub(crate) fn set_zero(&mut self) -> Result<()> {
        self.field.view_mut().set_zero()
    }

    pub(crate) fn frame(&self) -> Placement {
        self.frame
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.field.identity()
    }

    pub(crate) fn storage(&self) -> Storage {
        self.field.storage()
    }

    pub(crate) fn bytes(&self) -> usize {
        self.field.bytes()
    }

    /// The tiles, for a kernel to read.
    pub(crate) fn tiles(&self) -> Tiles {
        self.field.view().tiles()
    }

    /// The tiles, for a kernel to write.
    pub(crate) fn tiles_mut(&mut self) -> Tiles {
        self.field.view_mut().tiles()
    }
}
