//! Site operators on a caller's device arrays, which hold one site after another.

use twisted_clover::{
    CloverField, Complex, DeviceBuffer, Lattice, Real, Result, SiteOperator, Sites, SpinorField,
};
use twisted_clover_oracle::Map;

use crate::list::{Case, Operation};
use crate::random_fields::{CLOVER, DIRAC, SPINOR_SEED, gauge, oracle};
use crate::sample::{HostBuffer, sampled_error};
use crate::workload::Workload;

struct AppliedToArrays<R: Real> {
    operator: SiteOperator<R>,
    input: DeviceBuffer<Complex<R>>,
    output: DeviceBuffer<Complex<R>>,
    /// The input at first, and the output at the end.
    field: SpinorField<R>,
    expected: Map,
    clover_bytes: usize,
}

pub(crate) fn on_arrays<R: Real>(case: Case, lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let clover = CloverField::<f64>::from_gauge(&gauge::<f64>(lattice)?, CLOVER)?.convert::<R>()?;
    let (operator, expected) = match case.operation {
        Operation::TwistArrays => (clover.twist(DIRAC.mu)?, oracle(lattice).site().twist()),
        _ => (clover.twist_inverse(DIRAC.mu)?, oracle(lattice).site().twist_inverse()),
    };
    let field = SpinorField::random(lattice, Sites::All, SPINOR_SEED)?;
    let zeros = || DeviceBuffer::zeros(lattice.device(), 12 * lattice.local_sites(Sites::All));
    let (mut input, output) = (zeros()?, zeros()?);
    field.export(&mut input.array()?)?;
    let clover_bytes = clover.bytes();
    Ok(Box::new(AppliedToArrays { operator, input, output, field, expected, clover_bytes }))
}

impl<R: Real> Workload for AppliedToArrays<R> {
    fn call(&mut self) -> Result<()> {
        self.operator.apply_to_arrays(Sites::All, &self.input.array()?, &mut self.output.array()?)
    }

    fn conclude(&mut self) -> Result<()> {
        self.field.overwrite(&self.output.array()?)
    }

    fn bytes(&self) -> usize {
        2 * self.field.bytes() + self.clover_bytes
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        sampled_error(&self.field, &self.expected, SPINOR_SEED, host)
    }
}
