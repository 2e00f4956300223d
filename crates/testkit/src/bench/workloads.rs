//! For each case: its fields, the call that is timed, the bytes that it moves and its error.

use num_complex::Complex64;
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{
    CloverField, CloverParameters, Dirac, Error, Fixed16, GaugeField, InnerPrecision, Lattice,
    LinkPrecision, Operator, Parameters, Precision, Result, Sites, SoftF64, SolveOptions,
    SpinorField, f16,
};

use super::coordinates::Coordinates;
use super::heatbath::Sweep;
use super::sample::{HostBuffer, host_zeros, sampled_error, sampled_sites};
use super::{Case, Operation, arrays, doublet, forces};
use crate::measure::pairwise_sum;
use crate::{Basis, Boundary, Links, Map, Parity, SiteMatrix, norm_squared, relative_error};
use crate::{site_at, source_seed, spinor_formula, spinor_stored, volume};

const KAPPA: f64 = 0.134;
pub(super) const MU: f64 = 0.003;
const CSW: f64 = 1.69;
const DIRAC: Parameters = Parameters { kappa: KAPPA, mu: MU, csw: CSW };
pub(super) const CLOVER: CloverParameters = CloverParameters { kappa: KAPPA, csw: CSW };
pub(super) const ROUGHNESS: f64 = 0.35;
pub(super) const LINK_SEED: u64 = 1;
pub(super) const SPINOR_SEED: u64 = 2;
pub(super) const SOLVE_TOLERANCE: f64 = 3e-10;
pub(super) const NO_SUCH_CASE: Error = Error::Unsupported("this benchmark in this precision");

pub(super) trait Workload {
    /// Loads the kernels and allocates the workspace.
    fn warm_up(&mut self) -> Result<()> {
        self.call()
    }

    /// What is timed.
    fn call(&mut self) -> Result<()>;

    /// Comes between the last call and the questions about its result.
    fn conclude(&mut self) -> Result<()> {
        Ok(())
    }

    /// What one call must read and write; 0 where that is not counted.
    fn bytes(&self) -> usize;

    /// The relative error of the last call's result, by the oracle.
    fn error(&self, host: &mut HostBuffer) -> Result<f64>;

    fn iterations(&self) -> Option<u64> {
        None
    }

    fn peak_bytes(&self) -> Option<usize> {
        None
    }
}

pub(super) type Outcome = Result<Box<dyn Workload>>;

pub(super) fn prepare(case: Case, lattice: &Lattice, host: &mut HostBuffer) -> Outcome {
    use Operation::*;
    match (case.operation, case.precision) {
        (CoordinatesMagic, _) => Ok(Box::new(Coordinates::new(lattice, true))),
        (CoordinatesHardware, _) => Ok(Box::new(Coordinates::new(lattice, false))),
        (HopInverseHaloDevice | HopInverseHaloHost, _) => stencil::<f32>(case, lattice),
        (Copy, _) => copy(case, lattice),
        (Heatbath, _) => Ok(Box::new(Sweep::new(lattice)?)),
        (DoubletTwistInverse | DoubletHopInverse | DoubletSchur, _) => {
            doublet::prepare(case, lattice)
        }
        (ForceDeterminant | ForceDoublet | ForceIwasaki | LinkUpdate, _) => {
            forces::prepare(case, lattice)
        }
        (TwistArrays | TwistInverseArrays, _) => arrays::prepare(case, lattice),
        (Norm, _) => norm(lattice),
        (CloverBuild, PrecisionTag::F64) => clover_build::<f64>(lattice),
        (CloverBuild, PrecisionTag::F32) => clover_build::<f32>(lattice),
        (HopInverse | SchurSymmetric, PrecisionTag::F64) => stencil::<f64>(case, lattice),
        (HopInverse | SchurSymmetric, PrecisionTag::F32) => stencil::<f32>(case, lattice),
        (HopInverse | SchurSymmetric, PrecisionTag::Fixed16) => stencil::<Fixed16>(case, lattice),
        (Solve, PrecisionTag::F32) => solve::<f32>(case, lattice, InnerPrecision::F32),
        (Solve, PrecisionTag::Fixed16) => solve::<Fixed16>(case, lattice, InnerPrecision::Fixed16),
        (CloverBuild | HopInverse | SchurSymmetric | Solve, _) => Err(NO_SUCH_CASE),
        (_, PrecisionTag::F64) => site_operator::<f64>(case, lattice, host),
        (_, PrecisionTag::F32) => site_operator::<f32>(case, lattice, host),
        (_, PrecisionTag::Fixed16) => site_operator::<Fixed16>(case, lattice, host),
        (_, PrecisionTag::F16) => site_operator::<f16>(case, lattice, host),
        (_, PrecisionTag::SoftF64) => site_operator::<SoftF64>(case, lattice, host),
        _ => Err(NO_SUCH_CASE),
    }
}

