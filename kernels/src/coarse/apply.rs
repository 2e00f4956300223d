//! A sparse matrix of patches times vectors: restriction, prolongation, coarse hops and inverses.

use core::marker::PhantomData;

use twisted_clover_primitives::{lanes::WARP_SIZE, magic::Divisor};
use twisted_clover_site::{
    Complex,
    complex::{Vector, add, mul, mul_add, scale_add, zeros},
};

use crate::{
    gpu::{memory::Access, shared_array::SharedArray},
    launch::team::{Private, TeamBody},
    layout::patches::{PatchArray, Row, SEGMENT, Segments},
};

/// The warps of a team.
pub const WARPS: u32 = 4;
const THREADS: usize = (WARPS * WARP_SIZE) as usize;

/// The sources that a thread takes in a batch, which share the decoding of the matrix.
pub const GROUP: usize = 4;

/// A matrix with longer rows than this has too few of them to keep the memory busy, so its warps
/// prefetch this many patches ahead.
const LONG_ROW: u32 = 24;
const AHEAD: u32 = 2;

/// `output = weight W input + x_weight x + output_weight output`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ApplyArgs {
    /// W: `terms` patches for each segment of the output in turn.
    pub patches: PatchArray,
    /// For each patch, the segment of the input that it multiplies.
    pub columns: *const u32,
    /// For a kernel that takes only some terms: the first of their columns, and how many there are.
    pub taken_columns: [u32; 2],
    /// The segments of the output.
    pub rows: u32,
    /// The patches in each row of W.
    pub terms: u32,
    /// The logarithm of how many warps share the terms of a segment. Their number divides both
    /// `terms` and [`WARPS`].
    pub sharing: u32,
    /// The size of the batch.
    pub sources: u32,
    /// The groups that the batch is cut into. Teams on the same patches are consecutive.
    pub groups: Divisor,
    /// The vectors that W multiplies, which the launch does not write.
    pub input: Segments,
    /// Vectors like the output, or [`Segments::NONE`].
    pub x: Segments,
    /// The result. It is not read if its weight is zero.
    pub output: Segments,
    /// The coefficient of `W input`.
    pub weight: Complex<f32>,
    /// The coefficient of `x`.
    pub x_weight: Complex<f32>,
    /// The coefficient of the old output.
    pub output_weight: Complex<f32>,
}

/// A thread's part in one row of patches.
#[derive(Clone, Copy)]
struct RowShare {
    /// The segment of the output; the last again for a warp that has none.
    row: u32,
    /// Which of the warps that share the row this is.
    share: u32,
    lane: u32,
    writes: bool,
}

impl ApplyArgs {
    #[inline(always)]
    fn row_share(&self, team: u32, thread: u32) -> RowShare {
        let warp = team * WARPS + thread / WARP_SIZE;
        let row = warp >> self.sharing;
        let share = warp - (row << self.sharing);
        let writes = share == 0 && row < self.rows;
        RowShare { row: row.min(self.rows - 1), share, lane: thread % WARP_SIZE, writes }
    }

    #[inline(always)]
    unsafe fn finish(&self, source: u32, RowShare { row, lane, .. }: RowShare, sum: Complex<f32>) {
        let mut total = mul(self.weight, sum);
        // SAFETY: the caller passes a source of the batch, and a row that only this warp writes.
        unsafe {
            if !self.x.is_none() {
                total = mul_add(self.x_weight, self.x.load::<1>(source, row, lane)[0], total);
            }
            if self.output_weight != Complex::ZERO {
                let [old] = self.output.load(source, row, lane);
                total = mul_add(self.output_weight, old, total);
            }
            self.output.store(source, row, lane, &[total]);
        }
    }
}

/// A lane takes a row of each patch, for `N` sources. Each source gets the same bits whatever `N`.
/// With `SOME_TERMS`, only [`ApplyArgs::taken_columns`] count.
pub(crate) struct Apply<R, const N: usize, const SOME_TERMS: bool = false>(PhantomData<R>);

