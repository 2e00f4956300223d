//! The oracle gives every number that QUDA and tmLQCD gave.

use twisted_clover_oracle::Parity::{Even, Odd};
use twisted_clover_oracle::reference::{self, EXTENTS, Fingerprint, psi, quda, tmlqcd, tmlqcd_hmc};
use twisted_clover_oracle::{
    Boundary, Complex64, Doublet, Links, Map, Operator, Parameters, noise, pack_clover,
};

fn links() -> Links {
    Links::stored(EXTENTS, reference::links())
}

fn operator(parameters: Parameters) -> Operator {
    Operator::new(links(), parameters)
}

fn periodic(parameters: Parameters) -> Operator {
    operator(Parameters { boundary: Boundary::Periodic, ..parameters })
}

#[track_caller]
fn assert_gives(map: Map, expected: Fingerprint) {
    let error = expected.error(&map.apply(&psi()));
    assert!(error < reference::TOLERANCE, "the error is {error:e}");
}

#[track_caller]
fn assert_close(actual: f64, expected: f64) {
    assert!((actual / expected - 1.0).abs() < reference::TOLERANCE, "{actual} is not {expected}");
}

#[track_caller]
fn assert_begins(reals: impl IntoIterator<Item = f64>, expected: &[f64]) {
    let mut reals = reals.into_iter();
    expected.iter().for_each(|&expected| assert_close(reals.next().unwrap(), expected));
}

#[test]
fn fields_and_plaquette() {
    let reals = |field: Vec<Complex64>| field.into_iter().flat_map(|z| [z.re, z.im]);
    assert_begins(reals(psi()), &reference::PSI_BEGINS);
    assert_begins(reals(reference::links()), &reference::LINKS_BEGIN);
    assert_close(links().plaquette(), reference::PLAQUETTE);
}

#[test]
fn log_determinants() {
    for parameters in [reference::PARAMETERS, tmlqcd::PARAMETERS] {
        let twisted = operator(parameters).site().clone();
        assert_close(twisted.log_det(Even), reference::LOG_DET_EVEN);
        assert_close(twisted.log_det(Odd), reference::LOG_DET_ODD);
        assert_close(twisted.with_twist(0.0).log_det(Even), tmlqcd::UNTWISTED_LOG_DET_EVEN);
        assert_close(twisted.with_twist(0.0).log_det(Odd), tmlqcd::UNTWISTED_LOG_DET_ODD);
    }
}

#[test]
fn quda_operators() {
    let m = operator(reference::PARAMETERS);
    assert_gives(m.site().twist(), quda::TWIST);
    assert_gives(m.site().twist_inverse(), quda::TWIST_INVERSE);
    assert_gives(periodic(reference::PARAMETERS).dirac(), quda::DIRAC_PERIODIC);
    assert_gives(m.dirac(), quda::DIRAC);
    assert_gives(m.dirac().adjoint(), quda::DIRAC_ADJOINT);
    assert_gives(m.schur_asymmetric(Even, 0.0), quda::SCHUR_ASYMMETRIC_EVEN);
    assert_gives(m.schur_asymmetric(Even, 0.0).adjoint(), quda::SCHUR_ASYMMETRIC_EVEN_ADJOINT);
    assert_gives(m.schur_symmetric(Even, 0.0), quda::SCHUR_SYMMETRIC_EVEN);
    assert_gives(m.schur_symmetric(Even, 0.0).adjoint(), quda::SCHUR_SYMMETRIC_EVEN_ADJOINT);
}

#[test]
fn quda_packed_fields() {
    let m = operator(reference::PARAMETERS);
    let clover = pack_clover(EXTENTS, |site| m.site().clover_matrix(site).blocks());
    let inverse = pack_clover(EXTENTS, |site| m.site().squared_matrix(site).inverse().blocks());
    let weights = noise(quda::PACKED_NOISE_SEED, clover.len());
    let dot_noise = |packed: &[f64]| packed.iter().zip(&weights).map(|(a, b)| a * b).sum();
    assert_close(dot_noise(&clover), quda::PACKED_CLOVER_DOT_NOISE);
    assert_close(dot_noise(&inverse), quda::PACKED_INVERSE_DOT_NOISE);
    assert_begins(clover, &quda::PACKED_CLOVER_BEGINS);
}

#[test]
fn tmlqcd_operators() {
    let m = operator(tmlqcd::PARAMETERS);
    assert_gives(m.site().twist(), tmlqcd::TWIST);
    assert_gives(m.site().twist_inverse(), tmlqcd::TWIST_INVERSE);
    assert_gives(m.site().twist().adjoint(), tmlqcd::TWIST_ADJOINT);
    assert_gives(m.site().with_twist(0.0).twist_inverse(), tmlqcd::CLOVER_INVERSE);
    assert_gives(tmlqcd::PARAMETERS.kappa * m.hop(), tmlqcd::KAPPA_HOP);
    assert_gives(periodic(tmlqcd::PARAMETERS).dirac(), tmlqcd::DIRAC_PERIODIC);
    assert_gives(m.dirac(), tmlqcd::DIRAC);
    assert_gives(m.schur_asymmetric(Odd, 0.0), tmlqcd::SCHUR_ASYMMETRIC_ODD);
}

#[test]
fn tmlqcd_doublet() {
    let doublet = Doublet::new(operator(tmlqcd::PARAMETERS), tmlqcd_hmc::EPSILON);
    assert_close(-doublet.log_det(Even), tmlqcd_hmc::DOUBLET_TRACE_LOG);
    let image = (doublet.gamma5() * doublet.schur_asymmetric(Odd)).apply(&tmlqcd_hmc::doublet());
    for (flavour, expected) in image.chunks(image.len() / 2).zip(tmlqcd_hmc::QSW_NDPSI) {
        let error = expected.error_against(&tmlqcd_hmc::chi(), flavour);
        assert!(error < reference::TOLERANCE, "the error is {error:e}");
    }
}

#[test]
fn solutions() {
    for (parameters, expected) in
        [(reference::PARAMETERS, quda::SOLUTION), (tmlqcd::PARAMETERS, tmlqcd::SOLUTION)]
    {
        let error = expected.error(&operator(parameters).solve(&psi(), 1e-11));
        assert!(error < reference::SOLUTION_TOLERANCE, "the error is {error:e}");
    }
}

#[test]
fn a_fingerprint_notices_one_wrong_value() {
    let mut result = operator(reference::PARAMETERS).site().twist().apply(&psi());
    result[1000] += 1e-7;
    assert!(quda::TWIST.error(&result) > reference::TOLERANCE);
    result[1000] = f64::NAN.into();
    assert!(quda::TWIST.error(&result).is_nan());
}
