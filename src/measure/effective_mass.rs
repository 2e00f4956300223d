//! The effective mass of a meson correlator.

use std::f64::consts::LN_2;

/// For each t, the m with `C(t) / C(t + 1) = cosh(m (t - T/2)) / cosh(m (t + 1 - T/2))`, where the
/// t of the right side counts from the source.
///
/// There is none where the correlator does not fall towards the middle of the lattice.
pub(crate) fn periodic(correlator: &[f64], source: usize) -> Vec<Option<f64>> {
    let slices = correlator.len();
    let middle = correlator.len() / 2;
    let mass = |t: usize| {
        let (inner, outer) = if t < middle { (t + 1, t) } else { (t, (t + 1) % slices) };
        let ratio = correlator[(source + outer) % slices] / correlator[(source + inner) % slices];
        cosh_mass(ratio.ln(), inner.abs_diff(middle) as f64)
    };
    (0..slices).map(|t| mass((t + slices - source) % slices)).collect()
}

/// For each t, the logarithm of the ratio of C(t) and C(t + 1), if that falls away from the source.
pub(crate) fn open(correlator: &[f64], source: usize) -> Vec<Option<f64>> {
    let mass = |t: usize| {
        let fall = (correlator[t] / correlator.get(t + 1)?).ln();
        Some(if t < source { -fall } else { fall }).filter(|mass| mass.is_finite() && *mass >= 0.0)
    };
    (0..correlator.len()).map(mass).collect()
}

/// The m with `ln(cosh(m (distance + 1)) / cosh(m distance)) = log_ratio`, by bisection.
fn cosh_mass(log_ratio: f64, distance: f64) -> Option<f64> {
    // ln(2 cosh x) - x, which cannot overflow and lies between 0 and ln 2.
    let excess = |x: f64| (-2.0 * x).exp().ln_1p();
    let (mut low, mut high) = (log_ratio, log_ratio + LN_2);
    for _ in 0..f64::MANTISSA_DIGITS {
        let m = low.midpoint(high);
        if m + excess(m * (distance + 1.0)) - excess(m * distance) < log_ratio {
            low = m;
        } else {
            high = m;
        }
    }
    (log_ratio.is_finite() && log_ratio >= 0.0).then_some(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pure_cosh_gives_its_mass_on_every_slice() {
        for (slices, mass) in [(2, 0.7), (8, 0.01), (64, 0.3), (192, 5.0)] {
            let cosh = |t: i32| (mass * f64::from(t - slices / 2)).cosh();
            let at_origin: Vec<_> = (0..slices).map(cosh).collect();
            let mut later = at_origin.clone();
            later.rotate_right(1);
            for found in [periodic(&at_origin, 0), periodic(&later, 1)].concat() {
                assert!((found.unwrap() - mass).abs() < 1e-12, "{found:?} for {mass}");
            }
        }
    }

    #[test]
    fn there_is_none_where_the_correlator_rises_or_vanishes() {
        let masses = periodic(&[1.0, 2.0, 0.0, 0.0], 0);
        assert_eq!(masses, [None; 4]);
    }

    #[test]
    fn between_open_ends_it_falls_both_ways_from_the_source() {
        let masses = open(&[0.0, 1.0, 2.0, 1.0, 3.0, 0.0], 2);
        assert_eq!(masses, [None, Some(LN_2), Some(LN_2), None, None, None]);
    }
}
