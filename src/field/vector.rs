//! Launching the vector kernels. In a combination, `x` may have any storage.

use std::slice::Chunks;

use num_complex::Complex;
use twisted_clover_kernels::{
    launch::Kernel,
    layout::{random::RandomArray, tiles::Tiles},
    smoother, transfer,
    variant::Storage,
    vector::{
        self,
        algebra::{CombineArgs, Gamma5Args, MeasureArgs, TwistArgs},
    },
};

use crate::{
    base::error::Result,
    device::launch::Call,
    field::{
        transfer::Transfer,
        view::{View, ViewMut},
    },
    lattice::reduction::Sums,
};

impl ViewMut<'_> {
    /// `self = x`.
    pub(crate) fn set(&mut self, x: View<'_>) -> Result<()> {
        if self.space().storage.hardware() == x.space().storage.hardware() {
            self.copy_bytes(x)
        } else {
            self.set_scaled(1.0, x)
        }
    }

    /// Seeded noise. On a lattice it is that of [`SpinorField::set_random`](crate::SpinorField::set_random).
    pub(crate) fn set_random(&mut self, seed: u64) -> Result<()> {
        let mut spinors = self.spinors();
        let space = spinors.space();
        let lattice = space.lattice;
        let basis = lattice.convention().basis;
        let from = RandomArray { placement: *lattice.placement(), seed, roughness: 0.0, basis };
        let kernel = match space.storage.hardware() {
            Storage::Half2 => smoother::table::smoother_noise(),
            storage => transfer::table::random_spinors(storage),
        };
        // SAFETY: the field covers the grid.
        unsafe { Transfer { lattice, kernel, grid: space.grid() }.queue(from, spinors.tiles()) }
    }

    /// `self = alpha x`.
    pub(crate) fn set_scaled(&mut self, alpha: impl Into<Complex<f64>>, x: View<'_>) -> Result<()> {
        self.combine(alpha.into(), Some(x), Complex::ZERO, Tiles::NONE)
    }

    /// `self = alpha self`.
    pub(crate) fn scale(&mut self, alpha: impl Into<Complex<f64>>) -> Result<()> {
        self.combine(alpha.into(), None, Complex::ZERO, Tiles::NONE)
    }

    /// `self = sign γ5 x`, where `x` is `self` unless it is given.
    pub(crate) fn set_gamma5(&mut self, sign: f64, x: Option<View<'_>>) -> Result<()> {
        let space = self.space();
        let output = self.tiles();
        let x = x.map_or(Ok(output), |x| x.tiles_in("x", space))?;
        let kernel = vector::table::gamma5(space.storage.hardware());
        let call = Call::new(kernel, space.grid(), Gamma5Args { sign, x, output })?;
        // SAFETY: the views cover the grid, and each thread reads its site before it writes it.
        unsafe { call.run(space.lattice.device()) }
    }

    /// `self = γ5 τ1 x`, for doublets on one parity.
    pub(crate) fn set_gamma5_tau1(&mut self, x: View<'_>) -> Result<()> {
        self.with_exchanged_flavours(x, |own, other| own.set_gamma5(1.0, Some(other)))
    }

    /// `self += i m γ5 τ1 x`, for doublets on one parity. If m is zero, any fields will do.
    pub(crate) fn add_flavour_twist(&mut self, m: f64, x: View<'_>) -> Result<()> {
        if m == 0.0 {
            return Ok(());
        }
        self.with_exchanged_flavours(x, |own, other| {
            let space = own.space();
            let args = TwistArgs { twist: m, x: other.tiles_in("x", space)?, output: own.tiles() };
            let kernel = vector::table::add_twist(space.storage.hardware());
            // SAFETY: the views cover the grid.
            unsafe { Call::new(kernel, space.grid(), args)?.run(space.lattice.device()) }
        })
    }

    /// Calls `work` on each of its flavours, with the other flavour of `x`.
    fn with_exchanged_flavours(
        &mut self,
        x: View<'_>,
        work: impl Fn(&mut ViewMut<'_>, View<'_>) -> Result<()>,
    ) -> Result<()> {
        for source in 0..self.space().shape.sources {
            let (mut own, other) = (self.source(source)?, x.flavours_of(source)?);
            for flavour in 0..2 {
                work(&mut own.spinors().source(flavour)?, other.source(1 - flavour)?)?;
            }
        }
        Ok(())
    }

    /// `self = alpha x + y`.
    pub(crate) fn set_sum(&mut self, alpha: f64, x: View<'_>, y: View<'_>) -> Result<()> {
        let y = y.tiles_in("y", self.space())?;
        self.combine(alpha.into(), Some(x), Complex::ONE, y)
    }

    /// `self = alpha x + beta self`. If `beta` is zero, `self` is not read.
    pub(crate) fn axpby(
        &mut self,
        alpha: impl Into<Complex<f64>>,
        x: View<'_>,
        beta: impl Into<Complex<f64>>,
    ) -> Result<()> {
        let beta = beta.into();
        let y = if beta == Complex::ZERO { Tiles::NONE } else { self.tiles() };
        self.combine(alpha.into(), Some(x), beta, y)
    }

    /// `self = alpha x + beta y`, where `x` is `self` unless it is given.
    fn combine(
        &mut self,
        alpha: Complex<f64>,
        x: Option<View<'_>>,
        beta: Complex<f64>,
        y: Tiles,
    ) -> Result<()> {
        let space = self.space();
        let output = self.tiles();
        let x = x.unwrap_or(self.view());
        let x_storage = x.space().storage;
        let x = x.tiles_in("x", space.stored_as(x_storage))?;
        let kernel = vector::table::combine(x_storage.hardware(), space.storage.hardware());
        let call = Call::new(kernel, space.grid(), CombineArgs { alpha, x, beta, y, output })?;
        // SAFETY: the views cover the grid, and each thread reads its site before it writes it.
        unsafe { call.run(space.lattice.device()) }
    }
}

