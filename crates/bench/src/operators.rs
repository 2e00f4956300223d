//! The cases that apply one operator of one flavour, and the copy, the norm and the clover build.

use twisted_clover::{
    CloverField, Dirac, GaugeField, Lattice, LinkPrecision, Operator, Precision, Result, Sites,
    SpinorField,
};
use twisted_clover_oracle::{
    Map, Parity, SiteMatrix, norm_squared, pairwise_sum, relative_error, site_at, spinor_formula,
    volume,
};

use crate::list::{Case, Operation};
use crate::random_fields::{CLOVER, DIRAC, SPINOR_SEED, gauge, oracle, random_and_zeros};
use crate::sample::{Expected, HostBuffer, image_of_random, sampled_error, sampled_error_from};
use crate::workload::Workload;

/// A linear map, applied to random spinors.
pub(crate) struct Applied<P: Precision, F> {
    pub(crate) input: SpinorField<P>,
    pub(crate) output: SpinorField<P>,
    pub(crate) apply: F,
    pub(crate) expected: Expected,
    /// What a call moves besides reading its input and writing its output, once each.
    pub(crate) other_bytes: usize,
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
        sampled_error_from(&self.output, host, &self.expected)
    }
}

pub(crate) fn copy(case: Case, lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let (input, output) = random_and_zeros::<f64>(lattice, Sites::All, Sites::All, case.sources)?;
    let identity = Map::per_site(case.extents.to_array(), |_| SiteMatrix::identity());
    let expected = image_of_random(lattice, identity, SPINOR_SEED);
    let apply = |input: &SpinorField<f64>, output: &mut SpinorField<f64>| output.copy_from(input);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes: 0 }))
}

pub(crate) fn site_operator<P: Precision>(
    case: Case,
    lattice: &Lattice,
    host: &mut HostBuffer,
) -> Result<Box<dyn Workload>> {
    use Operation::{Twist, TwistGeneral, TwistInverseGeneral, TwistInverseStored};
    let compact = CloverField::<f64>::from_gauge(&gauge::<f64>(lattice)?, CLOVER)?;
    let clover: CloverField<P> = if let TwistGeneral | TwistInverseGeneral = case.operation {
        let packed: &mut [f64] =
            bytemuck::cast_slice_mut(host.take(36 * lattice.local_sites(Sites::All))?);
        compact.export(packed)?;
        CloverField::import(lattice, DIRAC.kappa, packed)?
    } else {
        compact.convert()?
    };
    let dense = oracle(lattice);
    let mut term_bytes = clover.bytes();
    let (operator, expected) = match case.operation {
        Twist | TwistGeneral => (clover.twist(DIRAC.mu)?, dense.site().twist()),
        TwistInverseStored => {
            let before = lattice.device().memory_use().bytes;
            let operator = clover.stored_inverse(DIRAC.mu)?.operator().clone();
            term_bytes += lattice.device().memory_use().bytes - before;
            (operator, dense.site().twist_inverse())
        }
        _ => (clover.twist_inverse(DIRAC.mu)?, dense.site().twist_inverse()),
    };
    let (input, output) = random_and_zeros(lattice, Sites::Even, Sites::Even, case.sources)?;
    let expected = image_of_random(lattice, expected, SPINOR_SEED);
    let apply = move |input: &_, output: &mut _| operator.apply(input, output);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes: term_bytes / 2 }))
}

/// The links and the clover term that one parity of T^-1 H reads.
pub(crate) fn hop_bytes<P: LinkPrecision>(gauge: &GaugeField<P>, dirac: &Dirac<P>) -> usize {
    gauge.bytes() + dirac.clover().bytes() / 2
}

/// Two hops, a field written and read between them, and the input read a second time.
pub(crate) fn schur_bytes(hop_bytes: usize, field_bytes: usize) -> usize {
    2 * hop_bytes + 3 * field_bytes
}

pub(crate) fn stencil<P: LinkPrecision>(
    case: Case,
    lattice: &Lattice,
) -> Result<Box<dyn Workload>> {
    let gauge = gauge::<P>(lattice)?;
    let dense = oracle(lattice);
    let mut dirac = Dirac::new(&gauge, DIRAC)?;
    let is_hop = case.operation != Operation::SchurSymmetric;
    let from = if is_hop { Sites::Odd } else { Sites::Even };
    let (input, output) = random_and_zeros(lattice, from, Sites::Even, case.sources)?;
    let hop_bytes = hop_bytes(&gauge, &dirac);
    let (operator, expected, other_bytes) = if is_hop {
        (Operator::HopInverse, dense.site().twist_inverse() * dense.hop(), hop_bytes)
    } else {
        let expected = dense.schur_symmetric(Parity::Even, 0.0);
        (Operator::SymmetricSchur { rho: 0.0 }, expected, schur_bytes(hop_bytes, input.bytes()))
    };
    let expected = image_of_random(lattice, expected, SPINOR_SEED);
    let apply = move |input: &_, output: &mut _| dirac.apply(operator, input, output);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes }))
}

struct CloverBuild<P: LinkPrecision> {
    gauge: GaugeField<P>,
    clover: CloverField<P>,
}

pub(crate) fn clover_build<P: LinkPrecision>(lattice: &Lattice) -> Result<Box<dyn Workload>> {
    // The term starts from the unit field, so that only the timed call can make it right.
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
        self.clover.twist(DIRAC.mu)?.apply_in_place(&mut psi)?;
        sampled_error(&psi, &oracle(lattice).site().twist(), SPINOR_SEED, host)
    }
}

struct Norm {
    psi: SpinorField<f64>,
    squared: f64,
}

pub(crate) fn norm(lattice: &Lattice) -> Result<Box<dyn Workload>> {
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
