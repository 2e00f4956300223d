//! Numbers that a solver keeps on the device for each source, lent to the kernels that read them.

use std::marker::PhantomData;

use bytemuck::Pod;
use twisted_clover_kernels::layout::per_source::{ActiveMask, PerSource};

use crate::{
    base::error::{Error, Result},
    device::buffer::Buffer,
};

/// One `T` for each of some sources, in a buffer that stays borrowed.
#[derive(Clone, Copy)]
pub(crate) struct SourceValues<'a, T> {
    values: PerSource<T>,
    sources: usize,
    buffer: PhantomData<&'a Buffer>,
}

/// The sources to work on: those whose flag is not zero, or without flags all.
pub(crate) type ActiveSources<'a> = Option<SourceValues<'a, u32>>;

impl<'a, T: Pod> SourceValues<'a, T> {
    /// The member at the byte `OFFSET` of each `State` in `states`.
    pub(crate) fn member_of<State, const OFFSET: usize>(states: &'a Buffer) -> Self {
        const { assert!(OFFSET + size_of::<T>() <= size_of::<State>()) };
        let values = PerSource::field_of(states.start::<State>(), OFFSET);
        Self { values, sources: states.bytes() / size_of::<State>(), buffer: PhantomData }
    }

    /// For a kernel that reads the values of this many sources.
    pub(crate) fn covering(self, sources: usize) -> Result<PerSource<T>> {
        if sources > self.sources {
            return Err(Error::WrongLength { expected: sources, found: self.sources });
        }
        Ok(self.values)
    }
}

/// For a kernel with this many members, of which each source has so many `flavours`.
pub(crate) fn mask(
    active: ActiveSources<'_>,
    members: usize,
    flavours: usize,
) -> Result<ActiveMask> {
    let Some(flags) = active else { return Ok(ActiveMask::ALL) };
    Ok(ActiveMask {
        flags: flags.covering(members.div_ceil(flavours))?,
        is_of_doublets: flavours == 2,
    })
}
