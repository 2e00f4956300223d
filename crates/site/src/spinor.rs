//! Spinors, their chiral halves, and the projectors of the hopping term.

use bytemuck::must_cast;

use crate::{
    Number,
    color::{ColorMatrix, ColorVector},
    complex::{Vector, VectorOps, quarter_turns, scale_add, zeros},
};

/// Four spins of three colours, at index `3 spin + colour`.
pub type Spinor<R> = Vector<R, 12>;

/// Two spins of three colours: one chirality of a spinor, or a projected spinor.
pub type HalfSpinor<R> = Vector<R, 6>;

/// An eigenspace of γ5 = diag(1, 1, -1, -1).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chirality {
    /// Spins 0 and 1.
    Positive,
    /// Spins 2 and 3.
    Negative,
}

impl Chirality {
    /// Both, in the order of the spins.
    pub const BOTH: [Self; 2] = [Self::Positive, Self::Negative];

    /// The value of `a γ5` here.
    #[inline(always)]
    pub fn signed<R: Number>(self, a: R) -> R {
        if self == Self::Positive { a } else { -a }
    }
}

/// The chiral halves of a spinor.
#[inline(always)]
pub fn split<R: Number>(spinor: &Spinor<R>) -> [HalfSpinor<R>; 2] {
    must_cast(*spinor)
}

/// The spinor with these chiral halves.
#[inline(always)]
pub fn join<R: Number>(halves: [HalfSpinor<R>; 2]) -> Spinor<R> {
    must_cast(halves)
}

/// `link` applied to both spins.
#[inline(always)]
pub fn transport<R: Number>(link: &ColorMatrix<R>, half: &HalfSpinor<R>) -> HalfSpinor<R> {
    let [first, second]: [ColorVector<R>; 2] = must_cast(*half);
    must_cast([link.apply(&first), link.apply(&second)])
}

/// A matrix in spin, by rows.
pub type SpinMatrix<R> = [Vector<R, 4>; 4];

/// `matrix` applied to all three colours.
#[inline(always)]
pub fn mix_spins<R: Number>(matrix: &SpinMatrix<R>, spinor: &Spinor<R>) -> Spinor<R> {
    let spins: [ColorVector<R>; 4] = must_cast(*spinor);
    let mut mixed: [ColorVector<R>; 4] = [zeros(); 4];
    for row in 0..4 {
        for column in 0..4 {
            mixed[row] = mixed[row].plus_times(matrix[row][column], &spins[column]);
        }
    }
    must_cast(mixed)
}

/// γ_m = [[0, e], [e†, 0]] with e = iσ1, -iσ2, iσ3, 1. Each row of e has one entry, given here by
/// its column and its power of i.
pub(crate) const GAMMA: [[(usize, usize); 2]; 4] =
    [[(1, 1), (0, 1)], [(1, 2), (0, 0)], [(0, 1), (1, 3)], [(0, 0), (1, 0)]];

/// `1 + sign γ_direction`, which has rank two.
#[derive(Clone, Copy, Debug)]
pub struct Projector<R> {
    /// 0 to 3 for x, y, z, t.
    pub direction: usize,
    /// 1 or -1.
    pub sign: R,
}

impl<R: Number> Projector<R> {
    /// The upper two spins of the projected spinor; they determine the others.
    #[inline(always)]
    pub fn project(self, spinor: &Spinor<R>) -> HalfSpinor<R> {
        let [upper, lower] = split(spinor);
        let mut half = zeros();
        for spin in 0..2 {
            let (partner, power) = GAMMA[self.direction][spin];
            for color in 0..3 {
                let turned = quarter_turns(power, lower[3 * partner + color]);
                half[3 * spin + color] = scale_add(self.sign, turned, upper[3 * spin + color]);
            }
        }
        half
    }

    /// Adds to `sum`, times `weight`, the projected spinor whose upper two spins are `half`.
    #[inline(always)]
    pub fn accumulate(self, weight: R, half: &HalfSpinor<R>, sum: &mut Spinor<R>) {
        for spin in 0..2 {
            let (partner, power) = GAMMA[self.direction][spin];
            for color in 0..3 {
                let (upper, lower) = (3 * spin + color, 6 + 3 * partner + color);
                sum[upper] = scale_add(weight, half[upper], sum[upper]);
                sum[lower] = scale_add(
                    self.sign * weight,
                    quarter_turns(4 - power, half[upper]),
                    sum[lower],
                );
            }
        }
    }
}
