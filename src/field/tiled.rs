//! An allocation cut into tiles, and a borrowed part of one.

use std::ops::Range;

use twisted_clover_kernels::{
    launch::Grid,
    layout::tiles::{TILE, Tiles},
    variant::Storage,
};

use crate::{Error, Lattice, Parity, Result, Shape, Sites, backend::Place, memory::Buffer};

/// The memory of any field. Its precision is a value here, and a type in the public wrappers.
pub(crate) struct Tiled {
    lattice: Lattice,
    storage: Storage,
    shape: Shape,
    /// The bytes of one parity of one source.
    half_bytes: usize,
    buffer: Buffer,
}

impl Tiled {
    /// Room for `sites` records of `record_bytes` in each parity of each source. None may be read
    /// before it is written; zeroing them first would add a third to the time of an import.
    pub(crate) unsafe fn unfilled(
        lattice: &Lattice,
        storage: Storage,
        shape: Shape,
        sites: u32,
        record_bytes: usize,
    ) -> Result<Self> {
        let half_bytes = (sites as usize).next_multiple_of(TILE) * record_bytes;
        let bytes = half_bytes * shape.sites.parities().len() * shape.sources;
        // SAFETY: the caller's promise.
        let buffer = unsafe { Buffer::unfilled(Place::Device, lattice.device(), bytes) };
        let buffer = lattice.ranks().agree(buffer)?;
        Ok(Self { lattice: lattice.clone(), storage, shape, half_bytes, buffer })
    }

    /// Zero spinors.
    pub(crate) fn spinors(lattice: &Lattice, storage: Storage, shape: Shape) -> Result<Self> {
        let sites = lattice.geometry().half_volume();
        // SAFETY: it is zeroed at once.
        let field =
            unsafe { Self::unfilled(lattice, storage, shape, sites, storage.spinor_bytes()) }?;
        lattice.ranks().agree(field.view().set_zero()).map(|()| field)
    }

    /// The spinors in `slot`, replaced first unless they are as many and in this storage.
    pub(crate) fn workspace<'a>(
        slot: &'a mut Option<Self>,
        lattice: &Lattice,
        storage: Storage,
        sources: usize,
    ) -> Result<View<'a>> {
        let shape = Sites::Even.batch(sources);
        let field = match slot
            .take()
            .filter(|old| old.storage == storage && old.shape.sources >= sources)
        {
            Some(field) => field,
            None => Self::spinors(lattice, storage, shape)?,
        };
        Ok(View { shape, ..slot.insert(field).view() })
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub(crate) fn storage(&self) -> Storage {
        self.storage
    }

    pub(crate) fn bytes(&self) -> usize {
        self.buffer.bytes()
    }

    pub(crate) fn tiles(&self) -> Tiles {
        let parities = self.shape.sites.parities().len();
        Tiles {
            base: self.buffer.start(),
            parity_stride: self.half_bytes * (parities - 1),
            source_stride: self.half_bytes * parities,
        }
    }

    pub(crate) fn view(&self) -> View<'_> {
        let &Self { ref lattice, storage, shape, half_bytes, .. } = self;
        View { lattice, storage, shape, tiles: self.tiles(), half_bytes }
    }
}

/// Some parities and sources of a field. It does not say who may write: the public types do.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub(crate) lattice: &'a Lattice,
    pub(crate) storage: Storage,
    pub(crate) shape: Shape,
    pub(crate) tiles: Tiles,
    half_bytes: usize,
}

impl View<'_> {
    pub(crate) fn grid(self) -> Grid {
        self.lattice.grid(self.shape)
    }

    /// One parity of a field that has it. A workspace of one parity serves as either.
    pub(crate) fn on(self, parity: Parity) -> Self {
        let base = self.tiles.base.wrapping_add(parity as usize * self.tiles.parity_stride);
        let shape = Sites::from(parity).batch(self.shape.sources);
        Self { shape, tiles: Tiles { base, parity_stride: 0, ..self.tiles }, ..self }
    }

    /// One source of the batch, which must have it.
    pub(crate) fn source(self, source: usize) -> Self {
        self.sources(source..source + 1)
    }

    /// Some sources of the batch, which must have them.
    pub(crate) fn sources(self, range: Range<usize>) -> Self {
        debug_assert!(!range.is_empty() && range.end <= self.shape.sources);
        let base = self.tiles.base.wrapping_add(range.start * self.tiles.source_stride);
        let shape = self.shape.sites.batch(range.len());
        Self { shape, tiles: Tiles { base, ..self.tiles }, ..self }
    }

    pub(crate) fn each_source(self) -> impl Iterator<Item = Self> {
        (0..self.shape.sources).map(move |source| self.source(source))
    }

    /// A batch that holds the first source `count` times, to be read only.
    pub(crate) fn repeated(self, count: usize) -> Self {
        let shape = self.shape.sites.batch(count);
        Self { shape, tiles: Tiles { source_stride: 0, ..self.tiles }, ..self }
    }

    /// Fails unless this field, the caller's `argument`, is on `lattice` and has this shape.
    pub(crate) fn check_is(
        self,
        argument: &'static str,
        lattice: &Lattice,
        expected: Shape,
    ) -> Result<()> {
        lattice.check_same(self.lattice)?;
        let Shape { sites, sources } = self.shape;
        if sites != expected.sites {
            Err(Error::SitesMismatch { argument, expected: expected.sites, found: sites })
        } else if sources != expected.sources {
            Err(Error::SourcesMismatch { argument, expected: expected.sources, found: sources })
        } else {
            Ok(())
        }
    }

    /// The start and length of each unbroken stretch of memory: all sources at once if they adjoin
    /// here and in `other`.
    fn stretches(self, other: View<'_>) -> impl Iterator<Item = (*mut u8, usize)> {
        let bytes = self.half_bytes * self.shape.sites.parities().len();
        let adjoin = self.tiles.source_stride == bytes && other.tiles.source_stride == bytes;
        let (count, bytes) =
            if adjoin { (1, bytes * self.shape.sources) } else { (self.shape.sources, bytes) };
        (0..count).map(move |k| (self.tiles.base.wrapping_add(k * self.tiles.source_stride), bytes))
    }

    pub(crate) fn set_zero(self) -> Result<()> {
        let backend = self.lattice.device().backend();
        // SAFETY: the stretches lie within the field.
        self.stretches(self).try_for_each(|(start, bytes)| unsafe { backend.zero(start, bytes) })
    }

    /// Copies the bytes of another field of the same storage and shape.
    pub(crate) fn copy_bytes(self, from: View<'_>) -> Result<()> {
        debug_assert!(self.half_bytes == from.half_bytes && self.shape == from.shape);
        let backend = self.lattice.device().backend();
        let mut pairs = from.stretches(self).zip(self.stretches(from));
        // SAFETY: the stretches lie within the two fields.
        pairs.try_for_each(|((from, bytes), (to, _))| unsafe { backend.copy(from, to, bytes) })
    }
}
