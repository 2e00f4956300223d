//! A doublet on a split lattice against the same on one rank.

use twisted_clover::{Convention, Dirac, Error, Fixed16, LinkPrecision, Operator, Sites};

use crate::{
    launch::{on_ranks, world},
    operators::check_operator,
    pair::{PARAMETERS, Pair, dirac, gauge_outside_su3, grid, phases},
};

#[test]
fn its_operators() {
    on_ranks(2, || {
        // Some tiles touch no edge, and the last is not full.
        let pair = Pair::new([2, 6, 6, 6], grid([1, 1, 1, 2]), Convention::default());
        check_operators(&pair, pair.each(dirac::<f64>), 1e-14);
        check_operators(&pair, pair.each(dirac::<f32>), 2e-6);
        check_operators(&pair, pair.each(dirac::<Fixed16>), 3e-4);
        let outside = pair.each(|it| Dirac::new(&gauge_outside_su3(it), PARAMETERS).unwrap());
        check_operators(&pair, outside, 1e-14);
    });
}

fn check_operators<P: LinkPrecision>(pair: &Pair, mut both: [Dirac<P>; 2], tolerance: f64) {
    // λ is real, imaginary, and above the eigenvalues of C.
    for epsilon in [0.29, 0.11, 8.0] {
        for dirac in &mut both {
            dirac.set_boundary(phases()).unwrap();
            dirac.set_epsilon(Some(epsilon)).unwrap();
        }
        for (operator, from) in [
            (Operator::Dirac, Sites::All),
            (Operator::Schur { rho: 0.0 }, Sites::Odd),
            (Operator::SymmetricSchur { rho: 0.0 }, Sites::Even),
        ] {
            check_operator(pair, &mut both, operator, from, 4, tolerance);
        }
    }
    let log_dets = both.map(|dirac| dirac.log_det(Sites::Even).unwrap());
    pair.assert_sums_match(log_dets, tolerance, "the log-determinant");
}

#[test]
fn an_epsilon_that_differs_between_ranks() {
    on_ranks(2, || {
        let pair = Pair::new([2; 4], grid([1, 1, 1, 2]), Convention::default());
        let mut dirac = dirac::<f64>(&pair.part);
        for epsilons in [[Some(0.1), Some(0.2)], [None, Some(0.0)], [Some(f64::NAN), Some(0.2)]] {
            let outcome = dirac.set_epsilon(epsilons[world().rank()]);
            assert_eq!(outcome, Err(Error::DiffersBetweenRanks("epsilon")));
            assert_eq!(dirac.epsilon(), None);
        }
    });
}
