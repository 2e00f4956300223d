//! What `pion` prints for one mu: the result of a gauge file, or the means of an ensemble.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use twisted_clover::{Pion, SmearedPion};

use crate::console;
use crate::ensemble::{Curves, Estimate};
use crate::origin::Origin;
use crate::solver::Solved;

/// The result for one mu on one gauge file.
pub(crate) struct Measured {
    pub(crate) pion: SmearedPion,
    pub(crate) solved: Solved,
    pub(crate) origin: Origin,
}

/// A quantity on each time slice.
struct Column {
    key: &'static str,
    title: &'static str,
    is_correlator: bool,
    estimates: Vec<Option<Estimate>>,
}

/// The results of at least one file, at one mu.
pub(crate) struct PionResults {
    files: Vec<Measured>,
    /// The improvement coefficient of the axial current.
    ca: f64,
    /// Whether several files were given, even if only one could be measured.
    is_ensemble: bool,
}

impl PionResults {
    /// Each file has a result for each mu.
    pub(crate) fn of_each_mu(by_file: Vec<Vec<Measured>>, ca: f64, is_ensemble: bool) -> Vec<Self> {
        let empty = |_| Self { files: Vec::new(), ca, is_ensemble };
        let mut by_mu: Vec<_> = by_file[0].iter().map(empty).collect();
        for file in by_file {
            by_mu.iter_mut().zip(file).for_each(|(results, measured)| results.files.push(measured));
        }
        by_mu
    }

    pub(crate) fn mean(&self) -> Pion {
        self.pion_of(&Vec::from_iter(curves(&self.files).means().iter().map(|it| it.value)))
            .correlators
    }

    pub(crate) fn converged(&self) -> bool {
        self.files.iter().all(|it| it.solved.converged())
    }

    /// An error unless every file has converged.
    pub(crate) fn into_status(self) -> Result<()> {
        self.files.into_iter().try_for_each(|Measured { solved, origin, .. }| {
            if self.is_ensemble {
                solved.into_status().context(origin.gauge_file().to_owned())
            } else {
                solved.into_status()
            }
        })
    }

    pub(crate) fn json(&self) -> Value {
        if !self.is_ensemble {
            return self.json_of_file(0);
        }
        let mut report = json!({
            "mu": self.files[0].pion.correlators.mu,
            "converged": self.converged(),
            "files": Vec::from_iter((0..self.files.len()).map(|file| self.json_of_file(file))),
        });
        for Column { key, estimates, .. } in self.columns(&self.files) {
            report[key] = estimates.iter().map(|&it| Some(it?.value)).collect();
            report[format!("{key}_error")] = estimates.iter().map(|&it| it?.error).collect();
        }
        report
    }

    fn json_of_file(&self, file: usize) -> Value {
        let Measured { pion, solved, origin } = &self.files[file];
        let mut report = origin.added_to(solved.json());
        report["mu"] = pion.correlators.mu.into();
        for Column { key, estimates, .. } in self.columns(&self.files[file..=file]) {
            report[key] = estimates.iter().map(|&it| Some(it?.value)).collect();
        }
        report
    }

    /// Columns that `numpy.loadtxt` and gnuplot read as they are. In an ensemble each has its error next.
    pub(crate) fn print_table(&self) -> Result<()> {
        for file in &self.files {
            let name = if self.is_ensemble {
                format!("{}: ", file.origin.gauge_file())
            } else {
                String::new()
            };
            console::result(format_args!("# {name}{}", file.solved.summary()))?;
        }
        let columns = self.columns(&self.files);
        let print_row = |start: String, cells: &dyn Fn(&Column) -> [String; 2]| {
            let padded = columns.iter().map(|column| {
                let [value, error] = cells(column);
                let width = if column.is_correlator { 20 } else { 15 };
                let error = if self.is_ensemble { format!("{error:<10}") } else { String::new() };
                format!("{value:<width$} {error}")
            });
            console::result(format!("{start}  {}", String::from_iter(padded)).trim_end())
        };
        print_row("#  t".into(), &|column| [column.title.into(), "error".into()])?;
        (0..self.files[0].pion.correlators.correlator.len())
            .try_for_each(|t| print_row(format!("{t:4}"), &|column| column.cells(t)))
    }

    fn columns(&self, files: &[Measured]) -> [Column; 5] {
        let curves = curves(files);
        let derived = |key, title, derive: &dyn Fn(SmearedPion) -> Vec<Option<f64>>| Column {
            key,
            title,
            is_correlator: false,
            estimates: curves.derived_curve(|curve| derive(self.pion_of(curve))),
        };
        let correlator = |key, title, of: fn(Pion) -> Vec<f64>| Column {
            is_correlator: true,
            ..derived(key, title, &|pion| of(pion.correlators).into_iter().map(Some).collect())
        };
        [
            correlator("correlator", "correlator", |it| it.correlator),
            derived("effective_mass", "effective mass", &|it| it.effective_mass()),
            correlator("axial_correlator", "axial correlator", |it| it.axial_correlator),
            derived("pcac_mass", "PCAC mass", &|it| it.pcac_mass(self.ca)),
            derived("decay_constant", "decay constant", &|it| it.decay_constant()),
        ]
    }

    /// The pion that has one of [`curves`], or a mean of them.
    fn pion_of(&self, curve: &[f64]) -> SmearedPion {
        let (correlator, axial) = curve.split_at(curve.len() / 2);
        let mut pion = self.files[0].pion.clone();
        pion.correlators.correlator = correlator.into();
        pion.correlators.axial_correlator = axial.into();
        pion
    }
}

/// Both correlators of each file, one after the other, so that a jackknife keeps their correlation.
fn curves(files: &[Measured]) -> Curves {
    let joined = |pion: &Pion| [&pion.correlator[..], &pion.axial_correlator].concat();
    Curves(files.iter().map(|it| joined(&it.pion.correlators)).collect())
}

impl Column {
    /// The value and the error on a time slice, as text.
    fn cells(&self, t: usize) -> [String; 2] {
        let value = self.estimates[t].map_or(f64::NAN, |it| it.value);
        let error = self.estimates[t].and_then(|it| it.error).unwrap_or(f64::NAN);
        let value =
            if self.is_correlator { format!("{value:.12e}") } else { format!("{value:.6}") };
        [value, format!("{error:.2e}")]
    }
}
