//! The variants of the vector kernels.

use super::{
    algebra::{CombineArgs, Gamma5Args, MeasureArgs, TwistArgs},
    cg::CgArgs,
    gcr::{OverlapArgs, SpanArgs},
    normal::NormalArgs,
    shifted::{ShiftedArgs, UpdateShifts},
};
use crate::{
    launch::{Largest, Sum, table::table},
    variant::{F16, F32, F64, Fixed16, Storage},
};

table! {
    /// A linear combination of spinor fields.
    fn combine(x: Storage, y: Storage) -> CombineArgs {
        (F64 | F32 | Fixed16 | F16, F64 | F32 | Fixed16 | F16) => fn algebra::combine;
    }

    /// A multiple of γ5 times a spinor field.
    fn gamma5(storage: Storage) -> Gamma5Args {
        (F64 | F32 | Fixed16 | F16) => fn algebra::gamma5;
    }

    /// Adding an imaginary multiple of γ5 times a spinor field.
    fn add_twist(storage: Storage) -> TwistArgs {
        (F64 | F32) => fn algebra::add_twist;
    }

    /// The squared norm of a spinor field.
    fn norm(storage: Storage) -> MeasureArgs {
        (F64 | F32 | Fixed16 | F16) => fn algebra::norm -> Sum<1>;
    }

    /// The inner product of two spinor fields.
    fn inner(storage: Storage) -> MeasureArgs {
        (F64 | F32 | Fixed16 | F16) => fn algebra::inner -> Sum<2>;
    }

    /// The largest number in a spinor field.
    fn peak(storage: Storage) -> MeasureArgs {
        (F64) => fn algebra::peak -> Largest<1>;
    }

    /// CG's alpha.
    fn cg_step_length() -> CgArgs {
        () => fn cg::step_length;
    }

    /// The overlaps of CG's residual with its low modes.
    fn cg_overlaps(storage: Storage) -> CgArgs {
        (F32 | Fixed16) => fn cg::overlaps -> Sum<2>;
    }

    /// CG's beta, and whether to pause.
    fn cg_advance() -> CgArgs {
        () => fn cg::advance;
    }

    /// CG's solution and search direction.
    fn cg_update(storage: Storage) -> CgArgs {
        (F64 | F32 | Fixed16) => fn cg::update;
    }

    /// The denominator of CG's alpha, where no stencil finds it.
    fn cg_curvature(storage: Storage) -> NormalArgs {
        (F64 | F32 | Fixed16) => fn normal::curvature -> Sum<1>;
    }

    /// CG's residual, where no stencil updates it.
    fn cg_descend(storage: Storage) -> NormalArgs {
        (F64 | F32 | Fixed16) => fn normal::descend -> Sum<1>;
    }

    /// The larger shifts of multi-shift CG.
    fn update_shifts(storage: Storage) -> ShiftedArgs {
        (F64 | F32 | Fixed16) => <F> UpdateShifts<F>;
    }

    /// The inner products of a step of GCR.
    fn gcr_overlaps() -> OverlapArgs {
        () => fn gcr::step_overlaps -> Sum<2>;
    }

    /// A linear combination of GCR's vectors.
    fn gcr_span() -> SpanArgs {
        () => fn gcr::span;
    }
}
