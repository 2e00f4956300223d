//! The hopping term, fused with what follows it at the same site.

use core::marker::PhantomData;

use twisted_clover_site::{
    Real, Scalar,
    complex::VectorOps,
    elimination::Lu,
    format::Format,
    spinor::{self, Chirality, Spinor},
};

use super::{
    cg::CgArgs,
    hop::{HopArgs, Reach},
};
use crate::{
    launch::{Body, Partial, Sum, Thread, outlined},
    layout::{
        Sink, Source,
        clover::{CloverLayout, Compact, TiledClover},
        links::LinkForm,
        tiles::{Tiled, Tiles},
    },
};

/// The arguments of a stencil. Below, `hop` is the weighted hopping term and T is `C + i a γ5`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StencilArgs {
    /// The hopping term.
    pub hop: HopArgs,
    /// A field on the sites of the output. It may be the output.
    pub x: Tiles,
    /// The result.
    pub output: Tiles,
    /// A second result.
    pub extra: Tiles,
    /// C, compact; safely definite if it is inverted.
    pub clover: Tiles,
    /// The twist.
    pub a: Scalar,
    /// A last factor for each chirality, where a stencil has one.
    pub scales: [Scalar; 2],
    /// Within CG, its state: sources that are not running are skipped.
    pub cg: CgArgs,
}

impl StencilArgs {
    /// `a γ5` on one chirality.
    #[inline(always)]
    fn twist<R: Real>(&self, side: usize) -> R {
        Chirality::BOTH[side].signed(R::from_scalar(self.a))
    }

    #[inline(always)]
    unsafe fn x<F: Format>(&self, thread: Thread) -> Spinor<F::Real> {
        // SAFETY: the launch contract.
        unsafe { Tiled::<F>::load(&self.x, thread) }
    }

    #[inline(always)]
    unsafe fn store_scaled<F: Format>(&self, thread: Thread, spinor: &Spinor<F::Real>) {
        let mut halves = spinor::split(spinor);
        for side in 0..2 {
            halves[side] = halves[side].scaled(Real::from_scalar(self.scales[side]));
        }
        // SAFETY: the launch contract.
        unsafe { Tiled::<F>::store(&self.output, thread, &spinor::join(halves)) }
    }

    /// `T⁻¹ hop`.
    #[inline(always)]
    unsafe fn solve<F: Format>(&self, thread: Thread, hop: &Spinor<F::Real>) -> Spinor<F::Real> {
        outlined(
            #[inline(always)]
            || {
                // SAFETY: the launch contract.
                let blocks = unsafe { TiledClover::<F, Compact>::blocks(&self.clover, thread) };
                let mut halves = spinor::split(hop);
                for side in 0..2 {
                    let a = self.twist(side);
                    halves[side] = Lu::new(&blocks[side], a).solve(&halves[side]);
                }
                spinor::join(halves)
            },
        )
    }
}

/// What a stencil does with the hopping term.
pub(crate) trait Epilogue {
    type Output: Partial;

    /// What a skipped source returns.
    const NOTHING: Self::Output;

    /// The best cap on registers in 16 bits without phases, where one was found.
    const TUNED_REGISTERS: Option<u32> = None;

    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        thread: Thread,
        hop: &Spinor<F::Real>,
    ) -> Self::Output;
}

/// `output = scales (hop + x)`, where `x` may be [`Tiles::NONE`].
pub(crate) struct Plain;

impl Epilogue for Plain {
    type Output = ();
    const NOTHING: () = ();

    #[inline(always)]
    unsafe fn finish<F: Format>(args: &StencilArgs, thread: Thread, hop: &Spinor<F::Real>) {
        let mut sum = *hop;
        // SAFETY: the launch contract.
        unsafe {
            if !args.x.base.is_null() {
                sum = sum.plus_scaled(Real::ONE, &args.x::<F>(thread));
            }
            args.store_scaled::<F>(thread, &sum);
        }
    }
}

/// `output = scales (hop + T x)`.
pub(crate) struct Twisted;

impl Epilogue for Twisted {
    type Output = ();
    const NOTHING: () = ();

    #[inline(always)]
    unsafe fn finish<F: Format>(args: &StencilArgs, thread: Thread, hop: &Spinor<F::Real>) {
        // SAFETY: the launch contract.
        unsafe {
            let mut halves = spinor::split(&args.x::<F>(thread));
            let blocks = TiledClover::<F, Compact>::blocks(&args.clover, thread);
            for side in 0..2 {
                let a = args.twist(side);
                halves[side] = blocks[side].apply_twisted(a, &halves[side]);
            }
            args.store_scaled::<F>(thread, &hop.plus_scaled(Real::ONE, &spinor::join(halves)));
        }
    }
}

