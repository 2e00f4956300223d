//! Momenta in tiles, with the four directions as members, and their algebra.

use twisted_clover_site::{
    complex::{Vector, VectorOps},
    momentum::Momentum,
};

use crate::{
    faults::{Fault, Faults},
    launch::{Body, Sum, Thread},
    layout::{
        Layout, Load, Store,
        tiles::{Tiled, Tiles},
    },
};

/// A larger real counts as not finite, so that no square of a momentum times a step overflows.
pub const LARGEST_MOMENTUM: f64 = 1e100;

/// Momenta that accept only what is under [`LARGEST_MOMENTUM`].
pub(crate) struct TiledMomenta;

impl TiledMomenta {
    #[inline(always)]
    pub(crate) unsafe fn get(tiles: &Tiles, thread: Thread) -> Momentum {
        // SAFETY: the caller's thread is a link of the field.
        Momentum(unsafe { Tiled::<f64>::load(tiles, thread) })
    }
}

impl Layout for TiledMomenta {
    type Real = f64;
    type Array = Tiles;
}

impl Store<4> for TiledMomenta {
    #[inline(always)]
    unsafe fn store(tiles: &Tiles, thread: Thread, values: &Vector<f64, 4>) {
        // SAFETY: the caller's thread has this link to itself.
        unsafe { Tiled::<f64>::store(tiles, thread, values) }
    }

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
            let kept = TiledMomenta::get(&self.tiles, thread).0.scaled(keep);
            let sum = kept.plus_scaled(weight, &force.0);
            TiledMomenta::store(&self.tiles, thread, &sum);
            if !TiledMomenta::accepts(&sum) {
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

pub(crate) struct Combine;

impl Body for Combine {
    type Args = CombineArgs;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &CombineArgs, thread: Thread) {
        // SAFETY: a thread reads its link of `x` before it writes that of `momenta`.
        unsafe {
            args.momenta.combine(thread, args.beta, args.alpha, &TiledMomenta::get(&args.x, thread))
        }
    }
}

pub(crate) struct KineticEnergy;

impl Body for KineticEnergy {
    type Args = Tiles;
    type Output = Sum<1>;

    #[inline(always)]
    unsafe fn run(momenta: &Tiles, thread: Thread) -> Sum<1> {
        // SAFETY: the grid has a thread for each link of the field.
        Sum([unsafe { TiledMomenta::get(momenta, thread) }.kinetic_energy()])
    }
}
