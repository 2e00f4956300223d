//! The factors of a product of patches.

use crate::layout::patches::Patch;

/// The sites in a strip. A *strip* has one chirality of each of 32 vectors on them.
pub(in crate::coarse) const STRIP_SITES: u32 = 4;

/// A stored patch, or its adjoint.
#[derive(Clone, Copy)]
pub(crate) struct Factor {
    pub(in crate::coarse) patch: Patch,
    pub(in crate::coarse) is_adjoint: bool,
}
