//! The loops of a gauge action that pass through one link, with that link left out.

use twisted_clover_site::{
    color::ColorMatrix,
    complex::{VectorOps, zeros},
};

use crate::{
    geometry::Sense,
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
    /// That of all loops through a link.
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
    /// The fewest registers without a spill, among those that fill a multiprocessor evenly.
    const REGISTERS: u32;

    /// The weighted sum of the ways back from the end of the centre's link along `m`.
    unsafe fn staples(around: &Around<'_>, m: u32, weights: LoopWeights) -> ColorMatrix<f64>;
}

/// Six plaquettes, which reach one site from the link's own.
pub(crate) struct Plaquettes;

impl Loops for Plaquettes {
    const REGISTERS: u32 = 168;

    #[inline(always)]
    unsafe fn staples(around: &Around<'_>, m: u32, _weights: LoopWeights) -> ColorMatrix<f64> {
        let forward = around.step(m, Sense::Forward);
        let mut sum = ColorMatrix(zeros());
        let mut n = next_direction(m);
        while n != m {
            for side in 0..2 {
                // SAFETY: the launch contract.
                let staple = unsafe { around.staple(forward, around.step(n, Sense::BOTH[side])) };
                sum = sum.plus_scaled(1.0, &staple);
            }
            n = next_direction(n);
        }
        sum
    }
}

/// Those and eighteen rectangles, which reach two.
pub(crate) struct Rectangles;

impl Loops for Rectangles {
    const REGISTERS: u32 = 255;

    /// A plaquette's staple has three legs: out, back and home. A rectangle's takes a detour round a
    /// further square in place of one leg, so they share products. All four at once would spill.
    #[inline(always)]
    unsafe fn staples(around: &Around<'_>, m: u32, weights: LoopWeights) -> ColorMatrix<f64> {
        let mut sum = ColorMatrix(zeros());
        let mut side = Side::first(m);
        while side.n != m {
            // SAFETY: the launch contract.
            let staples = unsafe { side.with_detour_out_or_back(around) };
            sum = sum.plus_scaled(weights.rectangle, &staples);
            side = side.next();
        }
        side = Side::first(m);
        while side.n != m {
            // SAFETY: the launch contract.
            let staples = unsafe { side.direct_or_with_detour_home(around, weights) };
            sum = sum.plus_scaled(1.0, &staples);
            side = side.next();
        }
        sum
    }
}

/// One of the six sides of a link along `m`.
#[derive(Clone, Copy)]
struct Side {
    m: u32,
    n: u32,
    sense: Sense,
}

impl Side {
    #[inline(always)]
    fn first(m: u32) -> Self {
        Self { m, n: next_direction(m), sense: Sense::Backward }
    }

    /// After the last, `n` is `m`.
    #[inline(always)]
    fn next(self) -> Self {
        match self.sense {
            Sense::Backward => Self { sense: Sense::Forward, ..self },
            Sense::Forward => Self { n: next_direction(self.n), sense: Sense::Backward, ..self },
        }
    }

    /// The staples of the rectangles that reach further ahead, and further to this side.
    #[inline(always)]
    unsafe fn with_detour_out_or_back(self, around: &Around<'_>) -> ColorMatrix<f64> {
        let Self { m, n, sense } = self;
        let forward = around.step(m, Sense::Forward);
        let sideways = around.step(n, sense);
        let ahead = around.moved(forward);
        let beside = around.moved(sideways);
        // SAFETY: the launch contract.
        unsafe {
            let out = ahead.staple(ahead.step(n, sense), ahead.step(m, Sense::Forward)).adjoint();
            let long = out.product(&around.along(forward, Some(sideways)).adjoint());
            let back = beside.staple(beside.step(m, Sense::Forward), beside.step(n, sense));
            let wide = around.along(sideways, Some(forward)).product(&back);
            long.plus_scaled(1.0, &wide).product(&around.along(sideways, None).adjoint())
        }
    }

    /// The weighted staples of the plaquette, and of the rectangle that reaches behind the link.
    #[inline(always)]
    unsafe fn direct_or_with_detour_home(
        self,
        around: &Around<'_>,
        weights: LoopWeights,
    ) -> ColorMatrix<f64> {
        let forward = around.step(self.m, Sense::Forward);
        let sideways = around.step(self.n, self.sense);
        // SAFETY: the launch contract.
        unsafe {
            let detour = around.staple(sideways, around.step(self.m, Sense::Backward));
            let direct = around.along(sideways, None).adjoint().0.scaled(weights.plaquette);
            let home = ColorMatrix(direct).plus_scaled(weights.rectangle, &detour);
            let back = around.along(forward, Some(sideways)).adjoint();
            around.along(sideways, Some(forward)).product(&back.product(&home))
        }
    }
}

#[inline(always)]
fn next_direction(direction: u32) -> u32 {
    (direction + 1) % 4
}

/// The loops of [`Rectangles`] for a force, whose four directions run together.
pub(crate) struct ChainedRectangles;

impl Loops for ChainedRectangles {
    const REGISTERS: u32 = 255;

    #[inline(always)]
    unsafe fn staples(around: &Around<'_>, m: u32, weights: LoopWeights) -> ColorMatrix<f64> {
        let forward = around.step(m, Sense::Forward);
        let ahead = around.moved(forward);
        let mut sum = ColorMatrix(zeros());
        for partner in 1..crate::launch::team::rolled(4) {
            let n = m ^ partner;
            for side in 0..2 {
                let sense = Sense::BOTH[side];
                let sideways = around.step(n, sense);
                let beside = around.moved(sideways);
                // SAFETY: the launch contract.
                unsafe {
                    let further = ahead.step(m, Sense::Forward);
                    let long = ahead
                        .along(further, None)
                        .special_product(&ahead.along(sideways, Some(further)))
                        .special_product(&ahead.along(further, Some(sideways)).adjoint());
                    let back = around.along(forward, Some(sideways)).adjoint();
                    let long = long.special_product(&back);
                    let out = around.along(sideways, Some(forward));
                    let direct = out.special_product(&back);
                    let wide = beside.onward(out, forward, beside.step(n, sense));
                    let legs = ColorMatrix(direct.0.scaled(weights.plaquette))
                        .plus_scaled(weights.rectangle, &long)
                        .plus_scaled(weights.rectangle, &wide);
                    sum = sum.plus_product(&legs, &around.along(sideways, None).adjoint());
                    let behind = around.onward(direct, sideways, around.step(m, Sense::Backward));
                    sum = sum.plus_scaled(weights.rectangle, &behind);
                }
            }
        }
        sum
    }
}

impl Around<'_> {
    /// `start` times [`Self::staple`].
    #[inline(always)]
    unsafe fn onward(
        &self,
        start: ColorMatrix<f64>,
        first: Step,
        second: Step,
    ) -> ColorMatrix<f64> {
        // SAFETY: the launch contract.
        unsafe {
            start
                .special_product(&self.along(second, Some(first)))
                .special_product(&self.along(first, Some(second)).adjoint())
                .special_product(&self.along(second, None).adjoint())
        }
    }
}
