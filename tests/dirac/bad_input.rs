//! Calls that are refused by name, and leave their outputs and the operator as they were.

use twisted_clover::{
    Boundary, Dirac, Error, Operator, Parameters, SchurForm, Sites, SolveOptions, SpinorField,
};
use twisted_clover_oracle::{self as oracle, Basis};
use twisted_clover_testkit::{
    device::device,
    fields::{Tested, assert_same_bits, random},
    in_each_precision,
    setup::{Action, Case, SMALL, all_results},
};

use crate::{
    clovers::{ODD_SITE, with_general_clover, with_one_eigenvalue},
    solver::each_precision,
};

in_each_precision!(a_singular_block_is_named);

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// The error of a call that must not touch `output`.
#[track_caller]
pub(crate) fn refusal<P: Tested, T>(
    mut output: SpinorField<P>,
    call: impl FnOnce(&mut SpinorField<P>) -> Result<T, Error>,
) -> Error {
    let before = output.to_vec().unwrap();
    let error = call(&mut output).err().expect("the call should fail");
    assert_same_bits(&output.to_vec().unwrap(), &before);
    error
}

/// The error of an action on this many sources.
#[track_caller]
pub(crate) fn refusal_of<P: Tested>(dirac: &mut Dirac<P>, action: Action, sources: usize) -> Error {
    let [input, output] =
        [action.from, action.to()].map(|sites| random(dirac.lattice(), sites.batch(sources), 2));
    refusal(output, |output| action.apply(dirac, &input, output))
}

#[test]
fn parameters_that_are_not_finite() {
    let setup = SMALL.setup();
    let gauge = setup.gauge::<f32>();
    let good = SMALL.parameters();
    let mut dirac = setup.dirac::<f32>();
    // 1e300 is finite in f64, but not in f32.
    for bad in NOT_FINITE.into_iter().chain([1e300]) {
        for parameters in [
            Parameters { kappa: bad, ..good },
            Parameters { mu: bad, ..good },
            Parameters { csw: bad, ..good },
        ] {
            assert_matches!(Dirac::new(&gauge, parameters), Err(Error::InvalidParameter { .. }));
        }
        assert_matches!(dirac.set_mu(bad), Err(Error::InvalidParameter { name: "mu", .. }));
        for operator in [Operator::Schur { rho: bad }, Operator::SymmetricSchur { rho: bad }] {
            let error = refusal_of(&mut dirac, Action::new(operator, Sites::Odd), 1);
            assert_matches!(error, Error::InvalidParameter { name: "rho", .. });
        }
    }
    for angles in NOT_FINITE.map(|bad| [0.0, 0.0, bad, 0.0]) {
        for boundary in [Boundary::theta(angles), Boundary::on_last_slice(angles)] {
            assert_matches!(dirac.set_boundary(boundary), Err(Error::InvalidParameter { .. }));
        }
    }
    let psi = setup.spinor(2);
    assert_same_bits(&all_results(&mut dirac, &psi), &all_results(&mut setup.dirac::<f32>(), &psi));
}

#[test]
fn tolerances_that_are_not_positive_and_finite() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac();
    let whole = || random(&setup.lattice, Sites::All, 2);
    for options in NOT_FINITE.into_iter().chain([0.0, -1e-10]).map(SolveOptions::new) {
        let error = refusal(whole(), |x| dirac.solve(&whole(), x, &options));
        assert_matches!(error, Error::InvalidParameter { name: "the tolerance", .. });
    }
}

type Call =
    Box<dyn Fn(&mut Dirac<f64>, &SpinorField<f64>, &mut SpinorField<f64>) -> Result<(), Error>>;

/// Every call that reads one field and writes another, with the sites that it is given for them.
fn calls() -> Vec<(Call, [Sites; 2])> {
    let others: [(Call, _); 3] = [
        (
            Box::new(|dirac, b, x| dirac.solve(b, x, &SolveOptions::default()).map(drop)),
            [Sites::All; 2],
        ),
        (
            Box::new(|dirac, b, half| dirac.prepare_source(SchurForm::Symmetric, b, half)),
            [Sites::All, Sites::Odd],
        ),
        (
            Box::new(|dirac, b, x| {
                dirac.reconstruct(b, &random(dirac.lattice(), Sites::Odd, 2), x)
            }),
            [Sites::All; 2],
        ),
    ];
    let applying = |action: Action| -> (Call, _) {
        let sites = [action.from, action.to()];
        (Box::new(move |dirac, input, output| action.apply(dirac, input, output)), sites)
    };
    Action::all().into_iter().map(applying).chain(others).collect()
}

