//! A sparse matrix of patches times vectors: restriction, prolongation, coarse hops and inverses.

use core::marker::PhantomData;

use twisted_clover_primitives::{lanes::WARP_SIZE, magic::Divisor};
use twisted_clover_site::{
    Complex,
    complex::{Vector, VectorOps, zeros},
};

use super::fixed_point::{Factors, GROUP, Sums};
use crate::{
    gpu::{memory::listed, shared_array::SharedArray},
    launch::team::TeamBody,
    layout::patches::{IntegerRow, PatchArray, SEGMENT, Segments},
};

/// The warps of a team.
pub const WARPS: u32 = 4;

/// A warp of an adjoint has only one patch, so it prefetches that of the warp this many later.
/// Eight sources then take 12 % less for a prolongation on an H100, and four or fewer gain nothing.
const ADJOINT_AHEAD: u32 = 1024;

/// The sums of neighbouring sources lie this far apart in shared memory, and so in other banks.
const PITCH: u32 = (SEGMENT + GROUP) as u32;

/// The most sources of a batch in which each has a matrix of its own.
pub const MOST_MATRICES: usize = 6;

/// `output = weight W input + x_weight x + output_weight output`, or the same with `W†`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ApplyArgs {
    /// W: `terms` patches for each of its rows in turn.
    pub patches: PatchArray,
    /// Unless these are null, the patches of each source's own W, which takes a part of the batch. Only the
    /// variant for the whole of W and four sources reads them.
    pub own_patches: [*mut u8; MOST_MATRICES],
    /// The column of each patch. For `W†`, each segment of the output must be that of one patch.
    pub columns: *const u32,
    /// The first of the columns that count, and how many there are; unless the whole of W is applied.
    pub taken_columns: [u32; 2],
    /// The rows of W.
    pub rows: u32,
    /// The patches in each.
    pub terms: Divisor,
    /// The logarithm of how many warps share a row of W. Their number divides both `terms` and
    /// [`WARPS`]. For `W†` each patch has a warp instead.
    pub sharing: u32,
    /// Whether W is too large to stay in the cache, and so should leave that to the vectors.
    pub is_streamed: bool,
    /// The size of the batch.
    pub sources: u32,
    /// The parts that the batch is cut into. Teams on the same patches are consecutive.
    pub parts: Divisor,
    /// The vectors that are multiplied, which the launch does not write.
    pub input: Segments,
    /// Vectors like the output, or [`Segments::NONE`].
    pub x: Segments,
    /// The result. It is not read if its weight is zero.
    pub output: Segments,
    /// The coefficient of the product.
    pub weight: Complex<f32>,
    /// The coefficient of `x`.
    pub x_weight: Complex<f32>,
    /// The coefficient of the old output.
    pub output_weight: Complex<f32>,
}

/// A thread finishes two pairs of numbers, half a segment apart, so that a warp's stores fill sectors.
const HALF: u32 = SEGMENT as u32 / 2;
type Pairs = [Vector<f32, 2>; 2];

impl ApplyArgs {
    #[inline(always)]
    fn takes(&self, column: u32) -> bool {
        let [first, count] = self.taken_columns;
        column.wrapping_sub(first) < count
    }

    /// Writes the output from `entry` on, where the product is `sums`.
    #[inline(always)]
    unsafe fn finish(&self, source: u32, segment: u32, entry: u32, sums: Pairs) {
        let output = self.output.at(segment);
        let [mut x, mut old]: [Pairs; 2] = [[zeros(); 2]; 2];
        // SAFETY: the caller passes a source of the batch, and entries that only this thread writes.
        unsafe {
            if !self.x.is_none() {
                let from = self.x.at(segment);
                x = [from.load(source, entry), from.load(source, entry + HALF)];
            }
            if self.output_weight != Complex::ZERO {
                old = [output.load(source, entry), output.load(source, entry + HALF)];
            }
            for half in 0..2 {
                let total = sums[half].times(self.weight).plus_times(self.x_weight, &x[half]);
                let total = total.plus_times(self.output_weight, &old[half]);
                output.store(source, entry + HALF * half as u32, &total);
            }
        }
    }
}

/// As [`WarpSources`](crate::variant::WarpSources).
pub(crate) struct Groups<const COUNT: usize>;

pub(crate) type Four = Groups<1>;
pub(crate) type Eight = Groups<2>;
pub(crate) type Twelve = Groups<3>;
pub(crate) type Sixteen = Groups<4>;

/// As [`Applied`](crate::variant::Applied).
pub(crate) struct Part<const SKIPS: bool, const ADJOINT: bool>;

pub(crate) type Whole = Part<false, false>;
pub(crate) type SomeColumns = Part<true, false>;
pub(crate) type Adjoint = Part<false, true>;

/// Each warp sums its share of the terms of one segment of the output, for all the sources of its
/// team. The shares then meet in shared memory.
pub(crate) struct Apply<R, Part, Sources>(PhantomData<(R, Part, Sources)>);

/// A warp's part in one row of the matrix that is applied. A row of `W†` is a single patch of W.
#[derive(Clone, Copy)]
struct RowShare {
    row: u32,
    /// Which of the warps that share the row this is, and how many there are.
    share: u32,
    shares: u32,
    /// The first and the last source of the team.
    sources: [u32; 2],
}

/// The sums of each warp of a team, for each of its sources.
type TeamSums<const GROUPS: usize> =
    SharedArray<Complex<f32>, { WARPS as usize * GROUP * PITCH as usize }, GROUPS>;

