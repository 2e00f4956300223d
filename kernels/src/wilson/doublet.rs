//! The site term of a doublet, `T = C + i a γ5 τ3 - e τ1`, and its inverse.
//!
//! Members `2k` and `2k + 1` of a batch are the up and the down flavour. Either one thread holds
//! both, or two neighbouring lanes hold one each, which takes half the registers.

use core::marker::PhantomData;

use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Complex, Scalar,
    clover::CloverBlock,
    complex::{VectorOps, neg, zeros},
    doublet::FlavourMatrix,
    elimination::{Ldl, Lu},
    format::Format,
    spinor::{self, Chirality, HalfSpinor, Spinor},
};

use super::block_operator::{Multiply, Pivoted, Solve};
use crate::{
    launch::{Body, Lanes, Thread},
    layout::{
        Load, Store,
        clover::{CloverForm, CloverLayout, TiledClover},
        tiles::{Tiled, Tiles},
    },
};

/// An operator on both flavours of one chirality.
pub(crate) trait DoubletOperator {
    fn apply<V: Lanes>(
        block: &CloverBlock<V>,
        matrix: &FlavourMatrix<V>,
        flavours: &[HalfSpinor<V>; 2],
    ) -> [HalfSpinor<V>; 2];
}

impl DoubletOperator for Multiply {
    #[inline(always)]
    fn apply<V: Lanes>(
        block: &CloverBlock<V>,
        matrix: &FlavourMatrix<V>,
        flavours: &[HalfSpinor<V>; 2],
    ) -> [HalfSpinor<V>; 2] {
        matrix.multiply(block, flavours)
    }
}

/// For an imaginary λ, where `C - λ` is the adjoint of `C + λ`, and shares its factors.
impl DoubletOperator for Solve {
    #[inline(always)]
    fn apply<V: Lanes>(
        block: &CloverBlock<V>,
        matrix: &FlavourMatrix<V>,
        flavours: &[HalfSpinor<V>; 2],
    ) -> [HalfSpinor<V>; 2] {
        let lu = Lu::new(block, matrix.eigenvalue.im);
        matrix.solve(
            flavours,
            #[inline(always)]
            |b| lu.solve(b),
            #[inline(always)]
            |b| lu.solve_adjoint(b),
        )
    }
}

/// The inverse for a real λ, where `C ± λ` are safely definite. Each takes half the work of an LU.
pub(crate) struct SolveHermitian;

impl DoubletOperator for SolveHermitian {
    #[inline(always)]
    fn apply<V: Lanes>(
        block: &CloverBlock<V>,
        matrix: &FlavourMatrix<V>,
        flavours: &[HalfSpinor<V>; 2],
    ) -> [HalfSpinor<V>; 2] {
        let lambda = matrix.eigenvalue.re;
        matrix.solve(
            flavours,
            #[inline(always)]
            |b| Ldl::new(&block.plus_diagonal(lambda)).solve(b),
            #[inline(always)]
            |b| Ldl::new(&block.plus_diagonal(-lambda)).solve(b),
        )
    }
}

impl DoubletOperator for Pivoted {
    #[inline(always)]
    fn apply<V: Lanes>(
        block: &CloverBlock<V>,
        matrix: &FlavourMatrix<V>,
        flavours: &[HalfSpinor<V>; 2],
    ) -> [HalfSpinor<V>; 2] {
        let with = |lambda: Complex<V>| {
            move |b: &HalfSpinor<V>| {
                V::outlined::<Self, _>(
                    #[inline(always)]
                    || {
                        let factors = Pivoted::factors(&block.plus_diagonal(lambda.re), lambda.im);
                        Pivoted::solve(&factors, b)
                    },
                )
            }
        };
        matrix.solve(flavours, with(matrix.eigenvalue), with(neg(matrix.eigenvalue)))
    }
}

/// A [`DoubletOperator`] on whole spinors, in a thread that holds `N` of the two flavours.
pub(crate) trait OnFlavours<const N: usize> {
    unsafe fn on_flavours<F: Format, V: Lanes<Real = F::Real>, Form: CloverForm>(
        clover: &Tiles,
        matrix: &FlavourMatrix<Scalar>,
        thread: Thread,
        flavours: &[Spinor<V>; N],
    ) -> [Spinor<V>; N];
}

impl<Op: DoubletOperator> OnFlavours<2> for Op {
    #[inline(always)]
    unsafe fn on_flavours<F: Format, V: Lanes<Real = F::Real>, Form: CloverForm>(
        clover: &Tiles,
        matrix: &FlavourMatrix<Scalar>,
        thread: Thread,
        [up, down]: &[Spinor<V>; 2],
    ) -> [Spinor<V>; 2] {
        V::outlined::<FlavourMatrix<Op>, _>(
            #[inline(always)]
            || {
                // SAFETY: the clover term has the site of the caller's thread.
                let blocks = unsafe { TiledClover::<F, Form>::gather_blocks::<V>(clover, thread) };
                let (up, down) = (spinor::split(up), spinor::split(down));
                // Written out, as the compiler would not unroll a loop of this size.
                let upper =
                    Op::apply(&blocks[0], &matrix.on(Chirality::Positive), &[up[0], down[0]]);
                let lower =
                    Op::apply(&blocks[1], &matrix.on(Chirality::Negative), &[up[1], down[1]]);
                [spinor::join([upper[0], lower[0]]), spinor::join([upper[1], lower[1]])]
            },
        )
    }
}

