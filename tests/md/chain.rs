//! Starting, stopping and continuing a chain.

use std::ops::ControlFlow;

use twisted_clover::{Convention, GaugeField, Heatbath, Lattice};
use twisted_clover_oracle::{ColourMatrix, sites};
use twisted_clover_testkit::device::{lattice_with, open_device};

use crate::setup::*;

/// A user's seed must go on giving the field that it gave.
#[test]
fn a_seed_gives_a_known_field() {
    let plaquettes =
        [WILSON, IWASAKI].map(|action| after(3, &lattice([4; 4]), action).plaquette().unwrap());
    assert_eq!(plaquettes, [0.6098899072088514, 0.6716033320818408]);
}

#[test]
fn a_cold_start_is_the_unit_field_and_a_copy_stays_as_it_was() {
    let mut chain = after(0, &lattice([2, 4, 2, 6]), WILSON);
    let copy = chain.gauge().unwrap();
    chain.run(1).unwrap();
    assert_eq!(copy.plaquette().unwrap(), 1.0);
    assert!(chain.plaquette().unwrap() < 0.8);
    assert_eq!(chain.gauge().unwrap().plaquette(), chain.plaquette());
}

#[test]
fn a_chain_that_is_stopped_saved_and_continued_gives_the_bits_of_one_run() {
    let lattice = lattice([4; 4]);
    for action in [WILSON, IWASAKI] {
        let (mut chain, mut seen) = (after(0, &lattice, action), Vec::new());
        let stop_at_two = |chain: &Heatbath| {
            seen.push(chain.sweeps_done());
            if chain.sweeps_done() == 2 {
                ControlFlow::Break(())
            } else {
                ControlFlow::Continue(())
            }
        };
        chain.run_with_progress(100, stop_at_two).unwrap();
        assert_eq!((seen, chain.sweeps_done()), (vec![1, 2], 2));

        let saved = chain.gauge().unwrap().to_vec().unwrap();
        let restored = GaugeField::import(&lattice, &saved).unwrap();
        let mut continued = Heatbath::new(&restored, action, 1).unwrap();
        continued.set_sweeps_done(2);
        chain.run(2).unwrap();
        continued.run(2).unwrap();
        let expected = bits(&after(4, &lattice, action));
        assert!(bits(&chain) == expected && bits(&continued) == expected);
    }
}

#[test]
fn the_convention_changes_no_link() {
    let extents = [4, 2, 6, 4];
    let other = lattice_with(extents, Convention::tmlqcd());
    let expected = after(2, &lattice(extents), WILSON).gauge().unwrap().to_vec().unwrap();
    let mut found = vec![0.0.into(); expected.len()];
    after(2, &other, WILSON).gauge().unwrap().export_file_order::<f64>(&mut found).unwrap();
    assert!(found == expected);
}

#[test]
fn one_sweep_brings_links_of_single_precision_into_su3() {
    let (extents, lattice) = ([4, 2, 2, 4], lattice([4, 2, 2, 4]));
    let single = GaugeField::<f32>::random(&lattice, 1, 0.35).unwrap();
    let imported = GaugeField::import(&lattice, &single.to_vec().unwrap()).unwrap();
    for start in [single.convert().unwrap(), imported] {
        let mut chain = Heatbath::new(&start, WILSON, 1).unwrap();
        chain.run(1).unwrap();
        let links = oracle_links(&chain);
        for link in sites(extents).flat_map(|site| [0, 1, 2, 3].map(|m| links.at(site, m))) {
            let departure = link * link.adjoint() - ColourMatrix::identity();
            assert!(departure.entries().iter().all(|entry| entry.norm() < 2e-15));
        }
    }
}

#[test]
fn sweeps_allocate_nothing() {
    let device = open_device();
    let mut chain = after(0, &Lattice::new(&device, [4; 4].into()).unwrap(), IWASAKI);
    let before = device.memory_use().allocations;
    chain.run(2).unwrap();
    assert_eq!(device.memory_use().allocations, before);
}
