//! Seeded fields, and plain arithmetic on them that shares nothing with the library.

use std::array;

use twisted_clover_io::{Complex, Extents};

pub type C = Complex<f64>;
type Matrix = [C; 9];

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
pub fn sites(Extents { x, y, z, t }: Extents) -> impl Iterator<Item = [usize; 4]> {
    (0..x * y * z * t).map(move |r| [r % x, r / x % y, r / (x * y) % z, r / (x * y * z)])
}

pub fn lexicographic(extents: Extents, [x, y, z, t]: [usize; 4]) -> usize {
    x + extents.x * (y + extents.y * (z + extents.z * t))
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
        let extents = self.extents;
        let links = sites(extents).flat_map(|site| (0..4).map(move |mu| (site, mu)));
        let rotated = links.flat_map(|(site, mu)| {
            let [start, end] = [site, self.step(site, mu, 1)].map(|at| rotations.at(at, 0));
            product(product(start, self.at(site, mu)), adjoint(end))
        });
        Self { extents, values: rotated.collect() }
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

    pub fn at(&self, site: [usize; 4], mu: usize) -> Matrix {
        self.values.as_chunks().0[4 * lexicographic(self.extents, site) + mu]
    }

    pub fn step(&self, mut site: [usize; 4], mu: usize, by: isize) -> [usize; 4] {
        let period = self.extents.to_array()[mu] as isize;
        site[mu] = (site[mu] as isize + by).rem_euclid(period) as usize;
        site
    }

    pub fn plaquette(&self) -> f64 {
        let mut traces = Vec::new();
        for site in sites(self.extents) {
            for (mu, nu) in [(0, 1), (0, 2), (0, 3), (1, 2), (1, 3), (2, 3)] {
                let sides = [
                    self.at(site, mu),
                    self.at(self.step(site, mu, 1), nu),
                    adjoint(self.at(self.step(site, nu, 1), mu)),
                    adjoint(self.at(site, nu)),
                ];
                traces.push(trace(&sides.into_iter().reduce(product).unwrap()));
            }
        }
        traces.iter().sum::<f64>() / traces.len() as f64
    }

    pub fn link_trace(&self) -> f64 {
        self.values.chunks(9).map(trace).sum::<f64>() / (self.values.len() / 9) as f64
    }
}

fn product(a: Matrix, b: Matrix) -> Matrix {
    array::from_fn(|i| (0..3).map(|k| a[i / 3 * 3 + k] * b[3 * k + i % 3]).sum())
}

fn adjoint(a: Matrix) -> Matrix {
    array::from_fn(|i| a[i % 3 * 3 + i / 3].conj())
}

fn trace(a: &[C]) -> f64 {
    (a[0] + a[4] + a[8]).re / 3.0
}

#[track_caller]
pub fn assert_close(found: &[C], expected: &[C], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    let worst = found.iter().zip(expected).map(|(a, b)| (a - b).norm_sqr()).fold(0.0, f64::max);
    assert!(worst.sqrt() <= tolerance, "values differ by {:e}", worst.sqrt());
}
