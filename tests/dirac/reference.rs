//! The numbers that QUDA (develop, October 2024) and tmLQCD 6.1.0 computed.

use twisted_clover::{Complex, Dirac, Operator, Sites, SolveOptions};
use twisted_clover_oracle::{
    Boundary,
    reference::{self, Fingerprint, psi, quda, tmlqcd},
};
use twisted_clover_testkit::{
    fields::{Tested, scaled},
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

fn periodic<P: Tested>(case: Case) -> Dirac<P> {
    Case { boundary: Boundary::Periodic, ..case }.setup().dirac()
}

fn quda_operators<P: Tested>() {
    let dirac = &mut QUDA.setup().dirac::<P>();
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
