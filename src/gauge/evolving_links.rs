//! Links that can evolve: in SU(3), in two rows of `f64`, and in a frame as deep as their loops reach.

use twisted_clover_kernels::{
    md,
    variant::{LinkForm, Storage},
};

use crate::{
    base::error::{Error, Result},
    field::links::LinkField,
};

impl LinkField {
    /// A copy that can evolve of these links, which must be in `f64`.
    pub(crate) fn copy_to_evolve(&self, depth: u32) -> Result<Self> {
        // SAFETY: it is filled at once.
        unsafe {
            let mut copy = Self::unfilled(self.lattice(), Storage::F64, LinkForm::TwoRows, depth)?;
            self.copy_special_unitary(&mut copy)?;
            Ok(copy)
        }
    }

    /// Copies these links into `copy`, which must be in two rows of `f64` on this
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
