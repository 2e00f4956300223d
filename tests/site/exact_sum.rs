//! The sums over ranks, against integers and against the processor's own addition.

use bytemuck::Zeroable;
use twisted_clover_kernels::ranks::exact_sum::ExactSum;

/// As the ranks take it: word by word.
fn sum(terms: &[f64]) -> f64 {
    let mut total = [0_i64; ExactSum::WORDS];
    for &value in terms {
        let mut term = ExactSum::zeroed();
        term.set(value);
        let words: [i64; ExactSum::WORDS] = bytemuck::cast(term);
        total.iter_mut().zip(words).for_each(|(total, word)| *total += word);
    }
    bytemuck::cast::<_, ExactSum>(total).rounded()
}

#[test]
fn up_to_512_terms_in_any_order_are_rounded_once() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let unit = 2_f64.powi(random.i32(-1000..890));
        let multiples: Vec<i128> = (0..random.usize(1..=510))
            .map(|_| i128::from(random.i64(-1 << 53..1 << 53)) << random.u32(0..60))
            .collect();
        let exact = multiples.iter().sum::<i128>() as f64 * unit;
        let mut terms: Vec<_> = multiples.iter().map(|&multiple| multiple as f64 * unit).collect();
        terms.extend([f64::MAX, -f64::MAX]);
        random.shuffle(&mut terms);
        assert_eq!(sum(&terms), exact);
    }
}

#[test]
fn two_terms_give_their_floating_point_sum() {
    let mut random = fastrand::Rng::with_seed(2);
    for _ in 0..20_000 {
        // Half of the first terms are subnormal or nearly, and the second lies within 64 binades.
        let bits = random.u64(..) >> (10 * random.u32(0..2));
        let near = bits ^ (random.u64(..) >> random.u32(6..64)) ^ (random.u64(0..2) << 63);
        let [a, b] = [bits, near].map(f64::from_bits);
        assert!(
            sum(&[a, b]) == a + b || (sum(&[a, b]).is_nan() && (a + b).is_nan()),
            "{a:e} {b:e}"
        );
    }
}

#[test]
fn the_smallest_term_breaks_a_tie() {
    let (half_ulp, smallest) = (f64::EPSILON / 2.0, f64::from_bits(1));
    assert_eq!(sum(&[1.0, half_ulp]), 1.0);
    assert_eq!(sum(&[1.0, half_ulp, smallest]), 1.0 + f64::EPSILON);
    assert_eq!(sum(&[1.0, 3.0 * half_ulp, -smallest]), 1.0 + f64::EPSILON);
    assert_eq!(sum(&[-1.0, -half_ulp, -smallest]), -1.0 - f64::EPSILON);
}

#[test]
fn what_is_not_finite_stays_so() {
    assert_eq!(sum(&[]), 0.0);
    assert_eq!(sum(&[f64::MAX; 512]), f64::INFINITY);
    assert_eq!(sum(&[f64::NEG_INFINITY, f64::MAX]), f64::NEG_INFINITY);
    assert!(sum(&[f64::INFINITY, f64::NEG_INFINITY]).is_nan() && sum(&[1.0, f64::NAN]).is_nan());
}
