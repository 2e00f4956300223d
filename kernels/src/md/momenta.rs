//! Momenta in tiles, with the four directions as members, and their algebra.

use twisted_clover_site::{
    complex::{Vector, VectorOps},
    momentum::Momentum,
};

use crate::{
    faults::{Fault, Faults},
    launch::{Sum, Thread},
    layout::{
        Check, Load, Store,
        tiles::{Tiled, Tiles},
    },
};

/// A larger real counts as not finite, so that no square of a momentum times a step overflows.
pub const LARGEST_MOMENTUM: f64 = 1e100;

/// The momentum of a thread's link.
#[inline(always)]
pub(crate) unsafe fn momentum(tiles: &Tiles, thread: Thread) -> Momentum {
    // SAFETY: the caller's thread is a link of the field.
    Momentum(unsafe { Tiled::<f64>::load(tiles, thread) })
}

/// Momenta that are under [`LARGEST_MOMENTUM`].
pub(crate) struct Bounded;

impl Check<f64, 4> for Bounded {
    #[inline(always)]
    fn accepts(values: &Vector<f64, 4>) -> bool {
        values.is_finite() & (values.largest() <= LARGEST_MOMENTUM)
    }
}

/// Momenta that a kernel changes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Kicked {
    /// The field.
    pub tiles: Tiles,
    /// Takes [`Fault::NotFinite`].
    pub faults: Faults,
}

impl Kicked {
    /// `P = keep P + weight force`, on this thread's link.
    #[inline(always)]
    pub(crate) unsafe fn combine(&self, thread: Thread, keep: f64, weight: f64, force: &Momentum) {
        // SAFETY: the caller's thread has this link to itself.
        unsafe {
            let kept = momentum(&self.tiles, thread).0.scaled(keep);
            let sum = kept.plus_scaled(weight, &force.0);
            Tiled::<f64>::store(&self.tiles, thread, &sum);
            if !Bounded::accepts(&sum) {
                self.faults.report(Fault::NotFinite, thread);
            }
        }
    }
}

/// The arguments of `momenta = alpha x + beta momenta`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CombineArgs {
    /// The factor of `x`.
    pub alpha: f64,
    /// It may be `momenta`.
    pub x: Tiles,
    /// The factor of `momenta`.
    pub beta: f64,
    /// What changes.
    pub momenta: Kicked,
}

#[inline(always)]
pub(crate) unsafe fn combine(args: &CombineArgs, thread: Thread) {
    // SAFETY: a thread reads its link of `x` before it writes that of `momenta`.
    unsafe { args.momenta.combine(thread, args.beta, args.alpha, &momentum(&args.x, thread)) }
}

#[inline(always)]
pub(crate) unsafe fn kinetic_energy(momenta: &Tiles, thread: Thread) -> Sum<1> {
    // SAFETY: the grid has a thread for each link of the field.
    Sum([unsafe { momentum(momenta, thread) }.kinetic_energy()])
}