/// Within [`InLanePairs`]. The two lanes trade halves, so that each has both flavours of one
/// chirality and needs one block, and trade the results back.
#[cfg(target_arch = "nvptx64")]
impl<Op: DoubletOperator> OnFlavours<1> for Op {
    #[inline(always)]
    unsafe fn on_flavours<F: Format, V: Lanes<Real = F::Real>, Form: CloverForm>(
        clover: &Tiles,
        matrix: &FlavourMatrix<Scalar>,
        thread: Thread,
        [own]: &[Spinor<V>; 1],
    ) -> [Spinor<V>; 1] {
        use twisted_clover_primitives::warp::{exchange, first_lanes_mask};

        let is_lower = thread.member % 2 == 1;
        // SAFETY: the clover term has the site of the caller's thread.
        let [mut block, lower] =
            unsafe { TiledClover::<F, Form>::gather_blocks::<V>(clover, thread) };
        for k in 0..36 {
            block.0[k] = if is_lower { lower.0[k] } else { block.0[k] };
        }
        let chirality = if is_lower { Chirality::Negative } else { Chirality::Positive };
        let mask = first_lanes_mask(thread.lanes);
        let halves = spinor::split(own);
        // SAFETY: every lane of the mask that has not left the kernel comes here.
        unsafe {
            let (up, down) = exchange::<2, 0, _>(mask, halves[0], halves[1]);
            let results = Op::apply(&block, &matrix.on(chirality), &[up, down]);
            let (upper, lower) = exchange::<2, 0, _>(mask, results[0], results[1]);
            [spinor::join([upper, lower])]
        }
    }
}

/// Runs `One`, a body for one flavour, with the flavours of a site in neighbouring lanes: the two
/// warps of a doublet take half of their tile each. The CPU's lanes cannot trade, so it runs `Both`.
///
/// A reduction's first step joins those neighbours, so both give the same bits. It leaves a part of the
/// doublet's value with each of its members.
pub(crate) struct InLanePairs<One, Both>(PhantomData<(One, Both)>);

/// The site and flavour that a thread takes in [`InLanePairs`].
#[inline(always)]
fn in_lane_pairs(thread: Thread) -> Thread {
    let lane = thread.index % WARP_SIZE;
    let place = thread.member % 2 * thread.lanes + lane;
    Thread {
        index: thread.index - lane + place / 2,
        member: (thread.member & !1) + place % 2,
        ..thread
    }
}

#[cfg(target_arch = "nvptx64")]
impl<One: Body, Both> Body for InLanePairs<One, Both> {
    type Args = One::Args;
    type Output = One::Output;

    const MAX_REGISTERS: Option<u32> = One::MAX_REGISTERS;

    #[inline(always)]
    unsafe fn run(args: &One::Args, thread: Thread) -> One::Output {
        // SAFETY: a warp's lanes come in pairs, so this only permutes the threads of two warps.
        unsafe { One::run(args, in_lane_pairs(thread)) }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl<One, Both: Body> Body for InLanePairs<One, Both> {
    type Args = Both::Args;
    type Output = Both::Output;

    const THREADS: usize = 2 * Both::THREADS;

    #[inline(always)]
    unsafe fn run(args: &Both::Args, thread: Thread) -> Both::Output {
        let Thread { index, parity, member, lanes } = in_lane_pairs(thread);
        // The gangs of the first warp end where the sites of the second begin.
        let lanes = (thread.member % 2 + 1) * lanes / 2;
        // SAFETY: a warp's lanes come in pairs, and one thread takes both flavours of a site.
        unsafe { Both::run(args, Thread { index, parity, member: member / 2, lanes }) }
    }
}

/// The arguments of a doublet's site operator. The output may be the input.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DoubletArgs {
    /// The spinors that are read.
    pub input: Tiles,
    /// The spinors that are written.
    pub output: Tiles,
    /// C.
    pub clover: Tiles,
    /// The rest of T.
    pub matrix: FlavourMatrix<Scalar>,
    /// What the result is multiplied by.
    pub scale: Scalar,
    /// The sites of a parity.
    pub sites: u32,
    /// How many sites ahead a thread prefetches.
    pub lookahead: u32,
}

/// A site operator whose threads take `N` flavours. The grid has a member for each such group.
pub(crate) struct DoubletSite<V, F, Form, Op, const N: usize>(PhantomData<(V, F, Form, Op)>);

impl<F: Format, V: Lanes<Real = F::Real>, Form: CloverForm, Op: OnFlavours<N>, const N: usize> Body
    for DoubletSite<V, F, Form, Op, N>
{
    type Args = DoubletArgs;
    type Output = ();

    const THREADS: usize = V::COUNT;

    #[inline(always)]
    unsafe fn run(args: &DoubletArgs, thread: Thread) {
        let flavour = |k: usize| Thread { member: thread.member * N as u32 + k as u32, ..thread };
        let index = thread.index + args.lookahead;
        if args.lookahead > 0 && index < args.sites {
            for k in 0..N {
                <Tiled<F> as Load<12>>::prefetch(&args.input, Thread { index, ..flavour(k) });
            }
            TiledClover::<F, Form>::prefetch(&args.clover, Thread { index, ..thread });
        }
        // SAFETY: a thread reads its own flavours of a site whole before it writes them.
        unsafe {
            let mut spinors = [zeros(); N];
            for k in 0..N {
                spinors[k] = Tiled::<F>::gather(&args.input, flavour(k));
            }
            let results =
                Op::on_flavours::<F, V, Form>(&args.clover, &args.matrix, thread, &spinors);
            for k in 0..N {
                let result = results[k].scaled(V::from_scalar(args.scale));
                Tiled::<F>::scatter(&args.output, flavour(k), &result);
            }
        }
    }
}
