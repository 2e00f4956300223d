//! Launching the vector kernels. The fields in one call must have one lattice and shape.

use twisted_clover_kernels::{
    body::vector::{CombineArgs, MeasureArgs},
    launch::Kernel,
    layout::tiles::Tiles,
    table,
};

use super::View;
use crate::{Complex, Result, launch::Call};

impl View<'_> {
    /// `self = alpha x + beta y`, where `y` has the storage of `self`. Any of them may be the same.
    pub(crate) fn set_sum(
        self,
        alpha: impl Into<Complex<f64>>,
        x: View<'_>,
        beta: impl Into<Complex<f64>>,
        y: View<'_>,
    ) -> Result<()> {
        let beta = beta.into();
        debug_assert!(y.shape == self.shape && y.storage == self.storage);
        self.combine(
            alpha.into(),
            x,
            beta,
            if beta == Complex::ZERO { Tiles::NONE } else { y.tiles },
        )
    }

    /// `self = alpha x`, from any storage.
    pub(crate) fn set_scaled(self, alpha: impl Into<Complex<f64>>, x: View<'_>) -> Result<()> {
        self.combine(alpha.into(), x, Complex::ZERO, Tiles::NONE)
    }

    /// `self = x`, from any storage.
    pub(crate) fn set(self, x: View<'_>) -> Result<()> {
        if self.storage.hardware() == x.storage.hardware() {
            self.copy_bytes(x)
        } else {
            self.set_scaled(1.0, x)
        }
    }

    fn combine(self, alpha: Complex<f64>, x: View<'_>, beta: Complex<f64>, y: Tiles) -> Result<()> {
        debug_assert!(x.shape == self.shape);
        let kernel = table::combine(x.storage.hardware(), self.storage.hardware());
        let args = CombineArgs { alpha, x: x.tiles, beta, y, output: self.tiles };
        // SAFETY: the views cover the grid, and each thread reads its site before it writes it.
        unsafe { Call::new(kernel, self.grid(), args)?.run(self.lattice.device()) }
    }

    fn measuring(
        self,
        kernel: Option<Kernel<MeasureArgs>>,
        y: Tiles,
        scale: f64,
    ) -> Result<Call<MeasureArgs>> {
        Call::new(kernel, self.grid(), MeasureArgs { x: self.tiles, y, scale })
    }

    /// The kernel that gives `|scale self|²` for each source.
    pub(crate) fn norm_call(self, scale: f64) -> Result<Call<MeasureArgs>> {
        self.measuring(table::norm(self.storage.hardware()), Tiles::NONE, scale)
    }

    /// `|scale self|²` for each source.
    pub(crate) fn norms_squared(self, scale: f64) -> Result<Vec<f64>> {
        // SAFETY: the view covers the grid.
        unsafe { self.norm_call(scale)?.reduce(self.lattice) }
    }

    /// `self† other` for each source.
    pub(crate) fn inner_products(self, other: View<'_>) -> Result<Vec<Complex<f64>>> {
        debug_assert!(other.shape == self.shape && other.storage == self.storage);
        let call = self.measuring(table::inner(self.storage.hardware()), other.tiles, 1.0)?;
        // SAFETY: the views cover the grid.
        let parts = unsafe { call.reduce(self.lattice) }?;
        Ok(bytemuck::cast_slice(&parts).to_vec())
    }

    /// The largest real or imaginary part in each source; infinity if one is not finite.
    pub(crate) fn peaks(self) -> Result<Vec<f64>> {
        let call = self.measuring(table::peak(self.storage.hardware()), Tiles::NONE, 1.0)?;
        // SAFETY: the view covers the grid.
        unsafe { call.reduce(self.lattice) }
    }
}
