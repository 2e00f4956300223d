//! The last stencil of the asymmetric Schur operator S or its adjoint, with the vector work of a step of
//! CG on `S† S + shift`. A thread returns the sum over the flavours that it holds.

use core::marker::PhantomData;

use twisted_clover_site::{
    Real,
    complex::{VectorOps, zeros},
    format::Format,
    spinor::Spinor,
};

use super::{
    doublet_stencil::Doublet,
    flavour_stencil::{HopPlusTwist, OneFlavour},
    stencil::{Epilogue, StencilArgs},
};
use crate::{
    launch::{Lanes, Sum, Thread},
    layout::{Load, Store, tiles::Tiled},
};

pub(crate) type NormalForward = Forward<OneFlavour>;
pub(crate) type NormalBackward = Backward<OneFlavour>;
pub(crate) type DoubletNormalForward = Forward<Doublet>;
pub(crate) type DoubletNormalBackward = Backward<Doublet>;

/// `output = hop + T x`. Returns `|output|² + shift |x|²`.
pub(crate) struct Forward<Term>(PhantomData<Term>);

impl<Term: HopPlusTwist<N>, const N: usize> Epilogue<N> for Forward<Term> {
    type Output = Sum<1>;
    const F32_REGISTERS: Option<u32> = Term::F32_REGISTERS;

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) -> Sum<1> {
        // SAFETY: the caller's threads have these sites to themselves; `x` is read first.
        unsafe {
            let x = args.x_of_each::<F, V, N>(threads);
            let mut of_x = [V::ZERO; N];
            for k in 0..N {
                of_x[k] = x[k].inner(&x[k]).re;
            }
            let images = Term::hop_plus_twist::<F, V>(args, threads[0], hops, &x);
            let mut of_images = [V::ZERO; N];
            for k in 0..N {
                Tiled::<F>::scatter(&args.output, threads[k], &images[k]);
                of_images[k] = images[k].inner(&images[k]).re;
            }
            sum_over_flavours::<V, N>(threads[0], |k, lane| {
                of_images[k].lane(lane).to_f64() + args.shift * of_x[k].lane(lane).to_f64()
            })
        }
    }
}

/// `output -= step (hop + T x + shift extra)`. Returns `|output|²`.
pub(crate) struct Backward<Term>(PhantomData<Term>);

impl<Term: HopPlusTwist<N>, const N: usize> Epilogue<N> for Backward<Term> {
    type Output = Sum<1>;
    const F32_REGISTERS: Option<u32> = Term::F32_REGISTERS;

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) -> Sum<1> {
        // SAFETY: the caller's threads have these sites to themselves, and each source has a step.
        unsafe {
            let x = args.x_of_each::<F, V, N>(threads);
            let images = Term::hop_plus_twist::<F, V>(args, threads[0], hops, &x);
            let step = args.steps.get(threads[0].member / Term::FLAVOURS);
            let mut residuals = [zeros(); N];
            for k in 0..N {
                let old: Spinor<V> = Tiled::<F>::gather(&args.output, threads[k]);
                residuals[k] = old.plus_scaled(V::splat(Real::from_f64(-step)), &images[k]);
            }
            if args.shift != 0.0 {
                let weight = V::splat(Real::from_f64(-step * args.shift));
                for k in 0..N {
                    let direction = Tiled::<F>::gather(&args.extra, threads[k]);
                    residuals[k] = residuals[k].plus_scaled(weight, &direction);
                }
            }
            let mut norms = [V::ZERO; N];
            for k in 0..N {
                Tiled::<F>::scatter(&args.output, threads[k], &residuals[k]);
                norms[k] = residuals[k].inner(&residuals[k]).re;
            }
            sum_over_flavours::<V, N>(threads[0], |k, lane| norms[k].lane(lane).to_f64())
        }
    }
}

/// The part of a gang in a sum, from the term of each flavour and lane.
#[inline(always)]
fn sum_over_flavours<V: Lanes, const N: usize>(
    first: Thread,
    term: impl Fn(usize, usize) -> f64,
) -> Sum<1> {
    V::sum(
        first,
        #[inline(always)]
        |lane| {
            let mut sum = 0.0;
            for k in 0..N {
                sum += term(k, lane);
            }
            sum
        },
    )
}
