//! Borrowed parts of a field. A view knows what its records are, which of them it covers, and whether
//! it may write them; each call that takes several checks that they fit together.

use std::{marker::PhantomData, ops::Range};

use twisted_clover_kernels::{
    launch::Grid,
    layout::tiles::{TILE, Tiles},
    variant::Storage,
};

use crate::{
    base::{
        error::{Error, Result, require},
        geometry::grid,
        sites::{Parity, Shape, Sites},
    },
    device::queue::Queue,
    lattice::handle::Lattice,
};

/// The kind of a field's records: a spinor, or twelve numbers of a multigrid's vector.
pub(crate) enum Spinors {}
/// The kind for a link, with the four directions as members.
pub(crate) enum LinkMatrices {}
/// The kind for the two blocks of a clover term.
pub(crate) enum CloverBlocks {}

/// What one parity of a field's source holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Content {
    /// A record for each site of the lattice.
    Sites,
    /// This many segments of a multigrid's vector, in `f32`, and zeros up to a whole tile.
    Segments(u32),
}

/// Where a field lives, how it is stored, and what it covers.
#[derive(Clone, Copy)]
pub(crate) struct Space<'a> {
    pub(crate) lattice: &'a Lattice,
    pub(crate) storage: Storage,
    pub(crate) shape: Shape,
    /// The spinors of each source: 2 for a doublet. Every sum and coefficient covers them all.
    pub(crate) flavours: usize,
    pub(crate) content: Content,
}

impl<'a> Space<'a> {
    pub(crate) fn new(lattice: &'a Lattice, storage: Storage, shape: Shape) -> Self {
        Self { lattice, storage, shape, flavours: 1, content: Content::Sites }
    }

    /// The same sources and parities, with this many segments each.
    pub(crate) fn of_segments(self, count: u32) -> Self {
        Self { storage: Storage::F32, content: Content::Segments(count), ..self }
    }

    /// The records in one parity of one source.
    pub(crate) fn records(self) -> u32 {
        match self.content {
            Content::Sites => self.lattice.geometry().half_volume(),
            Content::Segments(count) => count.div_ceil(12) * TILE as u32,
        }
    }

    /// The complex numbers in one source of spinors, on all ranks together.
    pub(crate) fn dimension(self) -> f64 {
        let sites = self.lattice.local_sites(self.shape.sites) * self.lattice.ranks().count();
        (12 * self.flavours * sites) as f64
    }

    pub(crate) fn on(self, sites: impl Into<Sites>) -> Self {
        Self { shape: sites.into().batch(self.shape.sources), ..self }
    }

    /// On the sites that the hopping term reaches from these.
    pub(crate) fn opposite(self) -> Self {
        self.on(self.shape.sites.opposite())
    }

    pub(crate) fn batch(self, sources: usize) -> Self {
        Self { shape: self.shape.sites.batch(sources), ..self }
    }

    pub(crate) fn stored_as(self, storage: Storage) -> Self {
        Self { storage, ..self }
    }

    /// The same spinors, with this many in each source.
    pub(crate) fn with_flavours(self, flavours: usize) -> Result<Self> {
        let spinors = self.spinors().shape.sources;
        let divides = spinors.is_multiple_of(flavours);
        require(divides, "the number of spinors", spinors as f64, "even for a doublet")?;
        Ok(Self { flavours, ..self.batch(spinors / flavours) })
    }

    /// The same spinors, each as a source of its own.
    pub(crate) fn spinors(self) -> Self {
        Self { flavours: 1, ..self.batch(self.flavours * self.shape.sources) }
    }

    pub(crate) fn parity(self) -> Result<Parity> {
        self.shape.sites.parity().ok_or(Error::NeedsOneParity)
    }

    /// A thread for each site of each spinor.
    pub(crate) fn grid(self) -> Grid {
        let shape = if self.has_flavours_within_members() {
            Sites::All.batch(self.shape.sources)
        } else {
            self.spinors().shape
        };
        grid(self.records(), shape)
    }

    /// A kernel sums over the two halves of each member of its grid. A field on one parity leaves
    /// that axis free for the flavours, so that CG gets a doublet's sums on the device.
    fn has_flavours_within_members(self) -> bool {
        self.flavours == 2 && self.shape.sites != Sites::All
    }

    /// Fails unless this space, that of the caller's `argument`, is the `expected` one.
    pub(crate) fn check_is(self, argument: &'static str, expected: Space<'_>) -> Result<()> {
        expected.lattice.check_same(self.lattice)?;
        let Shape { sites, sources } = expected.shape;
        if self.shape.sites != sites {
            Err(Error::SitesMismatch { argument, expected: sites, found: self.shape.sites })
        } else if self.shape.sources != sources {
            Err(Error::SourcesMismatch { argument, expected: sources, found: self.shape.sources })
        } else if self.storage != expected.storage {
            Err(Error::Unsupported("this combination of precisions"))
        } else if (self.flavours, self.content) != (expected.flavours, expected.content) {
            Err(Error::Unsupported("mixing doublets with spinors, or the levels of a multigrid"))
        } else {
            Ok(())
        }
    }
}

