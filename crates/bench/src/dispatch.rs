//! The workload of each case that needs no thermalised field.

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Fixed16, InnerPrecision, Lattice, Result, SoftF64, f16};

use crate::coordinates::Coordinates;
use crate::heatbath::Sweep;
use crate::list::{Case, Operation};
use crate::operators::{clover_build, copy, norm, site_operator, stencil};
use crate::sample::HostBuffer;
use crate::solve::solve;
use crate::workload::{NO_SUCH_CASE, Workload};
use crate::{arrays::on_arrays, doublet::doublet, flow, forces, meson, smearing};

type Constructor = fn(Case, &Lattice) -> Result<Box<dyn Workload>>;

pub(crate) fn prepare(
    case: Case,
    lattice: &Lattice,
    host: &mut HostBuffer,
) -> Result<Box<dyn Workload>> {
    use Operation::*;
    use PrecisionTag::{F16, F32, F64};

    let in_link_precision = |[in_f64, in_f32, in_fixed16]: [Constructor; 3]| match case.precision {
        F64 => in_f64(case, lattice),
        F32 => in_f32(case, lattice),
        PrecisionTag::Fixed16 => in_fixed16(case, lattice),
        _ => Err(NO_SUCH_CASE),
    };
    match (case.operation, case.precision) {
        (CoordinatesMagic, _) => Ok(Box::new(Coordinates::new(lattice, true))),
        (CoordinatesHardware, _) => Ok(Box::new(Coordinates::new(lattice, false))),
        (Copy, _) => copy(case, lattice),
        (Norm, _) => norm(lattice),
        (Heatbath, _) => Ok(Box::new(Sweep::new(lattice)?)),
        (ForceDeterminant | ForceDoublet | ForceIwasaki | LinkUpdate, _) => {
            forces::prepare(case, lattice)
        }
        (Flow | FlowMeasured, _) => flow::prepare(case, lattice),
        (Ape | Stout | Gaussian | GaussianSlice, _) => smearing::prepare(case, lattice),
        (Meson, _) => meson::prepare(lattice),
        (HopInverse | HopInverseHaloDevice | HopInverseHaloHost | SchurSymmetric, _) => {
            in_link_precision([stencil::<f64>, stencil::<f32>, stencil::<Fixed16>])
        }
        (DoubletTwistInverse | DoubletHopInverse | DoubletSchur, _) => {
            in_link_precision([doublet::<f64>, doublet::<f32>, doublet::<Fixed16>])
        }
        (TwistArrays | TwistInverseArrays, F64) => on_arrays::<f64>(case, lattice),
        (TwistArrays | TwistInverseArrays, F32) => on_arrays::<f32>(case, lattice),
        (CloverBuild, F64) => clover_build::<f64>(lattice),
        (CloverBuild, F32) => clover_build::<f32>(lattice),
        (Solve, F32) => solve::<f32>(case, lattice, InnerPrecision::F32),
        (Solve, PrecisionTag::Fixed16) => solve::<Fixed16>(case, lattice, InnerPrecision::Fixed16),
        (TwistArrays | TwistInverseArrays | CloverBuild | Solve, _) => Err(NO_SUCH_CASE),
        (_, F64) => site_operator::<f64>(case, lattice, host),
        (_, F32) => site_operator::<f32>(case, lattice, host),
        (_, PrecisionTag::Fixed16) => site_operator::<Fixed16>(case, lattice, host),
        (_, F16) => site_operator::<f16>(case, lattice, host),
        (_, PrecisionTag::SoftF64) => site_operator::<SoftF64>(case, lattice, host),
        _ => Err(NO_SUCH_CASE),
    }
}
