//! The way in for links that are to evolve, which must be in SU(3).

use twisted_clover_site::{color::ColorMatrix, complex::Vector};

use crate::layout::Check;

/// How far a link may be from SU(3). Links from `f32` files are off by up to 1e-6.
pub const SU3_TOLERANCE: f64 = 1e-5;

/// Links within this of SU(3) are there to rounding. Gram-Schmidt itself can leave 1e-14, on rows
/// that are nearly parallel.
pub const SU3_ROUNDING: f64 = 1e-13;

/// Links that are within the tolerance of SU(3). A copy keeps their rows as they are,
/// so a chain that is saved and taken up again goes on with the same bits.
pub(crate) struct SpecialUnitary;

impl Check<f64, 9> for SpecialUnitary {
    #[inline(always)]
    fn accepts(values: &Vector<f64, 9>) -> bool {
        ColorMatrix(*values).is_special_unitary(SU3_TOLERANCE)
    }
}
