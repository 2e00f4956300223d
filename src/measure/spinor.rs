//! What correlators are made of: noise, gamma matrices, and inner products by time slice.

use std::ops::Range;

use num_complex::Complex;
use twisted_clover_kernels::measure::{
    gamma::{GammaArgs, SliceInnerArgs},
    table,
    wall::WallArgs,
};

use crate::{
    base::{
        error::{Result, require},
        gamma::Gamma,
        geometry::grid,
        precision::Precision,
    },
    device::launch::Call,
    field::{
        spinor::SpinorField,
        view::{Space, View, ViewMut},
    },
};

/// # Measurements
impl<P: Precision> SpinorField<P> {
    /// Makes one source of a batch Z2 x Z2 noise, `(±1 ± i) / √2`, on the time slice `time` of the
    /// whole lattice, and 0 on the others.
    ///
    /// With `spin`, only that spin of the lattice's basis gets noise, and it gets the same whichever
    /// it is: four such sources serve any gamma matrix at the source. Otherwise each spin has its own.
    ///
    /// The noise of a site depends on `seed` and `draw` alone, and not on the device, the ranks, the
    /// order of sites or the field's shape. It shares no numbers with a Gaussian field or a heatbath.
    pub fn set_wall_source(
        &mut self,
        source: usize,
        time: usize,
        spin: Option<usize>,
        seed: u64,
        draw: u32,
    ) -> Result<()> {
        let lattice = &self.lattice().clone();
        lattice
            .arguments_of("set_wall_source")
            .fields("the field", [self.identity()])
            .value("the place of a wall source", (source, time, spin))
            .value("the seed and draw of a wall source", (seed, draw))
            .compare()?;
        let asked_spin = spin.unwrap_or(0);
        require(asked_spin < 4, "the spin", asked_spin as f64, "from 0 to 3")?;
        require(time < lattice.extents().t, "the time", time as f64, "within the lattice")?;
        let mut batch = self.view_mut();
        let mut field = batch.source(source)?;

        field.set_zero()?;
        field.set_noise(time..time + 1, spin, seed, draw)
    }

    /// Makes every value of every source Z4 noise, `(±1 ± i) / √2`.
    ///
    /// The noise of a site and source depends on `seed` and `draw` alone. On one time slice, that of
    /// the first source is the [wall source](Self::set_wall_source) of the same seed and draw.
    pub fn set_z4_noise(&mut self, seed: u64, draw: u32) -> Result<()> {
        self.lattice()
            .arguments_of("set_z4_noise")
            .fields("the field", [self.identity()])
            .value("the seed and draw of Z4 noise", (seed, draw))
            .compare()?;
        let slices = self.lattice().extents().t;
        self.view_mut().set_noise(0..slices, None, seed, draw)
    }

    /// `self = gamma self`, with the matrix of the lattice's basis.
    pub fn apply_gamma(&mut self, gamma: Gamma) -> Result<()> {
        let mut field = self.view_mut_in(("apply_gamma", gamma));
        let space = field.space();
        let gamma = gamma.internal(space.lattice.convention().basis);
        let args = GammaArgs { field: field.tiles(), gamma };
        let call = Call::new(table::apply_gamma(P::STORAGE.hardware()), space.grid(), args)?;
        // SAFETY: the field covers the grid, and each thread reads its site before it writes it.
        unsafe { call.run(space.lattice.device()) }
    }

    /// For each source, the sum of `self† gamma other` over each time slice of the whole lattice, with
    /// the same source of `other`.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
    /// let mut b = SpinorField::<f64>::zeros(&lattice, Sites::All)?;
    /// b.set_wall_source(0, 1, Some(3), 7, 0)?; // 8 sites of 3 colours, where γ5 is -1
    /// let by_slice = &b.inner_products_by_slice(Gamma::Five, &b)?[0];
    /// assert!((by_slice[1] + 24.0).norm() < 1e-13 && by_slice[2] == Complex::ZERO);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// A mismatch of device, lattice or shape.
    pub fn inner_products_by_slice(
        &self,
        gamma: Gamma,
        other: &Self,
    ) -> Result<Vec<Vec<Complex<f64>>>> {
        self.lattice()
            .arguments_of("inner_products_by_slice")
            .fields("the fields of an inner product", [self.identity(), other.identity()])
            .value("the gamma matrix", gamma)
            .compare()?;
        let (x, y) = (self.view(), other.view());
        y.space().check_is("other", x.space())?;
        let of_source = |source| x.source(source)?.slice_inner_products(gamma, y.source(source)?);
        (0..self.shape().sources).map(of_source).collect()
    }
}

impl ViewMut<'_> {
    /// Fills these time slices of the whole lattice, in one spin or in all.
    fn set_noise(
        &mut self,
        slices: Range<usize>,
        spin: Option<usize>,
        seed: u64,
        draw: u32,
    ) -> Result<()> {
        let Space { lattice, storage, shape, .. } = self.space();
        let indices = lattice.own_indices(slices);
        if indices.is_empty() {
            return Ok(());
        }
        let args = WallArgs {
            field: self.tiles(),
            placement: *lattice.placement(),
            seed,
            draw,
            first: indices.start,
            spin: spin.map_or(WallArgs::ALL_SPINS, |spin| spin as u32),
            basis: lattice.convention().basis,
        };
        let threads = grid(indices.len() as u32, shape);
        let call = Call::new(table::wall_source(storage.hardware()), threads, args)?;
        // SAFETY: the field has these sites.
        unsafe { call.run(lattice.device()) }
    }
}

impl View<'_> {
    /// Of the first source.
    fn slice_inner_products(self, gamma: Gamma, other: View<'_>) -> Result<Vec<Complex<f64>>> {
        let space = self.space();
        let args = SliceInnerArgs {
            x: self.tiles(),
            y: other.tiles_in("other", space)?,
            gamma: gamma.internal(space.lattice.convention().basis),
            slices: space.lattice.own_slices(),
        };
        let kernel = table::slice_inner(space.storage.hardware());
        let call = Call::new(kernel, space.grid_by_slice(), args)?;
        // SAFETY: the kernel reads only this rank's slices.
        let parts = unsafe { space.lattice.reduce(call) }?;
        Ok(bytemuck::cast_slice(&parts).to_vec())
    }
}
