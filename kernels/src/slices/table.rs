//! The variants of the kernels that work by time slice.

use super::{
    open::{CountertermArgs, CutArgs},
    spinors::{FillArgs, SliceNormArgs},
};
use crate::{
    launch::{Sum, table::table},
    layout::{
        clover::{Compact, General},
        links::{ThreeRows, TwoRows},
    },
    variant::{CloverForm, F16, F32, F64, Fixed16, LinkForm, Storage},
};

table! {
    /// Gives consecutive sites of a spinor field one value.
    fn fill_sites(storage: Storage) -> FillArgs {
        (F64 | F32 | Fixed16 | F16) => fn spinors::fill;
    }

    /// The squared norm of each time slice.
    fn slice_norm(storage: Storage) -> SliceNormArgs {
        (F64 | F32 | Fixed16 | F16) => fn spinors::slice_norm -> Sum<1>;
    }

    /// Cuts the first and the last slice off from all their neighbours.
    fn cut_links(storage: Storage, form: LinkForm) -> CutArgs {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows) => fn open::cut;
    }

    /// A clover term with the counterterm of an open boundary.
    fn add_counterterm(storage: Storage, form: CloverForm) -> CountertermArgs {
        (F64 | F32 | Fixed16, Compact | General) => fn open::add_counterterm;
    }
}
