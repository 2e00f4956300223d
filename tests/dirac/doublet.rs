//! The operators of the non-degenerate doublet.

use twisted_clover::{
    Basis, Complex, Dirac, Error, Fixed16, Normalisation, Operator, Parity, SchurForm, Sites,
};
use twisted_clover_oracle::{
    self as oracle,
    reference::{self, Fingerprint, tmlqcd_hmc},
};
use twisted_clover_testkit::{
    fields::{Tested, Values, assert_close, oracle_parity, random},
    in_each_precision,
    setup::{Action, Case, SMALL, Setup},
};

use crate::{
    bad_input::{refusal, refusal_of},
    clovers::{ODD_SITE, with_general_clover, with_indefinite_clover, with_one_eigenvalue},
    operators::check_batches,
    reference::TMLQCD,
};

in_each_precision!(
    epsilon_above_below_and_at_mu,
    every_basis_and_normalisation,
    links_in_18_reals,
    clover_terms_that_run_unfused,
    a_batch_is_its_doublets_alone,
    preparation_and_reconstruction,
    tmlqcd_operators,
    gamma5_tau1_hermiticity,
    without_epsilon_it_is_two_flavours,
    a_singular_block_is_named,
);

/// 24 sites a parity, which fill no tile. Its λ is real.
const TINY: Case = Case { extents: [2, 2, 2, 6], epsilon: Some(0.29), ..SMALL };

/// With a real and with an imaginary λ, which have kernels of their own.
pub(crate) fn of_both_kinds(case: Case) -> [Case; 2] {
    [0.29, -0.11].map(|epsilon| Case { epsilon: Some(epsilon), ..case })
}

/// Every operator, and the log-determinant.
fn check<P: Tested>(setup: &Setup, dirac: &mut Dirac<P>) {
    setup.check(dirac, &Action::without_rho(), 2);
    for parity in Parity::BOTH {
        let expected = setup.doublet().unwrap().log_det(oracle_parity(parity));
        let error = (dirac.log_det(parity).unwrap() - expected).abs();
        // The terms can cancel, so the error counts for each site.
        let sites = setup.lattice.local_sites(parity) as f64;
        assert!(error < P::TOLERANCE * sites.max(expected.abs()), "{:?}: {error:e}", setup.case);
    }
}

fn check_setup<P: Tested>(setup: &Setup) {
    check::<P>(setup, &mut setup.dirac());
}

fn epsilon_above_below_and_at_mu<P: Tested>() {
    let mu = TINY.mu;
    for epsilon in [0.29, -0.29, 0.11, mu, -mu, mu.next_up(), mu.next_down()] {
        check_setup::<P>(&Case { epsilon: Some(epsilon), ..TINY }.setup());
    }
    for (mu, epsilon) in [(0.0, 0.29), (0.0, 0.0), (-mu, 0.11), (-mu, 0.29)] {
        check_setup::<P>(&Case { mu, epsilon: Some(epsilon), ..TINY }.setup());
    }
}

fn every_basis_and_normalisation<P: Tested>() {
    for (basis, normalisation) in [
        (oracle::Basis::Ukqcd, Normalisation::Kappa),
        (oracle::Basis::DeGrandRossi, Normalisation::Mass),
        (oracle::Basis::Tmlqcd, Normalisation::Mass),
        (oracle::Basis::Tmlqcd, Normalisation::KappaWithScaledMu),
    ] {
        check_setup::<P>(&Case { basis, normalisation, ..TINY }.setup());
    }
}

fn links_in_18_reals<P: Tested>() {
    for setup in of_both_kinds(TINY).map(Case::setup) {
        check(&setup, &mut setup.dirac_on(&setup.gauge::<P>().uncompressed().unwrap()));
    }
}

fn clover_terms_that_run_unfused<P: Tested>() {
    for case in of_both_kinds(TINY) {
        check_setup::<P>(&with_general_clover(case));
        check_setup::<P>(&with_indefinite_clover(case));
    }
    // C is definite, but lies below λ = 2.1, so that C² - λ² is not.
    check_setup::<P>(&Case { epsilon: Some(8.0), ..TINY }.setup());
    // One eigenvalue of C lies between -λ and λ = 0.52.
    check_setup::<P>(&with_one_eigenvalue(ODD_SITE, 0.1).with_epsilon(2.0));
}

fn a_batch_is_its_doublets_alone<P: Tested>() {
    // One tile and a half, with and without phases.
    for boundary in [SMALL.boundary, oracle::Boundary::Antiperiodic] {
        for case in of_both_kinds(Case { extents: [6, 2, 2, 4], boundary, ..SMALL }) {
            check_batches::<P>(&case.setup(), 2, &[6]);
        }
    }
}

