//! The gradient flow, its observables and its scales.

use std::f64::consts::TAU;

use twisted_clover::{Complex, Error, Flow, FlowObservables, FlowScale};
use twisted_clover_oracle::{ColourMatrix, Extents, Links, Site, slice_sum};
use twisted_clover_testkit::fields::assert_same_bits;

use crate::setup::*;

fn flowed(links: &Links, step: f64, c1: f64, steps: u32) -> Flow {
    let mut flow = Flow::new(&import(links), step, c1).unwrap();
    flow.advance(steps).unwrap();
    flow
}

fn observables(links: &Links) -> FlowObservables {
    flowed(links, 0.01, 0.0, 0).measure().unwrap()
}

#[test]
fn the_flows_of_wilson_and_symanzik_match_the_oracle() {
    let links = rough_links(EXTENTS);
    for c1 in [0.0, -1.0 / 12.0] {
        let expected = repeated(&links, 2, |it| it.flowed(0.07, c1, |stage| stage.to_stored()));
        let flow = flowed(&links, 0.07, c1, 2);
        assert_eq!(flow.time(), 0.14);
        assert_links_match(&flow.gauge().unwrap(), &expected);
        assert_links_match(&flow.into_gauge(), &expected);
    }
}

#[test]
fn the_observables_match_the_oracle_on_each_slice() {
    // Slices of less than a tile, of one and a half, and of whole tiles.
    for extents in [EXTENTS, [4, 4, 6, 2], [4, 4, 8, 6]] {
        for (links, margin) in [(rough_links(extents), 0), (open_links(extents), 1)] {
            let found = observables(&links);
            let inside = margin..extents[3] - margin;
            let sums = |density: fn(&Links, Site) -> f64, weight: f64| -> Vec<f64> {
                let sum = |t| {
                    slice_sum(extents, t, [0.0; 3], [0; 3], |site| density(&links, site).into())
                };
                (0..extents[3])
                    .map(|t| if inside.contains(&t) { weight * sum(t).re } else { 0.0 })
                    .collect()
            };
            let per_site = (extents[..3].iter().product::<usize>() as f64).recip();
            let per_slice = (inside.len().max(1) as f64).recip();
            for (by_slice, total, expected, weight) in [
                (
                    &found.plaquette_energy_by_slice,
                    found.plaquette_energy,
                    sums(Links::plaquette_energy, per_site),
                    per_slice,
                ),
                (
                    &found.clover_energy_by_slice,
                    found.clover_energy,
                    sums(Links::clover_energy, per_site),
                    per_slice,
                ),
                (&found.charge_by_slice, found.charge, sums(Links::charge_density, 1.0), 1.0),
            ] {
                assert_reals_within(by_slice, &expected, 1e-13);
                assert_reals_within(&[total], &[weight * expected.iter().sum::<f64>()], 1e-12);
            }
        }
    }
    let links = rough_links(EXTENTS);
    assert_reals_within(
        &[observables(&links).plaquette_energy],
        &[36.0 * (1.0 - links.plaquette())],
        1e-14,
    );
}

/// One unit of flux in the planes xy and zt, along diag(1, -1, 0), has the charge 2.
#[test]
fn a_constant_flux_has_its_charge_and_does_not_flow() {
    const L: usize = 8;
    let flux = TAU / (L * L) as f64;
    let links = Links::from_fn([L; 4], move |site, m| {
        let turns = match m % 2 {
            0 if site[m] == L - 1 => -((L * site[m + 1]) as f64),
            0 => 0.0,
            _ => site[m - 1] as f64,
        };
        let entry = |k: usize| Complex::cis([1.0, -1.0, 0.0][k] * flux * turns);
        ColourMatrix::from_fn(|row, column| entry(row) * f64::from(row == column))
    });
    let flow = flowed(&links, 0.1, 0.0, 2);
    assert_links_match(&flow.gauge().unwrap(), &links);
    assert_reals_within(
        &[flow.measure().unwrap().charge],
        &[2.0 * (flux.sin() / flux).powi(2)],
        1e-13,
    );
}

/// An open lattice flows as a periodic one does that is mirrored at both its ends.
#[test]
fn an_open_boundary_is_a_mirror() {
    let open = open_links(EXTENTS);
    let last = EXTENTS[3] - 1;
    let doubled: Extents = [EXTENTS[0], EXTENTS[1], EXTENTS[2], 2 * last];
    let original = open.clone();
    let mirrored = Links::from_fn(doubled, move |site @ [x, y, z, t], m| match m {
        _ if t < last => original.at(site, m),
        3 => original.at([x, y, z, 2 * last - 1 - t], m).adjoint(),
        _ => original.at([x, y, z, 2 * last - t], m),
    });
    let whole = export(&flowed(&mirrored, 0.1, 0.0, 3).into_gauge());
    let half = Links::from_fn(EXTENTS, move |site, m| {
        whole.at(site, m) * f64::from(m < 3 || site[3] < last)
    });
    let found = flowed(&open, 0.1, 0.0, 3).into_gauge();
    assert!(found.has_open_boundary());
    assert_links_match(&found, &half);
}

#[test]
fn a_record_is_what_single_steps_measure() {
    let links = rough_links(EXTENTS);
    let mut flow = flowed(&links, 0.05, 0.0, 1);
    let history = flow.record(2).unwrap();
    let expected = [1, 2, 3].map(|steps| flowed(&links, 0.05, 0.0, steps).measure().unwrap());
    assert_eq!(history, expected);

    let resumed = flowed(&export(&flow.gauge().unwrap()), 0.05, 0.0, 1);
    flow.advance(1).unwrap();
    assert_same_bits(&resumed.into_gauge().to_vec().unwrap(), &flow.into_gauge().to_vec().unwrap());
}

#[test]
fn the_largest_step_that_is_allowed_lowers_the_energy_to_the_end() {
    let links = Links::formula([4; 4], 1, 0.01);
    for c1 in [0.0, -1.0 / 12.0, -0.331, 0.05] {
        let Err(Error::UnstableFlow { largest, .. }) = Flow::new(&import(&links), 1.0, c1) else {
            panic!("a step of 1 was taken");
        };
        let history = flowed(&links, largest, c1, 0).record(150).unwrap();
        assert!(
            history.windows(2).all(|it| it[1].plaquette_energy < it[0].plaquette_energy + 1e-13),
            "{c1}"
        );
    }
}

#[test]
fn the_scales_are_where_a_known_curve_crosses() {
    let times: Vec<f64> = (0..=400).map(|k| 0.01 * f64::from(k)).collect();
    // t² E = t² / 30, whose logarithmic slope is t² / 15.
    let energies = vec![1.0 / 30.0; times.len()];
    let [t0, w0] = [FlowScale::T0, FlowScale::W0].map(|it| it.find(&times, &energies).unwrap());
    assert_reals_within(&[t0, w0], &[3.0, 4.5_f64.powf(0.25)], 1e-5);

    assert_error!(
        FlowScale::T0.find(&times[..251], &energies[..251]),
        Error::FlowTooShort { scale: "t0", time: 2.5, .. }
    );
    assert_error!(FlowScale::W0.find(&[], &[]), Error::FlowTooShort { scale: "w0", .. });
    assert_error!(FlowScale::T0.find(&times, &energies[1..]), Error::WrongLength { .. });
    for (times, energies) in
        [([0.0, 0.0], [1.0; 2]), ([0.0, 1.0], [1.0, f64::NAN]), ([1.0, 2.0], [1.0; 2])]
    {
        assert_error!(FlowScale::T0.find(&times, &energies), Error::InvalidParameter { .. });
    }
}
