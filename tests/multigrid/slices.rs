//! Open boundaries, and the tolerance on every time slice.

use twisted_clover::{Boundary, SolveOptions};
use twisted_clover_testkit::setup::Case;

use crate::{
    light::{ITERATIONS, LIGHT, thermalised},
    solving::Solving,
};

#[test]
fn an_open_lattice_converges_as_quickly() {
    let case = Case { extents: [4, 4, 4, 8], open: Some(1.0), ..LIGHT };
    let mut solving = Solving::new(thermalised(case));
    let x = solving.solve_noise().within(ITERATIONS).x;
    assert_eq!(x, solving.setup.confined(&x));

    let improved = Case { open: Some(1.2), ..case };
    solving.dirac.set_boundary(Boundary::open(1.2)).unwrap();
    solving.setup.oracle = improved.with_links(solving.setup.links.clone()).oracle;
    solving.solve_noise().rebuilt(1, 0).converged_within(ITERATIONS);
}

/// At the heavier mass, `f64` cannot resolve the residual of the farthest slice to under 7e-9.
#[test]
fn a_heavy_quark_is_right_on_every_slice() {
    for (mu, tolerance) in [(1e3, 1e-9), (1e4, 1e-8)] {
        let mut solving = Solving::new(Case { extents: [4, 4, 4, 12], mu, ..LIGHT }.setup());
        let b = [0, 5].map(|t| solving.setup.point_source(t)).concat();
        let options = SolveOptions::default().with_slice_tolerance(Some(tolerance));
        let x = solving.solve(&b, options).within(30).x;
        let setup = &solving.setup;
        for (b, x) in b.chunks(setup.spinor_len()).zip(x.chunks(setup.spinor_len())) {
            let norms = setup.slice_norms(x);
            assert!(norms.iter().any(|&norm| norm < 1e-28), "{norms:?}");
            assert!(setup.slice_residual(b, x) <= tolerance);
        }
    }
}
