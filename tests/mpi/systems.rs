//! The solves of an HMC on a split lattice against those on one rank.

use twisted_clover::{Convention, Parity, Sites, SolveOptions, SpinorField, System};
use twisted_clover_testkit::dynamics::PHASES;

use crate::{
    launch::on_ranks,
    pair::{Pair, dirac, grid},
};

const OPTIONS: SolveOptions = SolveOptions::new(1e-12);

#[test]
fn systems_shifts_and_the_spectrum() {
    on_ranks(2, || {
        let convention = Convention::default().with_boundary(PHASES);
        let pair = Pair::new([4, 2, 2, 4], grid([1, 1, 2, 1]), convention);
        for (epsilon, rho) in [(None, 0.43), (Some(0.29), 0.0)] {
            let problem = |lattice: &_, shifts: usize| {
                let mut dirac = dirac::<f64>(lattice);
                dirac.set_epsilon(epsilon).unwrap();
                let b = SpinorField::random(lattice, Sites::Odd.batch(2), 2).unwrap();
                (dirac, b, SpinorField::zeros(lattice, Sites::Odd.batch(2 * shifts)).unwrap())
            };
            for system in
                [System::Schur { rho }, System::SchurAdjoint { rho }, System::Normal { rho }]
            {
                let solutions = pair.each(|lattice| {
                    let (mut dirac, b, mut x) = problem(lattice, 1);
                    dirac.solve_system(system, &b, &mut x, &OPTIONS).unwrap();
                    x
                });
                pair.assert_fields_match(&solutions, 1e-10, system);
            }
            let solutions = pair.each(|lattice| {
                let (mut dirac, b, mut x) = problem(lattice, 3);
                let report =
                    dirac.solve_shifted(rho, &[0.3, 0.001, 0.02], &b, &mut x, &OPTIONS).unwrap();
                assert!(
                    2 * report.sources.last().unwrap().iterations < report.iterations,
                    "{report:?}"
                );
                x
            });
            pair.assert_fields_match(&solutions, 1e-10, "shifts");

            let ends = pair.each(|lattice| {
                problem(lattice, 1).0.spectrum(Parity::Even, rho, &OPTIONS).unwrap()
            });
            pair.assert_sums_match(ends.map(|it| it.lowest), 1e-11, "the lowest eigenvalue");
        }
    });
}
