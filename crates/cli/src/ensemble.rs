//! Means over the files of an ensemble, with errors that take the files to be independent.

/// A value and its standard error. One file gives no error.
#[derive(Clone, Copy)]
pub(crate) struct Estimate {
    pub(crate) value: f64,
    pub(crate) error: Option<f64>,
}

/// A curve for each of at least one file, all of one length.
pub(crate) struct Curves(pub(crate) Vec<Vec<f64>>);

impl Curves {
    /// The mean at each point.
    pub(crate) fn means(&self) -> Vec<Estimate> {
        let (mean, samples) = self.mean_and_samples();
        let at = |(k, &value): (usize, &f64)| Estimate {
            value,
            error: jackknife(samples.iter().map(|it| it[k]).collect()),
        };
        mean.iter().enumerate().map(at).collect()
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
