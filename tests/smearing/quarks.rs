//! Covariant shifts and Gaussian smearing against the oracle.

use twisted_clover::{Complex, GaugeField, GaussianSmearing, Sites, SpinorField};
use twisted_clover_oracle::{Links, spinor_field, spinor_stored, volume};
use twisted_clover_testkit::fields::{Values, assert_same_bits, random};

use crate::setup::*;

const MOMENTUM: [f64; 3] = [0.6, -0.3, 1.0];
const SOURCE_LENGTH: usize = 12 * EXTENTS[0] * EXTENTS[1] * EXTENTS[2] * EXTENTS[3];

/// In 12 reals, and in 18.
fn both_forms() -> [Links; 2] {
    let rough = rough_links(EXTENTS);
    [rough.clone(), Links::from_fn(EXTENTS, move |site, m| rough.at(site, m) * 0.9)]
}

fn by_oracle(links: &Links, batch: &[Complex<f64>], alpha: f64, steps: u32) -> Values {
    let step = |psi: Values, _| {
        spinor_field(EXTENTS, |site| {
            links.gaussian(site, alpha, MOMENTUM, &spinor_stored(EXTENTS, &psi))
        })
    };
    batch.chunks(SOURCE_LENGTH).flat_map(|psi| (0..steps).fold(psi.to_vec(), step)).collect()
}

fn smeared(
    gauge: &GaugeField<f64>,
    psi: &SpinorField<f64>,
    smearing: &GaussianSmearing,
    steps: u32,
) -> Values {
    let mut copy = psi.try_clone().unwrap();
    gauge.smear(&mut copy, smearing, steps).unwrap();
    copy.to_vec().unwrap()
}

#[test]
fn every_shift_matches_the_oracle() {
    for links in both_forms() {
        let gauge = import(&links);
        let psi = random(gauge.lattice(), Sites::All.batch(2), 2);
        let (values, mut shifted) = (psi.to_vec().unwrap(), psi.zeros_like().unwrap());
        for (m, sign) in (0..4).flat_map(|m| [(m, 1), (m, -1)]) {
            gauge.shift(m, sign, &psi, &mut shifted).unwrap();
            let of_source = |psi| {
                spinor_field(EXTENTS, |site| {
                    links.shift(site, m, sign as isize, &spinor_stored(EXTENTS, psi))
                })
            };
            let expected: Values = values.chunks(SOURCE_LENGTH).flat_map(of_source).collect();
            assert_within(&shifted.to_vec().unwrap(), &expected, 1e-15);
        }
    }
}

#[test]
fn smearing_matches_the_oracle_for_any_batch_and_count() {
    for links in both_forms() {
        let gauge = import(&links);
        for (sources, alpha, steps) in [(1, 4.0, 3), (2, -1.0, 2), (7, 0.2, 1), (1, 4.0, 0)] {
            let psi = random(gauge.lattice(), Sites::All.batch(sources), 2);
            let found =
                smeared(&gauge, &psi, &GaussianSmearing::new(alpha).with_momentum(MOMENTUM), steps);
            assert_within(&found, &by_oracle(&links, &psi.to_vec().unwrap(), alpha, steps), 1e-14);
        }
    }
}

#[test]
fn a_range_of_slices_leaves_the_others() {
    let gauge = import(&rough_links(EXTENTS));
    let psi = random(gauge.lattice(), Sites::All.batch(2), 2);
    let smearing = GaussianSmearing::new(4.0);
    let (before, after) = (psi.to_vec().unwrap(), smeared(&gauge, &psi, &smearing, 3));
    for slices in [1..2, 1..4, 2..2] {
        let time = |k: usize| k % SOURCE_LENGTH / (12 * volume(EXTENTS) / EXTENTS[3]);
        let expected: Values = (0..before.len())
            .map(|k| if slices.contains(&time(k)) { after[k] } else { before[k] })
            .collect();
        assert_same_bits(&smeared(&gauge, &psi, &smearing.clone().on_slices(slices), 3), &expected);
    }
}

#[test]
fn only_slices_that_hold_something_are_smeared_however_faint() {
    let gauge = import(&rough_links(EXTENTS));
    let lattice = gauge.lattice();
    let mut psi = SpinorField::zeros(lattice, Sites::All.batch(4)).unwrap();
    for (source, time) in [(0, 1), (1, 1), (3, 2)] {
        psi.set_point_source(source, [1, 0, 3, time], source, 1).unwrap();
    }
    psi.scale_each(&[1.0, 1e-300, 1.0, 1e300]).unwrap();
    let smearing = GaussianSmearing::new(4.0);
    let found = smeared(&gauge, &psi, &smearing, 4);
    assert_eq!(found, smeared(&gauge, &psi, &smearing.clone().on_slices(0..EXTENTS[3]), 4));

    // A part that is smeared reports once, so there are two: sources 0 and 1, and source 3.
    let mut reports = Vec::new();
    let mut note = |done| {
        reports.push(done);
        std::ops::ControlFlow::Continue(())
    };
    gauge.smear(&mut psi, &smearing, twisted_clover::Steps::with_progress(4, &mut note)).unwrap();
    assert_eq!(reports, [2.0 / 3.0, 1.0]);
}
