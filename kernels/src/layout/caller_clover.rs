//! A caller's clover terms, in any packing that a table can describe.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{Complex, Real, clover::CloverBlock, complex::Vector};

use super::{Layout, Load, Store, caller::SiteRecords};
use crate::{gpu::shared, launch::Thread};

/// Where a caller keeps one entry of one of our blocks.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Entry {
    /// The place of its real part among the reals of a site.
    pub position: u8,
    /// 0 if it is not stored, 1 for the real part alone, 2 for both parts.
    pub parts: u8,
    /// Whether the caller's basis negates it.
    pub negated: bool,
}

/// A caller's clover terms, or one of the arrays that they are spread over.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CallerClover {
    /// Where the terms are.
    pub records: SiteRecords,
    /// The caller's value of an entry over ours.
    pub normalisation: f64,
    /// The 8-byte words of a site.
    pub words: Divisor,
    /// By our block, row and column.
    pub entries: [[[Entry; 6]; 6]; 2],
}

/// The size of tmLQCD's record, in words of `f64`.
const LONGEST_RECORD: usize = 108;

pub(crate) struct PackedClover<R>(PhantomData<R>);

impl<R: Real> PackedClover<R> {
    #[inline(always)]
    unsafe fn record(array: &CallerClover, thread: Thread) -> *mut R {
        // SAFETY: the caller's thread is in the grid.
        unsafe { array.records.address(thread, array.words.get() as usize * shared::WORD) }.cast()
    }

    /// Calls `visit` with our block, row and column, the entry's address, and what the table says.
    #[inline(always)]
    fn for_each_entry(
        array: &CallerClover,
        record: *mut R,
        mut visit: impl FnMut([usize; 3], *mut R, Entry),
    ) {
        for block in 0..2 {
            for row in 0..6 {
                for column in 0..6 {
                    let entry = array.entries[block][row][column];
                    if entry.parts > 0 {
                        visit(
                            [block, row, column],
                            record.wrapping_add(entry.position.into()),
                            entry,
                        );
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn fill(array: &CallerClover, record: *mut R, blocks: &[CloverBlock<f64>; 2]) {
        Self::for_each_entry(
            array,
            record,
            #[inline(always)]
            |[block, row, column], address, entry| {
                let factor = if entry.negated { -array.normalisation } else { array.normalisation };
                let value = blocks[block].get(row, column);
                // SAFETY: the table's places lie within the record.
                unsafe {
                    address.write(R::from_f64(factor * value.re));
                    if entry.parts == 2 {
                        address.add(1).write(R::from_f64(factor * value.im));
                    }
                }
            },
        );
    }
}

impl<R: Real> Layout for PackedClover<R> {
    type Real = f64;
    type Array = CallerClover;

    #[inline(always)]
    unsafe fn holds(array: &CallerClover, thread: Thread) -> bool {
        // SAFETY: the caller's thread is in the grid.
        !unsafe { Self::record(array, thread) }.is_null()
    }
}

impl<R: Real> Load<36> for PackedClover<R> {
    #[inline(always)]
    unsafe fn load(array: &CallerClover, thread: Thread) -> Vector<f64, 36> {
        let mut blocks = [CloverBlock::ZERO; 2];
        let factor = 1.0 / array.normalisation;
        // SAFETY: the caller's thread is in the grid.
        let record = unsafe { Self::record(array, thread) };
        if record.is_null() {
            return must_cast(blocks);
        }
        // SAFETY: the record is within the window, and the table's places within the record.
        unsafe {
            Self::for_each_entry(
                array,
                record,
                #[inline(always)]
                |[block, row, column], address, entry| {
                    let factor = if entry.negated { -factor } else { factor };
                    let im = if row == column { 0.0 } else { address.add(1).read().to_f64() };
                    let value = Complex::new(factor * address.read().to_f64(), factor * im);
                    blocks[block].set(row, column, value);
                },
            );
        }
        must_cast(blocks)
    }
}

impl<R: Real> Store<36> for PackedClover<R> {
    const NEEDS_OWN_BLOCK: bool = true;

    #[inline(always)]
    unsafe fn store(array: &CallerClover, thread: Thread, values: &Vector<f64, 36>) {
        let blocks: [CloverBlock<f64>; 2] = must_cast(*values);
        // SAFETY: the record is null or this site's own, and the block is one warp.
        unsafe {
            shared::write_record::<LONGEST_RECORD>(
                thread,
                Self::record(array, thread).cast(),
                array.words,
                #[inline(always)]
                |record| Self::fill(array, record.cast(), &blocks),
            );
        }
    }
}
