//! The variants of the kernels that work by time slice.

use super::{
    open::{AddCounterterm, CountertermArgs, Cut, CutArgs},
    spinors::{Fill, FillArgs, SliceNorm, SliceNormArgs},
};
use crate::{
    launch::table::table,
    layout::{
        clover::{Compact, General},
        links::{ThreeRows, TwoRows},
    },
    variant::{CloverForm, F16, F32, F64, Fixed16, LinkForm, Storage},
};

table! {
    /// Gives consecutive sites of a spinor field one value.
    fn fill_sites(storage: Storage) -> FillArgs {
        (F64 | F32 | Fixed16 | F16) => <F> Fill<F>;
    }

    /// The squared norm of each time slice.
    fn slice_norm(storage: Storage) -> SliceNormArgs {
        (F64 | F32 | Fixed16 | F16) => <F> SliceNorm<F>;
    }

    /// Cuts the first and the last slice off from all their neighbours.
    fn cut_links(storage: Storage, form: LinkForm) -> CutArgs {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows) => <F, Form> Cut<F, Form>;
    }

    /// A clover term with the counterterm of an open boundary.
    fn add_counterterm(storage: Storage, form: CloverForm) -> CountertermArgs {
        (F64 | F32 | Fixed16, Compact | General) => <F, Form> AddCounterterm<F, Form>;
    }
}
