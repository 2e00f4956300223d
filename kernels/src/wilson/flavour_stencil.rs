//! What follows the hopping term of one flavour.

use core::marker::PhantomData;

use twisted_clover_site::{
    Number, Real,
    complex::VectorOps,
    elimination::Lu,
    format::Format,
    spinor::{self, Chirality, Spinor},
};

use super::stencil::{Epilogue, StencilArgs};
use crate::{
    launch::{Lanes, Sum, Thread},
    layout::{
        Load, Store,
        clover::{CloverLayout, Compact, TiledClover},
        tiles::Tiled,
    },
};

/// `output = scales (hop + x)`, where `x` may be [`Tiles::NONE`].
pub(crate) struct Plain;

impl Epilogue<1> for Plain {
    type Output = ();

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        [thread]: [Thread; 1],
        [hop]: &[Spinor<V>; 1],
    ) {
        let mut sum = *hop;
        // SAFETY: the caller's thread has this site to itself; `x` is read first.
        unsafe {
            if !args.x.base.is_null() {
                sum = sum.plus_scaled(V::ONE, &args.x::<F, V>(thread));
            }
            args.store_scaled::<F, V>(thread, &sum);
        }
    }
}

/// `hop + T x`, in a thread that holds `N` flavours.
pub(crate) trait HopPlusTwist<const N: usize> {
    /// The members of a batch that make one source.
    const FLAVOURS: u32;
    /// As [`Epilogue::F32_REGISTERS`].
    const F32_REGISTERS: Option<u32> = None;

    unsafe fn hop_plus_twist<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        thread: Thread,
        hops: &[Spinor<V>; N],
        x: &[Spinor<V>; N],
    ) -> [Spinor<V>; N];
}

/// The T of one flavour.
pub(crate) struct OneFlavour;

impl HopPlusTwist<1> for OneFlavour {
    const FLAVOURS: u32 = 1;

    #[inline(always)]
    unsafe fn hop_plus_twist<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        thread: Thread,
        [hop]: &[Spinor<V>; 1],
        [x]: &[Spinor<V>; 1],
    ) -> [Spinor<V>; 1] {
        // SAFETY: the clover term has the site of the caller's thread.
        let blocks = unsafe { TiledClover::<F, Compact>::gather_blocks(&args.clover, thread) };
        let mut halves = spinor::split(x);
        for side in 0..2 {
            halves[side] = blocks[side].apply_twisted(args.twist(side), &halves[side]);
        }
        [hop.plus_scaled(V::ONE, &spinor::join(halves))]
    }
}

/// `output = scales (hop + T x)`.
pub(crate) struct Twisting<Term>(PhantomData<Term>);

pub(crate) type Twisted = Twisting<OneFlavour>;

impl<Term: HopPlusTwist<N>, const N: usize> Epilogue<N> for Twisting<Term> {
    type Output = ();
    const F32_REGISTERS: Option<u32> = Term::F32_REGISTERS;
    const FULL_LINK_REGISTERS: Option<u32> = if Term::FLAVOURS == 2 { Some(248) } else { None };

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) {
        // SAFETY: the caller's threads have these sites to themselves; `x` is read first.
        unsafe {
            let x = args.x_of_each::<F, V, N>(threads);
            let sums = Term::hop_plus_twist::<F, V>(args, threads[0], hops, &x);
            for k in 0..N {
                args.store_scaled::<F, V>(threads[k], &sums[k]);
            }
        }
    }
}

/// `output = T⁻¹ hop`, or `output = x + T⁻¹ hop`.
pub(crate) struct Solving<const ADDS_X: bool>;

pub(crate) type Inverse = Solving<false>;
pub(crate) type InversePlus = Solving<true>;

