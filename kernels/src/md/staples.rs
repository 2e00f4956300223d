//! The loops of a gauge action that pass through one link, with that link left out.

use core::iter::successors;

use twisted_clover_site::{
    color::ColorMatrix,
    complex::{VectorOps, zeros},
    products::{GeneralProducts, Products},
};

use crate::{
    geometry::Sense,
    launch::team::rolled,
    layout::{
        links::TwoRows,
        neighbourhood::{Neighbourhood, Step},
    },
};

/// The links that evolve are in SU(3), so two rows hold them.
pub(crate) type Around<'a> = Neighbourhood<'a, f64, TwoRows>;

/// The weight of each kind of loop in the action.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LoopWeights {
    /// c0. It counts as 1 in an action without rectangles.
    pub plaquette: f64,
    /// c1.
    pub rectangle: f64,
}

impl LoopWeights {
    /// The summed weight of all loops through a link.
    #[inline(always)]
    pub(crate) fn total(self) -> f64 {
        6.0 * self.plaquette + 18.0 * self.rectangle
    }
}

/// The kinds of loop in an action.
///
/// Each goes through the other directions in a loop whose length the compiler does not see, and so
/// leaves rolled. Unrolled, the kernels spill.
pub(crate) trait Loops {
    const HAS_RECTANGLES: bool = false;
    /// A cap on registers that fills a multiprocessor evenly, and with which nothing spills.
    const REGISTERS: u32;
    /// The cap on registers for the force.
    const FORCE_REGISTERS: u32 = Self::REGISTERS;

    /// The weighted sum of the ways back from the end of the centre's link along `m`.
    unsafe fn staples(around: &Around<'_>, m: u32, weights: LoopWeights) -> ColorMatrix<f64>;
}

/// Six plaquettes, which reach one site from the link's own.
pub(crate) struct Plaquettes;

impl Loops for Plaquettes {
    const REGISTERS: u32 = 168;

    #[inline(always)]
    unsafe fn staples(around: &Around<'_>, m: u32, _weights: LoopWeights) -> ColorMatrix<f64> {
        // Stored chains go on with the same bits only in this order, and with these products.
        let others = successors(Some((m + 1) % 4), |n| Some((n + 1) % 4)).take_while(|&n| n != m);
        // SAFETY: a plaquette reaches one site, and the caller's frame is that deep.
        unsafe { around.staple_sum::<GeneralProducts>(m, others) }
    }
}

/// Six plaquettes and eighteen rectangles, which reach two sites.
pub(crate) struct Rectangles;

impl Loops for Rectangles {
    const HAS_RECTANGLES: bool = true;
    const REGISTERS: u32 = 253;
    const FORCE_REGISTERS: u32 = 254;

    #[inline(always)]
    unsafe fn staples(around: &Around<'_>, m: u32, weights: LoopWeights) -> ColorMatrix<f64> {
        let mut sum = ColorMatrix(zeros());
        // In this order the two directions of a plane reach it together, and share it in the cache.
        for partner in 1..rolled(4) {
            for side in 0..2 {
                // SAFETY: a rectangle reaches two sites, and the caller's frame is that deep.
                sum =
                    unsafe { around.plus_side(&sum, m, (m ^ partner, Sense::BOTH[side]), weights) };
            }
        }
        sum
    }
}

impl Around<'_> {
    /// The sum of the plaquettes' staples of the link along `m`, in the planes that it spans with the
    /// `others`.
    #[inline(always)]
    pub(crate) unsafe fn staple_sum<P: Products>(
        &self,
        m: u32,
        others: impl Iterator<Item = u32>,
    ) -> ColorMatrix<f64> {
        let forward = self.step(m, Sense::Forward);
        let mut sum = ColorMatrix(zeros());
        for n in others {
            for side in 0..2 {
                // SAFETY: a plaquette reaches one site, and the caller's frame is that deep.
                let staple = unsafe { self.staple::<P>(forward, self.step(n, Sense::BOTH[side])) };
                sum = P::plus(&sum, &staple);
            }
        }
        sum
    }

    /// Adds the staples on one side of the link along `m`. The plaquette's has three legs: out, back
    /// and home. A rectangle's takes a detour round a further square in place of one leg, so they
    /// share their links and their products.
    #[inline(always)]
    unsafe fn plus_side(
        &self,
        sum: &ColorMatrix<f64>,
        m: u32,
        (n, sense): (u32, Sense),
        LoopWeights { plaquette, rectangle }: LoopWeights,
    ) -> ColorMatrix<f64> {
        let (forward, sideways) = (self.step(m, Sense::Forward), self.step(n, sense));
        let (ahead, beside) = (self.moved(forward), self.moved(sideways));
        // SAFETY: no link here is more than two steps away, the depth of the caller's frame.
        unsafe {
            let further = ahead.step(m, Sense::Forward);
            let detour_out = ahead
                .along(further, None)
                .special_product(&ahead.along(sideways, Some(further)))
                .special_product(&ahead.along(further, Some(sideways)).adjoint());
            let back = self.along(forward, Some(sideways)).adjoint();
            let long = detour_out.special_product(&back);
            let out = self.along(sideways, Some(forward));
            let direct = out.special_product(&back);
            let wide = beside.then_staple(&out, forward, beside.step(n, sense));
            let to_last_corner = ColorMatrix(direct.0.scaled(plaquette))
                .plus_scaled(rectangle, &long)
                .plus_scaled(rectangle, &wide);
            let sum = sum.plus_product(&to_last_corner, &self.along(sideways, None).adjoint());
            let behind = self.then_staple(&direct, sideways, self.step(m, Sense::Backward));
            sum.plus_scaled(rectangle, &behind)
        }
    }

    /// `path` in SU(3), times [`Self::staple`].
    #[inline(always)]
    pub(crate) unsafe fn then_staple(
        &self,
        path: &ColorMatrix<f64>,
        first: Step,
        second: Step,
    ) -> ColorMatrix<f64> {
        // SAFETY: the caller's frame holds the square that the two steps span.
        unsafe {
            path.special_product(&self.along(second, Some(first)))
                .special_product(&self.along(first, Some(second)).adjoint())
                .special_product(&self.along(second, None).adjoint())
        }
    }
}
