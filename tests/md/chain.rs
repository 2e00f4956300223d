//! Starting, stopping and continuing a chain.

use std::ops::ControlFlow;

use twisted_clover::{Convention, GaugeField, Heatbath, Lattice};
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
        let untold = Heatbath::new(&chain.gauge().unwrap(), action, 1).unwrap();
        let expected = bits(&after(4, &lattice, action));
        for mut chain in [chain, continued, untold] {
            chain.run(2).unwrap();
            assert!(bits(&chain) == expected);
        }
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
fn links_without_a_count_get_random_numbers_of_their_own() {
    let lattice = lattice([2; 4]);
    let stripped =
        |gauge: &GaugeField<f64>| GaugeField::import(&lattice, &gauge.to_vec().unwrap()).unwrap();
    let run = |start: &GaugeField<f64>, count: Option<u32>, sweeps| {
        let mut chain = Heatbath::new(start, WILSON, 1).unwrap();
        count.inspect(|&count| chain.set_sweeps_done(count));
        chain.run(sweeps).unwrap();
        chain
    };
    let stream = |chain: &Heatbath| {
        let gauge = chain.gauge().unwrap();
        gauge.provenance().iter().find(|(name, _)| name == "STREAM").cloned()
    };
    let hot = rough(&lattice);
    let first = run(&stripped(&hot), None, 1);
    let saved = first.gauge().unwrap();
    assert!(bits(&first) != bits(&run(&hot, None, 1)));
    assert!(stream(&run(&stripped(&saved), None, 0)).is_some_and(|it| Some(it) != stream(&first)));

    // Such a chain too can be taken up again, with its count or without.
    let whole = bits(&run(&stripped(&hot), None, 3));
    assert!(bits(&run(&saved, None, 2)) == whole && bits(&run(&saved, Some(1), 2)) == whole);

    // Seeded links, the unit field and a given count have the plain stream of the seed.
    assert!(bits(&run(&hot, None, 1)) == bits(&run(&stripped(&hot), Some(0), 1)));
    let unit = stripped(&after(0, &lattice, WILSON).gauge().unwrap());
    assert!(bits(&run(&unit, None, 1)) == bits(&after(1, &lattice, WILSON)));
}

#[test]
fn sweeps_allocate_nothing() {
    let device = open_device();
    let mut chain = after(0, &Lattice::new(&device, [4; 4].into()).unwrap(), IWASAKI);
    let before = device.memory_use().allocations;
    chain.run(2).unwrap();
    assert_eq!(device.memory_use().allocations, before);
}