#[test]
fn fields_of_the_wrong_shape_or_lattice() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac();
    let own = &setup.lattice;
    let foreign = [Case { extents: [4, 6, 2, 4], ..SMALL }, Case { basis: Basis::Ukqcd, ..SMALL }];
    let foreign = foreign.map(|case| case.lattice(&device()));
    for (call, sites) in calls() {
        for wrong in 0..2 {
            let mut error_with = |field| {
                let mut fields = sites.map(|sites| random(own, sites, 2));
                fields[wrong] = field;
                let [input, output] = fields;
                refusal(output, |output| call(&mut dirac, &input, output))
            };
            let sites = sites[wrong];
            assert_matches!(
                error_with(random(own, sites.batch(2), 2)),
                Error::SourcesMismatch { .. }
            );
            for lattice in &foreign {
                assert_matches!(error_with(random(lattice, sites, 2)), Error::LatticeMismatch(_));
            }
            assert_matches!(
                error_with(random(
                    own,
                    if sites == Sites::All { Sites::Even } else { Sites::All },
                    2
                )),
                Error::SitesMismatch { .. } | Error::NeedsOneParity
            );
        }
    }
}

#[test]
fn an_output_on_the_wrong_parity() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac::<f64>();
    for action in Action::all().into_iter().filter(|action| action.from != Sites::All) {
        let [input, output] =
            [action.from, action.to().opposite()].map(|sites| random(&setup.lattice, sites, 2));
        let error = refusal(output, |output| action.apply(&mut dirac, &input, output));
        assert_matches!(error, Error::SitesMismatch { expected, .. } if expected == action.to());
    }
}

#[test]
fn links_that_do_not_go_with_the_clover_term() {
    let setup = SMALL.setup();
    let other = Case { extents: [2; 4], ..SMALL }.setup();
    let mut dirac = setup.dirac::<f64>();
    let outcome = Dirac::with_clover(&other.gauge(), &dirac.clover(), 0.1);
    assert_matches!(outcome, Err(Error::LatticeMismatch(_)));
    assert_matches!(dirac.set_gauge(&other.gauge()), Err(Error::LatticeMismatch(_)));
    setup.check(&mut dirac, &[Action::DIRAC], 1);

    let imported = with_general_clover(SMALL);
    let mut dirac = imported.dirac::<f64>();
    let smooth = Case { roughness: 0.0, ..SMALL }.setup();
    assert_matches!(dirac.set_gauge(&smooth.gauge()), Err(Error::Unsupported(_)));
    imported.check(&mut dirac, &[Action::DIRAC], 1);
}

fn a_singular_block_is_named<P: Tested>() {
    let setup = with_one_eigenvalue(ODD_SITE, 0.0);
    let mut dirac = setup.dirac::<P>();
    for action in Action::all() {
        let inverts_odd_sites = match action.operator {
            Operator::HopInverse if action.is_adjoint => action.from != Sites::Even,
            Operator::HopInverse => action.from != Sites::Odd,
            Operator::TwistInverse => action.from != Sites::Even,
            Operator::Schur { .. } => action.from == Sites::Even,
            Operator::SymmetricSchur { rho } => action.from == Sites::Even || rho == 0.0,
            _ => false,
        };
        if inverts_odd_sites {
            let error = refusal_of(&mut dirac, action, 1);
            assert_matches!(error, Error::Singular { site: ODD_SITE, .. });
        } else {
            let values = action.on(&mut dirac, &setup.spinor(2));
            assert!(oracle::norm(&values).is_normal(), "{action:?}");
        }
    }
}

#[test]
fn a_singular_block_stops_a_solve_until_there_is_a_twist() {
    let setup = with_one_eigenvalue(ODD_SITE, 0.0);
    let mut dirac = setup.dirac();
    let whole = || random(&setup.lattice, Sites::All, 2);
    for options in each_precision(1e-10) {
        dirac.set_mu(0.5).unwrap();
        dirac.solve(&whole(), &mut whole(), &options).unwrap();
        dirac.set_mu(0.0).unwrap();
        let error = refusal(whole(), |x| dirac.solve(&whole(), x, &options));
        assert_matches!(error, Error::Singular { site: ODD_SITE, .. });
    }
}
