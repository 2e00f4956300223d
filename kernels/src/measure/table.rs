//! The variants of the kernels for measurements.

use super::{
    gamma::{GammaArgs, SliceInnerArgs},
    wall::WallArgs,
};
use crate::{
    launch::{Sum, table::table},
    variant::{F16, F32, F64, Fixed16, Storage},
};

table! {
    /// Fills a time slice of a spinor field with Z2 x Z2 noise.
    fn wall_source(storage: Storage) -> WallArgs {
        (F64 | F32 | Fixed16 | F16) => fn wall::wall;
    }

    /// A matrix in spin times a spinor field.
    fn apply_gamma(storage: Storage) -> GammaArgs {
        (F64 | F32 | Fixed16 | F16) => fn gamma::apply_gamma;
    }

    /// The inner product on each time slice, with a matrix in spin between the fields.
    fn slice_inner(storage: Storage) -> SliceInnerArgs {
        (F64 | F32 | Fixed16 | F16) => fn gamma::slice_inner -> Sum<2>;
    }
}
