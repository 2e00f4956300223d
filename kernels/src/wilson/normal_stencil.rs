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
    stencil::{Epilogue, HopPlusTwist, OneFlavour, StencilArgs},
};
use crate::{
    launch::{Sum, Thread},
    layout::{Load, Store, tiles::Tiled},
    vector::normal::norm_squared,
};

pub(crate) type NormalForward = Forward<OneFlavour>;
pub(crate) type NormalBackward = Backward<OneFlavour>;
pub(crate) type DoubletNormalForward = Forward<Doublet>;
pub(crate) type DoubletNormalBackward = Backward<Doublet>;

/// `output = hop + T x`. Returns `|output|² + shift |x|²`.
pub(crate) struct Forward<Term>(PhantomData<Term>);

impl<Term: HopPlusTwist<N>, const N: usize> Epilogue<N> for Forward<Term> {
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) -> Sum<1> {
        // SAFETY: the caller's threads have these sites to themselves; `x` is read first.
        unsafe {
            let x = args.x_of_each::<F, N>(threads);
            let mut shifted = [0.0; N];
            for k in 0..N {
                shifted[k] = args.shift * norm_squared(&x[k]);
            }
            let images = Term::hop_plus_twist::<F>(args, threads[0], hops, &x);
            let mut sum = 0.0;
            for k in 0..N {
                Tiled::<F>::store(&args.output, threads[k], &images[k]);
                sum += norm_squared(&images[k]) + shifted[k];
            }
            Sum([sum])
        }
    }
}

/// `output -= step (hop + T x + shift extra)`. Returns `|output|²`.
pub(crate) struct Backward<Term>(PhantomData<Term>);

impl<Term: HopPlusTwist<N>, const N: usize> Epilogue<N> for Backward<Term> {
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) -> Sum<1> {
        // SAFETY: the caller's threads have these sites to themselves, and each source has a step.
        unsafe {
            let x = args.x_of_each::<F, N>(threads);
            let images = Term::hop_plus_twist::<F>(args, threads[0], hops, &x);
            let step = args.steps.get(threads[0].member / Term::FLAVOURS);
            let mut residuals = [zeros(); N];
            for k in 0..N {
                let old: Spinor<F::Real> = Tiled::<F>::load(&args.output, threads[k]);
                residuals[k] = old.plus_scaled(Real::from_f64(-step), &images[k]);
            }
            if args.shift != 0.0 {
                let weight = Real::from_f64(-step * args.shift);
                for k in 0..N {
                    let direction = Tiled::<F>::load(&args.extra, threads[k]);
                    residuals[k] = residuals[k].plus_scaled(weight, &direction);
                }
            }
            let mut sum = 0.0;
            for k in 0..N {
                Tiled::<F>::store(&args.output, threads[k], &residuals[k]);
                sum += norm_squared(&residuals[k]);
            }
            Sum([sum])
        }
    }
}
