//! An allocation cut into tiles.

use std::marker::PhantomData;

use twisted_clover_kernels::{layout::tiles::TILE, variant::Storage};

use crate::{
    base::{
        error::{Error, Result},
        sites::Shape,
    },
    device::{backend::Place, buffer::Buffer},
    field::view::{Space, Spinors, View, ViewMut},
    lattice::handle::Lattice,
};

/// The memory of any field, whose records are of the kind `Record`. Its precision is a value here,
/// and a type in the public wrappers.
pub(crate) struct Field<Record = Spinors> {
    lattice: Lattice,
    storage: Storage,
    shape: Shape,
    /// The bytes of one parity of one member.
    half_bytes: usize,
    buffer: Buffer,
    record: PhantomData<Record>,
}

impl<Record> Field<Record> {
    /// Room for `sites` records of `record_bytes` in each parity of each member. None may be read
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
        let lattice = lattice.clone();
        Ok(Self { lattice, storage, shape, half_bytes, buffer, record: PhantomData })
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

    pub(crate) fn view(&self) -> View<'_, Record> {
        // SAFETY: the buffer has this shape, and stays borrowed.
        unsafe { View::new(self.space(), self.buffer.start(), self.half_bytes) }
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_, Record> {
        // SAFETY: the field stays borrowed exclusively.
        unsafe { ViewMut::new(self.view()) }
    }

    fn space(&self) -> Space<'_> {
        Space { lattice: &self.lattice, storage: self.storage, shape: self.shape }
    }
}

impl Field {
    /// Zero spinors.
    pub(crate) fn zeros(Space { lattice, storage, shape }: Space<'_>) -> Result<Self> {
        let sites = lattice.geometry().half_volume();
        // SAFETY: it is zeroed at once.
        let mut field =
            unsafe { Self::unfilled(lattice, storage, shape, sites, storage.spinor_bytes()) }?;
        lattice.ranks().agree(field.view_mut().set_zero())?;
        Ok(field)
    }
}

/// Spinors of one parity that are kept from one call to the next, for whichever parity it needs.
#[derive(Default)]
pub(crate) struct Workspace(Option<Field>);

impl Workspace {
    /// Fields of `space`, in new memory unless the old is in that storage and has as many.
    pub(crate) fn reserve(&mut self, space: Space<'_>) -> Result<ViewMut<'_>> {
        let Space { lattice, storage, shape } = space;
        shape.sites.parity().ok_or(Error::NeedsOneParity)?;
        let serves = |old: &Field| old.storage == storage && old.shape.sources >= shape.sources;
        let mut field = match self.0.take().filter(serves) {
            Some(field) => field,
            None => Field::zeros(space)?,
        };
        lattice.check_same(&field.lattice)?;
        field.shape.sites = shape.sites;
        self.0.insert(field).view_mut().into_sources(0..shape.sources)
    }
}
