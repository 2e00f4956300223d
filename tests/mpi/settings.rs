//! A setting that differs on one rank is an error on all, and changes nothing.

use twisted_clover::{
    Basis, Boundary, Convention, Dirac, Error, GaugeAction, Heatbath, InnerPrecision, Lattice,
    Normalisation, Operator, Parameters, Result, Sites, SolveOptions, SpinorField, System,
};
use twisted_clover_testkit::{
    device::device,
    dynamics::PHASES,
    fields::{random, rough},
};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, dirac, grid, slabs},
};

/// `odd` on one rank, and `usual` on the others.
fn on_one<T>(odd: T, usual: T) -> T {
    if world().rank() == 1 { odd } else { usual }
}

#[track_caller]
fn assert_differs<T>(outcome: Result<T>, name: &'static str) {
    assert_eq!(outcome.err(), Some(Error::DiffersBetweenRanks(name)));
}

#[test]
fn couplings() {
    on_ranks(3, || {
        let lattice = slabs();
        let gauge = rough::<f64>(&lattice);
        for (odd, name) in [
            (Parameters { kappa: 0.12, ..PARAMETERS }, "kappa"),
            (Parameters { csw: 1.0, ..PARAMETERS }, "csw"),
            (Parameters { mu: 0.2, ..PARAMETERS }, "mu"),
            (Parameters { mu: f64::NAN, ..PARAMETERS }, "mu"),
        ] {
            assert_differs(Dirac::new(&gauge, on_one(odd, PARAMETERS)), name);
        }

        let mut dirac = dirac::<f64>(&lattice);
        let uneven = on_one(0.2, 0.1);
        assert_differs(dirac.set_mu(uneven), "mu");
        assert_differs(dirac.set_boundary(on_one(PHASES, Boundary::PERIODIC)), "the boundary");
        let open = on_one(Boundary::open(1.0), Boundary::PERIODIC);
        assert_differs(dirac.set_boundary(open), "the boundary");
        for (odd, usual) in [(Some(0.1), 0.2), (None, 0.0), (Some(f64::NAN), 0.2)] {
            assert_differs(dirac.set_epsilon(on_one(odd, Some(usual))), "epsilon");
        }
        assert_eq!((dirac.mu(), dirac.boundary()), (PARAMETERS.mu, Boundary::ANTIPERIODIC));
        assert_eq!(dirac.epsilon(), None);
        assert_differs(dirac.clover().twist(uneven), "mu");
        assert_differs(dirac.clover().stored_inverse(uneven), "mu");
        assert_differs(dirac.clover().log_det(uneven, Sites::All), "mu");

        let input = SpinorField::random(&lattice, Sites::Odd, 2).unwrap();
        let mut output = input.zeros_like().unwrap();
        assert_differs(dirac.apply(Operator::Schur { rho: uneven }, &input, &mut output), "rho");
        dirac.apply(Operator::Schur { rho: on_one(-0.0, 0.0) }, &input, &mut output).unwrap();
    });
}

#[test]
fn conventions() {
    on_ranks(3, || {
        let mut by_mass = Convention::default();
        by_mass.normalisation = Normalisation::Mass;
        for (odd, name) in [
            (Convention::default().with_basis(Basis::Tmlqcd), "the gamma basis"),
            (Convention::default().with_boundary(Boundary::PERIODIC), "the boundary"),
            (by_mass, "the normalisation"),
            (Convention::quda(), "whether links carry the boundary"),
        ] {
            let convention = on_one(odd, Convention::default());
            let made = Lattice::split(
                &device(),
                [2, 2, 2, 6].into(),
                convention,
                world(),
                &grid([1, 1, 1, 3]),
            );
            assert_differs(made, name);
        }
    });
}

#[test]
fn options_of_a_solve() {
    on_ranks(3, || {
        let lattice = slabs();
        let mut dirac = dirac::<f64>(&lattice);
        let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let mut x = b.zeros_like().unwrap();
        let usual = SolveOptions::default();
        for odd in [
            usual.with_tolerance(1e-3),
            usual.with_tolerance(-1.0),
            usual.with_max_iterations(3),
            usual.with_inner_precision(InnerPrecision::F32),
            usual.with_initial_guess(true),
            usual.with_slice_tolerance(Some(1.0)),
        ] {
            assert_differs(dirac.solve(&b, &mut x, &on_one(odd, usual)), "the options of a solve");
        }
        assert_eq!(x.norm_squared(), Ok(0.0));
        dirac.solve(&b, &mut x, &usual).unwrap();

        let [b, mut x] = [2, 3].map(|seed| random(&lattice, Sites::Odd, seed));
        for (odd, name) in [
            (System::Normal { rho: 0.0 }, "the system of a solve"),
            (System::Schur { rho: 1.0 }, "rho"),
        ] {
            let system = on_one(odd, System::Schur { rho: 0.0 });
            assert_differs(dirac.solve_system(system, &b, &mut x, &usual), name);
        }
        for (odd, name) in [(&[-1.0][..], "the shifts"), (&[], "the number of shifts")] {
            assert_differs(dirac.solve_shifted(0.0, on_one(odd, &[0.1]), &b, &mut x, &usual), name);
        }
    });
}

#[test]
fn a_heatbath() {
    on_ranks(3, || {
        let lattice = slabs();
        let cold = |beta, seed| Heatbath::cold(&lattice, GaugeAction::wilson(beta), seed);
        assert_differs(cold(on_one(5.0, 6.0), 1), "the gauge action");
        assert_differs(cold(6.0, on_one(2, 1)), "the seed of a heatbath");

        let mut chain = cold(6.0, 1).unwrap();
        assert_differs(chain.run(on_one(2, 1)), "the count of a chain's sweeps");
        chain.set_sweeps_done(on_one(7, 0));
        assert_differs(chain.run(1), "the count of a chain's sweeps");
    });
}
