//! Linear combinations, norms and inner products of spinor fields, all computed in `f64`.

use twisted_clover_site::{
    Complex, Real,
    complex::VectorOps,
    format::Format,
    spinor::{Spinor, join, split},
};

use crate::{
    launch::{Largest, Sum, Thread},
    layout::{
        Load, Store,
        tiles::{Tiled, Tiles},
    },
};

#[inline(always)]
pub(crate) unsafe fn widened<F: Format>(field: &Tiles, thread: Thread) -> Spinor<f64> {
    // SAFETY: the field has the site and member of the caller's thread.
    unsafe { <Tiled<F> as Load<12>>::load(field, thread) }.cast()
}

/// `output = alpha x + beta y`. The output has the format of `y`, and may be `x` or `y`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CombineArgs {
    /// The coefficient of `x`.
    pub alpha: Complex<f64>,
    /// The first field.
    pub x: Tiles,
    /// The coefficient of `y`.
    pub beta: Complex<f64>,
    /// The second field, or [`Tiles::NONE`].
    pub y: Tiles,
    /// The result.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn combine<X: Format, Y: Format>(args: &CombineArgs, thread: Thread) {
    // SAFETY: a thread reads its own site of `x` and `y` before it writes it.
    unsafe {
        let sum = if args.y.base.is_null() {
            widened::<X>(&args.x, thread).times(args.alpha)
        } else {
            let (x, y) = (widened::<X>(&args.x, thread), widened::<Y>(&args.y, thread));
            y.times(args.beta).plus_times(args.alpha, &x)
        };
        Tiled::<Y>::store(&args.output, thread, &sum.cast());
    }
}

/// `output = sign γ5 x`. The output may be `x`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Gamma5Args {
    /// 1 or -1.
    pub sign: f64,
    /// The field.
    pub x: Tiles,
    /// The result.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn gamma5<F: Format>(args: &Gamma5Args, thread: Thread) {
    let sign = F::Real::from_f64(args.sign);
    // SAFETY: a thread reads its own site before it writes it.
    unsafe {
        let [upper, lower] = split(&Tiled::<F>::load(&args.x, thread));
        Tiled::<F>::store(&args.output, thread, &join([upper.scaled(sign), lower.scaled(-sign)]));
    }
}

/// `output += i twist γ5 x`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct TwistArgs {
    /// The coefficient of `i γ5 x`.
    pub twist: f64,
    /// The field.
    pub x: Tiles,
    /// The sum.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn add_twist<F: Format>(args: &TwistArgs, thread: Thread) {
    let factor = Complex::new(0.0, args.twist);
    // SAFETY: both fields cover the grid, and each thread writes its own site.
    unsafe {
        let [upper, lower] = split(&widened::<F>(&args.x, thread));
        let turned: Spinor<f64> = join([upper, lower.scaled(-1.0)]);
        let sum = widened::<F>(&args.output, thread).plus_times(factor, &turned);
        Tiled::<F>::store(&args.output, thread, &sum.cast());
    }
}

/// The fields that a reduction reads.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MeasureArgs {
    /// The field.
    pub x: Tiles,
    /// The other field of an inner product.
    pub y: Tiles,
    /// What a norm multiplies `x` by first, to keep its square in range.
    pub scale: f64,
}

/// `|scale x|²`.
#[inline(always)]
pub(crate) unsafe fn norm<F: Format>(args: &MeasureArgs, thread: Thread) -> Sum<1> {
    // SAFETY: the grid has the shape of `x`.
    let x = unsafe { widened::<F>(&args.x, thread) }.scaled(args.scale);
    Sum([x.inner(&x).re])
}

/// The real and imaginary part of `x† y`.
#[inline(always)]
pub(crate) unsafe fn inner<F: Format>(args: &MeasureArgs, thread: Thread) -> Sum<2> {
    // SAFETY: the grid has the shape of both fields.
    let inner = unsafe { widened::<F>(&args.x, thread).inner(&widened::<F>(&args.y, thread)) };
    Sum([inner.re, inner.im])
}

/// The largest real or imaginary part of `x`; infinity if any is not finite.
#[inline(always)]
pub(crate) unsafe fn peak<F: Format>(args: &MeasureArgs, thread: Thread) -> Largest<1> {
    // SAFETY: the grid has the shape of `x`.
    let x = unsafe { widened::<F>(&args.x, thread) };
    Largest([if x.is_finite() { x.largest() } else { f64::INFINITY }])
}