fn preparation_and_reconstruction<P: Tested>() {
    let mass = Case { normalisation: Normalisation::Mass, basis: oracle::Basis::Tmlqcd, ..TINY };
    for setup in [mass.setup(), with_indefinite_clover(TINY)] {
        crate::operators::check_preparation_and_reconstruction::<P>(&setup);
    }
}

/// For a basis in which γ5 is diagonal.
fn gamma5(values: &[Complex<f64>]) -> Values {
    values.iter().enumerate().map(|(k, value)| if k % 12 < 6 { *value } else { -value }).collect()
}

fn tau1(values: &[Complex<f64>]) -> Values {
    let (up, down) = values.split_at(values.len() / 2);
    [down, up].concat()
}

/// In its own convention: its basis, and couplings that include 2 kappa.
fn tmlqcd_operators<P: Tested>() {
    let unit = 2.0 * TMLQCD.kappa;
    let normalisation = Normalisation::KappaWithScaledMu;
    let setup = Case { normalisation, mu: unit * TMLQCD.mu, ..TMLQCD }.setup();
    let mut dirac = setup.dirac::<P>();
    let assert_gives = |values: &[Complex<f64>], expected: &[Fingerprint]| {
        assert_eq!(values.len(), expected.len() * setup.spinor_len());
        for (flavour, expected) in values.chunks(setup.spinor_len()).zip(expected) {
            let error = expected.error_against(&tmlqcd_hmc::chi(), flavour);
            assert!(error < P::TOLERANCE.max(reference::TOLERANCE), "the error is {error:e}");
        }
    };
    let schur = |rho| Action::new(Operator::Schur { rho }, Sites::Odd);
    let normal = |dirac: &mut Dirac<P>, rho, values: &[Complex<f64>]| {
        let image = schur(rho).on(dirac, values);
        schur(rho).adjoint().on(dirac, &image)
    };

    let doublet = tmlqcd_hmc::doublet();
    dirac.set_epsilon(Some(unit * tmlqcd_hmc::EPSILON)).unwrap();
    assert_gives(&gamma5(&schur(0.0).on(&mut dirac, &doublet)), &tmlqcd_hmc::QSW_NDPSI);
    let error = dirac.log_det(Parity::Even).unwrap() / -tmlqcd_hmc::DOUBLET_TRACE_LOG - 1.0;
    assert!(error.abs() < P::TOLERANCE.max(reference::TOLERANCE), "the error is {error:e}");

    // Its normal operators are those at -mu and -rho.
    dirac.set_mu(-setup.case.mu).unwrap();
    assert_gives(&normal(&mut dirac, 0.0, &doublet), &tmlqcd_hmc::QSW_PM_NDPSI);
    dirac.set_epsilon(None).unwrap();
    let image = normal(&mut dirac, -unit * tmlqcd_hmc::RHO, &reference::psi());
    assert_gives(&image, &[tmlqcd_hmc::QSW_PM_PSI]);
}

fn gamma5_tau1_hermiticity<P: Tested>() {
    for setup in of_both_kinds(SMALL).map(Case::setup) {
        assert_eq!(setup.lattice.convention().basis, Basis::DeGrandRossi);
        let mut dirac = setup.dirac::<P>();
        let psi = setup.batch(2);
        for action in [Action::DIRAC, Action::new(Operator::Schur { rho: 0.0 }, Sites::Odd)] {
            let conjugated = gamma5(&tau1(&action.on(&mut dirac, &gamma5(&tau1(&psi)))));
            assert_close::<P>(&conjugated, &action.adjoint().on(&mut dirac, &psi), action);
        }
    }
}

fn without_epsilon_it_is_two_flavours<P: Tested>() {
    let setup = Case { epsilon: Some(0.0), ..TINY }.setup();
    let mut doublet = setup.dirac::<P>();
    let [mut up, mut down] =
        [TINY.mu, -TINY.mu].map(|mu| Case { mu, epsilon: None, ..TINY }.setup().dirac::<P>());
    for action in Action::without_rho() {
        let apart = [action.on(&mut up, &setup.spinor(2)), action.on(&mut down, &setup.spinor(3))];
        assert_close::<P>(&action.on(&mut doublet, &setup.batch(2)), &apart.concat(), action);
    }
    let log_det = up.clover().log_det(TINY.mu, Sites::All);
    assert_eq!([doublet.log_det(Sites::All), up.log_det(Sites::All)], [log_det.clone(), log_det]);
}

#[test]
fn epsilon_survives_conversion_and_new_links() {
    let setup = TINY.setup();
    let mut dirac = Case { roughness: 0.1, ..TINY }.setup().dirac::<f64>();
    dirac.set_gauge(&setup.gauge()).unwrap();
    check(&setup, &mut dirac);
    let mut rounded = dirac.convert::<Fixed16>().unwrap();
    assert_eq!(rounded.epsilon(), TINY.epsilon);
    check(&setup, &mut rounded);
}

