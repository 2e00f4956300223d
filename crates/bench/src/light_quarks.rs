//! The cases on a thermalised field, near the critical kappa.

use twisted_clover::{
    Dirac, Extents, GaugeAction, GaugeField, Heatbath, Inverter, Lattice, Multigrid, Operator,
    Parameters, Result, Sites, SolveOptions, SolveReport, Solver, SpinorField, System,
};
use twisted_clover_oracle::{Links, volume};

use crate::list::{Case, Operation};
use crate::random_fields::{SPINOR_SEED, oracle_on};
use crate::repeated::{agree, of_each_process, random_spinors};
use crate::sample::{HostBuffer, Samples};
use crate::workload::Workload;

const BETA: f64 = 6.0;
const SWEEPS: u32 = 300;
pub(crate) const USUAL: Parameters = Parameters { kappa: 0.135196, mu: 0.0038, csw: 1.769 };
pub(crate) const LIGHT: Parameters = Parameters { mu: 0.0007, ..USUAL };
/// The quark of [`Operation::SplitCgIteration`].
const MIDDLING: Parameters = Parameters { mu: 0.05, ..USUAL };
const CHAIN_SEED: u64 = 1;
pub(crate) const TOLERANCE: f64 = 1e-10;
/// A whole solve by CG takes too long for a warm-up, and one to this uses the same kernels.
const WARM_UP_TOLERANCE: f64 = 1e-4;
/// The residual is not spread evenly, so that of a few sites may be this many times that of all.
const SAMPLE_SPREAD: f64 = 10.0;

/// A field from the heatbath, on the device and for the oracle.
pub(crate) struct Thermalised {
    pub(crate) gauge: GaugeField<f64>,
    links: Links,
}

impl Thermalised {
    pub(crate) fn new(lattice: &Lattice) -> Result<Self> {
        let mut chain = Heatbath::cold(lattice, GaugeAction::wilson(BETA), CHAIN_SEED)?;
        chain.run(SWEEPS)?;
        let gauge = chain.gauge()?;
        let links = Links::stored(lattice.extents().to_array(), gauge.to_vec()?);
        Ok(Self { gauge, links })
    }

    pub(crate) fn extents(&self) -> Extents {
        self.gauge.lattice().extents()
    }

    /// The same links on a lattice with these local extents, and so on each of its ranks.
    pub(crate) fn copied_to(&self, lattice: &Lattice) -> Result<Self> {
        let gauge = GaugeField::import(lattice, &agree(lattice, || self.gauge.to_vec())?)?;
        Ok(Self { gauge, links: self.links.clone() })
    }
}

pub(crate) struct LightQuarks {
    operation: Operation,
    links: Links,
    dirac: Dirac<f64>,
    multigrid: Option<Multigrid>,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
    report: Option<SolveReport>,
}

impl LightQuarks {
    pub(crate) fn new(case: Case, Thermalised { gauge, links }: &Thermalised) -> Result<Self> {
        let (operation, parameters) = match case.operation {
            operation @ (Operation::MultigridSolve | Operation::CgSolve) => (operation, USUAL),
            Operation::SplitCgIteration => (Operation::CgSolve, MIDDLING),
            Operation::SplitMultigridIteration => (Operation::MultigridSolveLight, LIGHT),
            Operation::SplitMultigridSetup => (Operation::MultigridSetup, LIGHT),
            operation => (operation, LIGHT),
        };
        let mut dirac = Dirac::new(gauge, parameters)?;
        let mut b = random_spinors(gauge.lattice(), Sites::All.batch(case.sources), SPINOR_SEED)?;
        // The solve of a zero source does nothing but give the coarse levels its mu.
        if operation == Operation::MultigridRetwist {
            b.set_zero()?;
        }
        let x = b.zeros_like()?;
        let multigrid = match operation {
            Operation::CgSolve | Operation::DefaultSolveLight => None,
            _ => Some(Multigrid::new(&mut dirac)?),
        };
        let links = links.clone();
        Ok(Self { operation, links, dirac, multigrid, b, x, report: None })
    }

    fn parameters(&self) -> Parameters {
        Parameters { mu: self.dirac.mu(), ..USUAL }
    }

    fn solve(&mut self, tolerance: f64) -> Result<()> {
        let mut options = SolveOptions::new(tolerance);
        options.solver = (self.operation == Operation::CgSolve).then_some(Solver::Cg);
        let inverter =
            Inverter::new(&mut self.dirac, &options).with_multigrid(self.multigrid.as_mut());
        self.report = Some(inverter.solve(System::Dirac, &self.b, &mut self.x)?);
        Ok(())
    }

