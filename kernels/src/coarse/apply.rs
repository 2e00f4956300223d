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

/// The sums of neighbouring sources lie this far apart in shared memory, and so in other banks.
const PITCH: u32 = (SEGMENT + GROUP) as u32;

/// `output = weight W input + x_weight x + output_weight output`, or the same with `W†`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ApplyArgs {
    /// W: `terms` patches for each of its rows in turn.
    pub patches: PatchArray,
    /// The column of each patch. For `W†`, each segment of the output must be that of one patch.
    pub columns: *const u32,
    /// The first of the columns that count, and how many there are; unless the whole of W is applied.
    pub taken_columns: [u32; 2],
    /// The rows of W.
    pub rows: u32,
    /// The patches in each.
    pub terms: Divisor,
    /// The logarithm of how many warps share a row of W. Their number divides both `terms` and
    /// [`WARPS`]. For `W†` it is 0, and each patch has a warp.
    pub sharing: u32,
    /// How many patches ahead of its own a warp prefetches; 0 for none.
    pub ahead: u32,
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

/// As [`Applied`](crate::variant::Applied).
pub(crate) struct Part<const SKIPS: bool, const ADJOINT: bool>;

pub(crate) type Whole = Part<false, false>;
pub(crate) type SomeColumns = Part<true, false>;
pub(crate) type Adjoint = Part<false, true>;

/// Each warp sums its share of the terms of one segment of the output, for all the sources of its
/// team. The shares then meet in shared memory.
pub(crate) struct Apply<R, Part, Sources>(PhantomData<(R, Part, Sources)>);

impl<R: IntegerRow, const SKIPS: bool, const ADJOINT: bool, const GROUPS: usize> TeamBody
    for Apply<R, Part<SKIPS, ADJOINT>, Groups<GROUPS>>
{
    type Args = ApplyArgs;

    const WARPS: u32 = WARPS;

    #[inline(always)]
    unsafe fn run(args: &ApplyArgs, team: u32) {
        let (team, part) = args.parts.div_rem(team);
        let width = (GROUP * GROUPS) as u32;
        let sources = [part * width, args.sources.min((part + 1) * width) - 1];
        let count = args.rows * args.terms.get();
        // A row of an adjoint has a single patch.
        let (rows, terms) = if ADJOINT { (count, 1) } else { (args.rows, args.terms.get()) };
        let sharing = if ADJOINT { 0 } else { args.sharing };
        let shares = 1 << sharing;
        let row_and_share = |warp: u32| ((team * WARPS + warp) >> sharing, warp & (shares - 1));
        let mut shared =
            SharedArray::<Complex<f32>, { WARPS as usize * GROUP * PITCH as usize }, GROUPS>::new();
        let place = |warp: u32, source: u32| (warp * width + source) * PITCH;

        Self::phase_by_warps(
            #[inline(always)]
            // SAFETY: the patches are those of a row, and each warp has its own places.
            |warp| unsafe {
                let (row, share) = row_and_share(warp);
                if row >= rows {
                    return;
                }
                let mut sums = Sums::<GROUPS>::ZERO;
                let (mut patch, end) = (row * terms + share, (row + 1) * terms);
                let mut next =
                    if ADJOINT { args.terms.quotient(patch) } else { listed(args.columns, patch) };
                while patch < end {
                    let segment = next;
                    if patch + shares < end {
                        next = listed(args.columns, patch + shares);
                    }
                    if !SKIPS || args.takes(segment) {
                        if args.ahead > 0
                            && patch + args.ahead < if terms > 2 { end } else { count }
                        {
                            args.patches.patch(patch + args.ahead).prefetch();
                        }
                        let (patches, input) = (args.patches, args.input.at(segment));
                        sums.add::<R, ADJOINT>(Factors { patches, patch, input, sources });
                    }
                    patch += shares;
                }
                sums.for_each::<ADJOINT>(
                    #[inline(always)]
                    |source, entry, sum| shared.set(place(warp, source) + entry, sum),
                );
            },
        );
        Self::warp_phase(
            #[inline(always)]
            // SAFETY: the warps of a row are consecutive, and each finishes its own groups of sources.
            |thread| unsafe {
                let (warp, lane) = (thread / WARP_SIZE, thread % WARP_SIZE);
                let (row, share) = row_and_share(warp);
                if row >= rows {
                    return;
                }
                let segment = if ADJOINT { listed(args.columns, row) } else { row };
                if ADJOINT && !args.takes(segment) {
                    return;
                }
                let (first_warp, entry) = (warp - share, 2 * (lane % 8));
                let mut source = share * GROUP as u32 + lane / 8;
                while sources[0] + source <= sources[1] {
                    let of_share = |share: u32, half: usize| {
                        shared.pair(place(first_warp + share, source) + entry + HALF * half as u32)
                    };
                    let mut sums = [of_share(0, 0), of_share(0, 1)];
                    for other in 1..WARPS {
                        for half in 0..2 {
                            if other < shares {
                                sums[half] = sums[half].plus_scaled(1.0, &of_share(other, half));
                            }
                        }
                    }
                    args.finish(sources[0] + source, segment, entry, sums);
                    source += shares * GROUP as u32;
                }
            },
        );
    }
}
