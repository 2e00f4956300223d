//! Means over the files of an ensemble, with errors that take the files to be independent.

use anyhow::Result;

use crate::console;

/// A value and its standard error. One file gives no error.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) error: Option<f64>,
}

/// Measures one file after another. If a later one fails, the earlier results come with its error.
pub(crate) fn measure_each<T>(
    files: usize,
    mut measure: impl FnMut(&[T]) -> Result<T>,
) -> Result<(Vec<T>, Result<()>)> {
    let mut results = Vec::new();
    while results.len() < files {
        match measure(&results) {
            Ok(result) => results.push(result),
            Err(error) if results.is_empty() => return Err(error),
            Err(error) => {
                let done = results.len();
                console::warning(format_args!(
                    "these results cover only {done} of the {files} files"
                ));
                return Ok((results, Err(error)));
            }
        }
    }
    Ok((results, Ok(())))
}

/// A curve for each of at least one file, all of one length.
pub(crate) struct Curves(pub(crate) Vec<Vec<f64>>);

impl Curves {
    /// The mean at each point.
    pub(crate) fn means(&self) -> Vec<Estimate> {
        let all = |curve: &[f64]| curve.iter().copied().map(Some).collect();
        self.derived_curve(all).into_iter().flatten().collect()
    }

    /// What `derive` makes of the mean curve. It has an error if `derive` takes every sample.
    pub(crate) fn derived<E>(
        &self,
        derive: impl Fn(&[f64]) -> Result<f64, E>,
    ) -> Result<Estimate, E> {
        let (mean, samples) = self.mean_and_samples();
        let values: Option<_> = samples.iter().map(|sample| derive(sample).ok()).collect();
        Ok(Estimate { value: derive(&mean)?, error: values.and_then(jackknife) })
    }

    /// The same for each point of the curve that `derive` makes, where it has a value.
    pub(crate) fn derived_curve(
        &self,
        derive: impl Fn(&[f64]) -> Vec<Option<f64>>,
    ) -> Vec<Option<Estimate>> {
        let (mean, samples) = self.mean_and_samples();
        let samples: Vec<_> = samples.iter().map(|sample| derive(sample)).collect();
        let at = |(k, value): (usize, Option<f64>)| {
            let values: Option<_> = samples.iter().map(|sample| sample[k]).collect();
            Some(Estimate { value: value?, error: values.and_then(jackknife) })
        };
        derive(&mean).into_iter().enumerate().map(at).collect()
    }

    /// The mean of all, and the means that each leave out one file.
    fn mean_and_samples(&self) -> (Vec<f64>, Vec<Vec<f64>>) {
        let count = self.0.len() as f64;
        let sums: Vec<f64> =
            (0..self.0[0].len()).map(|k| self.0.iter().map(|it| it[k]).sum()).collect();
        let without = |own: &Vec<f64>| {
            sums.iter().zip(own).map(|(sum, own)| (sum - own) / (count - 1.0)).collect()
        };
        let samples =
            if self.0.len() > 1 { self.0.iter().map(without).collect() } else { Vec::new() };
        (sums.iter().map(|sum| sum / count).collect(), samples)
    }
}

fn jackknife(samples: Vec<f64>) -> Option<f64> {
    let count = samples.len() as f64;
    let mean = samples.iter().sum::<f64>() / count;
    let squares: f64 = samples.iter().map(|sample| (sample - mean).powi(2)).sum();
    (!samples.is_empty()).then(|| (squares * (count - 1.0) / count).sqrt())
}
