//! Links that can evolve: in SU(3), in two rows of `f64`, and in a frame as deep as their loops reach.

use twisted_clover_kernels::{
    layout::{links::Links, tiles::Tiles},
    md::{self, special_unitary::SU3_ROUNDING, update::UpdateArgs},
    variant::{LinkForm, Storage},
};

use crate::{
    base::error::{Error, Result},
    device::launch::Call,
    field::links::{DIRECTIONS, LinkField},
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
    /// lattice. Unless they are in SU(3) to rounding they are reunitarised, so that the first update
    /// changes the action by its step alone. If a link is far from SU(3), `copy` is of no use afterwards.
    pub(crate) unsafe fn copy_special_unitary(&self, copy: &mut Self) -> Result<()> {
        self.identity().note();
        let transfer = self.transfer(md::table::copy_special_unitary(self.form()));
        // SAFETY: both fields cover the grid, in the forms of this kernel.
        let copied = copy.change(0..4, |to| unsafe { transfer.checked(self.links(), to) });
        copied.map_err(Error::of_special_unitary_check)?;
        if !self.is_special_unitary_to_rounding()? {
            copy.set_moved(copy.links(), 0.0, Tiles::NONE)?;
        }
        copy.history.provenance.clone_from(&self.history.provenance);
        Ok(())
    }

    /// Sets these links to `exp(step P) from`, reunitarised. Both must be able to evolve, on one lattice.
    pub(super) fn set_moved(&mut self, from: Links, step: f64, momenta: Tiles) -> Result<()> {
        let lattice = self.lattice().clone();
        self.change(0..4, |to| {
            let args = UpdateArgs { from, to, momenta, step };
            let call = Call::new(md::table::move_links(), lattice.grid(DIRECTIONS), args)?;
            // SAFETY: all three fields cover the grid.
            unsafe { call.run(lattice.device()) }
        })
    }

    /// An error in any one link shows in its third row. Where that row was rebuilt from the others, as
    /// from a file of two rows in `f32`, all links have lost their digits, and a sample shows it.
    fn is_special_unitary_to_rounding(&self) -> Result<bool> {
        if self.form() == LinkForm::ThreeRows && self.survey()?[0] > SU3_ROUNDING {
            return Ok(false);
        }
        let is_off = self.first_links()?.iter().any(|link| !link.is_special_unitary(SU3_ROUNDING));
        Ok(!self.lattice().ranks().any(is_off)?)
    }
}
