//! The workload of each case that needs no thermalised field.

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Fixed16, InnerPrecision, Lattice, SoftF64, f16};

use crate::coordinates::Coordinates;
use crate::heatbath::Sweep;
use crate::list::{Case, Operation};
use crate::operators::{clover_build, copy, norm, site_operator, stencil};
use crate::sample::HostBuffer;
use crate::solve::solve;
use crate::workload::{NO_SUCH_CASE, Outcome};
use crate::{arrays, doublet, forces};

pub(crate) fn prepare(case: Case, lattice: &Lattice, host: &mut HostBuffer) -> Outcome {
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
