//! An allocation cut into tiles.

use std::marker::PhantomData;

use twisted_clover_kernels::{
    layout::{patches::Segment, tiles::TILE},
    variant::Storage,
};

use crate::{
    base::{
        error::Result,
        sites::{Shape, Sites},
    },
    device::{backend::MemoryKind, buffer::Buffer},
    field::view::{Content, Space, Spinors, View, ViewMut},
    lattice::{arguments::Identity, handle::Lattice},
};

/// The memory of any field, whose records are of the kind `Record`. Its precision is a value here,
/// and a type in the public wrappers.
pub(crate) struct Field<Record = Spinors> {
    lattice: Lattice,
    serial: u64,
    storage: Storage,
    /// It counts every spinor.
    shape: Shape,
    content: Content,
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
        let buffer = unsafe { Buffer::unfilled(MemoryKind::Device, lattice.device(), bytes) };
        lattice.ranks().note((storage, shape));
        let buffer = lattice.ranks().agree(buffer)?;
        let serial = lattice.next_serial();
        let lattice = lattice.clone();
        let content = Content::Sites;
        Ok(Self {
            lattice,
            serial,
            storage,
            shape,
            content,
            half_bytes,
            buffer,
            record: PhantomData,
        })
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        &self.lattice
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        Identity { lattice: &self.lattice, serial: self.serial }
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
        Space { content: self.content, ..Space::new(&self.lattice, self.storage, self.shape) }
    }
}

impl Field {
    /// Zero spinors, or vectors of a multigrid. Each flavour is a source of its view.
    pub(crate) fn zeros(space: Space<'_>) -> Result<Self> {
        let Space { lattice, storage, shape, content, .. } = space.spinors();
        let bytes = storage.spinor_bytes();
        // SAFETY: it is zeroed at once.
        let field = unsafe { Self::unfilled(lattice, storage, shape, space.records(), bytes) }?;
        let mut field = Self { content, ..field };
        lattice.ranks().agree(field.view_mut().set_zero())?;
        Ok(field)
    }

    /// Vectors of one segment.
    pub(crate) fn holding(lattice: &Lattice, sources: &[Segment]) -> Result<Self> {
        let space = Space::new(lattice, Storage::F32, Sites::Even.batch(sources.len()));
        let field = Self::zeros(space.of_segments(1))?;
        let per_source = field.half_bytes / size_of::<Segment>();
        let mut segments = vec![Segment::default(); per_source * sources.len()];
        for (room, segment) in segments.chunks_mut(per_source).zip(sources) {
            room[0] = *segment;
        }
        field.buffer.write(&segments)?;
        Ok(field)
    }
}

/// Fields that are kept from one call to the next. Those of one parity serve as either.
#[derive(Default)]
pub(crate) struct Workspace(Option<Field>);

impl Workspace {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// Fields of `space`, in new memory unless the old is large enough. They keep their values if they
    /// are of the same kind as last time, and are otherwise zero.
    pub(crate) fn reserve(&mut self, space: Space<'_>) -> Result<ViewMut<'_>> {
        let Space { lattice, storage, shape, content, .. } = space.spinors();
        let half_bytes = (space.records() as usize).next_multiple_of(TILE) * storage.spinor_bytes();
        let bytes = half_bytes * shape.sites.parities().len();
        let mut field = match self.0.take().filter(|old| old.bytes() >= bytes * shape.sources) {
            Some(field) => field,
            None => Field::zeros(space)?,
        };
        lattice.check_same(&field.lattice)?;
        let is_alike = (field.storage, field.content) == (storage, content)
            && field.shape.sites.parities().len() == shape.sites.parities().len();
        let capacity = shape.sites.batch(field.bytes() / bytes);
        field = Field { storage, content, half_bytes, shape: capacity, ..field };
        if !is_alike {
            field.view_mut().set_zero()?;
        }
        let spinors = self.0.insert(field).view_mut().into_sources(0..shape.sources)?;
        spinors.with_flavours(space.flavours)
    }
}
