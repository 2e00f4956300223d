//! Each part of each force alone, against a finite difference of its action.

use twisted_clover::{
    Convention, Dirac, EvolvingGauge, GaugeField, MomentumField, Normalisation, Operator,
    Parameters, Sites, SpinorField,
};
use twisted_clover_bench::force_error;
use twisted_clover_oracle::{Links, relative_error, sites};
use twisted_clover_testkit::device::lattice_with;

use crate::setup::*;

/// No two extents are alike, one is as short as can be, and the last tile is not full.
const EXTENTS: [usize; 4] = [6, 4, 2, 10];
const TOLERANCE: f64 = 2e-9;

/// A flavour, and doublets whose epsilon is under and over their mu.
const EPSILONS: [Option<f64>; 3] = [None, Some(0.05), Some(0.6)];

#[test]
fn the_gauge_action_and_its_force_are_the_oracles() {
    let lattice = lattice(EXTENTS);
    let start = rough(&lattice);
    let links = EvolvingGauge::new(&start).unwrap();
    let dense = Links::stored(EXTENTS, start.to_vec().unwrap());
    for action in [WILSON, IWASAKI] {
        let oracle = oracle_action(action);
        assert!((links.action(action).unwrap() / oracle.of(&dense) - 1.0).abs() < 1e-13);

        let mut force = MomentumField::zeros(&lattice).unwrap();
        force.add_gauge_force(1.5, &links, action).unwrap();
        force.add_gauge_force(-0.5, &links, action).unwrap();
        let on_link = |site, direction| oracle.force(oracle.loop_sum(&dense, site, direction)).0;
        let expected = sites(EXTENTS).flat_map(|site| [0, 1, 2, 3].map(|it| on_link(site, it)));
        let expected: Vec<_> = expected.flatten().flatten().collect();
        assert!(relative_error(&entries(&force), &expected) < 1e-14, "{action:?}");
        assert!(force_error(&start, &force, |it| it.action(action)).unwrap() < TOLERANCE);
    }
}

/// Fails unless `force` is that of `action`, as a function of this operator on other links.
#[track_caller]
fn check(
    dirac: &Dirac<f64>,
    force: &MomentumField,
    mut action: impl FnMut(&mut Dirac<f64>) -> f64,
) {
    let mut moved = dirac.convert::<f64>().unwrap();
    let error = force_error(&dirac.gauge(), force, |links| {
        moved.set_gauge(&links.gauge())?;
        Ok(action(&mut moved))
    });
    assert!(error.as_ref().is_ok_and(|&it| it < TOLERANCE), "{error:?} for {dirac:?}");
}

fn flavours(dirac: &Dirac<f64>) -> usize {
    if dirac.epsilon().is_some() { 2 } else { 1 }
}

/// `count` weights, and random fields of that many terms for these seeds.
fn terms<const N: usize>(
    dirac: &Dirac<f64>,
    sites: Sites,
    count: usize,
    seeds: [u64; N],
) -> (Vec<f64>, [SpinorField<f64>; N]) {
    let shape = sites.batch(count * flavours(dirac));
    let weights = (0..count).map(|term| 0.7 - 0.4 * term as f64).collect();
    (weights, seeds.map(|seed| SpinorField::random(dirac.lattice(), shape, seed).unwrap()))
}

/// `Σ w Re <left, right>`.
fn weighted(weights: &[f64], left: &SpinorField<f64>, right: &SpinorField<f64>) -> f64 {
    let products = left.inner_products(right).unwrap();
    let flavours = products.len() / weights.len();
    products.iter().enumerate().map(|(source, it)| weights[source / flavours] * it.re).sum()
}

#[track_caller]
fn check_bilinear(dirac: &Dirac<f64>, sites: Sites, count: usize) {
    let (weights, [y, x]) = terms(dirac, sites, count, [2, 3]);
    let force = force_of(dirac.lattice(), |sum| sum.add_bilinear(dirac, &weights, &y, &x));
    let operator = if sites == Sites::All { Operator::Dirac } else { Operator::Schur { rho: 0.0 } };
    let mut product = x.zeros_like().unwrap();
    check(dirac, &force, |dirac| {
        dirac.apply(operator, &x, &mut product).unwrap();
        weighted(&weights, &y, &product)
    });
}

#[track_caller]
fn check_norm(dirac: &Dirac<f64>, rho: f64, sites: Sites, count: usize) {
    let (weights, [x]) = terms(dirac, sites, count, [2]);
    let force = force_of(dirac.lattice(), |sum| sum.add_norm(dirac, rho, &weights, &x));
    let mut product = x.zeros_like().unwrap();
    check(dirac, &force, |dirac| {
        dirac.apply(Operator::Schur { rho }, &x, &mut product).unwrap();
        weighted(&weights, &product, &product)
    });
}

#[track_caller]
fn check_log_det(dirac: &Dirac<f64>, sites: Sites) {
    let force = force_of(dirac.lattice(), |sum| sum.add_log_det(dirac, -1.5, sites));
    check(dirac, &force, |dirac| -1.5 * dirac.log_det(sites).unwrap());
}

