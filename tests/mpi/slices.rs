//! Open boundaries, sums by time slice and the slice tolerance, against one rank.

use twisted_clover::{
    Convention, Dirac, Gamma, Lattice, Multigrid, Operator, Parameters, Sites, SolveOptions,
    SpinorField,
};
use twisted_clover_testkit::{dynamics::PHASES, fields::rough};

use crate::{
    launch::on_ranks,
    pair::{PARAMETERS, Pair, dirac, grid},
};

fn open(cf: f64) -> Convention {
    let mut boundary = PHASES;
    boundary.open = Some(cf);
    Convention::default().with_boundary(boundary)
}

/// With two slices on each rank, the slices that are cut off lie in the frames of others.
#[test]
fn open_ends_on_thin_ranks() {
    on_ranks(4, || {
        for (ranks, cf) in [([1, 1, 1, 4], 1.0), ([2, 1, 1, 2], 1.4)] {
            let pair = Pair::new([2; 4], grid(ranks), open(cf));
            let results = pair.each(|lattice| {
                let psi = SpinorField::<f64>::random(lattice, Sites::All, 2).unwrap();
                let mut image = psi.zeros_like().unwrap();
                dirac(lattice).apply(Operator::Dirac, &psi, &mut image).unwrap();
                image
            });
            pair.assert_fields_match(&results, 1e-14, cf);
        }
    });
}

/// The norms of the slices of a heavy quark's solution, over the whole lattice.
fn correlator(lattice: &Lattice, has_multigrid: bool) -> Vec<f64> {
    let mut dirac = Dirac::new(&rough(lattice), Parameters { mu: 300.0, ..PARAMETERS }).unwrap();
    let mut b = SpinorField::zeros(lattice, Sites::All).unwrap();
    b.set_point_source(0, [1, 2, 3, 6], 1, 2).unwrap();
    let mut x = b.zeros_like().unwrap();
    let options = SolveOptions::default().with_slice_tolerance(Some(1e-9));
    if has_multigrid {
        Multigrid::new(&mut dirac).unwrap().solve(&mut dirac, &b, &mut x, &options).unwrap();
    } else {
        dirac.solve(&b, &mut x, &options).unwrap();
    }
    x.norms_squared_by_slice().unwrap().concat()
}

#[test]
fn a_heavy_quark_between_open_ends() {
    on_ranks(2, || {
        let pair = Pair::new([4; 4], grid([1, 1, 1, 2]), open(1.2));
        let expected = correlator(&pair.whole, false);
        assert!(expected[1] < 1e-25 * expected[6] && [expected[0], expected[7]] == [0.0; 2]);
        for has_multigrid in [false, true] {
            for (found, &expected) in
                correlator(&pair.part, has_multigrid).into_iter().zip(&expected)
            {
                pair.assert_sums_match([found, expected], 1e-8, "a slice");
            }
        }
    });
}

#[test]
fn walls_and_inner_products_by_slice() {
    on_ranks(4, || {
        let pair = Pair::new([2; 4], grid([2, 1, 1, 2]), Convention::default());
        let walls = pair.each(|lattice| {
            let mut wall = SpinorField::<f64>::zeros(lattice, Sites::All).unwrap();
            wall.set_wall_source(0, 3, None, 7, 1).unwrap();
            wall
        });
        pair.assert_fields_match(&walls, 0.0, "a wall");
        let [part, whole] = pair.each(|lattice| {
            let [x, y] = [2, 3].map(|seed| SpinorField::<f64>::random(lattice, Sites::All, seed));
            x.unwrap().inner_products_by_slice(Gamma::XT, &y.unwrap()).unwrap().concat()
        });
        pair.assert_close(&part, &whole, 1e-14, "inner products");
    });
}
