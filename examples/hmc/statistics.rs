//! The mean of a Markov chain.

/// The mean, and its standard error, which is infinite for a series that never changes.
///
/// The error sums the autocovariance for as long as that is positive, and is corrected for the bias
/// of a short series as in Wolff's Γ method.
pub(crate) fn mean_and_error(series: &[f64]) -> (f64, f64) {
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
