//! Links: their making, compression and plaquette, and the clover term built from them.

use twisted_clover::{CloverField, Error, Fixed16, GaugeField, LinkPrecision, Sites};
use twisted_clover_oracle::{self as dense, ColourMatrix, Complex64, Links};
use twisted_clover_testkit::{
    device::lattice,
    fields::{random, rough, scaled},
};

use crate::{
    problem::{COUPLINGS, Clover, Kind, MU, Problem, exported},
    support::{AWKWARD, SMALL, Tested, assert_close, random_batch},
};

/// Checks the worst link, the plaquette and the clover term, in the field's own precision.
fn assert_holds<P: LinkPrecision + Tested>(
    gauge: &GaugeField<P>,
    links: &[Complex64],
    reals: usize,
) {
    assert_eq!(gauge.reals_per_link(), reals, "{gauge:?}");
    for (actual, expected) in gauge.to_vec().unwrap().chunks(9).zip(links.chunks(9)) {
        assert_close(actual, expected, P::TOLERANCE, gauge);
    }
    let plaquette = Links::stored(gauge.lattice().extents().to_array(), links).plaquette();
    assert!((gauge.plaquette().unwrap() - plaquette).abs() < P::TOLERANCE, "{gauge:?}");
    let expected = Problem::from_links(gauge.lattice(), links, COUPLINGS.csw).packed();
    let own = CloverField::<P>::from_gauge(gauge, COUPLINGS).unwrap();
    let wide = CloverField::<f64>::from_gauge(gauge, COUPLINGS).unwrap();
    for clover in [exported(&own), exported(&wide)] {
        assert_close(&clover, &expected, P::TOLERANCE, gauge);
    }
}

fn assert_imports(links: &[Complex64], reals: usize) {
    let lattice = lattice(SMALL);
    let gauge = GaugeField::<f64>::import(&lattice, links).unwrap();
    assert!(!gauge.had_boundary_sign());
    assert_holds(&gauge, links, reals);
    assert_holds(&GaugeField::<f32>::import(&lattice, links).unwrap(), links, reals);
    assert_holds(&GaugeField::<Fixed16>::import(&lattice, links).unwrap(), links, reals);
}

#[test]
fn random_links_follow_the_formula() {
    for extents in AWKWARD {
        let lattice = lattice(extents);
        let links = dense::gauge(extents, 3, 0.35);
        assert_holds(&GaugeField::<f64>::random(&lattice, 3, 0.35).unwrap(), &links, 12);
        assert_holds(&GaugeField::<f32>::random(&lattice, 3, 0.35).unwrap(), &links, 12);
        assert_holds(&GaugeField::<Fixed16>::random(&lattice, 3, 0.35).unwrap(), &links, 12);
    }
}

#[test]
fn copies_in_other_precisions_and_forms_hold_the_same_links() {
    let links = dense::gauge(SMALL, 3, 0.35);
    let double = GaugeField::<f64>::import(&lattice(SMALL), &links).unwrap();
    let (single, fixed) = (double.convert::<f32>().unwrap(), double.convert::<Fixed16>().unwrap());
    assert_holds(&single, &links, 12);
    assert_holds(&fixed, &links, 12);
    assert_holds(&single.convert::<Fixed16>().unwrap(), &links, 12);
    assert_holds(&double.uncompressed().unwrap(), &links, 18);
    assert_holds(&single.uncompressed().unwrap(), &links, 18);
    assert_holds(&fixed.uncompressed().unwrap(), &links, 18);
}

#[test]
fn unit_near_unit_diagonal_and_permutation_links_are_compressed() {
    for roughness in [0.0, 1e-9] {
        assert_imports(&dense::gauge(SMALL, 1, roughness), 12);
    }
    for shift in 0..3 {
        let link = |k: usize| {
            let [first, second] = [1, 2].map(|seed| 3.0 * dense::noise_at(seed, k));
            let phases = [first, second, -first - second].map(Complex64::cis);
            ColourMatrix::from_fn(|row, column| {
                phases[row] * f64::from(column == (row + shift) % 3)
            })
        };
        let links: Vec<_> =
            (0..4 * dense::volume(SMALL)).flat_map(|k| link(k).0).flatten().collect();
        assert_imports(&links, 12);
    }
}

#[test]
fn one_link_outside_su3_keeps_all_rows() {
    for factor in [Complex64::cis(0.3), Complex64::from(1.001)] {
        let mut links = dense::gauge(SMALL, 1, 0.35);
        let last = links.len() - 9;
        links[last..].iter_mut().for_each(|entry| *entry *= factor);
        assert_imports(&links, 18);
    }
}

#[test]
fn huge_and_tiny_links_survive_sixteen_bits() {
    for size in [1e25, 1e-25] {
        let links = scaled(size, &dense::gauge(SMALL, 1, 0.35));
        let gauge = GaugeField::<Fixed16>::import(&lattice(SMALL), &links).unwrap();
        assert_close(&gauge.to_vec().unwrap(), &links, Fixed16::TOLERANCE, size);
    }
}

#[test]
fn a_rebuild_that_overflows_leaves_the_old_term() {
    let lattice = lattice(SMALL);
    let gauge = rough::<f64>(&lattice);
    let huge =
        GaugeField::<f64>::import(&lattice, &scaled(1e15, &gauge.to_vec().unwrap())).unwrap();
    let mut clover = CloverField::<Fixed16>::from_gauge(&gauge, COUPLINGS).unwrap();
    let before = exported(&clover);
    assert!(matches!(clover.rebuild(&huge), Err(Error::NotFinite { .. })));
    assert_eq!(exported(&clover), before);
}

#[test]
fn a_rebuilt_term_forgets_the_old_links_and_an_operator_keeps_them() {
    let lattice = lattice(SMALL);
    let shape = Sites::All.into();
    // Only the rough links need pivoting at this csw.
    let [smooth, rough] = [0.01, 3.0].map(|roughness| dense::gauge(SMALL, 5, roughness));
    let [old, new] = [&smooth, &rough].map(|links| Problem::from_links(&lattice, links, 12.0));
    let case = Kind::Inverse.at(MU);
    let input = random_batch(SMALL, shape, 2);
    for shared in [false, true] {
        let mut clover = old.clover::<f64>();
        let operator = Some(case.operator(&clover).unwrap()).filter(|_| shared);
        clover.rebuild(&GaugeField::<f64>::import(&lattice, &rough).unwrap()).unwrap();
        let fresh = new.clover::<f64>().apply(case, shape, &input).unwrap();
        assert!(clover.apply(case, shape, &input).unwrap() == fresh);
        if let Some(operator) = operator {
            let mut field = random(&lattice, shape, 2);
            operator.apply_in_place(&mut field).unwrap();
            let expected = old.expected(case, shape, 2);
            assert_close(&field.to_vec().unwrap(), &expected, f64::TOLERANCE, "the old operator");
        }
    }
}
