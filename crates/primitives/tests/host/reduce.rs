use proptest::prelude::*;
use twisted_clover_primitives::functor::{BinaryOp, Maximum, Minimum, Plus};
use twisted_clover_primitives::reduce::{block_tree, warp_tree};

/// Neither commutative nor associative, so the result is a fingerprint of the tree.
#[derive(Clone, Copy)]
struct Fingerprint;

impl BinaryOp<u64> for Fingerprint {
    fn apply(self, a: u64, b: u64) -> u64 {
        (a.rotate_left(17) ^ b).wrapping_mul(0x9E37_79B9_7F4A_7C15)
    }
}

/// The device's algorithm, in which every lane with a partner combines at every step.
fn shuffle_in_lockstep(values: &[u64]) -> u64 {
    let mut lanes = values.to_vec();
    for distance in [1, 2, 4, 8, 16] {
        let before = lanes.clone();
        for (value, &right) in lanes.iter_mut().zip(before.iter().skip(distance)) {
            *value = Fingerprint.apply(*value, right);
        }
    }
    lanes[0]
}

#[test]
fn trees_combine_in_the_order_of_the_shuffles_at_every_size() {
    for size in 1..=1024 {
        let mut values: Vec<u64> = (1..=size).collect();
        let partials: Vec<u64> = values.chunks(32).map(shuffle_in_lockstep).collect();
        for (warp, &partial) in values.chunks(32).zip(&partials) {
            assert_eq!(warp_tree(&mut warp.to_vec(), Fingerprint), Some(partial));
        }
        assert_eq!(block_tree(&mut values, Fingerprint), Some(shuffle_in_lockstep(&partials)));
    }
}

#[test]
fn neighbours_combine_first() {
    let join = |a, b| Fingerprint.apply(a, b);
    let expected = join(join(join(1, 2), join(3, 4)), 5);
    assert_eq!(warp_tree(&mut [1, 2, 3, 4, 5], Fingerprint), Some(expected));
}

#[test]
fn sizes_that_no_warp_or_block_has_give_nothing() {
    assert_eq!(warp_tree(&mut [1; 0], Plus), None);
    assert_eq!(warp_tree(&mut [1; 33], Plus), None);
    assert_eq!(block_tree(&mut [1; 0], Plus), None);
    assert_eq!(block_tree(&mut [1; 1025], Plus), None);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn exact_operations_equal_a_fold(values in prop::collection::vec(-9999..9999, 1..=1024)) {
        prop_assert_eq!(block_tree(&mut values.clone(), Plus), Some(values.iter().sum::<i32>()));
        prop_assert_eq!(block_tree(&mut values.clone(), Maximum), values.iter().copied().max());
        prop_assert_eq!(block_tree(&mut values.clone(), Minimum), values.iter().copied().min());
    }
}
