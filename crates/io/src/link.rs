//! The little 3x3 algebra that checking a gauge file takes, always in f64.

use std::array;

use num_complex::Complex;

use crate::number::{Real, rounded, widened};

/// A 3x3 matrix, row by row.
pub(crate) type Link<R> = [Complex<R>; 9];

/// The links of a site, in the directions x, y, z, t.
pub(crate) type Site<R> = [Link<R>; 4];

pub(crate) fn sites<R>(values: &[Complex<R>]) -> &[Site<R>] {
    values.as_chunks().0.as_chunks().0
}

#[inline]
fn product<R: Real>(a: &Link<R>, b: &Link<R>) -> Link<f64> {
    let mut product = [Complex::ZERO; 9];
    for row in 0..3 {
        for column in 0..3 {
            let term = |k: usize| widened(a[3 * row + k]) * widened(b[3 * k + column]);
            product[3 * row + column] = term(0) + term(1) + term(2);
        }
    }
    product
}

/// The cross product of the first two rows.
fn cross<R: Real>(link: &Link<R>) -> [Complex<f64>; 3] {
    let term = |i: usize, j: usize| widened(link[i % 3]) * widened(link[3 + j % 3]);
    array::from_fn(|k| term(k + 1, k + 2) - term(k + 2, k + 1))
}

pub(crate) fn rebuild_third_row<R: Real>(link: &mut Link<R>) {
    let row = cross(link).map(|entry| rounded(entry.conj()));
    link[6..].copy_from_slice(&row);
}

pub(crate) fn determinant<R: Real>(link: &Link<R>) -> Complex<f64> {
    cross(link).iter().zip(&link[6..]).map(|(minor, &entry)| minor * widened(entry)).sum()
}

/// Re tr / 3.
pub(crate) fn trace<R: Real>(link: &Link<R>) -> f64 {
    (link[0].re.into() + link[4].re.into() + link[8].re.into()) / 3.0
}

/// The largest modulus of `det U - 1` and of the entries of `U U^H - 1`.
pub(crate) fn su3_departure<R: Real>(link: &Link<R>) -> f64 {
    let adjoint = array::from_fn(|index| widened(link[index % 3 * 3 + index / 3]).conj());
    let gram = product(&link.map(widened), &adjoint);
    let errors = (0..9).map(|index| gram[index] - f64::from(index % 4 == 0));
    let errors = errors.chain([determinant(link) - 1.0]);
    errors.map(|error| error.norm_sqr()).fold(0.0, f64::max).sqrt()
}

/// The mean of Re tr / 3 over the six plaquettes of a site, given its four forward neighbours.
pub(crate) fn plaquette<R: Real>(here: &Site<R>, ahead: [&Site<R>; 4]) -> f64 {
    let mut sum = 0.0;
    for mu in 1..4 {
        for nu in 0..mu {
            let one_way = product(&here[mu], &ahead[mu][nu]);
            let other_way = product(&here[nu], &ahead[nu][mu]);
            sum += one_way.iter().zip(other_way).map(|(a, b)| (a * b.conj()).re).sum::<f64>();
        }
    }
    sum / 18.0
}
