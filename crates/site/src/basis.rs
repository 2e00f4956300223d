//! The gamma bases in which spinors enter and leave.

use core::f64::consts::FRAC_1_SQRT_2;

use bytemuck::must_cast;

use crate::{Real, color::ColorVector, complex::VectorOps, spinor::Spinor};

/// A representation of the gamma matrices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[repr(u32)]
pub enum Basis {
    /// The chiral basis of Chroma, Grid and QUDA's host fields.
    #[default]
    DeGrandRossi,
    /// The chiral basis of tmLQCD and openQCD. Its γ5 is minus DeGrand-Rossi's.
    Tmlqcd,
    /// The basis of QUDA's device fields, with a diagonal γt.
    Ukqcd,
}

/// This basis's γ5 over DeGrand-Rossi's, which is also the sign between their values of mu.
pub const fn gamma5_sign(basis: Basis) -> f64 {
    match basis {
        Basis::Tmlqcd => -1.0,
        Basis::DeGrandRossi | Basis::Ukqcd => 1.0,
    }
}

/// A spinor of `basis`, in the DeGrand-Rossi basis.
#[inline(always)]
pub fn to_internal<R: Real>(basis: Basis, spinor: &Spinor<R>) -> Spinor<R> {
    // The UKQCD rotation is antisymmetric, so its inverse is its negative.
    rotate(basis, spinor, -FRAC_1_SQRT_2)
}

/// A spinor of the DeGrand-Rossi basis, in `basis`.
#[inline(always)]
pub fn from_internal<R: Real>(basis: Basis, spinor: &Spinor<R>) -> Spinor<R> {
    rotate(basis, spinor, FRAC_1_SQRT_2)
}

#[inline(always)]
fn rotate<R: Real>(basis: Basis, spinor: &Spinor<R>, ukqcd_factor: f64) -> Spinor<R> {
    let [p0, p1, p2, p3]: [ColorVector<R>; 4] = must_cast(*spinor);
    let (plus, minus) = (R::ONE, -R::ONE);
    match basis {
        Basis::DeGrandRossi => *spinor,
        Basis::Tmlqcd => must_cast([p3.scaled(minus), p2, p1, p0.scaled(minus)]),
        Basis::Ukqcd => {
            let sums: Spinor<R> = must_cast([
                p1.plus_scaled(plus, &p3),
                p0.plus_scaled(plus, &p2).scaled(minus),
                p1.plus_scaled(minus, &p3),
                p2.plus_scaled(minus, &p0),
            ]);
            sums.scaled(R::from_f64(ukqcd_factor))
        }
    }
}
