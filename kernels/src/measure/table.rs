//! The variants of the kernels for measurements.

use super::{
    gamma::{ApplyGamma, GammaArgs, SliceInner, SliceInnerArgs},
    wall::{Wall, WallArgs},
};
use crate::{
    launch::table::table,
    variant::{F16, F32, F64, Fixed16, Storage},
};

table! {
    /// Fills a time slice of a spinor field with Z2 x Z2 noise.
    fn wall_source(storage: Storage) -> WallArgs {
        (F64 | F32 | Fixed16 | F16) => <F> Wall<F>;
    }

    /// A matrix in spin times a spinor field.
    fn apply_gamma(storage: Storage) -> GammaArgs {
        (F64 | F32 | Fixed16 | F16) => <F> ApplyGamma<F>;
    }

    /// The inner product on each time slice, with a matrix in spin between the fields.
    fn slice_inner(storage: Storage) -> SliceInnerArgs {
        (F64 | F32 | Fixed16 | F16) => <F> SliceInner<F>;
    }
}
