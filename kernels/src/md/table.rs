//! The kernels that move links.

use super::{
    heatbath::{HeatbathArgs, UpdateLinks},
    special_unitary::SpecialUnitary,
    staples::{Plaquettes, Rectangles},
};
use crate::{
    launch::table::table,
    layout::links::{Links, ThreeRows, TiledLinks, TwoRows},
    transfer::copy::{CopyArgs, CopyRecords},
    variant::{LinkForm, Loops},
};

table! {
    /// The heatbath or overrelaxation of one colour of links.
    fn heatbath(loops: Loops) -> HeatbathArgs {
        (Plaquettes | Rectangles) => <L> UpdateLinks<L>;
    }

    /// `f64` links into two rows, with a fault if one is not in SU(3).
    fn copy_special_unitary(form: LinkForm) -> CopyArgs<Links, Links> {
        (TwoRows | ThreeRows) => <Form> CopyRecords<TiledLinks<f64, Form>, SpecialUnitary, 9>;
    }
}
