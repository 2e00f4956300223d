use std::array::from_fn;
use std::fmt::Debug;

use half::f16;
use num_complex::Complex;
use proptest::prelude::*;
use twisted_clover_primitives::lanes::{Interleaved, Lanes, Split};

type Exchange<V> = fn(V, V) -> (V, V);

fn labelled<const N: usize>(name: char) -> [(char, usize); N] {
    from_fn(|lane| (name, lane))
}

fn assert_table_row<const N: usize>(exchange: Exchange<[(char, usize); N]>, expected: [&str; 2]) {
    let (first, second) = exchange(labelled('a'), labelled('b'));
    let spell = |vector: [_; N]| vector.map(|(name, lane)| format!("{name}{lane}")).join(" ");
    assert_eq!([spell(first), spell(second)], expected);
}

#[test]
fn exchange_gives_the_tables_of_grid() {
    assert_table_row::<2>(Lanes::exchange0, ["a0 b0", "a1 b1"]);
    assert_table_row::<4>(Lanes::exchange0, ["a0 a1 b0 b1", "a2 a3 b2 b3"]);
    assert_table_row::<4>(Lanes::exchange1, ["a0 b0 a2 b2", "a1 b1 a3 b3"]);
    assert_table_row::<8>(Lanes::exchange0, ["a0 a1 a2 a3 b0 b1 b2 b3", "a4 a5 a6 a7 b4 b5 b6 b7"]);
    assert_table_row::<8>(Lanes::exchange1, ["a0 a1 b0 b1 a4 a5 b4 b5", "a2 a3 b2 b3 a6 a7 b6 b7"]);
    assert_table_row::<8>(Lanes::exchange2, ["a0 b0 a2 b2 a4 b4 a6 b6", "a1 b1 a3 b3 a5 b5 a7 b7"]);
    assert_table_row::<16>(
        Lanes::exchange0,
        [
            "a0 a1 a2 a3 a4 a5 a6 a7 b0 b1 b2 b3 b4 b5 b6 b7",
            "a8 a9 a10 a11 a12 a13 a14 a15 b8 b9 b10 b11 b12 b13 b14 b15",
        ],
    );
    assert_table_row::<16>(
        Lanes::exchange1,
        [
            "a0 a1 a2 a3 b0 b1 b2 b3 a8 a9 a10 a11 b8 b9 b10 b11",
            "a4 a5 a6 a7 b4 b5 b6 b7 a12 a13 a14 a15 b12 b13 b14 b15",
        ],
    );
    assert_table_row::<16>(
        Lanes::exchange2,
        [
            "a0 a1 b0 b1 a4 a5 b4 b5 a8 a9 b8 b9 a12 a13 b12 b13",
            "a2 a3 b2 b3 a6 a7 b6 b7 a10 a11 b10 b11 a14 a15 b14 b15",
        ],
    );
    assert_table_row::<16>(
        Lanes::exchange3,
        [
            "a0 b0 a2 b2 a4 b4 a6 b6 a8 b8 a10 b10 a12 b12 a14 b14",
            "a1 b1 a3 b3 a5 b5 a7 b7 a9 b9 a11 b11 a13 b13 a15 b15",
        ],
    );
}

#[test]
fn complex_layouts_move_whole_numbers() {
    let a = Split { re: ["a0", "a1", "a2", "a3"], im: ["a0'", "a1'", "a2'", "a3'"] };
    let b = Split { re: ["b0", "b1", "b2", "b3"], im: ["b0'", "b1'", "b2'", "b3'"] };
    let (first, second) = a.exchange1(b);
    assert_eq!([first.re, first.im].concat().join(" "), "a0 b0 a2 b2 a0' b0' a2' b2'");
    assert_eq!([second.re, second.im].concat().join(" "), "a1 b1 a3 b3 a1' b1' a3' b3'");

    let (first, second) = Interleaved::from(a).exchange1(b.into());
    assert_eq!(flat(first).join(" "), "a0 a0' b0 b0' a2 a2' b2 b2'");
    assert_eq!(flat(second).join(" "), "a1 a1' b1 b1' a3 a3' b3 b3'");
}