impl<const ADDS_X: bool, const N: usize> Epilogue<N> for Solving<ADDS_X> {
    type Output = ();
    // One to a thread, twelve sources on an H100 take 1.61 ms; 1.73 ms with the assembler's 128.
    const TUNED_REGISTERS: Option<u32> = if N == 1 && !ADDS_X { Some(120) } else { None };

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) {
        // SAFETY: the caller's threads have these sites to themselves; `x` is read first.
        unsafe {
            let mut sums = args.solve::<F, V, N>(threads[0], hops);
            if ADDS_X {
                for k in 0..N {
                    sums[k] = sums[k].plus_scaled(V::ONE, &args.x::<F, V>(threads[k]));
                }
            }
            for k in 0..N {
                Tiled::<F>::scatter(&args.output, threads[k], &sums[k]);
            }
        }
    }
}

/// `output = x + T⁻¹ hop`, its squared norm, and from the same factors `extra = T⁻† output`, with
/// which the adjoint Schur operator starts.
pub(crate) struct CgForward;

impl Epilogue<1> for CgForward {
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        [thread]: [Thread; 1],
        [hop]: &[Spinor<V>; 1],
    ) -> Sum<1> {
        V::outlined::<Self, _>(
            #[inline(always)]
            // SAFETY: the caller's thread has this site of both results to itself.
            || unsafe {
                let blocks = TiledClover::<F, Compact>::gather_blocks(&args.clover, thread);
                let mut output = spinor::split(&args.x::<F, V>(thread));
                let mut extra = spinor::split(hop);
                for side in 0..2 {
                    let lu = Lu::new(&blocks[side], args.twist(side));
                    output[side] = lu.solve(&extra[side]).plus_scaled(V::ONE, &output[side]);
                    extra[side] = lu.solve_adjoint(&output[side]);
                }
                let output = spinor::join(output);
                Tiled::<F>::scatter(&args.output, thread, &output);
                Tiled::<F>::scatter(&args.extra, thread, &spinor::join(extra));
                norm_squared(thread, &output)
            },
        )
    }
}

/// `output -= step (x + hop)`, which updates CG's residual. Returns its squared norm.
pub(crate) struct CgBackward;

impl Epilogue<1> for CgBackward {
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        [thread]: [Thread; 1],
        [hop]: &[Spinor<V>; 1],
    ) -> Sum<1> {
        // SAFETY: the caller's thread has this site to itself, and each source has a step.
        unsafe {
            let old: Spinor<V> = Tiled::<F>::gather(&args.output, thread);
            let product = hop.plus_scaled(V::ONE, &args.x::<F, V>(thread));
            let residual =
                old.plus_scaled(V::splat(Real::from_f64(-args.steps.get(thread.member))), &product);
            Tiled::<F>::scatter(&args.output, thread, &residual);
            norm_squared(thread, &residual)
        }
    }
}

impl StencilArgs {
    /// `a γ5` on one chirality.
    #[inline(always)]
    fn twist<R: Number>(&self, side: usize) -> R {
        Chirality::BOTH[side].signed(R::from_scalar(self.a))
    }

    /// `T⁻¹` on each of `hops`.
    #[inline(always)]
    unsafe fn solve<F: Format, V: Lanes<Real = F::Real>, const N: usize>(
        &self,
        thread: Thread,
        hops: &[Spinor<V>; N],
    ) -> [Spinor<V>; N] {
        V::outlined::<Self, _>(
            #[inline(always)]
            || {
                // SAFETY: the clover term has the site of the caller's thread.
                let blocks =
                    unsafe { TiledClover::<F, Compact>::gather_blocks(&self.clover, thread) };
                let mut solved = *hops;
                for side in 0..2 {
                    let lu = Lu::new(&blocks[side], self.twist(side));
                    for k in 0..N {
                        let mut halves = spinor::split(&solved[k]);
                        halves[side] = lu.solve(&halves[side]);
                        solved[k] = spinor::join(halves);
                    }
                }
                solved
            },
        )
    }
}

/// The part of a gang in the squared norm of a field.
#[inline(always)]
fn norm_squared<V: Lanes>(first: Thread, spinor: &Spinor<V>) -> Sum<1> {
    let norm = spinor.inner(spinor).re;
    V::sum(first, |lane| norm.lane(lane).to_f64())
}