impl<R: Row, const N: usize, const SOME_TERMS: bool> TeamBody for Apply<R, N, SOME_TERMS> {
    type Args = ApplyArgs;

    const WARPS: u32 = WARPS;

    #[inline(always)]
    unsafe fn run(args: &ApplyArgs, team: u32) {
        let (team, group) = args.groups.div_rem(team);
        let first_source = group * N as u32;
        let access = if N == 1 { Access::Streaming } else { Access::ReadOnly };
        // A number for each thread of each source: first a warp's segment of the input, then its sums.
        let mut shared = SharedArray::<{ GROUP * THREADS }>::new();
        let place = |source: usize, thread: u32| (source * THREADS) as u32 + thread;
        let mut rows = Private::<R, THREADS>::new(R::zeroed());
        let mut sums = Private::<Vector<f32, N>, THREADS>::new(zeros());
        let mut is_skipped = Private::<bool, THREADS>::new(false);

        let rounds = args.terms >> args.sharing;
        for round in 0..rounds {
            Self::warp_phase(
                #[inline(always)]
                // SAFETY: `row` and `source` are clamped, and `round` keeps `patch` in the row.
                |thread| unsafe {
                    let RowShare { row, share, lane, .. } = args.row_share(team, thread);
                    let patch = row * args.terms + (round << args.sharing) + share;
                    let column = *args.columns.add(patch as usize);
                    let [first, count] = args.taken_columns;
                    *is_skipped.of(thread) = SOME_TERMS && column.wrapping_sub(first) >= count;
                    if SOME_TERMS && *is_skipped.of(thread) {
                        return;
                    }
                    *rows.of(thread) = args.patches.slot::<R>(patch, lane).load(access);
                    if round + AHEAD < rounds && args.terms > LONG_ROW {
                        args.patches.slot::<R>(patch + (AHEAD << args.sharing), lane).prefetch();
                    }
                    let mut input: Vector<f32, N> = zeros();
                    for k in 0..N {
                        let source = (first_source + k as u32).min(args.sources - 1);
                        [input[k]] = args.input.load(source, column, lane);
                    }
                    for k in 0..N {
                        shared.set(place(k, thread), input[k]);
                    }
                },
            );
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    if SOME_TERMS && *is_skipped.of(thread) {
                        return;
                    }
                    let row = rows.of(thread);
                    let mut products: Vector<f32, N> = zeros();
                    for pair in 0..SEGMENT / 2 {
                        let entries = [row.unscaled(2 * pair), row.unscaled(2 * pair + 1)];
                        let at = thread / WARP_SIZE * WARP_SIZE + 2 * pair as u32;
                        for k in 0..N {
                            // SAFETY: the place is even, and within this warp's part of the array.
                            let input = unsafe { shared.pair(place(k, at)) };
                            products[k] = mul_add(entries[0], input[0], products[k]);
                            products[k] = mul_add(entries[1], input[1], products[k]);
                        }
                    }
                    let sums = sums.of(thread);
                    for k in 0..N {
                        sums[k] = scale_add(row.factor(), products[k], sums[k]);
                    }
                },
            );
        }

        if args.sharing > 0 {
            Self::phase(
                #[inline(always)]
                |thread| {
                    for k in 0..N {
                        // SAFETY: the place is this thread's own.
                        unsafe { shared.set(place(k, thread), sums.of(thread)[k]) };
                    }
                },
            );
        }
        Self::warp_phase(
            #[inline(always)]
            // SAFETY: only a row's first warp writes it; those that share it come next.
            |thread| unsafe {
                let own = args.row_share(team, thread);
                for k in 0..N {
                    let source = first_source + k as u32;
                    if own.writes && source < args.sources {
                        let mut sum = sums.of(thread)[k];
                        for share in 1..1 << args.sharing {
                            sum = add(sum, shared.get(place(k, thread + share * WARP_SIZE)));
                        }
                        args.finish(source, own, sum);
                    }
                }
            },
        );
    }
}