/// What was learnt about C at one λ must not be taken for another.
#[test]
fn one_operator_through_several_epsilons() {
    let mut dirac = TINY.setup().dirac::<f64>();
    for epsilon in [0.29, 8.0, 0.11, 0.29] {
        dirac.set_epsilon(Some(epsilon)).unwrap();
        check(&TINY.setup().with_epsilon(epsilon), &mut dirac);
    }
}

/// Their squares overflow.
#[test]
fn huge_couplings() {
    for (mu, epsilon) in [(3e200, 5e200), (5e200, 3e200)] {
        let setup = Case { mu, epsilon: Some(epsilon), ..TINY }.setup();
        let mut dirac = setup.dirac::<f64>();
        let psi = setup.batch(2);
        let inverted = Action::new(Operator::TwistInverse, Sites::All).on(&mut dirac, &psi);
        let restored = Action::new(Operator::Twist, Sites::All).on(&mut dirac, &inverted);
        assert_close::<f64>(&restored, &psi, (mu, epsilon));
    }
}

/// The errors of preparing a source on the even sites, and of reconstructing from them.
fn refusals_around_a_solve<P: Tested>(
    setup: &Setup,
    dirac: &mut Dirac<P>,
    sources: usize,
) -> [Error; 3] {
    let [whole, half] =
        [Sites::All, Sites::Even].map(|it| move || random(&setup.lattice, it.batch(sources), 2));
    [
        refusal(half(), |half| dirac.prepare_source(SchurForm::Asymmetric, &whole(), half)),
        refusal(half(), |half| dirac.prepare_source(SchurForm::Symmetric, &whole(), half)),
        refusal(whole(), |x| dirac.reconstruct(&whole(), &half(), x)),
    ]
}

fn a_singular_block_is_named<P: Tested>() {
    // With a = 0, λ is e. 16 bits hold the largest entry of a site exactly.
    for eigenvalue in [2.0, -2.0] {
        let setup = with_one_eigenvalue(ODD_SITE, eigenvalue).with_epsilon(1.0 / SMALL.kappa);
        let mut dirac = setup.dirac::<P>();
        let mut errors = refusals_around_a_solve(&setup, &mut dirac, 2).to_vec();
        for action in [
            Action::new(Operator::TwistInverse, Sites::All),
            Action::new(Operator::HopInverse, Sites::All),
            Action::new(Operator::Schur { rho: 0.0 }, Sites::Even),
            Action::new(Operator::SymmetricSchur { rho: 0.0 }, Sites::Odd),
        ] {
            errors.extend([action, action.adjoint()].map(|it| refusal_of(&mut dirac, it, 2)));
        }
        errors.push(dirac.log_det(Sites::All).unwrap_err());
        for error in errors {
            assert_matches!(error, Error::Singular { site: ODD_SITE, .. });
        }
        setup.check(&mut dirac, &[Action::DIRAC], 2);
        assert!(dirac.log_det(Sites::Even).unwrap().is_normal());
    }
}

#[test]
fn an_odd_number_of_spinors() {
    let setup = TINY.setup();
    let mut dirac = setup.dirac::<f32>();
    for sources in [1, 3] {
        let mut errors = refusals_around_a_solve(&setup, &mut dirac, sources).to_vec();
        let actions = Action::without_rho().into_iter();
        errors.extend(actions.map(|action| refusal_of(&mut dirac, action, sources)));
        for error in errors {
            assert_matches!(error, Error::InvalidParameter { name: "the number of spinors", .. });
        }
    }
}

#[test]
fn a_rho() {
    let setup = TINY.setup();
    let mut dirac = setup.dirac::<f64>();
    for operator in [Operator::Schur { rho: 0.1 }, Operator::SymmetricSchur { rho: -0.1 }] {
        let error = refusal_of(&mut dirac, Action::new(operator, Sites::Odd), 2);
        assert_matches!(error, Error::InvalidParameter { name: "rho", .. });
    }
}

#[test]
fn an_epsilon_that_is_not_finite() {
    let setup = TINY.setup();
    let mut dirac = setup.dirac::<f32>();
    for bad in [f64::NAN, f64::INFINITY, 1e300] {
        let outcome = dirac.set_epsilon(Some(bad));
        assert_matches!(outcome, Err(Error::InvalidParameter { name: "epsilon", .. }));
    }
    assert_eq!(dirac.epsilon(), TINY.epsilon);
    setup.check(&mut dirac, &[Action::DIRAC], 2);
}
