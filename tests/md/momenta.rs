//! Momenta: their draws, their algebra and the formats of other codes.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use twisted_clover::{Convention, Error, Fixed16, MomentumFormat, Parity, Sites, SpinorField};
use twisted_clover_oracle::{
    ColourMatrix, Complex64, noise, norm_squared, relative_error, site_index, sites,
};
use twisted_clover_testkit::{device::lattice_with, fields::scaled};

use crate::setup::*;

const EXTENTS: [usize; 4] = [4, 2, 6, 4];

/// The reals of each format, by its definition.
fn record(format: MomentumFormat, matrix: ColourMatrix) -> Vec<f64> {
    let parts = |scale: f64| {
        let [[x00, x01, x02], [_, x11, x12], [_, _, x22]] = (matrix * scale).0;
        ([x01, x02, x12], [x00.im, x11.im, x22.im])
    };
    let tmlqcd = |scale| {
        let ([x01, x02, x12], [d0, d1, d2]) = parts(scale);
        let eighth = (d0 + d1 - 2.0 * d2) / 12_f64.sqrt();
        vec![x01.im, x01.re, (d0 - d1) / 2.0, x02.im, x02.re, x12.im, x12.re, eighth]
    };
    let openqcd = |scale| {
        let (upper, [d0, d1, d2]) = parts(scale);
        [&[(d0 - d1) / 3.0, (d0 - d2) / 3.0], bytemuck::cast_slice(&upper)].concat()
    };
    match format {
        MomentumFormat::Milc => {
            let (upper, diagonal) = parts(1.0);
            [bytemuck::cast_slice(&upper), &diagonal[..], &[0.0]].concat()
        }
        MomentumFormat::TmlqcdMomentum => tmlqcd(SQRT_2),
        MomentumFormat::TmlqcdForce => tmlqcd(2.0),
        MomentumFormat::OpenQcdMomentum => openqcd(FRAC_1_SQRT_2),
        MomentumFormat::OpenQcdForce => openqcd(0.5),
        _ => bytemuck::cast_slice(matrix.entries()).to_vec(),
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    let error = relative_error(bytemuck::cast_slice(found), bytemuck::cast_slice(expected));
    assert!(error <= tolerance, "off by {error:e}");
}

#[test]
fn each_format_is_its_definition_both_ways() {
    use MomentumFormat::*;
    let lattice = lattice(EXTENTS);
    let momenta = gaussian(&lattice, 0);
    let whole = momenta.to_vec(Matrix).unwrap();
    for format in [Matrix, Milc, TmlqcdMomentum, TmlqcdForce, OpenQcdMomentum, OpenQcdForce] {
        let expected: Vec<_> =
            matrices(&entries(&momenta)).flat_map(|it| record(format, it)).collect();
        assert_close(&momenta.to_vec(format).unwrap(), &expected, 1e-15);

        let mut copy = gaussian(&lattice, 1);
        copy.overwrite(format, &expected).unwrap();
        assert_close(&copy.to_vec(Matrix).unwrap(), &whole, 1e-15);

        let mut single = vec![0_f32; expected.len()];
        momenta.export(format, &mut single).unwrap();
        copy.overwrite(format, &single).unwrap();
        assert_close(&copy.to_vec(Matrix).unwrap(), &whole, 1e-7);
    }
}

#[test]
fn matrices_near_the_algebra_give_their_traceless_anti_hermitian_part() {
    let lattice = lattice(EXTENTS);
    let mut momenta = gaussian(&lattice, 0);
    let exact = momenta.to_vec(MomentumFormat::Matrix).unwrap();
    let given: Vec<_> =
        exact.iter().zip(noise(4, exact.len())).map(|(p, e)| p + 0.05 * e).collect();
    momenta.overwrite(MomentumFormat::Matrix, &given).unwrap();
    // At beta = 3, the oracle's force is that projection.
    let projection = oracle_action(twisted_clover::GaugeAction::wilson(3.0));
    let expected: Vec<_> = matrices(bytemuck::cast_slice(&given))
        .flat_map(|it| record(MomentumFormat::Matrix, projection.force(it)))
        .collect();
    assert_close(&momenta.to_vec(MomentumFormat::Matrix).unwrap(), &expected, 1e-15);
}

#[test]
fn matrices_far_from_anti_hermitian_are_refused() {
    let mut momenta = gaussian(&lattice(EXTENTS), 0);
    let before = entries(&momenta);
    let hermitian = scaled(Complex64::I, &before);
    let mut on_one_link = scaled(0.0, &before);
    on_one_link[9 * 500..9 * 501].copy_from_slice(&hermitian[..9]);
    for matrices in [hermitian, on_one_link, scaled(Complex64::cis(0.2), &before)] {
        let outcome =
            momenta.overwrite::<f64>(MomentumFormat::Matrix, bytemuck::cast_slice(&matrices));
        assert_eq!(outcome, Err(Error::NotAntiHermitian));
    }
    assert!(entries(&momenta) == before);
    momenta.overwrite(MomentumFormat::Matrix, &vec![0_f32; 2 * before.len()]).unwrap();
}

#[test]
fn records_lie_in_the_order_of_the_links() {
    let format = MomentumFormat::Milc;
    let in_convention = |convention| gaussian(&lattice_with(EXTENTS, convention), 0);
    let ours = in_convention(Convention::default()).to_vec(format).unwrap();
    let tmlqcd = in_convention(Convention::tmlqcd()).to_vec(format).unwrap();
    let mut in_quda = in_convention(Convention::quda());
    let mut quda = [0; 4].map(|_| vec![0.0; ours.len() / 4]);
    in_quda.export_directions(format, quda.each_mut()).unwrap();

    let [lx, ly, lz, _] = EXTENTS;
    let half_volume = ours.len() / 80;
    for site @ [x, y, z, t] in sites(EXTENTS) {
        let index = site_index(EXTENTS, site);
        for direction in 0..4 {
            let expected = &ours[10 * (4 * index + direction)..][..10];
            let z_fastest = z + lz * (y + ly * (x + lx * t));
            assert_eq!(&tmlqcd[10 * (4 * z_fastest + (direction + 1) % 4)..][..10], expected);
            let even_odd = (x + y + z + t) % 2 * half_volume + index / 2;
            // QUDA's links carry the antiperiodic sign, but its momenta do not.
            assert_eq!(&quda[direction][10 * even_odd..][..10], expected);
        }
    }
    in_quda.set_zero().unwrap();
    in_quda.overwrite_directions(format, quda.each_ref()).unwrap();
    assert_close(&in_quda.to_vec(format).unwrap(), &quda.concat(), 1e-15);
}

#[test]
fn the_algebra_is_that_of_the_matrices() {
    let lattice = lattice(EXTENTS);
    let (mut p, q) = (gaussian(&lattice, 0), gaussian(&lattice, 1));
    let energy = norm_squared(&entries(&p)) / 2.0;
    assert!((p.kinetic_energy().unwrap() / energy - 1.0).abs() < 1e-14);

    let pairs = entries(&p).into_iter().zip(entries(&q));
    let expected: Vec<_> = pairs.map(|(p, q)| -3.0 * p + 0.5 * q).collect();
    p.scale(-3.0).unwrap();
    p.axpy(0.5, &q).unwrap();
    assert!(relative_error(&entries(&p), &expected) < 1e-15);
}

/// Fails unless these `N` columns are independent normal numbers, by five standard deviations of
/// their means, covariances and fourth moments.
#[track_caller]
fn assert_normal<const N: usize>(values: &[f64]) {
    let rows = values.as_chunks::<N>().0;
    let mean = |of: &dyn Fn(&[f64; N]) -> f64| rows.iter().map(of).sum::<f64>() / rows.len() as f64;
    let allowed = |variance: f64| 5.0 * (variance / rows.len() as f64).sqrt();
    for i in 0..N {
        assert!(mean(&|row| row[i]).abs() < allowed(1.0), "the mean of {i}");
        assert!((mean(&|row| row[i].powi(2)) - 1.0).abs() < allowed(2.0), "the variance of {i}");
        assert!((mean(&|row| row[i].powi(4)) - 3.0).abs() < allowed(96.0), "the tails of {i}");
        for j in 0..i {
            assert!(mean(&|row| row[i] * row[j]).abs() < allowed(1.0), "{i} with {j}");
        }
    }
}

#[test]
fn gaussian_fields_are_normal_and_share_no_numbers() {
    let lattice = lattice([8; 4]);
    // In tmLQCD's units each real of a momentum has the variance 1.
    let momenta = |draw| gaussian(&lattice, draw).to_vec(MomentumFormat::TmlqcdMomentum).unwrap();
    let spinors = |seed, draw| {
        let mut eta = SpinorField::<f64>::zeros(&lattice, Sites::All.batch(2)).unwrap();
        eta.set_gaussian(seed, draw).unwrap();
        eta.scale(SQRT_2).unwrap();
        bytemuck::pod_collect_to_vec::<Complex64, f64>(&eta.to_vec().unwrap())
    };
    let fields = [momenta(0), momenta(1), spinors(1, 0), spinors(1, 1), spinors(2, 0)];
    assert_normal::<32>(&fields[0]);
    assert_normal::<24>(&fields[2]);

    let mut sizes: Vec<_> = fields.concat().iter().map(|it| it.abs()).collect();
    sizes.sort_by(f64::total_cmp);
    let twins = sizes.windows(2).filter(|pair| pair[1] - pair[0] < 1e-14).count();
    assert!(twins < 5, "{twins} numbers are drawn twice");
}

#[test]
fn gaussian_spinors_depend_neither_on_shape_nor_on_precision() {
    let lattice = lattice(EXTENTS);
    let mut whole = SpinorField::<f64>::zeros(&lattice, Sites::All).unwrap();
    let mut odd = SpinorField::<Fixed16>::zeros(&lattice, Sites::Odd).unwrap();
    whole.set_gaussian(5, 7).unwrap();
    odd.set_gaussian(5, 7).unwrap();
    let mut expected = SpinorField::<f64>::zeros(&lattice, Sites::Odd).unwrap();
    expected.copy_parity_from(Parity::Odd, &whole).unwrap();
    assert!(relative_error(&odd.to_vec().unwrap(), &expected.to_vec().unwrap()) < 1e-4);
}
