//! Our own layout: tiles of 32 sites, ordered `[member][parity][tile][piece][lane]`.
//!
//! A site's record is cut into pieces of 16 bytes, then one of 8 and one of 4 for what is left. So
//! a warp reads each piece from consecutive addresses, and no record is padded.

use core::marker::PhantomData;

use bytemuck::Pod;
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Number,
    complex::{Vector, VectorOps},
    format::{Format, Packed},
};

use super::{Layout, Load, Store};
use crate::{
    gpu::memory::{self, Access},
    launch::Thread,
};

/// The sites of a tile.
pub const TILE: usize = WARP_SIZE as usize;

/// A tiled array.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Tiles {
    /// The first tile.
    pub base: *mut u8,
    /// Bytes from the even to the odd sites; 0 in an array of one parity.
    pub parity_stride: usize,
    /// Bytes from one member of a batch to the next; 0 in an array that all members share.
    pub member_stride: usize,
}

impl Tiles {
    /// No array, for an argument that a kernel does not use.
    pub const NONE: Self = Self { base: core::ptr::null_mut(), parity_stride: 0, member_stride: 0 };

    /// The record of site `index`, in an array whose records have `bytes` bytes.
    #[inline(always)]
    pub(crate) fn slot(&self, bytes: usize, member: u32, parity: u32, index: u32) -> Slot {
        let field = member as usize * self.member_stride + parity as usize * self.parity_stride;
        let tile = (index / WARP_SIZE) as usize * (TILE * bytes);
        Slot { tile: self.base.wrapping_add(field + tile), lane: index % WARP_SIZE, bytes }
    }

    /// This thread's record of type `T`.
    #[inline(always)]
    pub(crate) fn own<T>(&self, thread: Thread) -> Slot {
        self.slot(size_of::<T>(), thread.member, thread.parity, thread.index)
    }
}

/// The place of one site's record.
#[derive(Clone, Copy)]
pub(crate) struct Slot {
    tile: *mut u8,
    lane: u32,
    bytes: usize,
}

impl Slot {
    /// The start and length of the piece that holds byte `at` of the record.
    #[inline(always)]
    fn piece(self, at: usize) -> (usize, usize) {
        let length = if at < self.bytes & !15 {
            16
        } else if at < self.bytes & !7 {
            8
        } else {
            4
        };
        (at & !(length - 1), length)
    }

    /// The address of byte `at` of the record.
    #[inline(always)]
    pub(crate) fn address(self, at: usize) -> *mut u8 {
        let (start, length) = self.piece(at);
        self.tile.wrapping_add(self.lane as usize * length).wrapping_add(start * TILE + at - start)
    }

    /// As [`Self::address`] for a byte that is known to lie in a piece of 16, which takes no branch.
    #[inline(always)]
    pub(crate) fn address_in_whole_pieces(self, at: usize) -> *mut u8 {
        self.tile.wrapping_add(self.lane as usize * 16 + (at & !15) * TILE + at % 16)
    }

    /// The first or second half of a record whose halves are whole pieces.
    #[inline(always)]
    pub(crate) fn half(self, which: u32) -> Self {
        let bytes = self.bytes / 2;
        Self { tile: self.tile.wrapping_add(which as usize * bytes * TILE), bytes, ..self }
    }