impl<R: IntegerRow, const SKIPS: bool, const ADJOINT: bool, const GROUPS: usize>
    Apply<R, Part<SKIPS, ADJOINT>, Groups<GROUPS>>
{
    const SOURCES: u32 = (GROUP * GROUPS) as u32;

    #[inline(always)]
    fn has_own_patches(args: &ApplyArgs) -> bool {
        !SKIPS && !ADJOINT && GROUPS == 1 && !args.own_patches[0].is_null()
    }

    /// The matrix of a team that begins with this source.
    #[inline(always)]
    fn patches(args: &ApplyArgs, source: u32) -> PatchArray {
        let mut patches = args.patches;
        if Self::has_own_patches(args) {
            // An index that is not constant would move the arguments to local memory.
            for k in 0..MOST_MATRICES {
                patches.base = if k as u32 == source { args.own_patches[k] } else { patches.base };
            }
        }
        patches
    }

    /// None for a warp past the last row.
    #[inline(always)]
    fn row_share(args: &ApplyArgs, team: u32, warp: u32) -> Option<RowShare> {
        let (team, part) = args.parts.div_rem(team);
        let (rows, sharing) =
            if ADJOINT { (args.rows * args.terms.get(), 0) } else { (args.rows, args.sharing) };
        let (row, shares) = ((team * WARPS + warp) >> sharing, 1 << sharing);
        let of_part = if Self::has_own_patches(args) { 1 } else { Self::SOURCES };
        let sources = [part * of_part, args.sources.min((part + 1) * of_part) - 1];
        (row < rows).then_some(RowShare { row, share: warp & (shares - 1), shares, sources })
    }

    /// Where the sums of a warp begin, for a source of its team.
    #[inline(always)]
    fn place(warp: u32, source: u32) -> u32 {
        (warp * Self::SOURCES + source) * PITCH
    }

    #[inline(always)]
    unsafe fn sum_terms(
        args: &ApplyArgs,
        RowShare { row, share, shares, sources }: RowShare,
    ) -> Sums<GROUPS> {
        let &ApplyArgs { columns, is_streamed, .. } = args;
        let patches = Self::patches(args, sources[0]);
        let mut sums = Sums::ZERO;
        let terms = if ADJOINT { 1 } else { args.terms.get() };
        let (mut patch, end) = (row * terms + share, (row + 1) * terms);
        if ADJOINT && GROUPS > 1 && patch + ADJOINT_AHEAD < args.rows * args.terms.get() {
            patches.patch(patch + ADJOINT_AHEAD).prefetch();
        }
        // SAFETY: the patches are those of the row, and the input has the segments that count.
        unsafe {
            let mut next =
                if ADJOINT { args.terms.quotient(patch) } else { listed(columns, patch) };
            while patch < end {
                let (segment, has_next) = (next, patch + shares < end);
                if has_next {
                    next = listed(columns, patch + shares);
                }
                if !SKIPS || args.takes(segment) {
                    // With several groups, too few warps are waiting to keep the memory busy.
                    if GROUPS > 1 && has_next {
                        patches.patch(patch + shares).prefetch();
                    }
                    let input = args.input.at(segment);
                    sums.add::<R, ADJOINT>(Factors { patches, patch, is_streamed, input, sources });
                }
                patch += shares;
            }
        }
        sums
    }

    /// The warps of a row take turns with the groups of sources, and eight lanes take a source.
    #[inline(always)]
    unsafe fn finish_row(args: &ApplyArgs, own: RowShare, thread: u32, sums: &TeamSums<GROUPS>) {
        let RowShare { row, share, shares, sources: [first, last] } = own;
        let (first_warp, lane) = (thread / WARP_SIZE - share, thread % WARP_SIZE);
        let entry = 2 * (lane % 8);
        // SAFETY: the warps of a row are consecutive, and only they write its segment.
        unsafe {
            let segment = if ADJOINT { listed(args.columns, row) } else { row };
            if ADJOINT && !args.takes(segment) {
                return;
            }
            let mut source = share * GROUP as u32 + lane / 8;
            while first + source <= last {
                let of_share = |share: u32, half: usize| {
                    sums.pair(Self::place(first_warp + share, source) + entry + HALF * half as u32)
                };
                let mut total = [of_share(0, 0), of_share(0, 1)];
                for other in 1..WARPS {
                    for half in 0..2 {
                        if other < shares {
                            total[half] = total[half].plus_scaled(1.0, &of_share(other, half));
                        }
                    }
                }
                args.finish(first + source, segment, entry, total);
                source += shares * GROUP as u32;
            }
        }
    }
}

impl<R: IntegerRow, const SKIPS: bool, const ADJOINT: bool, const GROUPS: usize> TeamBody
    for Apply<R, Part<SKIPS, ADJOINT>, Groups<GROUPS>>
{
    type Args = ApplyArgs;

    const WARPS: u32 = WARPS;
    // Five teams to a multiprocessor. With four, a prolongation of twelve sources takes 8 % longer.
    const MAX_REGISTERS: Option<u32> = if ADJOINT && GROUPS == 3 { Some(96) } else { None };

    #[inline(always)]
    unsafe fn run(args: &ApplyArgs, team: u32) {
        let mut sums = TeamSums::<GROUPS>::new();
        Self::phase_by_warps(
            #[inline(always)]
            |warp| {
                let Some(own) = Self::row_share(args, team, warp) else { return };
                // SAFETY: the row is one of the matrix's, and each warp has its own places.
                unsafe {
                    Self::sum_terms(args, own).for_each::<ADJOINT>(
                        #[inline(always)]
                        |source, entry, sum| sums.set(Self::place(warp, source) + entry, sum),
                    );
                }
            },
        );
        Self::warp_phase(
            #[inline(always)]
            |thread| {
                if let Some(own) = Self::row_share(args, team, thread / WARP_SIZE) {
                    // SAFETY: all warps of the row have written their sums.
                    unsafe { Self::finish_row(args, own, thread, &sums) };
                }
            },
        );
    }
}