fn operators(gauge: &GaugeField<f64>) -> [Dirac<f64>; 3] {
    EPSILONS.map(|epsilon| {
        let mut dirac = phased(gauge, PARAMETERS);
        dirac.set_epsilon(epsilon).unwrap();
        dirac
    })
}

#[test]
fn the_hopping_part_alone() {
    let dirac = phased(&rough(&lattice(EXTENTS)), Parameters { csw: 0.0, ..PARAMETERS });
    check_bilinear(&dirac, Sites::All, 1);
}

#[test]
fn the_clover_part_alone() {
    let only_clover = Parameters { kappa: 1e-20, mu: 0.0, csw: 2e19 };
    check_bilinear(&phased(&rough(&lattice(EXTENTS)), only_clover), Sites::All, 1);
}

#[test]
fn bilinears_on_all_sites_and_on_either_parity() {
    for dirac in operators(&rough(&lattice(EXTENTS))) {
        for sites in [Sites::All, Sites::Even, Sites::Odd] {
            check_bilinear(&dirac, sites, 2);
        }
    }
}

#[test]
fn norms_on_either_parity() {
    for dirac in operators(&rough(&lattice(EXTENTS))) {
        let rho = if dirac.epsilon().is_some() { 0.0 } else { 0.3 };
        check_norm(&dirac, rho, Sites::Even, 1);
        check_norm(&dirac, rho, Sites::Odd, 2);
    }
}

#[test]
fn log_dets_on_any_sites() {
    for dirac in operators(&rough(&lattice(EXTENTS))) {
        for sites in [Sites::All, Sites::Even, Sites::Odd] {
            check_log_det(&dirac, sites);
        }
    }
}

#[test]
fn a_site_term_that_needs_pivoting() {
    let gauge = rough(&lattice([4, 2, 2, 4]));
    // C is indefinite in the first, and C - λ in the second. Both stay far from singular.
    let indefinite = phased(&gauge, Parameters { mu: 8.0, csw: 9.0, ..PARAMETERS });
    let mut doublet = phased(&gauge, PARAMETERS);
    doublet.set_epsilon(Some(12.0)).unwrap();
    for dirac in [indefinite, doublet] {
        check_log_det(&dirac, Sites::Even);
        check_norm(&dirac, 0.0, Sites::Odd, 1);
    }
}

#[test]
fn batches_of_more_terms_than_a_launch_takes() {
    let [flavour, doublet, _] = operators(&rough(&lattice([2, 2, 2, 4])));
    for (dirac, count) in [(flavour, 43), (doublet, 23)] {
        check_bilinear(&dirac, Sites::All, count);
        check_bilinear(&dirac, Sites::Odd, count);
        check_norm(&dirac, 0.0, Sites::Odd, count);
    }
}

#[test]
fn links_in_18_reals_and_other_conventions() {
    let in_mass = Convention::default().with_normalisation(Normalisation::Mass);
    for convention in [in_mass, Convention::tmlqcd()] {
        let lattice = lattice_with([4, 2, 2, 4], convention);
        let dirac = phased(&rough(&lattice).uncompressed().unwrap(), PARAMETERS);
        check_bilinear(&dirac, Sites::All, 1);
        check_bilinear(&dirac, Sites::Odd, 1);
        check_norm(&dirac, 0.2, Sites::Odd, 1);
        check_log_det(&dirac, Sites::Even);
    }
}

#[test]
fn monomials_share_a_pass_in_any_order() {
    let lattice = lattice([4, 2, 2, 4]);
    let gauge = rough(&lattice);
    let [_, _, doublet] = operators(&gauge);
    let wilson = Dirac::new(&gauge, Parameters { kappa: 0.17, mu: 0.01, csw: 0.0 }).unwrap();
    let (_, [x]) = terms(&doublet, Sites::Odd, 1, [2]);
    let add = |sum: &mut twisted_clover::FermionForce, monomial| match monomial {
        0 => sum.add_norm(&doublet, 0.0, &[-1.0], &x),
        1 => sum.add_norm(&wilson, 0.1, &[0.5, 2.0], &x),
        _ => sum.add_log_det(&doublet, -1.0, Sites::Even),
    };
    let mut expected = MomentumField::zeros(&lattice).unwrap();
    for monomial in 0..3 {
        expected.axpy(-0.25, &force_of(&lattice, |sum| add(sum, monomial))).unwrap();
    }

    let mut sum = twisted_clover::FermionForce::new(&lattice).unwrap();
    for order in [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]] {
        add(&mut sum, order[1]).unwrap();
        sum.clear();
        order.into_iter().try_for_each(|monomial| add(&mut sum, monomial)).unwrap();
        let mut found = MomentumField::zeros(&lattice).unwrap();
        found.add_fermion_force(-0.25, &mut sum).unwrap();
        // It is empty now.
        found.add_fermion_force(1.0, &mut sum).unwrap();
        assert!(relative_error(&entries(&found), &entries(&expected)) < 1e-15, "{order:?}");
    }
}