pub(super) fn gauge<P: LinkPrecision>(lattice: &Lattice) -> Result<GaugeField<P>> {
    GaugeField::random(lattice, LINK_SEED, ROUGHNESS)
}

pub(super) fn oracle(lattice: &Lattice) -> crate::Operator {
    oracle_with(lattice, DIRAC)
}

pub(super) fn oracle_with(
    lattice: &Lattice,
    Parameters { kappa, mu, csw }: Parameters,
) -> crate::Operator {
    let boundary = Boundary::Antiperiodic;
    let basis = Basis::DeGrandRossi;
    crate::Operator::new(
        Links::formula(lattice.extents().to_array(), LINK_SEED, ROUGHNESS),
        crate::Parameters { kappa, mu, csw, boundary, basis },
    )
}

/// A linear map, applied to random spinors.
struct Applied<P: Precision, F> {
    input: SpinorField<P>,
    output: SpinorField<P>,
    apply: F,
    expected: Map,
    /// What it moves besides reading its input and writing its output, once each.
    other_bytes: usize,
}

impl<P: Precision, F> Workload for Applied<P, F>
where
    F: FnMut(&SpinorField<P>, &mut SpinorField<P>) -> Result<()>,
{
    fn call(&mut self) -> Result<()> {
        (self.apply)(&self.input, &mut self.output)
    }

    fn bytes(&self) -> usize {
        self.input.bytes() + self.output.bytes() + self.other_bytes
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        sampled_error(&self.output, &self.expected, SPINOR_SEED, host)
    }
}

pub(super) fn random_and_zeros<P: Precision>(
    lattice: &Lattice,
    [from, to]: [Sites; 2],
    sources: usize,
) -> Result<(SpinorField<P>, SpinorField<P>)> {
    let input = SpinorField::random(lattice, from.batch(sources), SPINOR_SEED)?;
    Ok((input, SpinorField::zeros(lattice, to.batch(sources))?))
}

fn copy(case: Case, lattice: &Lattice) -> Outcome {
    let (input, output) = random_and_zeros::<f64>(lattice, [Sites::All; 2], case.sources)?;
    let expected = Map::per_site(case.extents.to_array(), |_| SiteMatrix::identity());
    let apply = |input: &SpinorField<f64>, output: &mut SpinorField<f64>| output.copy_from(input);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes: 0 }))
}

fn site_operator<P: Precision>(case: Case, lattice: &Lattice, host: &mut HostBuffer) -> Outcome {
    use Operation::{Twist, TwistGeneral, TwistInverseGeneral, TwistInverseStored};
    let compact = CloverField::<f64>::from_gauge(&gauge::<f64>(lattice)?, CLOVER)?;
    let clover: CloverField<P> = if let TwistGeneral | TwistInverseGeneral = case.operation {
        let packed: &mut [f64] =
            bytemuck::cast_slice_mut(host.take(36 * lattice.local_sites(Sites::All))?);
        compact.export(packed)?;
        CloverField::import(lattice, KAPPA, packed)?
    } else {
        compact.convert()?
    };
    let dense = oracle(lattice);
    let mut term_bytes = clover.bytes();
    let (operator, expected) = match case.operation {
        Twist | TwistGeneral => (clover.twist(MU)?, dense.site().twist()),
        TwistInverseStored => {
            let before = lattice.device().memory_use().bytes;
            let operator = clover.stored_inverse(MU)?.operator().clone();
            term_bytes += lattice.device().memory_use().bytes - before;
            (operator, dense.site().twist_inverse())
        }
        _ => (clover.twist_inverse(MU)?, dense.site().twist_inverse()),
    };
    let (input, output) = random_and_zeros(lattice, [Sites::Even; 2], case.sources)?;
    let apply = move |input: &_, output: &mut _| operator.apply(input, output);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes: term_bytes / 2 }))
}

/// The links and the clover term that one parity of T^-1 H reads.
pub(super) fn hop_bytes<P: LinkPrecision>(gauge: &GaugeField<P>, dirac: &Dirac<P>) -> usize {
    gauge.bytes() + dirac.clover().bytes() / 2
}

