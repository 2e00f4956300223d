//! Every primitive, run in a kernel.

use std::num::{NonZeroI32, NonZeroU32};

use twisted_clover::{Device, Extents, Lattice, probe};
use twisted_clover_oracle::noise_at;
use twisted_clover_primitives::{
    magic::{Divisor, SignedDivisor},
    report::Failure,
};
use twisted_clover_testkit::device::device;

/// Whole and partial warps, alone and several to a block.
const BLOCK_SIZES: [u32; 10] = [1, 2, 7, 24, 32, 33, 40, 200, 1000, 1024];
const BLOCKS: usize = 3;

/// Zeros, subnormals, ties, the largest number, infinities and both kinds of NaN.
const SPECIAL: [u64; 10] = [
    0,
    1 << 63,
    1,
    0x000F_FFFF_FFFF_FFFF,
    0x3FF0_0000_0000_0000,
    0x3CA0_0000_0000_0000,
    0x7FEF_FFFF_FFFF_FFFF,
    0xFFF0_0000_0000_0000,
    0x7FF8_0000_0000_0001,
    0x7FF0_0000_0000_0002,
];

/// A third each of special values, numbers of order one, and arbitrary bits.
fn inputs(count: usize, seed: u64) -> Vec<probe::Input> {
    let word = |k: usize| {
        let bits = noise_at(seed, k).to_bits();
        let mixed = bits.wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(29);
        [SPECIAL[(mixed >> 8) as usize % SPECIAL.len()], bits, mixed][mixed as usize % 3]
    };
    (0..count).map(|thread| std::array::from_fn(|k| word(4 * thread + k))).collect()
}

type Outcome = (Vec<[u64; probe::RESULTS]>, Option<Failure>);

fn run(device: &Device, inputs: &[probe::Input], threads: u32, divisor: u32) -> Outcome {
    let unsigned = Divisor::new(NonZeroU32::new(divisor).unwrap());
    let signed = SignedDivisor::new(NonZeroI32::new(divisor.cast_signed()).unwrap());
    probe::primitives(device, inputs, threads, unsigned, signed).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_gives_the_results_of_the_host() {
    assert!(device().is_gpu(), "set TWISTED_CLOVER_DEVICE=cuda");
    let divisors = [1, 2, 3, 7, 641, 13_824, (1 << 30) + 1, 1 << 31, u32::MAX - 6, u32::MAX];
    for (threads, divisor) in BLOCK_SIZES.into_iter().zip(divisors) {
        let inputs = inputs(BLOCKS * threads as usize, threads.into());
        let (expected, expected_report) = run(&Device::cpu(), &inputs, threads, divisor);
        let (found, report) = run(&device(), &inputs, threads, divisor);
        assert_eq!(report, expected_report, "blocks of {threads}");
        for (thread, (found, expected)) in found.iter().zip(&expected).enumerate() {
            let wrong = found.iter().zip(expected).position(|(a, b)| a != b);
            assert_eq!(wrong, None, "thread {thread} in blocks of {threads}");
        }
    }
}

#[test]
fn no_result_of_the_self_test_is_cut_off() {
    let (results, _) = run(&device(), &inputs(32, 1), 32, 7);
    let last_used = |row: &[u64; probe::RESULTS]| row.iter().rposition(|&word| word != 0);
    let used = results.iter().filter_map(last_used).max().unwrap();
    assert!((300..probe::RESULTS - 8).contains(&used), "{used}");
}

#[test]
fn the_lowest_of_many_reports_reaches_the_host() {
    let mut inputs = vec![[1, 0, 0, 0]; 4000];
    assert_eq!(run(&device(), &inputs, 200, 7).1, None);
    for (thread, input) in inputs.iter_mut().enumerate().skip(777).step_by(3) {
        input[0] = (thread as u64 % 100) << 8;
    }
    assert_eq!(run(&device(), &inputs, 200, 7).1, Some(Failure { code: 77, index: 777 }));
}

#[test]
fn magic_and_hardware_division_find_the_same_coordinates() {
    let lattice = Lattice::new(&device(), Extents::new(6, 10, 14, 4)).unwrap();
    let of_index = |index: u32| index % 3 + index / 3 % 10 + index / 30 % 14 + index / 420;
    let indices = (0..1680).flat_map(|first| first..first + probe::SITES_PER_THREAD);
    let expected = f64::from(indices.map(of_index).sum::<u32>());
    for by_magic in [true, false] {
        assert_eq!(probe::coordinate_sum(&lattice, by_magic).unwrap(), expected);
    }
}
