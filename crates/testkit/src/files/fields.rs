//! Seeded fields for files, measured by the oracle.

use std::array;

use twisted_clover_io::{Complex, Extents};
use twisted_clover_oracle::{self as oracle, step};

pub type C = Complex<f64>;

/// Numbers that f32 holds exactly.
pub fn noise(count: usize, seed: u64) -> Vec<C> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut real = || f64::from(rng.f32() - 0.5);
    (0..count).map(|_| C::new(real(), real())).collect()
}

pub fn spinor(extents: Extents, seed: u64) -> Vec<C> {
    noise(12 * extents.volume().unwrap(), seed)
}

pub fn narrowed(values: &[C]) -> Vec<Complex<f32>> {
    values.iter().map(|value| Complex::new(value.re as f32, value.im as f32)).collect()
}

/// Every site as x, y, z, t, in the standard order.
pub fn sites(extents: Extents) -> impl Iterator<Item = [usize; 4]> {
    oracle::sites(extents.to_array())
}

#[derive(Clone)]
pub struct Links {
    pub extents: Extents,
    pub values: Vec<C>,
}

impl Links {
    /// Links near the identity in a random gauge: a plaquette of about 0.6, as in a real ensemble.
    pub fn thermal(extents: Extents) -> Self {
        Self::random(extents, 0.45, 1).rotated_by(&Self::random(extents, 100.0, 2))
    }

    /// The gauge transform by each site's first link in `rotations`.
    pub fn rotated_by(&self, rotations: &Self) -> Self {
        let [links, rotations] = [self, rotations].map(Self::dense);
        let rotated = |site, mu| {
            let end = step(links.extents(), site, mu, 1);
            rotations.at(site, 0) * links.at(site, mu) * rotations.at(end, 0).adjoint()
        };
        let matrices =
            sites(self.extents).flat_map(|site| [0, 1, 2, 3].map(|mu| rotated(site, mu).0));
        Self { extents: self.extents, values: matrices.flatten().flatten().collect() }
    }

    /// SU(3) links, from the unit field at a `spread` of 0 to a hot one at 100.
    pub fn random(extents: Extents, spread: f64, seed: u64) -> Self {
        let normalised = |row: [C; 3]| {
            let length = row.iter().map(C::norm_sqr).sum::<f64>().sqrt();
            row.map(|entry| entry / length)
        };
        let special_unitary = |noise: &[C]| {
            let row = |i: usize| array::from_fn(|j| noise[3 * i + j] * spread + f64::from(i == j));
            let (u, v): ([C; 3], [C; 3]) = (normalised(row(0)), row(1));
            let overlap: C = (0..3).map(|j| u[j].conj() * v[j]).sum();
            let v = normalised(array::from_fn(|j| v[j] - overlap * u[j]));
            let w = [(1, 2), (2, 0), (0, 1)].map(|(i, j)| (u[i] * v[j] - u[j] * v[i]).conj());
            [u, v, w].concat()
        };
        let noise = noise(24 * extents.volume().unwrap(), seed);
        Self { extents, values: noise.chunks(6).flat_map(special_unitary).collect() }
    }

    pub fn at(&self, site: [usize; 4], mu: usize) -> [C; 9] {
        self.values.as_chunks().0[4 * oracle::site_index(self.extents.to_array(), site) + mu]
    }

    pub fn plaquette(&self) -> f64 {
        self.dense().plaquette()
    }

    pub fn link_trace(&self) -> f64 {
        let traces = self.values.chunks(9).map(|link| (link[0] + link[4] + link[8]).re / 3.0);
        traces.sum::<f64>() / (self.values.len() / 9) as f64
    }

    fn dense(&self) -> oracle::Links {
        oracle::Links::stored(self.extents.to_array(), self.values.clone())
    }
}

#[track_caller]
pub fn assert_close(found: &[C], expected: &[C], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let worst = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).fold(0.0, f64::max);
    assert!(worst.sqrt() <= tolerance, "values differ by {:e}", worst.sqrt());
}
