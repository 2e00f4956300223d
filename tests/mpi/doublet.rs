//! A doublet on a split lattice against the same on one rank.

use twisted_clover::{Convention, Dirac, Fixed16, Operator, Sites};
use twisted_clover_testkit::{dynamics::PHASES, fields::Tested, setup::Action};

use crate::{
    launch::on_ranks,
    operators::check_operator,
    pair::{PARAMETERS, Pair, dirac, gauge_outside_su3, grid},
};

#[test]
fn its_operators() {
    on_ranks(2, || {
        // Some tiles touch no edge, and the last is not full.
        let pair = Pair::new([2, 6, 6, 6], grid([1, 1, 1, 2]), Convention::default());
        check_operators(&pair, pair.each(dirac::<f64>));
        check_operators(&pair, pair.each(dirac::<f32>));
        check_operators(&pair, pair.each(dirac::<Fixed16>));
        let outside = pair.each(|it| Dirac::new(&gauge_outside_su3(it), PARAMETERS).unwrap());
        check_operators(&pair, outside);
    });
}

fn check_operators<P: Tested>(pair: &Pair, mut both: [Dirac<P>; 2]) {
    // λ is real, imaginary, and above the eigenvalues of C.
    for epsilon in [0.29, 0.11, 8.0] {
        for dirac in &mut both {
            dirac.set_boundary(PHASES).unwrap();
            dirac.set_epsilon(Some(epsilon)).unwrap();
        }
        for (operator, from) in [
            (Operator::Dirac, Sites::All),
            (Operator::Schur { rho: 0.0 }, Sites::Odd),
            (Operator::SymmetricSchur { rho: 0.0 }, Sites::Even),
        ] {
            check_operator(pair, &mut both, Action::new(operator, from), 4);
        }
    }
    let log_dets = both.map(|dirac| dirac.log_det(Sites::Even).unwrap());
    pair.assert_sums_match(log_dets, P::TOLERANCE, "the log-determinant");
}
