//! Links that can evolve: in SU(3), in two rows of `f64`, and in a frame as deep as their loops reach.

use twisted_clover_kernels::{
    geometry::Placement,
    md,
    variant::{LinkForm, Storage},
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::geometry_of,
    },
    field::links::LinkField,
    lattice::handle::Lattice,
};

impl LinkField {
    /// Unfilled links that can evolve, for kernels that reach `depth` sites from their own: 1 or 2,
    /// as a rank may be only two sites thick. Every link must be written before one is read.
    pub(crate) unsafe fn unfilled_to_evolve(lattice: &Lattice, depth: u32) -> Result<Self> {
        let frame = deepened(&lattice.ranks().frame(lattice.geometry()), depth)?;
        // SAFETY: the caller's promise.
        unsafe { Self::in_frame(lattice, Storage::F64, LinkForm::TwoRows, frame) }
    }

    /// A copy that can evolve of these links, which must be in `f64`.
    pub(crate) fn copy_to_evolve(&self, depth: u32) -> Result<Self> {
        // SAFETY: it is filled at once.
        unsafe {
            let mut copy = Self::unfilled_to_evolve(self.lattice(), depth)?;
            self.copy_special_unitary(&mut copy)?;
            Ok(copy)
        }
    }

    /// Copies these links into `copy`, which must be from [`Self::unfilled_to_evolve`] on this
    /// lattice. If a link is not in SU(3), `copy` is of no use afterwards.
    pub(crate) unsafe fn copy_special_unitary(&self, copy: &mut Self) -> Result<()> {
        let transfer = self.transfer(md::table::copy_special_unitary(self.form()));
        // SAFETY: both fields cover the grid, in the forms of this kernel.
        let copied = copy.change(0..4, |to| unsafe { transfer.checked(self.links(), to) });
        copied.map_err(|error| match error {
            Error::NotFinite { site } => Error::NotSpecialUnitary { site },
            other => other,
        })
    }
}

/// A frame with `depth` layers wherever `frame` has one.
fn deepened(frame: &Placement, depth: u32) -> Result<Placement> {
    let origin = frame.origin.map(|layers| layers * depth);
    let extents = [0, 1, 2, 3].map(|axis| (frame.inner.extents[axis] + 2 * origin[axis]) as usize);
    Ok(Placement { inner: frame.inner, outer: geometry_of(extents.into())?, origin })
}
