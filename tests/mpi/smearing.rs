//! Smearing and the flow give the bits of one rank however the lattice is split, and contractions its
//! sums.

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Convention, Directions, Error, Flow, Gamma, GaugeField, GaussianSmearing, Lattice,
    Projection, Sites, SliceMomenta, SpinorField, Steps,
};
use twisted_clover_testkit::fields::{Values, random, rough};

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, assert_same_on_all_ranks, gauge_outside_su3, grid, slabs},
};

/// Rough links whose last time links are zero.
fn open(lattice: &Lattice) -> GaugeField<f64> {
    let mut links = rough::<f64>(lattice).to_vec().unwrap();
    let local = lattice.local_extents();
    if lattice.origin()[3] + local.t == lattice.extents().t {
        let last_slice = links.rchunks_mut(36).take(local.x * local.y * local.z);
        last_slice.for_each(|site| site[27..].fill(Complex::ZERO));
    }
    GaugeField::import(lattice, &links).unwrap()
}

fn flowed(gauge: &GaugeField<f64>, c1: f64) -> Flow {
    let mut flow = Flow::new(gauge, 0.05, c1).unwrap();
    flow.advance(2).unwrap();
    flow
}

#[track_caller]
fn assert_sums_match(pair: &Pair, [part, whole]: [Values; 2], what: &str) {
    assert_same_on_all_ranks(bytemuck::cast_slice(&part));
    pair.assert_close(&part, &whole, 1e-14, what);
}

fn check_links(pair: &Pair) {
    let smearings: [fn(&Lattice) -> GaugeField<f64>; 6] = [
        |it| rough(it).ape(0.5, Directions::Space, Projection::Polar, 3).unwrap(),
        |it| open(it).ape(0.5, Directions::Spacetime, Projection::LargestTrace, 2).unwrap(),
        |it| rough(it).stout(0.1, Directions::Spacetime, 2).unwrap(),
        |it| flowed(&rough(it), 0.0).into_gauge(),
        |it| flowed(&rough(it), -1.0 / 12.0).into_gauge(),
        |it| flowed(&open(it), 0.0).gauge().unwrap(),
    ];
    for (which, smearing) in smearings.into_iter().enumerate() {
        let gauges = pair.each(smearing);
        let [part, whole] = gauges.each_ref().map(|gauge| gauge.to_vec().unwrap());
        assert!(part == pair.cut(&whole, Sites::All, 36), "smearing {which} on {:?}", pair.part);
        // The plaquette reads the frame of the result.
        pair.assert_sums_match(gauges.map(|gauge| gauge.plaquette().unwrap()), 1e-14, "plaquette");
    }
    for start in [rough, open] {
        let densities = pair.each(|lattice| {
            let it = flowed(&start(lattice), 0.0).measure().unwrap();
            let all = [it.plaquette_energy_by_slice, it.clover_energy_by_slice, it.charge_by_slice];
            all.concat().into_iter().map(Complex::from).collect()
        });
        assert_sums_match(pair, densities, "the observables");
    }
}

fn check_quarks(pair: &Pair) {
    let everywhere = GaussianSmearing::new(4.0).with_momentum([0.5, -1.0, 0.3]);
    let last = pair.whole.extents().t - 1;
    for smearing in [everywhere.clone(), everywhere.on_slices(1..last)] {
        let smeared = pair.each(|lattice| {
            let mut psi = random(lattice, Sites::All.batch(4), 2);
            psi.set_point_source(0, [1, 0, 1, last], 0, 0).unwrap();
            psi.set_wall_source(3, 1, None, 1, 0).unwrap();
            rough(lattice).smear(&mut psi, &smearing, 3).unwrap();
            psi
        });
        pair.assert_fields_match(&smeared, 0.0, &smearing);
    }
    for (direction, sign) in (0..4).flat_map(|m| [(m, 1), (m, -1)]) {
        let shifted = pair.each(|lattice| {
            let mut psi = SpinorField::zeros(lattice, Sites::All.batch(2)).unwrap();
            psi.set_z4_noise(1, 0).unwrap();
            psi.keep_slices(&[0, 1, last]).unwrap();
            let mut output = psi.zeros_like().unwrap();
            gauge_outside_su3(lattice).shift(direction, sign, &psi, &mut output).unwrap();
            output
        });
        pair.assert_fields_match(&shifted, 0.0, (direction, sign));
    }
    let momenta = SliceMomenta::new([[0.0; 3], [1.0, -1.0, 0.5]], [1, 0, 1]);
    let sums = pair.each(|lattice| {
        let [quark, other] = [2, 3].map(|seed| random::<f64>(lattice, Sites::All.batch(12), seed));
        let meson = quark.meson(&other, Gamma::X, Gamma::T5, &momenta).unwrap().concat();
        let bilinears = quark.bilinears(&other, &[[3, 7]], &momenta).unwrap().concat().concat();
        [meson, bilinears.as_flattened().concat(), quark.gram(&other).unwrap().concat()].concat()
    });
    assert_sums_match(pair, sums, "the contractions");
}

fn check(local: [usize; 4], ranks: [usize; 4]) {
    let pair = Pair::new(local, grid(ranks), Convention::default());
    check_links(&pair);
    check_quarks(&pair);
}

#[test]
fn two_ranks_in_any_direction_give_the_results_of_one() {
    on_ranks(2, || {
        for direction in 0..4 {
            check([4, 2, 6, 4], std::array::from_fn(|axis| if axis == direction { 2 } else { 1 }));
        }
    });
}

#[test]
fn four_ranks_two_sites_thick_give_the_results_of_one() {
    on_ranks(4, || {
        check([2, 4, 4, 2], [2, 1, 1, 2]);
        check([4, 2, 2, 4], [1, 2, 2, 1]);
    });
}

#[test]
fn one_rank_stops_all_and_settings_that_differ_are_an_error_on_all() {
    on_ranks(2, || {
        let gauge = rough::<f64>(&slabs());
        let rank = world().rank();
        let stop =
            &mut |_| if rank == 1 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        let outcome =
            gauge.ape(0.5, Directions::Space, Projection::Polar, Steps::with_progress(5, stop));
        assert_error!(outcome, Error::Interrupted);

        let weight = [0.1, f64::NAN][rank];
        let mut psi = random(gauge.lattice(), Sites::All.batch(12), 2);
        assert_error!(gauge.stout(weight, Directions::Space, 1), Error::DiffersBetweenRanks(_));
        assert_error!(
            gauge.stout(0.1, Directions::Space, rank as u32),
            Error::DiffersBetweenRanks(_)
        );
        assert_error!(Flow::new(&gauge, weight, 0.0), Error::DiffersBetweenRanks(_));
        assert_error!(
            gauge.smear(&mut psi, &GaussianSmearing::new(weight), 1),
            Error::DiffersBetweenRanks(_)
        );
        let momenta = SliceMomenta::new([[weight; 3]], [0; 3]);
        assert_error!(
            psi.meson(&psi, Gamma::Five, Gamma::Five, &momenta),
            Error::DiffersBetweenRanks(_)
        );
        gauge.smear(&mut psi, &GaussianSmearing::new(0.1), 1).unwrap();
    });
}
