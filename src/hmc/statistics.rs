//! The mean of a Markov chain.

/// The mean, and its standard error, which is infinite for a series that never changes.
///
/// The error sums the autocovariance for as long as that is positive, and is corrected for the bias
/// of a short series as in Wolff's Γ method.
pub fn mean_and_error(series: &[f64]) -> (f64, f64) {
    let count = series.len() as f64;
    let mean = series.iter().sum::<f64>() / count;
    if series.iter().all(|&value| value == series[0]) {
        return (mean, f64::INFINITY);
    }
    let autocovariance = |lag: usize| {
        let pairs = series.iter().zip(&series[lag..]);
        pairs.map(|(early, late)| (early - mean) * (late - mean)).sum::<f64>() / count
    };
    let window: Vec<_> = (1..series.len()).map(autocovariance).take_while(|&it| it > 0.0).collect();
    let sum = autocovariance(0) + 2.0 * window.iter().sum::<f64>();
    let correction = 1.0 + (2 * window.len() + 1) as f64 / count;
    (mean, (correction * sum / count).sqrt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeating_each_value_does_not_shrink_the_error() {
        let mut random = fastrand::Rng::with_seed(1);
        let independent: Vec<_> = (0..4000).map(|_| random.f64()).collect();
        let repeated: Vec<_> = independent.iter().flat_map(|&value| [value; 10]).collect();
        let expected = (1.0_f64 / 12.0 / 4000.0).sqrt();
        for series in [independent, repeated] {
            let (mean, error) = mean_and_error(&series);
            assert!((mean - 0.5).abs() < 3.0 * expected, "{mean}");
            assert!((error / expected - 1.0).abs() < 0.1, "{error}");
        }
    }

    #[test]
    fn a_short_series_has_a_large_error() {
        assert_eq!(mean_and_error(&[0.5]), (0.5, f64::INFINITY));
        assert_eq!(mean_and_error(&[0.5; 3]), (0.5, f64::INFINITY));
        assert_eq!(mean_and_error(&[0.0, 2.0]), (1.0, 0.75_f64.sqrt()));
    }
}
