//! The way in for links that are to evolve, which must be in SU(3).

use twisted_clover_site::{color::ColorMatrix, complex::Vector};

use crate::{
    launch::Thread,
    layout::{
        Layout, Store,
        links::{Links, TiledLinks, TwoRows},
    },
};

/// How far a link may be from SU(3). Links from `f32` files are off by up to 1e-6.
pub const SU3_TOLERANCE: f64 = 1e-5;

/// Links in two rows that accept only what is within the tolerance. The rows are kept as they are,
/// so a chain that is saved and taken up again goes on with the same bits.
pub(crate) struct SpecialUnitary;

impl Layout for SpecialUnitary {
    type Real = f64;
    type Array = Links;
}

impl Store<9> for SpecialUnitary {
    #[inline(always)]
    unsafe fn store(links: &Links, thread: Thread, values: &Vector<f64, 9>) {
        // SAFETY: the caller's thread has this link to itself.
        unsafe { TiledLinks::<f64, TwoRows>::store(links, thread, values) }
    }

    #[inline(always)]
    fn accepts(values: &Vector<f64, 9>) -> bool {
        ColorMatrix(*values).is_special_unitary(SU3_TOLERANCE)
    }
}
