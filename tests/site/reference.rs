//! The numbers that QUDA and tmLQCD computed, through their presets and from their arrays.

use twisted_clover::{CloverField, Fixed16, GaugeField, LinkPrecision, Sites};
use twisted_clover_oracle::{
    self as dense,
    reference::{self, Fingerprint, PARAMETERS, TOLERANCE, quda, tmlqcd},
};

use crate::{
    host_code::Code,
    presets::COUPLINGS,
    problem::{Case, Clover, Kind, exported},
    support::{Tested, assert_close, widened},
};

/// The clover term of the reference links, whose plaquette and log det both programs gave.
fn checked_clover(code: Code) -> CloverField<f64> {
    let gauge = GaugeField::<f64>::import(&code.lattice(), &code.links(code.boundary())).unwrap();
    assert!((gauge.plaquette().unwrap() - reference::PLAQUETTE).abs() < 1e-14);
    let clover = CloverField::from_gauge(&gauge, COUPLINGS).unwrap();
    let log_dets = [reference::LOG_DET_EVEN, reference::LOG_DET_ODD];
    assert_log_dets(&clover, code.mu(PARAMETERS.mu), log_dets);
    clover
}

fn assert_log_dets(clover: &CloverField<f64>, mu: f64, expected: [f64; 2]) {
    for (sites, expected) in [Sites::Even, Sites::Odd].into_iter().zip(expected) {
        let log_det = clover.log_det(mu, sites).unwrap();
        assert_close(&[log_det.into()], &[expected.into()], TOLERANCE, sites);
    }
}

fn assert_fingerprints(code: Code, rows: &[(Case, Fingerprint)]) {
    fn check<P: LinkPrecision + Tested>(code: Code, rows: &[(Case, Fingerprint)]) {
        let gauge = GaugeField::<P>::import(&code.lattice(), &code.links(code.boundary())).unwrap();
        let clover = CloverField::<P>::from_gauge(&gauge, COUPLINGS).unwrap();
        let psi = code.spinors(&reference::psi(), Sites::All);
        for &(case, fingerprint) in rows {
            let output = clover.apply(case, Sites::All.into(), &psi).unwrap();
            let error = fingerprint.error(&code.unordered(&output));
            assert!(error < TOLERANCE.max(P::TOLERANCE), "{case:?} in {}: {error:e}", P::NAME);
        }
    }
    check::<f64>(code, rows);
    check::<f32>(code, rows);
    check::<Fixed16>(code, rows);
}

#[test]
fn site_operators_give_qudas_numbers() {
    let rows = [
        (Kind::Twist.at(PARAMETERS.mu), quda::TWIST),
        (Kind::Inverse.at(PARAMETERS.mu), quda::TWIST_INVERSE),
        (Kind::StoredInverse.at(PARAMETERS.mu), quda::TWIST_INVERSE),
    ];
    assert_fingerprints(Code::Quda, &rows);
}

#[test]
fn packed_fields_are_qudas() {
    let clover = checked_clover(Code::Quda);
    let packed = exported(&clover);
    assert_close(&packed[..4], &widened::<f64>(&quda::PACKED_CLOVER_BEGINS), TOLERANCE, "start");
    let mut inverse = vec![0.0; 2 * packed.len()];
    clover.stored_inverse(PARAMETERS.mu).unwrap().export(&mut inverse).unwrap();
    let noise = widened::<f64>(&dense::noise(quda::PACKED_NOISE_SEED, inverse.len()));
    for (field, expected) in [
        (packed, quda::PACKED_CLOVER_DOT_NOISE),
        (widened::<f64>(&inverse), quda::PACKED_INVERSE_DOT_NOISE),
    ] {
        let dot = dense::inner_product(&noise, &field).re;
        assert_close(&[dot.into()], &[expected.into()], TOLERANCE, "dot product");
    }
}

#[test]
fn site_operators_give_tmlqcds_numbers() {
    let clover = checked_clover(Code::Tmlqcd);
    let mu = Code::Tmlqcd.mu(PARAMETERS.mu);
    let rows = [
        (Kind::Twist.at(mu), tmlqcd::TWIST),
        (Kind::Twist.at(mu).adjoint(), tmlqcd::TWIST_ADJOINT),
        (Kind::Twist.at(-mu), tmlqcd::TWIST_ADJOINT),
        (Kind::Inverse.at(mu), tmlqcd::TWIST_INVERSE),
        (Kind::StoredInverse.at(mu), tmlqcd::TWIST_INVERSE),
        (Kind::Inverse.at(0.0), tmlqcd::CLOVER_INVERSE),
    ];
    assert_fingerprints(Code::Tmlqcd, &rows);
    assert_log_dets(&clover, 0.0, [tmlqcd::UNTWISTED_LOG_DET_EVEN, tmlqcd::UNTWISTED_LOG_DET_ODD]);
}
