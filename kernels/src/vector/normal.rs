//! The vector work of a step of CG on `S† S + shift`, for an S whose stencils do not do it themselves.

use twisted_clover_site::{Real, complex::VectorOps, format::Format, spinor::Spinor};

use crate::{
    launch::{Sum, Thread},
    layout::{
        Load, Store,
        per_source::{ActiveMask, PerSource},
        tiles::{Tiled, Tiles},
    },
};

/// The arguments of both halves of a step.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct NormalArgs {
    /// `S p` in the first half, and `S† S p` in the second.
    pub image: Tiles,
    /// p. It is not read unless there is a shift.
    pub direction: Tiles,
    /// What is added to `S† S`.
    pub shift: f64,
    /// r, for the second half.
    pub residual: Tiles,
    /// α, for the second half.
    pub steps: PerSource<f64>,
    /// The sources to work on.
    pub active: ActiveMask,
}

#[inline(always)]
fn norm_squared<R: Real>(spinor: &Spinor<R>) -> f64 {
    spinor.inner(spinor).re.to_f64()
}

/// `|S p|² + shift |p|²`.
#[inline(always)]
pub(crate) unsafe fn curvature<F: Format>(args: &NormalArgs, thread: Thread) -> Sum<1> {
    // SAFETY: the grid has the shape of the fields, and a member for each flag.
    unsafe {
        if !args.active.includes(thread.member) {
            return Sum([0.0]);
        }
        let of_image = norm_squared(&Tiled::<F>::load(&args.image, thread));
        if args.shift == 0.0 {
            return Sum([of_image]);
        }
        let of_direction = norm_squared(&Tiled::<F>::load(&args.direction, thread));
        Sum([of_image + args.shift * of_direction])
    }
}

/// `r -= α (S† S p + shift p)`, and its squared norm.
#[inline(always)]
pub(crate) unsafe fn descend<F: Format>(args: &NormalArgs, thread: Thread) -> Sum<1> {
    // SAFETY: each member has a flag and a step, and each thread writes its own site.
    unsafe {
        if !args.active.includes(thread.member) {
            return Sum([0.0]);
        }
        let step = args.steps.get(thread.member);
        let image: Spinor<F::Real> = Tiled::<F>::load(&args.image, thread);
        let residual: Spinor<F::Real> = Tiled::<F>::load(&args.residual, thread);
        let mut residual = residual.plus_scaled(Real::from_f64(-step), &image);
        if args.shift != 0.0 {
            let direction = Tiled::<F>::load(&args.direction, thread);
            residual = residual.plus_scaled(Real::from_f64(-step * args.shift), &direction);
        }
        Tiled::<F>::store(&args.residual, thread, &residual);
        Sum([norm_squared(&residual)])
    }
}