/// Some parities and sources of a field, to read.
pub(crate) struct View<'a, Record = Spinors> {
    space: Space<'a>,
    /// Its members are the sources.
    tiles: Tiles,
    /// The bytes from one flavour of a source to the next.
    flavour_stride: usize,
    /// The bytes of one parity of one spinor.
    half_bytes: usize,
    record: PhantomData<Record>,
}

impl<Record> Clone for View<'_, Record> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Record> Copy for View<'_, Record> {}

impl<'a, Record> View<'a, Record> {
    /// `base` must hold every parity of every source of `space`, and stay unwritten during `'a`.
    pub(super) unsafe fn new(space: Space<'a>, base: *mut u8, half_bytes: usize) -> Self {
        let parities = space.shape.sites.parities().len();
        let parity_stride = half_bytes * (parities - 1);
        let flavour_stride = half_bytes * parities;
        let tiles = Tiles { base, parity_stride, member_stride: flavour_stride * space.flavours };
        Self { space, tiles, flavour_stride, half_bytes, record: PhantomData }
    }

    pub(crate) fn space(self) -> Space<'a> {
        self.space
    }

    /// For a kernel to read, on the [grid](Space::grid) of its space.
    pub(crate) fn tiles(self) -> Tiles {
        if self.space.has_flavours_within_members() {
            Tiles { parity_stride: self.flavour_stride, ..self.tiles }
        } else {
            self.spinors().tiles
        }
    }

    /// As [`Self::tiles`], if this field, the caller's `argument`, is of the `expected` space.
    pub(crate) fn tiles_in(self, argument: &'static str, expected: Space<'_>) -> Result<Tiles> {
        self.space.check_is(argument, expected)?;
        Ok(self.tiles())
    }

    /// One of its parities.
    pub(crate) fn on(self, parity: Parity) -> Result<Self> {
        let found = self.space.shape.sites;
        if found.parity() == Some(parity.opposite()) {
            return Err(Error::SitesMismatch { argument: "field", expected: parity.into(), found });
        }
        let base = self.tiles.base.wrapping_add(parity as usize * self.tiles.parity_stride);
        let tiles = Tiles { base, parity_stride: 0, ..self.tiles };
        Ok(Self { space: self.space.on(parity), tiles, ..self })
    }

    /// One of its sources.
    pub(crate) fn source(self, source: usize) -> Result<Self> {
        self.sources(source..source.saturating_add(1))
    }

    /// Some of its sources.
    pub(crate) fn sources(self, range: Range<usize>) -> Result<Self> {
        let is_within = !range.is_empty() && range.end <= self.space.shape.sources;
        require(is_within, "the source", range.start as f64, "within the batch")?;
        let base = self.tiles.base.wrapping_add(range.start * self.tiles.member_stride);
        Ok(Self {
            space: self.space.batch(range.len()),
            tiles: Tiles { base, ..self.tiles },
            ..self
        })
    }

    /// `count` of its sources: every `step`th, from `first` on. A doublet is as in [`Self::repeated`].
    pub(crate) fn every(self, first: usize, step: usize, count: usize) -> Result<Self> {
        let covered = self.sources(first..first + count.saturating_sub(1) * step + 1)?;
        let tiles = Tiles { member_stride: step * covered.tiles.member_stride, ..covered.tiles };
        Ok(Self { space: covered.space.batch(count), tiles, ..covered })
    }

    /// A batch that holds its first source `count` times. A doublet must be on one parity, and is
    /// then fit only for the vector kernels.
    pub(crate) fn repeated(self, count: usize) -> Self {
        let tiles = Tiles { member_stride: 0, ..self.tiles };
        Self { space: self.space.batch(count), tiles, ..self }
    }

    /// The same spinors, with this many neighbours in each source.
    pub(crate) fn with_flavours(self, flavours: usize) -> Result<Self> {
        let flavour_stride = self.spinors().tiles.member_stride;
        let tiles = Tiles { member_stride: flavours * flavour_stride, ..self.tiles };
        Ok(Self { space: self.space.with_flavours(flavours)?, tiles, flavour_stride, ..self })
    }

    /// The same spinors, each as a source of its own, as stencils and site operators take them.
    pub(crate) fn spinors(self) -> Self {
        let member_stride = self.tiles.member_stride / self.space.flavours;
        Self { space: self.space.spinors(), tiles: Tiles { member_stride, ..self.tiles }, ..self }
    }

    /// The flavours of one source, as sources of their own. It suits a [repeated](Self::repeated) one too.
    pub(crate) fn flavours_of(self, source: usize) -> Result<Self> {
        let own = self.source(source)?;
        let tiles = Tiles { member_stride: self.flavour_stride, ..own.tiles };
        Ok(Self { space: own.space.spinors(), tiles, ..own })
    }

    /// The start and length of each unbroken run of memory: all spinors at once if they adjoin here
    /// and in `other`.
    fn runs(self, other: View<'_, Record>) -> impl Iterator<Item = (*mut u8, usize)> {
        let Shape { sites, sources } = self.space.spinors().shape;
        let Tiles { base, member_stride, .. } = self.spinors().tiles;
        let bytes = self.half_bytes * sites.parities().len();
        let adjoin = member_stride == bytes && other.spinors().tiles.member_stride == bytes;
        let (count, bytes) = if adjoin { (1, bytes * sources) } else { (sources, bytes) };
        (0..count).map(move |k| (base.wrapping_add(k * member_stride), bytes))
    }
}

