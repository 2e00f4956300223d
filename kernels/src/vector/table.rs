//! The variants of the vector kernels.

use super::{
    algebra::{Combine, CombineArgs, Gamma5, Gamma5Args, Inner, MeasureArgs, Norm, Peak},
    cg::{Advance, CgArgs, Overlaps, StepLength, Update},
    gcr::{OverlapArgs, Span, SpanArgs, StepOverlaps},
    normal::{Curvature, Descend, NormalArgs, SpreadArgs, SpreadMask},
    shifted::{ShiftedArgs, UpdateShifts},
};
use crate::{
    launch::table::table,
    variant::{F16, F32, F64, Fixed16, Storage},
};

table! {
    /// A linear combination of spinor fields.
    fn combine(x: Storage, y: Storage) -> CombineArgs {
        (F64 | F32 | Fixed16 | F16, F64 | F32 | Fixed16 | F16) => <X, Y> Combine<X, Y>;
    }

    /// A multiple of γ5 times a spinor field.
    fn gamma5(storage: Storage) -> Gamma5Args {
        (F64 | F32 | Fixed16 | F16) => <F> Gamma5<F>;
    }

    /// The squared norm of a spinor field.
    fn norm(storage: Storage) -> MeasureArgs {
        (F64 | F32 | Fixed16 | F16) => <F> Norm<F>;
    }

    /// The inner product of two spinor fields.
    fn inner(storage: Storage) -> MeasureArgs {
        (F64 | F32 | Fixed16 | F16) => <F> Inner<F>;
    }

    /// The largest number in a spinor field.
    fn peak(storage: Storage) -> MeasureArgs {
        (F64) => <F> Peak<F>;
    }

    /// CG's alpha.
    fn cg_step_length() -> CgArgs {
        () => <> StepLength;
    }

    /// The overlaps of CG's residual with its low modes.
    fn cg_overlaps(storage: Storage) -> CgArgs {
        (F32 | Fixed16) => <F> Overlaps<F>;
    }

    /// CG's beta, and whether to pause.
    fn cg_advance() -> CgArgs {
        () => <> Advance;
    }

    /// CG's solution and search direction.
    fn cg_update(storage: Storage) -> CgArgs {
        (F64 | F32 | Fixed16) => <F> Update<F>;
    }

    /// The denominator of CG's alpha, where no stencil finds it.
    fn cg_curvature(storage: Storage) -> NormalArgs {
        (F64 | F32 | Fixed16) => <F> Curvature<F>;
    }

    /// CG's residual, where no stencil updates it.
    fn cg_descend(storage: Storage) -> NormalArgs {
        (F64 | F32 | Fixed16) => <F> Descend<F>;
    }

    /// Which spinors belong to doublets that still iterate.
    fn spread_mask() -> SpreadArgs {
        () => <> SpreadMask;
    }

    /// The larger shifts of multi-shift CG.
    fn update_shifts(storage: Storage) -> ShiftedArgs {
        (F64 | F32 | Fixed16) => <F> UpdateShifts<F>;
    }

    /// The inner products of a step of GCR.
    fn gcr_overlaps() -> OverlapArgs {
        () => <> StepOverlaps;
    }

    /// A linear combination of GCR's vectors.
    fn gcr_span() -> SpanArgs {
        () => <> Span;
    }
}
