//! The insertions of `ln |det B|`, where `B = (C + λ)(C - λ)` and λ is real or imaginary.
//!
//! The logarithm changes by `Re tr((C + λ)⁻¹ δC)`, plus the same for -λ. If λ is imaginary the two
//! are equal.

use core::marker::PhantomData;

use twisted_clover_site::{
    Complex,
    clover::CloverBlock,
    complex::zeros,
    elimination::{Lu, PivotedLu},
    gradient::{PauliGradient, insertions},
    spinor::HalfSpinor,
};

use super::insertions::Insertions;
use crate::{
    geometry::Placement,
    launch::{Body, Thread, team::rolled},
    layout::{
        clover::{CloverLayout, Compact, TiledClover},
        tiles::Tiles,
    },
};

/// The arguments for `ln |det(C + eigenvalue)|`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LogDetArgs {
    /// C, compact. `C + eigenvalue` must be regular.
    pub clover: Tiles,
    /// λ or -λ.
    pub eigenvalue: Complex<f64>,
    /// The coefficient of the clover term, times the weight of this term in the action.
    pub weighted_kappa_csw: f64,
    /// The frame of the links.
    pub frame: Placement,
    /// The insertions that are added to.
    pub insertions: Insertions,
}

/// A way to solve with `block + i a`.
pub(crate) trait Factors {
    fn new(block: &CloverBlock<f64>, a: f64) -> Self;
    fn solve(&self, b: &HalfSpinor<f64>) -> HalfSpinor<f64>;
}

/// Elimination without pivoting.
pub(crate) type Solve = Lu<f64>;
/// Elimination with pivoting.
pub(crate) type Pivoted = PivotedLu<f64>;

macro_rules! factors {
    ($($factors:ty),*) => {$(
        impl Factors for $factors {
            #[inline(always)]
            fn new(block: &CloverBlock<f64>, a: f64) -> Self {
                Self::new(block, a)
            }

            #[inline(always)]
            fn solve(&self, b: &HalfSpinor<f64>) -> HalfSpinor<f64> {
                Self::solve(self, b)
            }
        }
    )*};
}

factors!(Solve, Pivoted);

pub(crate) struct AddLogDet<Elimination>(PhantomData<Elimination>);

impl<Elimination: Factors> AddLogDet<Elimination> {
    /// The gradients of the three Pauli components, for `Λ = (block + eigenvalue)⁻¹`.
    #[inline(always)]
    fn gradients(block: CloverBlock<f64>, eigenvalue: Complex<f64>) -> [PauliGradient<f64>; 3] {
        let factors = Elimination::new(&block.plus_diagonal(eigenvalue.re), eigenvalue.im);
        let mut gradients = [PauliGradient::ZERO; 3];
        for column in 0..6 {
            let mut unit = zeros();
            unit[column].re = 1.0;
            let entries = factors.solve(&unit);
            for axis in 0..3 {
                for row in 0..6 {
                    gradients[axis].add_entry(axis, (row, column), entries[row]);
                }
            }
        }
        gradients
    }
}

impl<Elimination: Factors> Body for AddLogDet<Elimination> {
    type Args = LogDetArgs;
    type Output = ();

    // At 255 the assembler spills.
    const MAX_REGISTERS: Option<u32> = Some(254);

    #[inline(always)]
    unsafe fn run(args: &LogDetArgs, thread: Thread) {
        let site = args.frame.site(thread.index, thread.parity);
        // The registers hold the factors and the gradients of only one chirality at a time.
        for side in 0..rolled(2) {
            // SAFETY: the clover term has every site of the grid.
            let [positive, negative] =
                unsafe { TiledClover::<f64, Compact>::blocks(&args.clover, thread) };
            let mut block = positive;
            for k in 0..36 {
                block.0[k] = if side == 0 { positive.0[k] } else { negative.0[k] };
            }
            let gradients = Self::gradients(block, args.eigenvalue);
            for axis in 0..3 {
                let own = [gradients[axis], PauliGradient::ZERO];
                let [magnetic, mut electric] =
                    insertions(axis as u32, args.weighted_kappa_csw, &own);
                // The chiralities differ in the sign of the electric field alone.
                for k in 0..9 {
                    electric.0[k] *= if side == 0 { 1.0 } else { -1.0 };
                }
                // SAFETY: there is one thread for each site, which takes all three axes.
                unsafe { args.insertions.add(site, axis as u32, [magnetic, electric], false) };
            }
        }
    }
}
