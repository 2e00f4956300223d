//! The cases on `S† S` of the odd sites of a thermalised field, as an HMC has them.

use twisted_clover::{
    Dirac, InnerPrecision, Multigrid, Operator, Parity, Result, Sites, SolveOptions, SolveReport,
    Spectrum, SpinorField, System,
};

use crate::doublet::heavy_doublet;
use crate::light_quarks::{LIGHT, TOLERANCE, Thermalised, has_given_up, largest, largest_residual};
use crate::list::{Case, Operation};
use crate::random_fields::SPINOR_SEED;
use crate::sample::HostBuffer;
use crate::workload::{NO_SUCH_CASE, Workload};

const SHIFTS: [f64; 10] =
    [4.67e-6, 5.71e-5, 2.79e-4, 1.17e-3, 4.7e-3, 0.0188, 0.0754, 0.307, 1.35, 8.42];
pub(crate) const SPECTRUM_TOLERANCE: f64 = 1e-2;

fn options(case: Case) -> Result<SolveOptions> {
    let precision = case.precision.to_inner().ok_or(NO_SUCH_CASE)?;
    Ok(SolveOptions::new(TOLERANCE).with_inner_precision(precision))
}

/// Many shifts of the doublet, or one light flavour. Both have the light quark's multigrid.
pub(crate) struct NormalSolve {
    dirac: Dirac<f64>,
    multigrid: Multigrid,
    shifts: &'static [f64],
    options: SolveOptions,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
    report: Option<SolveReport>,
}

impl NormalSolve {
    pub(crate) fn new(case: Case, field: &Thermalised) -> Result<Self> {
        let lattice = field.gauge.lattice();
        let mut light = Dirac::new(&field.gauge, LIGHT)?;
        let multigrid = Multigrid::new(&mut light)?;
        let (dirac, shifts, spinors) = if case.operation == Operation::Multishift {
            (heavy_doublet(&field.gauge)?, &SHIFTS[..], 2 * case.sources)
        } else {
            (light, &[0.0][..], case.sources)
        };
        let b = SpinorField::random(lattice, Sites::Odd.batch(spinors), SPINOR_SEED)?;
        let x = SpinorField::zeros(lattice, Sites::Odd.batch(spinors * shifts.len()))?;
        Ok(Self { dirac, multigrid, shifts, options: options(case)?, b, x, report: None })
    }

    fn is_doublet(&self) -> bool {
        self.dirac.epsilon().is_some()
    }
}

impl Workload for NormalSolve {
    fn warm_up(&mut self) -> Result<()> {
        self.call()
    }

    fn call(&mut self) -> Result<()> {
        let is_doublet = self.is_doublet();
        let Self { dirac, multigrid, b, x, options, .. } = self;
        self.report = Some(match is_doublet {
            true => multigrid.solve_shifted(dirac, 0.0, self.shifts, b, x, options)?,
            false => multigrid.solve_system(dirac, System::Normal { rho: 0.0 }, b, x, options)?,
        });
        Ok(())
    }

    /// The largest residual, by an operator that took no part in the solve.
    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        if !self.is_doublet() && has_given_up(Some(&self.multigrid), self.report.as_ref()) {
            return Ok(f64::INFINITY);
        }
        let mut dirac = self.dirac.convert::<f64>()?;
        let schur = Operator::Schur { rho: 0.0 };
        let flavours = if self.is_doublet() { 2 } else { 1 };
        let spinors = self.b.shape().sources;
        let mut x = self.b.zeros_like()?;
        let mut image = self.b.zeros_like()?;
        let mut residual = self.b.zeros_like()?;
        let mut errors = Vec::new();
        for (k, &shift) in self.shifts.iter().enumerate() {
            x.copy_sources_from(0, &self.x, k * spinors..(k + 1) * spinors)?;
            dirac.apply(schur, &x, &mut image)?;
            dirac.apply_adjoint(schur, &image, &mut residual)?;
            residual.axpy(shift, &x)?;
            errors.push(largest_residual(&mut residual, &self.b, flavours)?);
        }
        Ok(largest(errors))
    }

    /// The iterations of all shifts together.
    fn iterations(&self) -> Option<u64> {
        let all = self.report.as_ref()?.sources.iter().map(|source| source.iterations);
        if self.shifts.len() > 1 { Some(all.sum()) } else { all.max() }
    }
}

/// The ends of the doublet's spectrum, with the light quark's multigrid.
pub(crate) struct DoubletSpectrum {
    dirac: Dirac<f64>,
    multigrid: Multigrid,
    options: SolveOptions,
    ends: Option<Spectrum>,
}

impl DoubletSpectrum {
    pub(crate) fn new(case: Case, field: &Thermalised) -> Result<Self> {
        let options = options(case)?.with_tolerance(SPECTRUM_TOLERANCE);
        let multigrid = Multigrid::new(&mut Dirac::new(&field.gauge, LIGHT)?)?;
        Ok(Self { dirac: heavy_doublet(&field.gauge)?, multigrid, options, ends: None })
    }
}

impl Workload for DoubletSpectrum {
    fn warm_up(&mut self) -> Result<()> {
        let options = self.options.with_tolerance(10.0);
        self.multigrid.spectrum(&mut self.dirac, Parity::Odd, 0.0, &options).map(drop)
    }

    fn call(&mut self) -> Result<()> {
        self.ends =
            Some(self.multigrid.spectrum(&mut self.dirac, Parity::Odd, 0.0, &self.options)?);
        Ok(())
    }

    /// The error against a run without a multigrid, in `f32`, to a tenth of the tolerance.
    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let Some(ends) = self.ends else { return Ok(f64::INFINITY) };
        let options =
            SolveOptions::new(SPECTRUM_TOLERANCE / 10.0).with_inner_precision(InnerPrecision::F32);
        let better = self.dirac.convert::<f64>()?.spectrum(Parity::Odd, 0.0, &options)?;
        Ok(largest([ends.lowest / better.lowest - 1.0, ends.highest / better.highest - 1.0]))
    }

    fn iterations(&self) -> Option<u64> {
        self.ends.map(|ends| ends.iterations)
    }
}