/// Two hops, a field written and read between them, and the input read a second time.
pub(super) fn schur_bytes(hop_bytes: usize, field_bytes: usize) -> usize {
    2 * hop_bytes + 3 * field_bytes
}

fn stencil<P: LinkPrecision>(case: Case, lattice: &Lattice) -> Outcome {
    let gauge = gauge::<P>(lattice)?;
    let dense = oracle(lattice);
    let mut dirac = Dirac::new(&gauge, DIRAC)?;
    let is_hop = case.operation != Operation::SchurSymmetric;
    let from = if is_hop { Sites::Odd } else { Sites::Even };
    let (input, output) = random_and_zeros(lattice, [from, Sites::Even], case.sources)?;
    let hop_bytes = hop_bytes(&gauge, &dirac);
    let (operator, expected, other_bytes) = if is_hop {
        (Operator::HopInverse, dense.site().twist_inverse() * dense.hop(), hop_bytes)
    } else {
        let expected = dense.schur_symmetric(Parity::Even, 0.0);
        (Operator::SymmetricSchur { rho: 0.0 }, expected, schur_bytes(hop_bytes, input.bytes()))
    };
    let apply = move |input: &_, output: &mut _| dirac.apply(operator, input, output);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes }))
}

struct CloverBuild<P: LinkPrecision> {
    gauge: GaugeField<P>,
    clover: CloverField<P>,
}

fn clover_build<P: LinkPrecision>(lattice: &Lattice) -> Outcome {
    // It starts from the unit field, so that only the timed call can make it right.
    let clover = CloverField::from_gauge(&GaugeField::<P>::random(lattice, 0, 0.0)?, CLOVER)?;
    Ok(Box::new(CloverBuild::<P> { gauge: gauge(lattice)?, clover }))
}

impl<P: LinkPrecision> Workload for CloverBuild<P> {
    fn call(&mut self) -> Result<()> {
        self.clover.rebuild(&self.gauge)
    }

    fn bytes(&self) -> usize {
        self.gauge.bytes() + self.clover.bytes()
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let lattice = self.gauge.lattice();
        let mut psi = SpinorField::random(lattice, Sites::All, SPINOR_SEED)?;
        self.clover.twist(MU)?.apply_in_place(&mut psi)?;
        sampled_error(&psi, &oracle(lattice).site().twist(), SPINOR_SEED, host)
    }
}

struct Norm {
    psi: SpinorField<f64>,
    squared: f64,
}

fn norm(lattice: &Lattice) -> Outcome {
    let psi = SpinorField::random(lattice, Sites::All, SPINOR_SEED)?;
    Ok(Box::new(Norm { psi, squared: 0.0 }))
}

impl Workload for Norm {
    fn call(&mut self) -> Result<()> {
        self.squared = self.psi.norm_squared()?;
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.psi.bytes()
    }

    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let extents = self.psi.lattice().extents().to_array();
        let psi = spinor_formula(extents, SPINOR_SEED);
        let term = |index| norm_squared(&psi(site_at(extents, index))).into();
        Ok(relative_error(&[self.squared.into()], &[pairwise_sum(0, volume(extents), &term)]))
    }
}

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

fn solve<Inner: LinkPrecision>(case: Case, lattice: &Lattice, inner: InnerPrecision) -> Outcome {
    let bytes_per_iteration = iteration_bytes::<Inner>(lattice, case.sources)?;
    let (b, x) = random_and_zeros(lattice, [Sites::All; 2], case.sources)?;
    let host_b = b.to_vec()?;
    Ok(Box::new(Solve {
        dirac: Dirac::new(&gauge(lattice)?, DIRAC)?,
        options: SolveOptions::new(SOLVE_TOLERANCE).with_inner_precision(inner),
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
        let (mut found, mut expected) = (Vec::new(), Vec::new());
        for (source, solution) in self.host_x.chunks(12 * volume(extents)).enumerate() {
            let seed = source_seed(extents, SPINOR_SEED, source);
            for site in sampled_sites(extents, Sites::All) {
                found.extend(dirac.at(site, &spinor_stored(extents, solution)));
                expected.extend(spinor_formula(extents, seed)(site));
            }
        }
        Ok(relative_error(&found, &expected))
    }

    fn iterations(&self) -> Option<u64> {
        Some(self.iterations)
    }
}