fn flat<T: Copy, const N: usize>(vector: Interleaved<T, N>) -> Vec<T> {
    vector.iter().flat_map(|z| [z.re, z.im]).collect()
}

#[test]
fn interleaved_exchange_is_the_real_one_at_twice_the_width() {
    let (a, b) = (labelled::<16>('a'), labelled::<16>('b'));
    let pair_up =
        |v: [_; 16]| -> Interleaved<_, 8> { from_fn(|i| Complex::new(v[2 * i], v[2 * i + 1])) };
    for level in 0..3 {
        let (first, second) = a.checked_exchange(b, level).unwrap();
        assert_eq!(
            pair_up(a).checked_exchange(pair_up(b), level),
            Some((pair_up(first), pair_up(second)))
        );
    }
}

#[test]
fn a_level_that_the_width_lacks_is_refused() {
    assert_eq!([0; 4].checked_exchange([1; 4], 2), None);
    assert_eq!([0; 8].checked_permute(usize::MAX), None);
}

fn lanes_of<V: Lanes>(vector: V) -> Vec<V::Lane> {
    (0..V::WIDTH).map(|index| vector.lane(index)).collect()
}

/// Checks every level of the vector type `V` on distinct values, made by `lane`.
fn assert_properties<V>(lane: impl Fn(usize) -> V::Lane, count: usize)
where
    V: Lanes<Lane: PartialEq + Debug> + PartialEq + Debug,
{
    let (a, b) = (V::from_lanes(&lane), V::from_lanes(|index| lane(V::WIDTH + index)));
    for level in 0..V::WIDTH.ilog2() as usize {
        let (first, second) = a.checked_exchange(b, level).unwrap();
        assert_eq!(first.checked_exchange(second, level), Some((a, b)));
        let kept: Vec<_> = [first, second].into_iter().flat_map(lanes_of).collect();
        assert!((0..2 * V::WIDTH).all(|index| kept.contains(&lane(index))), "a value was lost");

        // Permuting the inputs swaps their low and high lanes, and so the two results.
        let [a, b] = [a, b].map(|vector| vector.checked_permute(level).unwrap());
        assert_eq!(a.checked_exchange(b, level), Some((second, first)));
    }
    let mut rotated = lanes_of(a);
    rotated.rotate_left(count % V::WIDTH);
    assert_eq!(lanes_of(a.rotate(count)), rotated);
}

fn assert_layouts<T: Copy + PartialEq + Debug, const N: usize>(values: &[T], count: usize) {
    let complex = |index: usize| Complex::new(values[2 * index], values[2 * index + 1]);
    assert_properties::<[T; N]>(|index| values[index], count);
    assert_properties::<Split<T, N>>(complex, count);
    assert_properties::<Interleaved<T, N>>(complex, count);
}

fn assert_widths<T: Copy + PartialEq + Debug>(labels: &[u8], real: fn(u8) -> T, count: usize) {
    let values: Vec<T> = labels.iter().copied().map(real).collect();
    assert_layouts::<T, 2>(&values, count);
    assert_layouts::<T, 4>(&values, count);
    assert_layouts::<T, 8>(&values, count);
    assert_layouts::<T, 16>(&values, count);
    assert_layouts::<T, 32>(&values, count);
}

proptest! {
    #![proptest_config(crate::seeded(64))]

    #[test]
    fn exchange_is_its_own_inverse_and_loses_nothing(
        labels in Just((0..128).collect::<Vec<u8>>()).prop_shuffle(),
        count in prop_oneof![0..70_usize, Just(usize::MAX)],
    ) {
        assert_widths(&labels, f64::from, count);
        assert_widths(&labels, f32::from, count);
        assert_widths(&labels, f16::from, count);
    }
}
