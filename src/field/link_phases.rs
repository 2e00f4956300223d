//! Finding the boundary phases that a caller has multiplied into SU(3) links.
//!
//! A link with the phase φ has the determinant `exp(3 i φ)`. That leaves φ open by a third of a turn, which
//! is in SU(3), and so may stay in the links: neither an operator nor a gauge action can tell.

use std::{array, f64::consts::PI};

use num_complex::Complex;
use twisted_clover_site::color::ColorMatrix;

use crate::{
    base::{convention::boundary::Boundary, error::Result},
    lattice::handle::Lattice,
};

/// The first links of each direction that give its phase. The smallest rank has as many on one slice and
/// parity.
const SAMPLE: usize = 4;
/// An angle is taken for a decimal of up to this many places, if it is within its error of one.
const MOST_DECIMALS: i32 = 6;
/// The error of a determinant's phase, over the distance of its modulus from 1.
const ERROR_MARGIN: f64 = 16.0;

/// An angle θ in units of π.
#[derive(Clone, Copy)]
struct Angle {
    value: f64,
    error: f64,
}

impl Angle {
    /// From the first `links` of a direction with this extent. It is zero if they are not finite.
    fn of(links: &[Complex<f64>], extent: usize) -> Self {
        let sample = || determinants(links).take(SAMPLE);
        let rounding = sample().map(|it| (it.norm() - 1.0).abs()).fold(f64::EPSILON, f64::max);
        let per_radian = extent as f64 / (3.0 * PI);
        let value = per_radian * sample().sum::<Complex<f64>>().arg();
        let error = per_radian * ERROR_MARGIN * rounding;
        if (value + error).is_finite() {
            Self { value, error }
        } else {
            Self { value: 0.0, error: 0.0 }
        }
    }

    /// The same bits for all links that have it, as far as that can be: an operator that gets another
    /// boundary refreshes its multigrid.
    fn settled(self, known: f64) -> f64 {
        let decimals = (0..=MOST_DECIMALS).map(|places| 10_f64.powi(places));
        let mut candidates =
            [known].into_iter().chain(decimals.map(|it| (self.value * it).round() / it + 0.0));
        candidates.find(|it| (it - self.value).abs() <= self.error).unwrap_or(self.value)
    }
}

fn determinants(links: &[Complex<f64>]) -> impl DoubleEndedIterator<Item = Complex<f64>> {
    links.as_chunks().0.iter().map(|&link| ColorMatrix(link).determinant())
}

/// A θ for each direction, and any sign on the last time links. The arrays must begin on this rank's first
/// time slice, and end on its last. Angles that agree with those of `known` get its bits.
pub(super) fn carried_boundary(
    lattice: &Lattice,
    links: [&[Complex<f64>]; 4],
    known: Boundary,
) -> Result<Boundary> {
    let extents = lattice.extents().to_array();
    let own: [f64; 4] = array::from_fn(|d| Angle::of(links[d], extents[d]).settled(known.theta[d]));
    let of_all_ranks = lattice.ranks().gather(&own)?;
    let theta = array::from_fn(|d| of_all_ranks[d]);

    let mut in_time = determinants(links[3]);
    let ends = in_time.next().zip(in_time.next_back());
    let has_sign = ends.is_some_and(|(first, last)| (first.conj() * last).re < 0.0);
    let has_sign = lattice.ranks().any(has_sign && lattice.has_ends(3)[1])?;
    Ok(if has_sign { Boundary::ANTIPERIODIC } else { Boundary::PERIODIC }.with_theta(theta))
}