/// Some parities and sources of a field, which nothing else can reach, to write.
pub(crate) struct ViewMut<'a, Record = Spinors>(View<'a, Record>);

impl<'a, Record> ViewMut<'a, Record> {
    /// Nothing else may reach what `view` covers during `'a`.
    pub(super) unsafe fn new(view: View<'a, Record>) -> Self {
        Self(view)
    }

    pub(crate) fn view(&self) -> View<'_, Record> {
        self.0
    }

    pub(crate) fn reborrow(&mut self) -> ViewMut<'_, Record> {
        ViewMut(self.0)
    }

    pub(crate) fn into_view(self) -> View<'a, Record> {
        self.0
    }

    pub(crate) fn space(&self) -> Space<'a> {
        self.0.space
    }

    /// For a kernel to write.
    pub(crate) fn tiles(&mut self) -> Tiles {
        self.0.tiles()
    }

    /// As [`Self::tiles`], if this field, the caller's `argument`, is of the `expected` space.
    pub(crate) fn tiles_in(
        &mut self,
        argument: &'static str,
        expected: Space<'_>,
    ) -> Result<Tiles> {
        self.0.tiles_in(argument, expected)
    }

    pub(crate) fn on(&mut self, parity: Parity) -> Result<ViewMut<'_, Record>> {
        Ok(ViewMut(self.0.on(parity)?))
    }

    /// This parity, and the other.
    pub(crate) fn parities(&mut self, parity: Parity) -> Result<[ViewMut<'_, Record>; 2]> {
        ViewMut(self.0).into_parities(parity)
    }

    pub(crate) fn into_parities(self, parity: Parity) -> Result<[Self; 2]> {
        Ok([Self(self.0.on(parity)?), Self(self.0.on(parity.opposite())?)])
    }

    pub(crate) fn source(&mut self, source: usize) -> Result<ViewMut<'_, Record>> {
        Ok(ViewMut(self.0.source(source)?))
    }

    pub(crate) fn into_sources(self, range: Range<usize>) -> Result<Self> {
        Ok(Self(self.0.sources(range)?))
    }

    pub(crate) fn sources(&mut self, range: Range<usize>) -> Result<ViewMut<'_, Record>> {
        Ok(ViewMut(self.0.sources(range)?))
    }

    /// Its first `count` sources, and the others.
    pub(crate) fn split_sources(&mut self, count: usize) -> Result<[ViewMut<'_, Record>; 2]> {
        let all = self.0.space.shape.sources;
        Ok([ViewMut(self.0.sources(0..count)?), ViewMut(self.0.sources(count..all)?)])
    }

    pub(crate) fn with_flavours(self, flavours: usize) -> Result<Self> {
        Ok(Self(self.0.with_flavours(flavours)?))
    }

    pub(crate) fn spinors(&mut self) -> ViewMut<'_, Record> {
        ViewMut(self.0.spinors())
    }

    /// The same memory as room for fields of the other parity.
    pub(crate) fn into_opposite(self) -> Result<Self> {
        self.0.space.parity()?;
        Ok(ViewMut(View { space: self.0.space.opposite(), ..self.0 }))
    }

    pub(crate) fn set_zero(&mut self) -> Result<()> {
        let queue = Queue::main(self.0.space.lattice.device());
        let own = self.0;
        // SAFETY: the runs lie within the field.
        own.runs(own).try_for_each(|(start, bytes)| unsafe { queue.fill(start, bytes, 0) })
    }
}

impl ViewMut<'_> {
    /// Copies the bytes of spinors that are stored alike.
    pub(super) fn copy_bytes(&mut self, from: View<'_>) -> Result<()> {
        let as_stored = |space: Space<'_>| space.storage.hardware();
        let expected = self.space().stored_as(as_stored(self.space()));
        from.space.stored_as(as_stored(from.space)).check_is("other", expected)?;
        let queue = Queue::main(expected.lattice.device());
        let mut pairs = from.runs(self.0).zip(self.0.runs(from));
        // SAFETY: the runs lie within the two fields, which have one shape.
        pairs.try_for_each(|((from, bytes), (to, _))| unsafe { queue.copy(from, to, bytes) })
    }
}