    /// Calls `visit` with the start and length of each piece.
    #[inline(always)]
    fn for_each_piece(self, mut visit: impl FnMut(usize, usize)) {
        for piece in 0..self.bytes / 16 {
            visit(16 * piece, 16);
        }
        if self.bytes & 8 != 0 {
            visit(self.bytes & !15, 8);
        }
        if self.bytes & 4 != 0 {
            visit(self.bytes - 4, 4);
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn load<T: Pod>(self, access: Access) -> T {
        if access == Access::Streaming {
            // SAFETY: the launch does not write such a tile.
            unsafe { self.read_through() };
        }
        let mut record = T::zeroed();
        self.for_each_piece(
            #[inline(always)]
            // SAFETY: the caller's slot is a record of its array, and each piece lies within it.
            |at, bytes| unsafe {
                memory::load_part(&mut record, at, bytes, self.address(at), access)
            },
        );
        record
    }

    /// [`memory::read_through`] on the tile, if this is its first site.
    #[inline(always)]
    pub(crate) unsafe fn read_through(self) {
        if self.lane == 0 {
            // SAFETY: an array has whole tiles, and the caller passes one that no other warp writes.
            unsafe { memory::read_through(self.tile, TILE * self.bytes) };
        }
    }

    /// Loads a spinor whose chiralities have `half` bytes each. If `is_ghost`, the first of them and
    /// any scale come from the projected spinor at `ghost`. Only addresses are chosen: behind a branch
    /// the loads of one hop could not start before the last hop had ended.
    #[inline(always)]
    pub(crate) unsafe fn load_or_ghost<T: Pod>(
        self,
        ghost: Self,
        is_ghost: bool,
        half: usize,
    ) -> T {
        let mut record = T::zeroed();
        for part in 0..self.bytes.div_ceil(8) {
            let at = 8 * part;
            let piece = at & !15;
            let is_scale = at == 2 * half;
            let straddles = piece < half && half < piece + 16;
            let bytes = if is_scale {
                4
            } else if straddles {
                8
            } else {
                16
            };
            if at % bytes == 0 {
                let in_ghost = ghost.address(if is_scale { half } else { at });
                let from =
                    if is_ghost && (at < half || is_scale) { in_ghost } else { self.address(at) };
                // SAFETY: the slot is a record of its array, and so is the ghost if it is chosen.
                unsafe { memory::load_part(&mut record, at, bytes, from, Access::ReadOnly) };
            }
        }
        record
    }

    #[inline(always)]
    pub(crate) unsafe fn store<T: Pod>(self, record: &T) {
        self.for_each_piece(
            #[inline(always)]
            // SAFETY: the caller's slot is a record that no other thread uses.
            |at, bytes| unsafe { memory::store_part(record, at, bytes, self.address(at)) },
        );
    }

    #[inline(always)]
    pub(crate) fn prefetch(self) {
        self.for_each_piece(
            #[inline(always)]
            |at, _| memory::prefetch(self.address(at)),
        );
    }
}

/// Tiles of records in the format `F`.
pub(crate) struct Tiled<F>(PhantomData<F>);

impl<F: Format> Layout for Tiled<F> {
    type Real = F::Real;
    type Array = Tiles;
}

impl<F: Format, const N: usize> Load<N> for Tiled<F> {
    #[inline(always)]
    unsafe fn load(array: &Tiles, thread: Thread) -> Vector<F::Real, N> {
        let slot = array.own::<Packed<F, N>>(thread);
        // SAFETY: the array has the site, parity and member of the caller's thread.
        unsafe { slot.load::<Packed<F, N>>(Access::Coherent) }.unpack()
    }

    #[inline(always)]
    fn prefetch(array: &Tiles, thread: Thread) {
        array.own::<Packed<F, N>>(thread).prefetch();
    }
}

impl<F: Format, const N: usize> Store<N> for Tiled<F> {
    #[inline(always)]
    unsafe fn store(array: &Tiles, thread: Thread, values: &Vector<F::Real, N>) {
        // SAFETY: the array has the caller's site, which no other thread uses.
        unsafe { array.own::<Packed<F, N>>(thread).store(&Packed::<F, N>::pack(values)) }
    }
}

/// Tiles that are filled from one array after another.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Layers {
    /// The field.
    pub tiles: Tiles,
    /// Whether it holds nothing yet. Otherwise values are added to it.
    pub is_first: bool,
}

pub(crate) struct Layered<F>(PhantomData<F>);

impl<F: Format> Layout for Layered<F> {
    type Real = F::Real;
    type Array = Layers;
}

impl<F: Format, const N: usize> Store<N> for Layered<F> {
    #[inline(always)]
    unsafe fn store(
        Layers { tiles, is_first }: &Layers,
        thread: Thread,
        values: &Vector<F::Real, N>,
    ) {
        // SAFETY: the caller's thread has this site to itself.
        unsafe {
            // A store in each branch: one after both would hold two clover terms, and spill.
            if *is_first {
                Tiled::<F>::store(tiles, thread, values);
            } else {
                let sum = values.plus_scaled(F::Real::ONE, &Tiled::<F>::load(tiles, thread));
                Tiled::<F>::store(tiles, thread, &sum);
            }
        }
    }
}
