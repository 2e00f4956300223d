//! APE and stout smearing against the oracle.

use twisted_clover::{Directions, GaugeField, Projection};
use twisted_clover_oracle::{ColourMatrix, Links, sites};
use twisted_clover_testkit::{device::lattice, fields::assert_same_bits};

use crate::setup::*;

const DIRECTIONS: [(Directions, usize); 2] = [(Directions::Space, 3), (Directions::Spacetime, 4)];

#[test]
fn both_smearings_match_the_oracle_in_space_and_spacetime() {
    for links in [rough_links(EXTENTS), open_links(EXTENTS)] {
        let gauge = import(&links);
        for ((directions, dimensions), steps) in
            DIRECTIONS.into_iter().flat_map(|it| [(it, 1), (it, 2)])
        {
            let ape = gauge.ape(0.5, directions, Projection::Polar, steps).unwrap();
            assert_links_match(&ape, &repeated(&links, steps, |it| it.ape(0.5, dimensions)));
            let stout = gauge.stout(0.12, directions, steps).unwrap();
            assert_links_match(&stout, &repeated(&links, steps, |it| it.stout(0.12, dimensions)));
            for smeared in [ape, stout] {
                assert_eq!(smeared.has_open_boundary(), gauge.has_open_boundary());
            }
        }
    }
}

/// The determinants of such sums have every phase, and some are small.
#[test]
fn the_polar_projection_holds_for_a_hot_field_and_any_weight() {
    let links = Links::formula(EXTENTS, 2, 30.0).to_stored();
    for alpha in [-0.7, 0.0, 2.5, 1e6] {
        let found = import(&links).ape(alpha, Directions::Spacetime, Projection::Polar, 1).unwrap();
        assert_within(&found.to_vec().unwrap(), &links.ape(alpha, 4).to_vec(), 1e-12);
    }
}

/// At a maximum, `V M†` is Hermitian but for a multiple of the identity.
#[test]
fn the_largest_trace_is_stationary_and_beats_the_polar_projection() {
    let links = rough_links(EXTENTS);
    let [polar, best] = [Projection::Polar, Projection::LargestTrace]
        .map(|it| export(&import(&links).ape(0.5, Directions::Space, it, 1).unwrap()));
    for (site, m) in sites(EXTENTS).flat_map(|site| (0..3).map(move |m| (site, m))) {
        let sum = links.at(site, m) + links.staples(site, m, 3) * 0.5;
        let [from_polar, from_best] = [&polar, &best].map(|it| it.at(site, m) * sum.adjoint());
        assert!(from_best.trace().re > from_polar.trace().re);
        let odd = from_best - from_best.adjoint();
        let slope = odd - ColourMatrix::identity() * (odd.trace() / 3.0);
        assert!(slope.entries().iter().all(|entry| entry.norm() < 1e-13), "{slope:?}");
    }
}

#[test]
fn steps_may_be_taken_in_several_calls() {
    let gauge = import(&rough_links(EXTENTS));
    let stout =
        |gauge: &GaugeField<f64>, steps| gauge.stout(0.1, Directions::Space, steps).unwrap();
    assert_same_bits(
        &stout(&stout(&gauge, 2), 3).to_vec().unwrap(),
        &stout(&gauge, 5).to_vec().unwrap(),
    );
    assert_same_bits(&stout(&gauge, 0).to_vec().unwrap(), &gauge.to_vec().unwrap());
}

#[test]
fn links_from_single_precision_are_reunitarised_and_stay_in_su3() {
    let exact = GaugeField::<f64>::random(&lattice(EXTENTS), 1, 0.35).unwrap();
    let rounded = exact.convert::<f32>().unwrap().convert::<f64>().unwrap();
    let [exact, rounded] = [exact, rounded.uncompressed().unwrap()]
        .map(|gauge| gauge.stout(0.1, Directions::Space, 200).unwrap());
    assert_within(&rounded.to_vec().unwrap(), &exact.to_vec().unwrap(), 1e-5);
    assert!(rounded.provenance().is_empty());
    let links = export(&rounded);
    let squares =
        Links::from_fn(EXTENTS, move |site, m| links.at(site, m) * links.at(site, m).adjoint());
    assert_within(&squares.to_vec(), &Links::formula(EXTENTS, 0, 0.0).to_vec(), 1e-15);
}
