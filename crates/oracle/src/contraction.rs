//! Mesons, and sums over a time slice with a momentum.

use std::f64::consts::TAU;

use num_complex::Complex64;

use crate::fields::Spinor;
use crate::lattice::{Extents, Site, site_at};
use crate::matrix::{ColourMatrix, SiteMatrix, SpinMatrix};
use crate::measure::pairwise_sum;

/// tr(sink S1 source g5 S2^H g5), where the columns of each propagator are its twelve solutions.
#[derive(Clone, Copy, Debug)]
pub struct Meson {
    /// The matrix at the sink.
    pub sink: SpinMatrix,
    /// The matrix at the source.
    pub source: SpinMatrix,
    /// γ5 in the basis of the spinors.
    pub gamma5: SpinMatrix,
}

impl Meson {
    /// Its value at a site with these solutions.
    pub fn at(&self, quark: &[Spinor; 12], other: &[Spinor; 12]) -> Complex64 {
        let [quark, other] =
            [quark, other].map(|it| SiteMatrix::from_fn(|row, column| it[column][row]));
        let [sink, source, gamma5] = [self.sink, self.source, self.gamma5]
            .map(|spin| SiteMatrix::tensor(spin, ColourMatrix::identity()));
        (sink * quark * source * gamma5 * other.adjoint() * gamma5).trace()
    }
}

/// The sum of `value` over the slice `time`, with exp(-2 pi i momentum (x - origin) / L).
pub fn slice_sum(
    extents: Extents,
    time: usize,
    momentum: [f64; 3],
    origin: [usize; 3],
    value: impl Fn(Site) -> Complex64,
) -> Complex64 {
    let sites = extents[0] * extents[1] * extents[2];
    pairwise_sum(time * sites, (time + 1) * sites, &|index| {
        let site = site_at(extents, index);
        let turns =
            |m: usize| momentum[m] * (site[m] as f64 - origin[m] as f64) / extents[m] as f64;
        Complex64::cis(-TAU * (0..3).map(turns).sum::<f64>()) * value(site)
    })
}
