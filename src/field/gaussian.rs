//! Gaussian fields, for the heatbaths of hybrid Monte Carlo.

use twisted_clover_kernels::md::table;

use crate::{
    base::{error::Result, precision::Precision},
    field::{spinor::SpinorField, transfer::Transfer},
};

impl<P: Precision> SpinorField<P> {
    /// Draws values with the weight `exp(-|η|²)`, so that the mean of each `|η_i|²` is 1.
    ///
    /// The values of a site and source depend on `seed` and `draw` alone, and not on the device, the
    /// ranks or the field's shape. Give each pseudofermion of each trajectory a `draw` of its own.
    /// They share no numbers with momenta or with a heatbath.
    pub fn set_gaussian(&mut self, seed: u64, draw: u32) -> Result<()> {
        let mut field = self.view_mut();
        let space = field.space();
        let from = space.lattice.gaussian_array(seed, draw)?;
        let kernel = table::gaussian_spinors(space.storage.hardware());
        let transfer = Transfer { lattice: space.lattice, kernel, grid: space.grid() };
        // SAFETY: the field covers the grid.
        unsafe { transfer.queue(from, field.tiles()) }
    }
}
