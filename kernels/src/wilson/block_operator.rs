//! The site operators on one chirality: `C + i a`, its inverse by each method, and `(1 + i a) C`.

use bytemuck::must_cast;
use twisted_clover_site::{
    Complex, Number,
    clover::CloverBlock,
    complex::{Vector, VectorOps},
    elimination::{Lu, PivotedLu},
    spinor::HalfSpinor,
};

use crate::launch::Lanes;

/// What an operator needs on one chirality.
#[derive(Clone, Copy)]
pub(crate) struct Ingredients<R> {
    pub(super) block: CloverBlock<R>,
    pub(super) inverse: CloverBlock<R>,
    pub(super) factor: Complex<R>,
    pub(super) a: R,
}

impl<R: Number> Ingredients<R> {
    /// `if first { a } else { b }`, number by number so that they stay in registers.
    #[inline(always)]
    pub(super) fn choose(first: bool, a: &Self, b: &Self) -> Self {
        let pick = |a: R, b: R| if first { a } else { b };
        let mut chosen = *a;
        for k in 0..36 {
            chosen.block.0[k] = pick(a.block.0[k], b.block.0[k]);
            chosen.inverse.0[k] = pick(a.inverse.0[k], b.inverse.0[k]);
        }
        chosen.factor.im = pick(a.factor.im, b.factor.im);
        chosen.a = pick(a.a, b.a);
        chosen
    }
}

/// An operator on one chirality: some work on the block alone, then some for each spinor.
pub(crate) trait BlockOperator {
    const USES_STORED_INVERSE: bool = false;
    type Prepared<V: Lanes>;

    fn prepare<V: Lanes>(with: &Ingredients<V>) -> Self::Prepared<V>;
    fn apply<V: Lanes>(
        with: &Ingredients<V>,
        prepared: &Self::Prepared<V>,
        v: &HalfSpinor<V>,
    ) -> HalfSpinor<V>;
}

/// `factor C + i a γ5`.
pub(crate) struct Multiply;

impl BlockOperator for Multiply {
    type Prepared<V: Lanes> = ();

    #[inline(always)]
    fn prepare<V: Lanes>(_: &Ingredients<V>) {}

    #[inline(always)]
    fn apply<V: Lanes>(with: &Ingredients<V>, (): &(), v: &HalfSpinor<V>) -> HalfSpinor<V> {
        with.block.apply(v).times(with.factor).plus_imaginary(with.a, v)
    }
}

/// The inverse by elimination, for a safely definite C.
pub(crate) struct Solve;

impl BlockOperator for Solve {
    type Prepared<V: Lanes> = Lu<V>;

    #[inline(always)]
    fn prepare<V: Lanes>(with: &Ingredients<V>) -> Lu<V> {
        Lu::new(&with.block, with.a)
    }

    #[inline(always)]
    fn apply<V: Lanes>(with: &Ingredients<V>, factors: &Lu<V>, v: &HalfSpinor<V>) -> HalfSpinor<V> {
        factors.solve(v).scaled(with.factor.re)
    }
}

/// The inverse by elimination with pivoting, for any C. Each lane has pivots of its own.
pub(crate) struct Pivoted;

type PivotedFactors<V> = <V as Lanes>::Each<PivotedLu<<V as Lanes>::Real>>;

impl Pivoted {
    #[inline(always)]
    pub(super) fn factors<V: Lanes>(block: &CloverBlock<V>, a: V) -> PivotedFactors<V> {
        let entries: Vector<V, 18> = must_cast(*block);
        V::each(
            #[inline(always)]
            |lane| PivotedLu::new(&must_cast(V::of_lane(&entries, lane)), a.lane(lane)),
        )
    }

    #[inline(always)]
    pub(super) fn solve<V: Lanes>(factors: &PivotedFactors<V>, b: &HalfSpinor<V>) -> HalfSpinor<V> {
        V::vector(
            #[inline(always)]
            |lane| factors[lane].solve(&V::of_lane(b, lane)),
        )
    }
}

impl BlockOperator for Pivoted {
    type Prepared<V: Lanes> = PivotedFactors<V>;

    #[inline(always)]
    fn prepare<V: Lanes>(with: &Ingredients<V>) -> PivotedFactors<V> {
        Self::factors(&with.block, with.a)
    }

    #[inline(always)]
    fn apply<V: Lanes>(
        with: &Ingredients<V>,
        factors: &PivotedFactors<V>,
        v: &HalfSpinor<V>,
    ) -> HalfSpinor<V> {
        Self::solve(factors, v).scaled(with.factor.re)
    }
}

/// The inverse as `(C² + a²)⁻¹ (C - i a γ5)`.
pub(crate) struct Stored;

impl BlockOperator for Stored {
    const USES_STORED_INVERSE: bool = true;
    type Prepared<V: Lanes> = ();

    #[inline(always)]
    fn prepare<V: Lanes>(_: &Ingredients<V>) {}

    #[inline(always)]
    fn apply<V: Lanes>(with: &Ingredients<V>, (): &(), v: &HalfSpinor<V>) -> HalfSpinor<V> {
        with.inverse.apply(&with.block.apply_twisted(-with.a, v)).scaled(with.factor.re)
    }
}
