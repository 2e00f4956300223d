//! The solve by CG on random links, from a host source to a host solution.

use twisted_clover::{
    Dirac, InnerPrecision, Lattice, LinkPrecision, Result, Sites, SolveOptions, Solver, SpinorField,
};
use twisted_clover_oracle::{Complex64, volume};

use crate::list::Case;
use crate::operators::{hop_bytes, schur_bytes};
use crate::random_fields::{DIRAC, gauge, oracle, random_and_zeros};
use crate::sample::{HostBuffer, Samples, host_zeros};
use crate::workload::Workload;

pub(crate) const SOLVE_TOLERANCE: f64 = 3e-10;

struct Solve {
    dirac: Dirac<f64>,
    options: SolveOptions,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
    host_b: Vec<Complex64>,
    host_x: Vec<Complex64>,
    iterations: u64,
    bytes_per_iteration: usize,
}

pub(crate) fn solve<Inner: LinkPrecision>(
    case: Case,
    lattice: &Lattice,
    inner: InnerPrecision,
) -> Result<Box<dyn Workload>> {
    let bytes_per_iteration = iteration_bytes::<Inner>(lattice, case.sources)?;
    let (b, x) = random_and_zeros(lattice, Sites::All, Sites::All, case.sources)?;
    let host_b = b.to_vec()?;
    Ok(Box::new(Solve {
        dirac: Dirac::new(&gauge(lattice)?, DIRAC)?,
        options: SolveOptions::new(SOLVE_TOLERANCE)
            .with_solver(Solver::Cg)
            .with_inner_precision(inner),
        b,
        x,
        host_x: host_zeros(host_b.len())?,
        host_b,
        iterations: 0,
        bytes_per_iteration,
    }))
}

/// What the Schur operator and its adjoint move. The vector updates are not counted.
fn iteration_bytes<P: LinkPrecision>(lattice: &Lattice, sources: usize) -> Result<usize> {
    let gauge = gauge::<P>(lattice)?;
    let hop_bytes = hop_bytes(&gauge, &Dirac::new(&gauge, DIRAC)?);
    let field_bytes = sources * SpinorField::<P>::zeros(lattice, Sites::Even)?.bytes();
    Ok(2 * (schur_bytes(hop_bytes, field_bytes) + 2 * field_bytes))
}

impl Workload for Solve {
    fn call(&mut self) -> Result<()> {
        self.b.overwrite(&self.host_b)?;
        self.iterations = self.dirac.solve(&self.b, &mut self.x, &self.options)?.iterations;
        self.x.export(&mut self.host_x)
    }

    fn bytes(&self) -> usize {
        self.iterations as usize * self.bytes_per_iteration
    }

    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let lattice = self.dirac.lattice();
        let extents = lattice.extents().to_array();
        let dirac = oracle(lattice).dirac();
        let mut samples = Samples::default();
        for (source, solution) in self.host_x.chunks(12 * volume(extents)).enumerate() {
            samples.add_residual(&dirac, extents, source, solution);
        }
        Ok(samples.relative_error())
    }

    fn iterations(&self) -> Option<u64> {
        Some(self.iterations)
    }
}
