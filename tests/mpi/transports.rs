//! Which transport a lattice gets, and which grid.

use twisted_clover::{
    Device, Error, Sites, SpinorField,
    mpi::{RankGrid, Transport},
};
use twisted_clover_testkit::device::device;

use crate::{
    launch::{on_ranks, world},
    pair::{Pair, grid, split},
};

#[test]
fn the_default_is_one_that_works_and_a_missing_one_is_refused() {
    on_ranks(2, || {
        let in_time = grid([1, 1, 1, 2]);
        for device in [Device::cpu(), device()] {
            // NCCL serves neither the CPU, nor two ranks on one GPU.
            let named = split(&device, [4; 4], in_time.with_transport(Transport::Nccl));
            assert!(matches!(named, Err(Error::MissingTransport { transport: "nccl", .. })));
            let chosen = split(&device, [4; 4], in_time).unwrap().transport();
            assert!(matches!(chosen, Some(Transport::Host | Transport::Device)), "{chosen:?}");
        }
    });
}

#[test]
fn a_chosen_grid_holds_the_same_fields() {
    on_ranks(4, || {
        let partly = RankGrid::new([0, 2, 0, 1].into());
        for (grid, expected) in [(RankGrid::auto(), [1, 1, 1, 4]), (partly, [1, 2, 2, 1])] {
            let part = split(&device(), [4, 4, 4, 16], grid).unwrap();
            assert_eq!(part.rank_counts().to_array(), expected);
            let whole = twisted_clover::Lattice::new(&device(), part.extents()).unwrap();
            let pair = Pair { part, whole };
            let fields = pair.each(|it| SpinorField::<f64>::random(it, Sites::All, 1).unwrap());
            pair.assert_fields_match(&fields, 0.0, expected);
        }
    });
}

#[test]
fn a_rank_that_leaves_ends_the_wait_of_the_others() {
    on_ranks(2, || {
        let make = || {
            let lattice = split(&device(), [4; 4], grid([1, 1, 1, 2])).unwrap();
            SpinorField::<f64>::zeros(&lattice, Sites::All).unwrap()
        };
        let is_first = world().rank() == 0;
        let [dropped, kept] = [make(), make()];
        if is_first {
            drop(dropped);
        } else {
            // The second call finds the ranks out of step without a message.
            for field in [&dropped, &dropped, &kept] {
                assert_error!(field.norm_squared(), Error::DiffersBetweenRanks(_));
            }
        }
        // The first rank keeps this until after `MPI_Finalize`.
        kept
    });
}