    /// The largest `|M x - b| / |b|` of any source, by an operator that took no part in the solve.
    fn whole_residual(&self) -> Result<f64> {
        let mut residual = self.b.zeros_like()?;
        let mut dirac = Dirac::new(&self.dirac.gauge(), self.parameters())?;
        dirac.apply(Operator::Dirac, &self.x, &mut residual)?;
        largest_residual(&mut residual, &self.b, 1)
    }

    /// The residual on a few sites of each source, by the oracle.
    fn sampled_residual(&self, host: &mut HostBuffer) -> Result<f64> {
        let dirac = oracle_on(self.dirac.lattice(), self.links.clone(), self.parameters()).dirac();
        let solution = host.take(12 * volume(self.links.extents()))?;
        let mut samples = Samples::default();
        for source in 0..self.x.shape().sources {
            self.x.export_source(source, solution)?;
            samples.add_residual(&dirac, self.links.extents(), source, solution);
        }
        Ok(samples.relative_error())
    }
}

/// Whether a multigrid left a solve to CG although it has coarse levels.
pub(crate) fn has_given_up(multigrid: Option<&Multigrid>, report: Option<&SolveReport>) -> bool {
    let has_levels = multigrid.is_some_and(|it| !it.levels().is_empty());
    has_levels && report.is_some_and(|it| it.solver != Solver::Multigrid)
}

/// The largest `|image - b| / |b|` of any source of so many `flavours`. It overwrites `image`.
pub(crate) fn largest_residual(
    image: &mut SpinorField<f64>,
    b: &SpinorField<f64>,
    flavours: usize,
) -> Result<f64> {
    image.axpy(-1.0, b)?;
    let (residuals, sources) = (image.norms_squared()?, b.norms_squared()?);
    let norm = |squares: &[f64]| squares.iter().sum::<f64>().sqrt();
    let pairs = residuals.chunks(flavours).zip(sources.chunks(flavours));
    Ok(largest(pairs.map(|(residual, source)| norm(residual) / norm(source))))
}

/// Without its sign, a NaN is the largest of all.
pub(crate) fn largest(errors: impl IntoIterator<Item = f64>) -> f64 {
    errors.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap_or(0.0)
}

impl Workload for LightQuarks {
    fn warm_up(&mut self) -> Result<()> {
        match self.operation {
            // `new` has just made a multigrid.
            Operation::MultigridSetup => Ok(()),
            Operation::CgSolve => self.solve(WARM_UP_TOLERANCE),
            _ => self.call(),
        }
    }

    fn call(&mut self) -> Result<()> {
        match (self.operation, &mut self.multigrid) {
            (Operation::MultigridSetup, multigrid) => {
                // The old multigrid goes first, so that the peak is that of one.
                *multigrid = None;
                *multigrid = Some(Multigrid::new(&mut self.dirac)?);
                Ok(())
            }
            (Operation::DefaultSolveLight, _) => {
                // The old workspace goes first, so that the peak is that of one operator.
                self.dirac.free_workspace();
                self.dirac = Dirac::new(&self.dirac.gauge(), self.parameters())?;
                self.solve(TOLERANCE)
            }
            (Operation::MultigridRefresh, Some(multigrid)) => multigrid.refresh(&mut self.dirac),
            (Operation::MultigridRetwist, _) => {
                // The mu is always new, since going back to an earlier mu costs less.
                self.dirac.set_mu(1.01 * self.dirac.mu())?;
                self.solve(TOLERANCE)
            }
            _ => self.solve(TOLERANCE),
        }
    }

    /// A multigrid that was only rebuilt is judged by a solve with it.
    fn conclude(&mut self) -> Result<()> {
        use Operation::{MultigridRefresh, MultigridRetwist, MultigridSetup};
        if self.operation == MultigridRetwist {
            // However many calls were timed, the solve is at the mu that the set-up did not have.
            self.dirac.set_mu(USUAL.mu)?;
            self.b.set_random(SPINOR_SEED)?;
        }
        if let MultigridSetup | MultigridRetwist | MultigridRefresh = self.operation {
            self.solve(TOLERANCE)?;
        }
        Ok(())
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        if has_given_up(self.multigrid.as_ref(), self.report.as_ref()) {
            return Ok(f64::INFINITY);
        }
        let whole = self.whole_residual()?;
        // Real ranks draw different test vectors, so their solution repeats only to within its error,
        // which the oracle would take for a residual at the edges of a rank.
        if of_each_process(self.dirac.lattice(), whole)?.len() > 1 {
            return Ok(whole);
        }
        Ok(largest([whole, self.sampled_residual(host)? / SAMPLE_SPREAD]))
    }

    fn iterations(&self) -> Option<u64> {
        self.report.as_ref().map(|report| report.iterations)
    }
}
