//! What the kernels' tests cannot see from whole fields: single roundings.

use half::f16;
use twisted_clover_primitives::soft::SoftF64;
use twisted_clover_site::{
    Complex, Number,
    format::{Format, OffsetBinary, Packed, Scaled},
    noise,
};

/// Positive numbers from 1e-30 to 1e30.
fn samples() -> impl Iterator<Item = f64> {
    (0..20_000).map(|k| 10_f64.powf(30.0 * noise::vector::<1>(1, k)[0].re))
}

#[test]
fn reciprocals_are_within_one_rounding() {
    for x in samples() {
        assert!(x.mul_add(x.reciprocal(), -1.0).abs() <= 0.51 * f64::EPSILON, "{x}");
        let x = x as f32;
        assert!(x.mul_add(x.reciprocal(), -1.0).abs() <= 0.51 * f32::EPSILON, "{x}");
    }
}

#[test]
fn reciprocals_of_powers_of_two_are_exact() {
    for power in -60..=60 {
        assert_eq!(2_f64.powi(power).reciprocal(), 2_f64.powi(-power));
        assert_eq!(2_f32.powi(power).reciprocal(), 2_f32.powi(-power));
    }
}

#[test]
fn software_reciprocals_have_the_hardware_bits() {
    for x in samples().take(2000) {
        assert_eq!(SoftF64::from_f64(x).reciprocal().to_bits(), x.reciprocal().to_bits());
    }
}

fn round_trip<F: Format<Real = f32>>(values: [f32; 4]) -> [f32; 4] {
    let pairs: [Complex<f32>; 2] = bytemuck::cast(values);
    bytemuck::cast(Packed::<F, 2>::pack(&pairs).unpack())
}

#[test]
fn fixed_point_rounds_to_nearest() {
    let stored = round_trip::<Scaled<OffsetBinary>>([-32767.0, 8191.75, -8191.75, 0.49]);
    assert_eq!(stored.map(f32::round), [-32767.0, 8192.0, -8192.0, 0.0]);
}

#[test]
fn sixteen_bits_keep_zeros_and_flush_only_below_their_range() {
    for round_trip in [round_trip::<Scaled<OffsetBinary>>, round_trip::<Scaled<f16>>] {
        assert_eq!(round_trip([0.0; 4]), [0.0; 4]);
        assert_eq!(round_trip([9e-35, 0.0, -1e-40, 0.0]), [0.0; 4]);
        for size in [2e-34, 1e-25, 1e25, 1e38] {
            let [first, second, ..] = round_trip([size, -size / 2.0, 0.0, 0.0]);
            assert!((first / size - 1.0).abs() < 1e-4 && (second / size + 0.5).abs() < 1e-4);
        }
    }
}
