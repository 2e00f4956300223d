//! What is learnt or derived from a clover term once: its definiteness, determinant and inverse.

use bytemuck::must_cast;
use twisted_clover_site::{
    Number, Real, Scalar,
    complex::{Vector, VectorOps},
    elimination::{PivotedLu, is_safely_definite, squared_inverse},
    format::{Format, SMALLEST_SCALED},
};

use crate::{
    faults::{Fault, Faults},
    launch::{Largest, Sum, Thread},
    layout::{
        Store,
        clover::CloverLayout,
        tagged::{AnyClover, TaggedClover},
        tiles::{Tiled, Tiles},
    },
};

/// The arguments of the kernels here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CloverArgs {
    /// C.
    pub clover: TaggedClover,
    /// Takes `(C² + a²)⁻¹`, in the general form.
    pub inverse: Tiles,
    /// The twist. Its sign does not matter.
    pub a: Scalar,
    /// What the survey and the determinant add to the diagonal of C first.
    pub diagonal: Scalar,
    /// Takes [`Fault::Singular`] and [`Fault::InverseOutOfRange`].
    pub faults: Faults,
}

/// 1 if some block needs pivoting, and otherwise 0.
#[inline(always)]
pub(crate) unsafe fn needs_pivoting<R: Real>(args: &CloverArgs, thread: Thread) -> Largest<1> {
    let mut safe = true;
    // SAFETY: the clover term has every site of the grid.
    for block in &unsafe { AnyClover::<R>::blocks(&args.clover, thread) } {
        safe &= is_safely_definite(&block.plus_diagonal(Number::from_scalar(args.diagonal)));
    }
    Largest([if safe { 0.0 } else { 1.0 }])
}

/// The sum of `ln det(C² + a²)`.
#[inline(always)]
pub(crate) unsafe fn log_det<R: Real>(args: &CloverArgs, thread: Thread) -> Sum<1> {
    let mut sum = 0.0;
    // SAFETY: the clover term has every site of the grid.
    unsafe {
        for block in &AnyClover::<R>::blocks(&args.clover, thread) {
            let block = block.plus_diagonal(Number::from_scalar(args.diagonal));
            let lu = PivotedLu::new(&block, Number::from_scalar(args.a));
            if !lu.is_regular() {
                args.faults.report(Fault::Singular, thread);
            }
            sum += lu.log_det();
        }
    }
    Sum([sum])
}

/// Writes `(C² + a²)⁻¹` for a term that is known to be regular.
#[inline(always)]
pub(crate) unsafe fn invert<F: Format>(args: &CloverArgs, thread: Thread) {
    let smallest = if size_of::<F::Real>() == 8 { 1e-290 } else { SMALLEST_SCALED.into() };
    // SAFETY: both fields have every site of the grid, and each thread writes its own.
    unsafe {
        let mut blocks = AnyClover::<F::Real>::blocks(&args.clover, thread);
        let mut in_range = true;
        for block in &mut blocks {
            *block = squared_inverse(block, Number::from_scalar(args.a));
            in_range &= block.largest() >= Real::from_f64(smallest);
        }
        let inverse: Vector<F::Real, 36> = must_cast(blocks);
        if !(in_range && inverse.is_finite()) {
            args.faults.report(Fault::InverseOutOfRange, thread);
        }
        Tiled::<F>::store(&args.inverse, thread, &inverse);
    }
}
