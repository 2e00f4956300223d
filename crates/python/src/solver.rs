//! Solves, the multigrid, and what a rational approximation needs.

use pyo3::prelude::*;
use twisted_clover::{self as tc, Equations, Inverter, Shift, SolveOptions};

use crate::choice;
use crate::dirac::Dirac;
use crate::error::Result;
use crate::exclusive::Exclusive;
use crate::progress::ProgressCallback;
use crate::report::{self, Outcome, SolveReport, SourceReport, Spectrum};
use crate::spinor::Spinor;

/// The attributes of the package's class `SolveOptions`.
#[derive(FromPyObject)]
pub(crate) struct Options {
    tolerance: f64,
    is_absolute: bool,
    max_iterations: u64,
    solver: Option<String>,
    batch: Option<usize>,
    inner_precision: String,
    use_initial_guess: bool,
    slice_tolerance: Option<f64>,
    native_multigrid: Option<Py<Multigrid>>,
    native_progress: Option<Py<PyAny>>,
}

impl Options {
    /// Gives `work` an inverter with these options, and runs it without the GIL.
    pub(crate) fn run<T: Send>(
        self,
        py: Python<'_>,
        dirac: &Dirac,
        work: impl FnOnce(Inverter<'_>) -> Result<T> + Send,
    ) -> Result<T> {
        let mut options = SolveOptions::new(self.tolerance)
            .with_absolute(self.is_absolute)
            .with_max_iterations(self.max_iterations)
            .with_batch(self.batch)
            .with_inner_precision(choice::inner_precision(&self.inner_precision)?)
            .with_initial_guess(self.use_initial_guess)
            .with_slice_tolerance(self.slice_tolerance);
        options.solver = self.solver.as_deref().map(choice::solver).transpose()?;
        let mut callback = ProgressCallback::new(self.native_progress);
        let result = py.detach(|| {
            let mut dirac = dirac.0.write()?;
            let multigrid = self.native_multigrid.as_ref().map(|it| it.get().0.write());
            let mut multigrid = multigrid.transpose()?;
            let inverter = Inverter::new(dirac.typed_mut()?, &options)
                .with_multigrid(multigrid.as_deref_mut())
                .with_progress(|now| callback.call(SourceReport::from(now)));
            work(inverter)
        });
        callback.finish().and(result)
    }

    fn solve(
        self,
        py: Python<'_>,
        dirac: &Dirac,
        equations: Equations<'_>,
        b: &Spinor,
        x: &Spinor,
    ) -> Result<Outcome<SolveReport>> {
        self.run(py, dirac, |inverter| {
            let (b, mut x) = (b.0.read()?, x.0.write()?);
            report::of_solve(inverter.solve(equations, b.typed()?, x.typed_mut()?))
        })
    }
}

#[pyfunction]
pub(crate) fn solve(
    py: Python<'_>,
    dirac: &Dirac,
    system: &str,
    rho: f64,
    b: &Spinor,
    x: &Spinor,
    options: Options,
) -> Result<Outcome<SolveReport>> {
    options.solve(py, dirac, choice::system(system, rho)?.into(), b, x)
}

/// Each shift comes with its tolerance.
#[pyfunction]
pub(crate) fn solve_shifted(
    py: Python<'_>,
    dirac: &Dirac,
    rho: f64,
    shifts: Vec<(f64, f64)>,
    b: &Spinor,
    x: &Spinor,
    options: Options,
) -> Result<Outcome<SolveReport>> {
    let shifts: Vec<_> =
        shifts.iter().map(|&(value, tolerance)| Shift::with_tolerance(value, tolerance)).collect();
    options.solve(py, dirac, Equations::Shifted { rho, shifts: &shifts }, b, x)
}

#[pyfunction]
pub(crate) fn spectrum(
    py: Python<'_>,
    dirac: &Dirac,
    parity: &str,
    rho: f64,
    options: Options,
) -> Result<Outcome<Spectrum>> {
    let parity = choice::parity(parity)?;
    options.run(py, dirac, |inverter| report::of_spectrum(inverter.spectrum(parity, rho)))
}

#[derive(IntoPyObject)]
pub(crate) struct Zolotarev {
    normalisation: f64,
    error: f64,
    zeros: Vec<f64>,
    shifts: Vec<f64>,
    residues: Vec<f64>,
    heatbath_residues: Vec<f64>,
}

#[pyfunction]
pub(crate) fn zolotarev(degree: usize, lowest: f64, highest: f64) -> Result<Zolotarev> {
    let tc::Zolotarev { normalisation, rational, error, .. } =
        tc::Zolotarev::new(degree, lowest..=highest)?;
    Ok(Zolotarev {
        normalisation,
        error,
        zeros: rational.zeros().to_vec(),
        shifts: rational.shifts().to_vec(),
        residues: rational.residues(),
        heatbath_residues: rational.heatbath_residues(),
    })
}

#[pyclass(frozen, module = "twisted_clover._native")]
pub(crate) struct Multigrid(Exclusive<tc::Multigrid>);

#[pymethods]
impl Multigrid {
    #[new]
    fn new(py: Python<'_>, dirac: &Dirac, progress: Option<Py<PyAny>>) -> Result<Self> {
        let mut callback = ProgressCallback::new(progress);
        let outcome = py.detach(|| -> Result<_> {
            let progress = |passes| callback.call(passes);
            Ok(tc::Multigrid::new_with_progress(dirac.0.write()?.typed_mut()?, progress)?)
        });
        callback.finish()?;
        Ok(Self(Exclusive::new("multigrid", outcome?)))
    }

    fn set_up(&self, py: Python<'_>, dirac: &Dirac, progress: Option<Py<PyAny>>) -> Result<()> {
        let mut callback = ProgressCallback::new(progress);
        let outcome = py.detach(|| {
            let progress = |passes| callback.call(passes);
            Ok(self.0.write()?.set_up_with_progress(dirac.0.write()?.typed_mut()?, progress)?)
        });
        callback.finish().and(outcome)
    }

    fn refresh(&self, py: Python<'_>, dirac: &Dirac) -> Result<()> {
        py.detach(|| Ok(self.0.write()?.refresh(dirac.0.write()?.typed_mut()?)?))
    }

    fn free_workspace(&self, py: Python<'_>) -> Result<()> {
        py.detach(|| self.0.write().map(|mut it| it.free_workspace()))
    }

    fn levels(&self) -> Result<Vec<[usize; 4]>> {
        Ok(self.0.read()?.levels().into_iter().map(tc::Extents::to_array).collect())
    }
}
