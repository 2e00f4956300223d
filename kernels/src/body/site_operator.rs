//! The operators that act within a site: `C + i a γ5`, its inverse, and `(1 + i a γ5) C`.

use core::marker::PhantomData;

use twisted_clover_site::{
    Complex, Real, Scalar,
    clover::CloverBlock,
    complex::{self, VectorOps},
    elimination::{Lu, PivotedLu},
    spinor::{self, HalfSpinor},
};

use crate::{
    launch::{Body, Thread},
    layout::{Sink, Source, clover::CloverLayout},
};

/// The numbers in a site operator.
///
/// A product is `factor C + i a γ5`, an inverse `factor (C + i a γ5)⁻¹`. The imaginary part of
/// `factor` carries a γ5, like `a`; an inverse ignores it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Coefficients {
    /// See above.
    pub factor: Complex<Scalar>,
    /// See above.
    pub a: Scalar,
}

/// The arguments of a site operator. The output may be the input.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteArgs<Spinors, Clover> {
    /// The spinors that are read.
    pub input: Spinors,
    /// The spinors that are written.
    pub output: Spinors,
    /// C.
    pub clover: Clover,
    /// `(C² + a²)⁻¹`, for the stored inverse.
    pub inverse: Clover,
    /// The numbers.
    pub coefficients: Coefficients,
    /// The size of the batch, for a kernel whose threads loop over it.
    pub sources: u32,
}

/// What an operator needs on one chirality.
#[derive(Clone, Copy)]
pub(crate) struct Ingredients<R> {
    block: CloverBlock<R>,
    inverse: CloverBlock<R>,
    factor: Complex<R>,
    a: R,
}

/// An operator on one chirality: some work on the block alone, then some for each spinor.
pub(crate) trait BlockOperator {
    const USES_STORED_INVERSE: bool = false;
    type Prepared<R: Real>;

    fn prepare<R: Real>(with: &Ingredients<R>) -> Self::Prepared<R>;
    fn apply<R: Real>(
        with: &Ingredients<R>,
        prepared: &Self::Prepared<R>,
        v: &HalfSpinor<R>,
    ) -> HalfSpinor<R>;
}

/// `factor C + i a γ5`.
pub(crate) struct Multiply;

impl BlockOperator for Multiply {
    type Prepared<R: Real> = ();

    #[inline(always)]
    fn prepare<R: Real>(_: &Ingredients<R>) {}

    #[inline(always)]
    fn apply<R: Real>(with: &Ingredients<R>, (): &(), v: &HalfSpinor<R>) -> HalfSpinor<R> {
        with.block.apply(v).times(with.factor).plus_imaginary(with.a, v)
    }
}

/// The inverse by elimination, for a safely definite C.
pub(crate) struct Solve;

/// The inverse by elimination with pivoting, for any C.
pub(crate) struct Pivoted;

macro_rules! eliminations {
    ($($operator:ident: $factors:ident),*) => {$(
        impl BlockOperator for $operator {
            type Prepared<R: Real> = $factors<R>;

            #[inline(always)]
            fn prepare<R: Real>(with: &Ingredients<R>) -> $factors<R> {
                $factors::new(&with.block, with.a)
            }

            #[inline(always)]
            fn apply<R: Real>(
                with: &Ingredients<R>,
                factors: &$factors<R>,
                v: &HalfSpinor<R>,
            ) -> HalfSpinor<R> {
                factors.solve(v).scaled(with.factor.re)
            }
        }
    )*};
}

eliminations!(Solve: Lu, Pivoted: PivotedLu);

/// The inverse as `(C² + a²)⁻¹ (C - i a γ5)`.
pub(crate) struct Stored;

impl BlockOperator for Stored {
    const USES_STORED_INVERSE: bool = true;
    type Prepared<R: Real> = ();

    #[inline(always)]
    fn prepare<R: Real>(_: &Ingredients<R>) {}

    #[inline(always)]
    fn apply<R: Real>(with: &Ingredients<R>, (): &(), v: &HalfSpinor<R>) -> HalfSpinor<R> {
        with.inverse.apply(&with.block.apply_twisted(-with.a, v)).scaled(with.factor.re)
    }
}

#[inline(always)]
unsafe fn ingredients<Spinors, Clover: CloverLayout, Op: BlockOperator>(
    args: &SiteArgs<Spinors, Clover::Array>,
    thread: Thread,
) -> [Ingredients<Clover::Real>; 2] {
    // SAFETY: the launch contract.
    let blocks = unsafe { Clover::blocks(&args.clover, thread) };
    let inverses = if Op::USES_STORED_INVERSE {
        // SAFETY: the launch contract.
        unsafe { Clover::Inverse::blocks(&args.inverse, thread) }
    } else {
        blocks
    };
    let factor = complex::from_scalar(args.coefficients.factor);
    let a = Clover::Real::from_scalar(args.coefficients.a);
    [
        Ingredients { block: blocks[0], inverse: inverses[0], factor, a },
        Ingredients {
            block: blocks[1],
            inverse: inverses[1],
            factor: complex::conj(factor),
            a: -a,
        },
    ]
}

/// A thread for each site of each source. It finishes one chirality before it starts the other,
/// which halves the registers that it needs.
pub(crate) struct EachSource<Spinors, Clover, Op>(PhantomData<(Spinors, Clover, Op)>);

impl<Spinors, Clover, Op> Body for EachSource<Spinors, Clover, Op>
where
    Spinors: Source<12> + Sink<12>,
    Clover: CloverLayout<Real = Spinors::Real>,
    Op: BlockOperator,
{
    type Args = SiteArgs<Spinors::Array, Clover::Array>;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        // SAFETY: the launch contract; a site is read whole before it is written.
        unsafe {
            let mut halves = spinor::split(&Spinors::load(&args.input, thread));
            let ingredients = ingredients::<_, Clover, Op>(args, thread);
            for side in 0..2 {
                let with = &ingredients[side];
                halves[side] = Op::apply(with, &Op::prepare(with), &halves[side]);
            }
            Spinors::store(&args.output, thread, &spinor::join(halves));
        }
    }
}

/// A thread for each site, which prepares the operator once and loops over the sources.
pub(crate) struct AllSources<Spinors, Clover, Op>(PhantomData<(Spinors, Clover, Op)>);

/// How many sources ahead to prefetch: so few threads fit that their loads alone would leave the
/// memory idle.
const LOOKAHEAD: u32 = 2;

impl<Spinors, Clover, Op> Body for AllSources<Spinors, Clover, Op>
where
    Spinors: Source<12> + Sink<12>,
    Clover: CloverLayout<Real = Spinors::Real>,
    Op: BlockOperator,
{
    type Args = SiteArgs<Spinors::Array, Clover::Array>;
    type Output = ();

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        let prefetch = |source: u32| {
            if source < args.sources {
                Spinors::prefetch(&args.input, Thread { source, ..thread });
            }
        };
        (0..LOOKAHEAD).for_each(prefetch);
        // SAFETY: the launch contract; a site is read whole before it is written.
        unsafe {
            let [upper, lower] = &ingredients::<_, Clover, Op>(args, thread);
            let prepared = [Op::prepare(upper), Op::prepare(lower)];
            for source in 0..args.sources {
                prefetch(source + LOOKAHEAD);
                let thread = Thread { source, ..thread };
                let halves = spinor::split(&Spinors::load(&args.input, thread));
                let halves = [
                    Op::apply(upper, &prepared[0], &halves[0]),
                    Op::apply(lower, &prepared[1], &halves[1]),
                ];
                Spinors::store(&args.output, thread, &spinor::join(halves));
            }
        }
    }
}
