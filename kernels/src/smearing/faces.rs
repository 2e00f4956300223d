//! Spinors on some time slices, and the whole spinors that their neighbours on other ranks send.

use twisted_clover_site::spinor::Spinor;

use crate::{
    geometry::{Geometry, Sense, Site},
    gpu::memory::Access,
    launch::Thread,
    layout::tiles::{Slot, Tiles},
};

const BYTES: usize = size_of::<Spinor<f64>>();

/// Spinors of both parities, from some site on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Stretch {
    /// The records.
    pub tiles: Tiles,
    /// The index of the site that the first record belongs to.
    pub first: u32,
}

impl Stretch {
    /// No spinors.
    pub const NONE: Self = Self { tiles: Tiles::NONE, first: 0 };

    #[inline(always)]
    pub(super) fn slot(&self, source: u32, parity: u32, index: u32) -> Slot {
        self.tiles.slot(BYTES, source, parity, index.wrapping_sub(self.first))
    }
}

/// By direction, then by the [`Sense`] of the receiver's edge, and indexed as
/// [`Geometry::index_in_slice`] says. A face that is not sent is [`Stretch::NONE`].
pub type Faces = [[Stretch; 2]; 4];

/// Spinors with their neighbours.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Surrounded {
    /// This rank's spinors, which the launch must not write.
    pub own: Stretch,
    /// The faces that have arrived, or that are to be sent.
    pub faces: Faces,
}

impl Surrounded {
    /// The spinor one step from `site`.
    #[inline(always)]
    pub(super) fn neighbour<const HAS_FACES: bool>(
        &self,
        lattice: &Geometry,
        source: u32,
        site: Site,
        direction: usize,
        sense: Sense,
    ) -> Slot {
        let face = &self.faces[direction][sense as usize];
        if HAS_FACES && !face.tiles.base.is_null() && lattice.is_edge(site, direction, sense) {
            face.slot(source, site.parity ^ 1, lattice.index_in_slice(site, direction))
        } else {
            self.own.slot(source, site.parity ^ 1, lattice.neighbour(site, direction, sense))
        }
    }
}

/// The arguments for filling faces, with a thread for each site from `first` on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct PackArgs {
    /// What is read, and the faces that are written.
    pub spinors: Surrounded,
    /// This rank's sites.
    pub lattice: Geometry,
    /// The index of the first site.
    pub first: u32,
}

#[inline(always)]
pub(crate) unsafe fn pack(args: &PackArgs, thread: Thread) {
    let PackArgs { spinors, lattice, first } = args;
    let site = lattice.site(first + thread.index, thread.parity);
    for direction in 0..4 {
        for side in 0..2 {
            // The receiver's backward edge adjoins our forward one.
            let face = &spinors.faces[direction][side];
            if !face.tiles.base.is_null() && lattice.is_edge(site, direction, Sense::BOTH[1 - side])
            {
                let from = spinors.own.slot(thread.member, site.parity, site.index());
                let index = lattice.index_in_slice(site, direction);
                // SAFETY: a face has a record of its own for each site of the grid on its edge.
                unsafe {
                    let spinor: Spinor<f64> = from.load(Access::ReadOnly);
                    face.slot(thread.member, site.parity, index).store(&spinor);
                }
            }
        }
    }
}
