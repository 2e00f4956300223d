//! The random stream, the functions that shape it, and the update of one link.

use std::f64::consts::{PI, TAU};

use twisted_clover_site::{
    color::ColorMatrix,
    complex::{VectorOps, norm_sqr, zeros},
    elementary::{ln, phase},
    heatbath::{Heatbath, Overrelaxation, draw_su2, update_link},
    noise,
    philox::{Purpose, Stream, philox},
};

fn stream(site: u32) -> Stream {
    Stream::new(1, Purpose::LinkHeatbath, 0, site, 0)
}

fn uniforms() -> impl Iterator<Item = f64> {
    (0..20_000).flat_map(|site| stream(site).uniform_pair())
}

/// The known answers of the authors' library, Random123.
#[test]
fn philox_gives_the_known_answers() {
    assert_eq!(philox([0; 4], [0; 2]), [0x6627_e8d5, 0xe169_c58d, 0xbc57_ac4c, 0x9b00_dbd8]);
    assert_eq!(
        philox([u32::MAX; 4], [u32::MAX; 2]),
        [0x408f_276d, 0x41c8_3b0e, 0xa20b_c7c6, 0x6d54_51fd]
    );
    assert_eq!(
        philox([0x243f_6a88, 0x85a3_08d3, 0x1319_8a2e, 0x0370_7344], [0xa409_3822, 0x299f_31d0]),
        [0xd16c_fe09, 0x94fd_cceb, 0x5001_e420, 0x2412_6ea1]
    );
}

#[test]
fn every_part_of_the_counter_and_of_the_seed_changes_the_numbers() {
    let places =
        [(0, 0, 0, 0), (1, 0, 0, 0), (1 << 32, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)];
    let mut numbers = Vec::new();
    for (seed, step, site, direction) in places {
        let mut stream = Stream::new(seed, Purpose::LinkHeatbath, step, site, direction);
        numbers.extend([stream.uniform_pair(), stream.uniform_pair()].concat());
    }
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    assert_eq!(numbers.len(), 4 * places.len());
}

#[test]
fn logarithms_are_within_a_few_roundings() {
    let edges = [1.0, 1.0 - f64::EPSILON / 2.0, 0.5, 0.5_f64.sqrt(), f64::EPSILON / 2.0];
    for x in uniforms().flat_map(|r| [r, r.powi(12), 1.0 / r]).chain(edges) {
        assert!((ln(x) - x.ln()).abs() <= 3.0 * f64::EPSILON * x.ln().abs(), "{x}");
    }
}

#[test]
fn phases_are_within_a_few_roundings() {
    for turns in uniforms().chain((0..=8).map(|eighths| f64::from(eighths) / 8.0)) {
        let (sine, cosine) = (TAU * (turns - turns.round())).sin_cos();
        let error = (phase(turns).re - cosine).abs().max((phase(turns).im - sine).abs());
        assert!(error <= 2.0 * f64::EPSILON, "{turns}");
    }
}

/// The mean of `f(h0)` under `√(1 - h0²) exp(alpha h0)`, by the midpoint rule in the angle.
fn exact_mean(alpha: f64, f: impl Fn(f64) -> f64) -> f64 {
    let angles = || (0..2000).map(|k| PI * (f64::from(k) + 0.5) / 2000.0);
    let weight = |angle: f64| angle.sin().powi(2) * (alpha * (angle.cos() - 1.0)).exp();
    let total: f64 = angles().map(weight).sum();
    angles().map(|angle| weight(angle) * f(angle.cos())).sum::<f64>() / total
}

#[track_caller]
fn assert_mean(samples: impl Iterator<Item = f64>, expected: f64, alpha: f64) {
    let deviations: Vec<_> = samples.map(|sample| sample - expected).collect();
    let sum: f64 = deviations.iter().sum();
    let spread = deviations.iter().map(|it| it * it).sum::<f64>().sqrt();
    assert!(sum.abs() < 4.0 * spread, "{:.1} standard errors at alpha = {alpha}", sum / spread);
}

#[test]
fn su2_draws_have_the_moments_of_their_weight() {
    for alpha in [0.0, 1e-300, 0.3, 0.72, 0.74, 2.0, 16.0, 1000.0] {
        let draws: Vec<_> = (0..100_000).map(|site| draw_su2(alpha, &mut stream(site))).collect();
        assert!(draws.iter().all(|h| (norm_sqr(h.u) + norm_sqr(h.v) - 1.0).abs() < 1e-15));
        for power in 1..4 {
            let expected = exact_mean(alpha, |h0| h0.powi(power));
            assert_mean(draws.iter().map(|h| h.u.re.powi(power)), expected, alpha);
        }
        let third_of_the_rest = exact_mean(alpha, |h0| (1.0 - h0 * h0) / 3.0);
        for axis in 0..3 {
            let components = || draws.iter().map(|h| [h.u.im, h.v.re, h.v.im][axis]);
            assert_mean(components(), 0.0, alpha);
            assert_mean(components().map(|it| it * it), third_of_the_rest, alpha);
        }
    }
}

#[test]
fn overrelaxation_moves_a_link_and_keeps_its_action() {
    for index in 0..100 {
        let link = noise::link(1, index, 10.0);
        let staples = ColorMatrix(noise::vector(2, index));
        let moved = update_link(&link, &staples, Overrelaxation);
        let trace = |link: &ColorMatrix<f64>| link.adjoint().0.inner(&staples.0).re;
        assert!((trace(&moved) - trace(&link)).abs() < 1e-14);
        assert!(moved.0.plus_scaled(-1.0, &link.0).largest() > 0.01);
        assert!(moved.is_special_unitary(1e-15));
    }
}

#[test]
fn a_link_without_staples_stays_in_su3() {
    let (link, staples) = (noise::link(1, 0, 10.0), ColorMatrix(zeros()));
    let drawn = update_link(&link, &staples, Heatbath { beta: 6.0, stream: stream(0) });
    assert!(drawn.is_special_unitary(1e-15) && drawn != link);
    assert!(update_link(&link, &staples, Overrelaxation).is_special_unitary(1e-15));
}

#[test]
fn matrices_outside_su3_are_recognised() {
    let link = noise::link(1, 0, 10.0).0;
    for outside in [link.scaled(1.001), link.scaled(-1.0), link.scaled(1e200), zeros()] {
        assert!(!ColorMatrix(outside).is_special_unitary(1e-5));
    }
}
