//! The projected spinors that travel between ranks.

use super::tiles::{Slot, Tiles};
use crate::geometry::Sense;

/// One stretch of a [`Halo`], in sites of one member. Both numbers are whole tiles.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Face {
    /// The sites in all earlier faces.
    pub start: u32,
    /// The sites in this one; 0 in a direction that is not split.
    pub length: u32,
}

/// Half spinors in tiles, ordered `[face][member][site]` so that a face is one message.
///
/// Face `[direction][sense]` holds what the sites on that edge of the *receiving* rank need.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Halo {
    /// The first tile.
    pub base: *mut u8,
    /// The size of the batch.
    pub members: u32,
    /// By direction, then by [`Sense`].
    pub faces: [[Face; 2]; 4],
}

impl Halo {
    /// No halo, for a lattice on one rank.
    pub const NONE: Self = Self {
        base: core::ptr::null_mut(),
        members: 0,
        faces: [[Face { start: 0, length: 0 }; 2]; 4],
    };

    #[inline(always)]
    pub(crate) fn face(&self, direction: usize, sense: Sense) -> Face {
        self.faces[direction][sense as usize]
    }

    #[inline(always)]
    pub(crate) fn slot<Record>(&self, face: Face, member: u32, index: u32) -> Slot {
        let index = face.start * self.members + member * face.length + index;
        Tiles { base: self.base, ..Tiles::NONE }.slot(size_of::<Record>(), 0, 0, index)
    }
}
