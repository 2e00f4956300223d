//! The heatbath gives the same bits however the lattice is split.

use std::ops::ControlFlow;

use twisted_clover::{Convention, Error, GaugeField, Heatbath, Sites, mpi::Transport};
use twisted_clover_testkit::{
    dynamics::{IWASAKI, WILSON},
    fields::rough,
};

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, direct_transport, grid, slabs},
};

fn check_same_bits(pair: &Pair) {
    for action in [WILSON, IWASAKI] {
        let chains = pair.each(|lattice| {
            // Links from an array carry no count, so the random numbers depend on them.
            let start = GaugeField::import(lattice, &rough::<f64>(lattice).to_vec().unwrap());
            let mut chain = Heatbath::new(&start.unwrap(), action, 3).unwrap();
            chain.run(2).unwrap();
            chain
        });
        let gauges = chains.each_ref().map(|chain| chain.gauge().unwrap());
        let [part, whole] = gauges.each_ref().map(|gauge| gauge.to_vec().unwrap());
        assert!(part == pair.cut(&whole, Sites::All, 36), "{action:?} on {:?}", pair.part);

        // Both read the neighbours' links: the chain from its own frame, and its copy from another.
        pair.assert_sums_match(chains.map(|chain| chain.plaquette().unwrap()), 1e-14, "chain");
        pair.assert_sums_match(gauges.map(|gauge| gauge.plaquette().unwrap()), 1e-14, "copy");
    }
}

#[test]
fn a_rank_that_is_its_own_neighbour_gives_the_bits_of_one() {
    on_ranks(1, || {
        for transport in [Transport::Host, direct_transport()] {
            let grid = grid([1; 4]).with_halo_with_self([true; 4]).with_transport(transport);
            check_same_bits(&Pair::new([4; 4], grid, Convention::default()));
        }
    });
}

#[test]
fn two_ranks_in_any_direction_give_the_bits_of_one() {
    on_ranks(2, || {
        for direction in 0..4 {
            let (mut ranks, mut local) = ([1; 4], [4; 4]);
            ranks[direction] = 2;
            // 4 divides the whole extent, but not a rank's.
            local[direction] = 6;
            check_same_bits(&Pair::new(local, grid(ranks), Convention::default()));
        }
    });
}

#[test]
fn four_ranks_two_sites_thick_give_the_bits_of_one() {
    on_ranks(4, || {
        for (ranks, local) in [([2, 1, 1, 2], [2, 4, 4, 2]), ([1, 1, 4, 1], [4, 4, 2, 4])] {
            check_same_bits(&Pair::new(local, grid(ranks), Convention::default()));
        }
    });
}

#[test]
fn one_rank_stops_all_and_its_faulty_link_is_an_error_on_all() {
    on_ranks(2, || {
        let lattice = slabs();
        let is_second = world().rank() == 1;
        let mut chain = Heatbath::cold(&lattice, WILSON, 1).unwrap();
        let stop = if is_second { ControlFlow::Break(()) } else { ControlFlow::Continue(()) };
        chain.run_with_progress(5, |_| stop).unwrap();
        assert_eq!(chain.sweeps_done(), 1);

        let mut links = chain.gauge().unwrap().to_vec().unwrap();
        if is_second {
            links[0] *= 2.0;
        }
        let faulty = GaugeField::import(&lattice, &links).unwrap();
        let error = Heatbath::new(&faulty, WILSON, 1).unwrap_err();
        assert!(matches!(error, Error::NotSpecialUnitary { site: [0, 0, 0, 2], .. }), "{error}");
    });
}
