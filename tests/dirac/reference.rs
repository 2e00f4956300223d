//! The numbers that QUDA (develop, October 2024) and tmLQCD 6.1.0 computed.

use twisted_clover::{Complex, Dirac, Operator, Parity, SiteOperator, Sites, SolveOptions};
use twisted_clover_oracle::{
    Boundary, noise,
    reference::{self, Fingerprint, psi, quda, tmlqcd},
    site_index,
};
use twisted_clover_testkit::{
    fields::{Tested, download, oracle_parity, scaled, upload},
    in_each_precision,
    setup::{Action, Case},
};

use crate::solver::{PRECISIONS, solve};

in_each_precision!(quda_operators, tmlqcd_operators);

pub(crate) const QUDA: Case = Case::reference(reference::PARAMETERS);
pub(crate) const TMLQCD: Case = Case::reference(tmlqcd::PARAMETERS);

#[track_caller]
fn assert_matches<P: Tested>(values: &[Complex<f64>], expected: Fingerprint) {
    let error = expected.error(values);
    assert!(error < P::TOLERANCE.max(reference::TOLERANCE), "the error is {error:e}");
}

#[track_caller]
fn assert_gives<P: Tested>(dirac: &mut Dirac<P>, action: Action, expected: Fingerprint) {
    assert_matches::<P>(&action.on(dirac, &psi()), expected);
}

#[track_caller]
fn assert_site_gives<P: Tested>(dirac: &Dirac<P>, site: &SiteOperator<P>, expected: Fingerprint) {
    let mut field = upload(dirac.lattice(), Sites::All, &psi());
    site.apply_in_place(&mut field).unwrap();
    assert_matches::<P>(&download(&field), expected);
}

fn periodic<P: Tested>(case: Case) -> Dirac<P> {
    Case { boundary: Boundary::Periodic, ..case }.setup().dirac()
}

fn quda_operators<P: Tested>() {
    let dirac = &mut QUDA.setup().dirac::<P>();
    let clover = dirac.clover();
    assert_site_gives(dirac, &clover.twist(QUDA.mu).unwrap(), quda::TWIST);
    assert_site_gives(dirac, &clover.twist_inverse(QUDA.mu).unwrap(), quda::TWIST_INVERSE);

    let asymmetric = Action::new(Operator::Schur { rho: 0.0 }, Sites::Even);
    let symmetric = Action::new(Operator::SymmetricSchur { rho: 0.0 }, Sites::Even);
    assert_gives(&mut periodic::<P>(QUDA), Action::DIRAC, quda::DIRAC_PERIODIC);
    assert_gives(dirac, Action::DIRAC, quda::DIRAC);
    assert_gives(dirac, Action::DIRAC.adjoint(), quda::DIRAC_ADJOINT);
    assert_gives(dirac, asymmetric, quda::SCHUR_ASYMMETRIC_EVEN);
    assert_gives(dirac, asymmetric.adjoint(), quda::SCHUR_ASYMMETRIC_EVEN_ADJOINT);
    assert_gives(dirac, symmetric, quda::SCHUR_SYMMETRIC_EVEN);
    assert_gives(dirac, symmetric.adjoint(), quda::SCHUR_SYMMETRIC_EVEN_ADJOINT);
}

fn tmlqcd_operators<P: Tested>() {
    let dirac = &mut TMLQCD.setup().dirac::<P>();
    let clover = dirac.clover();
    for (site, expected) in [
        (clover.twist(TMLQCD.mu), tmlqcd::TWIST),
        (clover.twist_inverse(TMLQCD.mu), tmlqcd::TWIST_INVERSE),
        (clover.twist(-TMLQCD.mu), tmlqcd::TWIST_ADJOINT),
        (clover.twist_inverse(0.0), tmlqcd::CLOVER_INVERSE),
    ] {
        assert_site_gives(dirac, &site.unwrap(), expected);
    }

    let hop = Action::new(Operator::Hop, Sites::All).on(dirac, &psi());
    assert_matches::<P>(&scaled(TMLQCD.kappa, &hop), tmlqcd::KAPPA_HOP);
    assert_gives(&mut periodic::<P>(TMLQCD), Action::DIRAC, tmlqcd::DIRAC_PERIODIC);
    assert_gives(dirac, Action::DIRAC, tmlqcd::DIRAC);
    let schur = Action::new(Operator::Schur { rho: 0.0 }, Sites::Odd);
    assert_gives(dirac, schur, tmlqcd::SCHUR_ASYMMETRIC_ODD);
}

#[test]
fn solutions() {
    for (case, expected) in [(QUDA, quda::SOLUTION), (TMLQCD, tmlqcd::SOLUTION)] {
        let mut dirac = case.setup().dirac();
        for precision in PRECISIONS {
            let options = SolveOptions::new(1e-11).with_inner_precision(precision);
            let error = expected.error(&solve(&mut dirac, &psi(), options).converged().x);
            assert!(error < reference::SOLUTION_TOLERANCE, "{precision}: {error:e}");
        }
    }
}

#[test]
fn the_fields_inside_the_operator() {
    let setup = QUDA.setup();
    let clover = setup.dirac::<f64>().clover();
    let weights = noise(quda::PACKED_NOISE_SEED, 6 * setup.spinor_len());
    let [mut packed, mut inverse] = [weights.clone(), weights.clone()];
    clover.export(&mut packed).unwrap();
    clover.stored_inverse(QUDA.mu).unwrap().export(&mut inverse).unwrap();
    // QUDA lists the even sites first.
    let dot_noise = |reals: &[f64]| {
        let sites = Parity::BOTH.map(oracle_parity).map(|it| it.sites(QUDA.extents));
        let starts = sites.into_iter().flatten();
        let starts = starts.map(|site| 72 * site_index(QUDA.extents, site));
        starts.flat_map(|at| &reals[at..at + 72]).zip(&weights).map(|(a, b)| a * b).sum::<f64>()
    };
    let log_det = |mu, parity: Parity| clover.log_det(mu, parity).unwrap();
    for (actual, expected) in [
        (setup.gauge::<f64>().plaquette().unwrap(), reference::PLAQUETTE),
        (log_det(QUDA.mu, Parity::Even), reference::LOG_DET_EVEN),
        (log_det(QUDA.mu, Parity::Odd), reference::LOG_DET_ODD),
        (log_det(0.0, Parity::Even), tmlqcd::UNTWISTED_LOG_DET_EVEN),
        (log_det(0.0, Parity::Odd), tmlqcd::UNTWISTED_LOG_DET_ODD),
        (dot_noise(&packed), quda::PACKED_CLOVER_DOT_NOISE),
        (dot_noise(&inverse), quda::PACKED_INVERSE_DOT_NOISE),
    ]
    .into_iter()
    .chain(packed.iter().copied().zip(quda::PACKED_CLOVER_BEGINS))
    {
        assert!((actual / expected - 1.0).abs() < reference::TOLERANCE, "{actual}, not {expected}");
    }
}