/// `output = T⁻¹ hop`.
pub(crate) struct Inverse;

impl Epilogue for Inverse {
    type Output = ();
    const NOTHING: () = ();
    // Twelve sources on an H100 take 1.61 ms, against 1.73 ms with the assembler's 128.
    const TUNED_REGISTERS: Option<u32> = Some(120);

    #[inline(always)]
    unsafe fn finish<F: Format>(args: &StencilArgs, thread: Thread, hop: &Spinor<F::Real>) {
        // SAFETY: the launch contract.
        unsafe { Tiled::<F>::store(&args.output, thread, &args.solve::<F>(thread, hop)) }
    }
}

/// `output = x + T⁻¹ hop`.
pub(crate) struct InversePlus;

impl Epilogue for InversePlus {
    type Output = ();
    const NOTHING: () = ();

    #[inline(always)]
    unsafe fn finish<F: Format>(args: &StencilArgs, thread: Thread, hop: &Spinor<F::Real>) {
        // SAFETY: the launch contract.
        unsafe {
            let sum = args.solve::<F>(thread, hop).plus_scaled(Real::ONE, &args.x::<F>(thread));
            Tiled::<F>::store(&args.output, thread, &sum);
        }
    }
}

/// `output = x + T⁻¹ hop`, its squared norm, and from the same factors `extra = T⁻† output`, with
/// which the adjoint Schur operator starts.
pub(crate) struct CgForward;

impl Epilogue for CgForward {
    type Output = Sum<1>;
    const NOTHING: Sum<1> = Sum([0.0]);

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        thread: Thread,
        hop: &Spinor<F::Real>,
    ) -> Sum<1> {
        outlined(
            #[inline(always)]
            // SAFETY: the launch contract.
            || unsafe {
                let blocks = TiledClover::<F, Compact>::blocks(&args.clover, thread);
                let (mut output, mut extra) =
                    (spinor::split(&args.x::<F>(thread)), spinor::split(hop));
                for side in 0..2 {
                    let lu = Lu::new(&blocks[side], args.twist(side));
                    output[side] = lu.solve(&extra[side]).plus_scaled(Real::ONE, &output[side]);
                    extra[side] = lu.solve_adjoint(&output[side]);
                }
                let output = spinor::join(output);
                Tiled::<F>::store(&args.output, thread, &output);
                Tiled::<F>::store(&args.extra, thread, &spinor::join(extra));
                Sum([output.inner(&output).re.to_f64()])
            },
        )
    }
}

/// `output -= alpha (x + hop)`, which updates CG's residual. Returns its squared norm.
pub(crate) struct CgBackward;

impl Epilogue for CgBackward {
    type Output = Sum<1>;
    const NOTHING: Sum<1> = Sum([0.0]);

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        thread: Thread,
        hop: &Spinor<F::Real>,
    ) -> Sum<1> {
        // SAFETY: the launch contract.
        unsafe {
            let old: Spinor<F::Real> = Tiled::<F>::load(&args.output, thread);
            let product = hop.plus_scaled(Real::ONE, &args.x::<F>(thread));
            let residual = old.plus_scaled(Real::from_f64(-args.cg.alpha(thread.source)), &product);
            Tiled::<F>::store(&args.output, thread, &residual);
            Sum([residual.inner(&residual).re.to_f64()])
        }
    }
}

pub(crate) struct Stencil<In, F, Form, Then>(PhantomData<(In, F, Form, Then)>);

impl<In: Reach, F: Format, Form: LinkForm, Then: Epilogue> Body for Stencil<In, F, Form, Then> {
    type Args = StencilArgs;
    type Output = Then::Output;

    const MAX_REGISTERS: Option<u32> =
        if F::IS_BIASED && !In::COMPLEX_WEIGHTS { Then::TUNED_REGISTERS } else { None };

    #[inline(always)]
    unsafe fn run(args: &StencilArgs, thread: Thread) -> Then::Output {
        // SAFETY: the launch contract.
        unsafe {
            if !args.cg.is_running(thread.source) {
                return Then::NOTHING;
            }
            Then::finish::<F>(args, thread, &args.hop.sum::<F, Form, In>(thread))
        }
    }
}
