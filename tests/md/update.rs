//! The link update, and what it does to those who hold the old links.

use twisted_clover::{
    Complex, Dirac, EvolvingGauge, GaugeField, Heatbath, InnerPrecision, Parameters, Sites,
    SolveOptions, SpinorField,
};
use twisted_clover_oracle::{ColourMatrix, Complex64, relative_error};

use crate::setup::*;

const EXTENTS: [usize; 4] = [4, 2, 6, 2];

fn values(links: &EvolvingGauge) -> Vec<Complex64> {
    links.gauge().to_vec().unwrap()
}

fn distance_from_unitary(links: &EvolvingGauge) -> f64 {
    let unit = ColourMatrix::identity();
    let distance = |it: ColourMatrix| relative_error((it * it.adjoint()).entries(), unit.entries());
    matrices(&values(links)).map(distance).max_by(f64::total_cmp).unwrap()
}

#[test]
fn an_update_is_the_exponential() {
    let lattice = lattice(EXTENTS);
    let (start, momenta) = (rough::<f64>(&lattice), gaussian(&lattice, 0));
    for (step, parts) in [(0.0, 1), (1e-9, 1), (0.06, 1), (0.1, 1), (-0.5, 2), (7.0, 32)] {
        let mut links = EvolvingGauge::new(&start).unwrap();
        links.update(step, &momenta).unwrap();
        let moved = |(momentum, link): (ColourMatrix, ColourMatrix)| {
            let part = (momentum * (step / f64::from(parts))).exp();
            (0..parts).fold(link, |link, _| part * link).entries().to_vec()
        };
        let (momenta, start) = (entries(&momenta), start.to_vec().unwrap());
        let expected: Vec<_> = matrices(&momenta).zip(matrices(&start)).flat_map(moved).collect();
        let error = relative_error(&values(&links), &expected);
        assert!(error < 5e-16 * f64::from(parts), "{error:e} with a step of {step}");
    }
}

#[test]
fn links_stay_in_su3_however_far_they_go() {
    let lattice = lattice([2; 4]);
    let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
    for draw in 0..300 {
        links.update(0.5, &gaussian(&lattice, draw)).unwrap();
    }
    assert!(distance_from_unitary(&links) < 2e-15);

    let mut huge = gaussian(&lattice, 0);
    huge.scale(1e99).unwrap();
    links.update(-1e9, &huge).unwrap();
    assert!(distance_from_unitary(&links) < 2e-15);
}

#[test]
fn links_are_in_su3_from_the_start_and_keep_their_bits_if_they_were() {
    let lattice = lattice(EXTENTS);
    let exact = rough::<f64>(&lattice).to_vec().unwrap();
    let single: Vec<_> = exact.iter().map(|it| Complex::new(it.re as f32, it.im as f32)).collect();
    let mut one_off = exact.clone();
    one_off[exact.len() - 9] += 1e-9;
    let mut links = EvolvingGauge::new(&GaugeField::import(&lattice, &exact).unwrap()).unwrap();
    assert!(values(&links) == exact);
    for start in [
        GaugeField::import(&lattice, &single).unwrap(),
        // Its third rows fit the others to rounding.
        rough::<f32>(&lattice).convert().unwrap(),
        GaugeField::import(&lattice, &one_off).unwrap(),
    ] {
        links.set_gauge(&start).unwrap();
        assert!(distance_from_unitary(&links) < 2e-15);
        assert!(relative_error(&values(&links), &exact) < 1e-7);

        let chain = Heatbath::new(&start, WILSON, 1).unwrap().gauge().unwrap();
        assert!(chain.to_vec().unwrap() == values(&links));
        assert!(values(&EvolvingGauge::new(&start).unwrap()) == values(&links));
    }
}

#[test]
fn a_provenance_ends_with_an_update_and_comes_back_with_its_links() {
    let lattice = lattice([2; 4]);
    let start = after(1, &lattice, WILSON).gauge().unwrap();
    let mut links =
        EvolvingGauge::new(&start.convert::<f32>().unwrap().convert().unwrap()).unwrap();
    assert_eq!(links.gauge().provenance(), start.provenance());
    links.update(0.1, &gaussian(&lattice, 0)).unwrap();
    assert_eq!(links.gauge().provenance(), []);
    links.set_gauge(&start).unwrap();
    assert!(links.gauge().provenance().contains(&("ACTION".into(), "wilson".into())));
}

#[test]
fn a_gauge_field_keeps_the_links_of_its_time() {
    let lattice = lattice(EXTENTS);
    let momenta = gaussian(&lattice, 0);
    let [mut lending, mut alone] = [0; 2].map(|_| EvolvingGauge::new(&rough(&lattice)).unwrap());
    let mut kept = Vec::new();
    for step in 0..12 {
        kept.push((lending.gauge(), values(&alone)));
        if step % 3 == 2 {
            kept.swap_remove(step % kept.len());
        }
        lending.update(0.1, &momenta).unwrap();
        alone.update(0.1, &momenta).unwrap();
    }
    assert!(values(&lending) == values(&alone));
    for (gauge, then) in &kept {
        assert!(gauge.to_vec().unwrap() == *then);
    }
    lending.set_gauge(&kept[0].0).unwrap();
    assert!(values(&lending) == kept[0].1);
}

fn solution(dirac: &mut Dirac<f64>, inner: InnerPrecision) -> Vec<Complex64> {
    let b = SpinorField::random(dirac.lattice(), Sites::All, 2).unwrap();
    let mut x = b.zeros_like().unwrap();
    dirac.solve(&b, &mut x, &SolveOptions::new(1e-8).with_inner_precision(inner)).unwrap();
    x.to_vec().unwrap()
}

/// A stale copy in the inner precision would still converge, but by other steps.
#[test]
fn an_operator_that_follows_the_links_solves_as_a_new_one_does() {
    let lattice = lattice([4; 4]);
    for inner in [InnerPrecision::F32, InnerPrecision::Fixed16] {
        let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
        let mut dirac = Dirac::new(&links.gauge(), PARAMETERS).unwrap();
        for draw in 0..3 {
            solution(&mut dirac, inner);
            links.update(0.05, &gaussian(&lattice, draw)).unwrap();
            dirac.set_gauge(&links.gauge()).unwrap();
        }
        let mut fresh = Dirac::new(&links.gauge(), PARAMETERS).unwrap();
        assert!(solution(&mut dirac, inner) == solution(&mut fresh, inner), "{inner:?}");
    }
}

#[test]
fn a_clover_term_that_is_rebuilt_on_the_same_links_is_rounded_again() {
    let lattice = lattice([4; 4]);
    let gauge = rough(&lattice);
    let Parameters { mu, .. } = PARAMETERS;
    let other = Dirac::new(&GaugeField::random(&lattice, 2, 0.1).unwrap(), PARAMETERS).unwrap();
    let mut dirac = Dirac::with_clover(&gauge, &other.clover(), mu).unwrap();
    solution(&mut dirac, InnerPrecision::F32);
    dirac.set_gauge(&gauge).unwrap();
    let mut fresh = Dirac::new(&gauge, PARAMETERS).unwrap();
    assert!(solution(&mut dirac, InnerPrecision::F32) == solution(&mut fresh, InnerPrecision::F32));
}