impl View<'_> {
    fn measuring(
        self,
        kernel: fn(Storage) -> Option<Kernel<MeasureArgs>>,
        y: Tiles,
        scale: f64,
    ) -> Result<Call<MeasureArgs>> {
        let args = MeasureArgs { x: self.tiles(), y, scale };
        Call::new(kernel(self.space().storage.hardware()), self.space().grid(), args)
    }

    /// Has `sums` collect `|self|²` of each source.
    pub(crate) fn collect_norms_squared(self, sums: &mut Sums) -> Result<()> {
        let over = self.space().lattice.summing();
        let call = sums.collect(self.measuring(vector::table::norm, Tiles::NONE, 1.0)?, over)?;
        // SAFETY: the view covers the grid.
        unsafe { call.run(over.device) }
    }

    /// `|scale self|²` for each source.
    pub(crate) fn norms_squared(self, scale: f64) -> Result<Vec<f64>> {
        let call = self.measuring(vector::table::norm, Tiles::NONE, scale)?;
        // SAFETY: the view covers the grid.
        let members = unsafe { self.space().lattice.reduce(call) }?;
        Ok(self.by_source(&members).map(|own| own.iter().sum()).collect())
    }

    /// `self† other` for each source.
    pub(crate) fn inner_products(self, other: View<'_>) -> Result<Vec<Complex<f64>>> {
        let call =
            self.measuring(vector::table::inner, other.tiles_in("other", self.space())?, 1.0)?;
        // SAFETY: the views cover the grid.
        let parts = unsafe { self.space().lattice.reduce(call) }?;
        let members: &[Complex<f64>] = bytemuck::cast_slice(&parts);
        Ok(self.by_source(members).map(|own| own.iter().sum()).collect())
    }

    /// The largest real or imaginary part in each source; infinity if one is not finite.
    pub(crate) fn peaks(self) -> Result<Vec<f64>> {
        let call = self.measuring(vector::table::peak, Tiles::NONE, 1.0)?;
        // SAFETY: the view covers the grid.
        let members = unsafe { self.space().lattice.reduce(call) }?;
        Ok(self.by_source(&members).map(|own| own.iter().copied().fold(0.0, f64::max)).collect())
    }

    /// A reduction's values, of which a doublet on all sites has two.
    fn by_source<T>(self, members: &[T]) -> Chunks<'_, T> {
        members.chunks(members.len() / self.space().shape.sources)
    }
}
