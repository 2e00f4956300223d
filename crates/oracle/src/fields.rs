//! Test fields given by formulas, which any language can rebuild and any site can evaluate alone.

use std::array::from_fn;

use num_complex::Complex64;

use crate::lattice::{Extents, Parity, Site, site_index, sites, volume};
use crate::matrix::{ColourMatrix, Matrix, SpinMatrix};
use crate::measure::{inner_product, norm};

/// One site of a spinor field, with the index 3 spin + colour.
pub type Spinor = [Complex64; 12];

/// What SplitMix64 adds to its state for each output.
const STEP: u64 = 0x9E37_79B9_7F4A_7C15;

/// Output number `index`, from 0, of Vigna's SplitMix64 started at `seed`, mapped to [-1, 1).
pub fn noise_at(seed: u64, index: usize) -> f64 {
    let mut bits = seed.wrapping_add((index as u64 + 1).wrapping_mul(STEP));
    for (shift, multiplier) in [(30, 0xBF58_476D_1CE4_E5B9), (27, 0x94D0_49BB_1331_11EB), (31, 1)] {
        bits = (bits ^ (bits >> shift)).wrapping_mul(multiplier);
    }
    (bits >> 11) as f64 * f64::EPSILON - 1.0
}

/// The seed whose [`spinor`] is source number `source` of a batch made from `seed`.
pub fn source_seed(extents: Extents, seed: u64, source: usize) -> u64 {
    seed.wrapping_add(((24 * volume(extents) * source) as u64).wrapping_mul(STEP))
}

/// The first `count` values of [`noise_at`].
pub fn noise(seed: u64, count: usize) -> Vec<f64> {
    (0..count).map(|index| noise_at(seed, index)).collect()
}

fn complex_noise_at(seed: u64, index: usize) -> Complex64 {
    Complex64::new(noise_at(seed, 2 * index), noise_at(seed, 2 * index + 1))
}

/// A spinor field whose real and imaginary parts, in storage order, are [`noise`].
pub fn spinor(extents: Extents, seed: u64) -> Vec<Complex64> {
    spinor_field(extents, spinor_formula(extents, seed))
}

/// The sites of [`spinor`], computed when asked for.
pub fn spinor_formula(extents: Extents, seed: u64) -> impl Fn(Site) -> Spinor {
    move |site| from_fn(|i| complex_noise_at(seed, 12 * site_index(extents, site) + i))
}

/// The sites of a stored spinor field.
pub fn spinor_stored(extents: Extents, field: &[Complex64]) -> impl Fn(Site) -> Spinor {
    assert_eq!(field.len(), 12 * volume(extents), "not a spinor field of this lattice");
    move |site| field.as_chunks().0[site_index(extents, site)]
}

/// The field that holds `source` at every site.
pub fn spinor_field(extents: Extents, source: impl Fn(Site) -> Spinor) -> Vec<Complex64> {
    sites(extents).flat_map(source).collect()
}

/// A spinor field with its other parity set to zero.
pub fn on_parity(extents: Extents, field: &[Complex64], parity: Parity) -> Vec<Complex64> {
    let (psi, zero) = (spinor_stored(extents, field), Spinor::default());
    spinor_field(extents, |site| if Parity::of(site) == parity { psi(site) } else { zero })
}

/// An SU(3) gauge field that is the unit one at `roughness` 0, and gets rougher from there.
pub fn gauge(extents: Extents, seed: u64, roughness: f64) -> Vec<Complex64> {
    link_field(extents, |site, direction| link_at(extents, seed, roughness, site, direction))
}

/// One link of [`gauge`].
///
/// Its first two rows are those of 1 + `roughness` [`noise`], made orthonormal in that order. The
/// third is the one that gives determinant 1.
pub(crate) fn link_at(
    extents: Extents,
    seed: u64,
    roughness: f64,
    site: Site,
    direction: usize,
) -> ColourMatrix {
    let start = 6 * (4 * site_index(extents, site) + direction);
    let unit = ColourMatrix::identity().0;
    let rough_row = |row: usize| -> [Complex64; 3] {
        from_fn(|c| unit[row][c] + roughness * complex_noise_at(seed, start + 3 * row + c))
    };
    let normalised = |row: [Complex64; 3]| {
        let length = norm(&row);
        row.map(|entry| entry / length)
    };
    let (first, second) = (normalised(rough_row(0)), rough_row(1));
    let overlap = inner_product(&first, &second);
    let second = normalised(from_fn(|c| second[c] - overlap * first[c]));
    let third =
        [(1, 2), (2, 0), (0, 1)].map(|(i, j)| (first[i] * second[j] - first[j] * second[i]).conj());
    Matrix([first, second, third])
}

/// The field that holds `link(site, direction)` on every link.
pub(crate) fn link_field(
    extents: Extents,
    link: impl Fn(Site, usize) -> ColourMatrix,
) -> Vec<Complex64> {
    let links = sites(extents).flat_map(|site| [0, 1, 2, 3].map(|direction| link(site, direction)));
    links.flat_map(|link| link.0).flatten().collect()
}

/// `matrix` on the spin index of each flavour of `psi`.
pub(crate) fn rotate_spin<const N: usize>(
    matrix: &SpinMatrix,
    psi: &[Complex64; N],
) -> [Complex64; N] {
    let term =
        |i: usize, spin: usize| matrix.0[i / 3 % 4][spin] * psi[i / 12 * 12 + 3 * spin + i % 3];
    from_fn(|i| (0..4).map(|spin| term(i, spin)).sum())
}

/// `matrix` on the colour index of `psi`.
pub(crate) fn rotate_colour<const N: usize>(
    matrix: &ColourMatrix,
    psi: &[Complex64; N],
) -> [Complex64; N] {
    from_fn(|i| (0..3).map(|colour| matrix.0[i % 3][colour] * psi[i / 3 * 3 + colour]).sum())
}
