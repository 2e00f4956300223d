//! Spinor fields.

use std::{fmt, hash::Hash, marker::PhantomData};

use num_complex::Complex;
use twisted_clover_kernels::{md, transfer::table, variant::Storage};

use crate::{
    base::{
        convention::site_order::SiteOrder,
        error::{Error, Result},
        precision::{Precision, Real},
        sites::{Parity, Shape},
    },
    device::array::{Array, RawArray, sealed::Array as _},
    field::{
        tiled::Field,
        transfer::{Records, Transfer},
        view::{Space, View, ViewMut},
    },
    lattice::{arguments::Identity, handle::Lattice},
};

/// A spinor on each site of one parity or both, for one source or a batch of them.
///
/// A caller's array is `[source][site][spin][colour]`, in the lattice's site order and gamma basis.
///
/// ```
/// use twisted_clover::{Complex, Device, Extents, Fixed16, Lattice, Sites, SpinorField};
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let values = vec![Complex::new(1.0, 0.0); 16 * 12];
/// let mut psi = SpinorField::<f64>::import(&lattice, Sites::All, &values)?;
/// let chi = psi.convert::<Fixed16>()?.convert::<f64>()?;
/// psi.axpy(Complex::new(0.0, 1.0), &chi)?;
/// assert!((psi.norm_squared()? - 384.0).abs() < 1e-3);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
pub struct SpinorField<P: Precision> {
    field: Field,
    precision: PhantomData<P>,
}

impl<P: Precision> SpinorField<P> {
    /// A field of zeros.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless there are from 1 to 1024 sources.
    pub fn zeros(lattice: &Lattice, shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        lattice
            .arguments_of("SpinorField::zeros")
            .value("the shape of a field", shape)
            .value("the precision of a field", P::STORAGE)
            .compare()?;
        lattice.check_shape(shape)?;
        let field = Field::zeros(Space::new(lattice, P::STORAGE, shape))?;
        Ok(Self { field, precision: PhantomData })
    }

    /// A field of zeros with this one's lattice and shape.
    pub fn zeros_like(&self) -> Result<Self> {
        Self::zeros(self.lattice(), self.shape())
    }

    /// A copy in memory of its own.
    pub fn try_clone(&self) -> Result<Self> {
        self.convert()
    }

    /// A field with the values of [`Self::set_random`].
    pub fn random(lattice: &Lattice, shape: impl Into<Shape>, seed: u64) -> Result<Self> {
        let mut field = Self::zeros(lattice, shape)?;
        field.set_random(seed)?;
        Ok(field)
    }

    /// Makes real and imaginary parts uniform in [-1, 1), on the device.
    ///
    /// They are SplitMix64's outputs from the state `seed`, in the lattice's basis: source after
    /// source, each in lexicographic order over the whole lattice. So a site's values depend neither
    /// on the device, nor on the ranks, nor on the other sites that the field covers.
    pub fn set_random(&mut self, seed: u64) -> Result<()> {
        self.view_mut_in(("set_random", seed)).set_random(seed)
    }

    /// Draws values with the weight `exp(-|η|²)`, so that the mean of each `|η_i|²` is 1.
    ///
    /// The values of a site and source depend on `seed` and `draw` alone, and not on the device, the
    /// ranks or the field's shape. Give each pseudofermion of each trajectory a `draw` of its own.
    /// They share no numbers with momenta or with a heatbath.
    pub fn set_gaussian(&mut self, seed: u64, draw: u32) -> Result<()> {
        let mut field = self.view_mut();
        let space = field.space();
        let from = space.lattice.gaussian_array(seed, draw)?;
        let kernel = md::table::gaussian_spinors(space.storage.hardware());
        let transfer = Transfer { lattice: space.lattice, kernel, grid: space.grid() };
        // SAFETY: the field covers the grid.
        unsafe { transfer.queue(from, field.tiles()) }
    }

    /// A field with a caller's values.
    ///
    /// # Errors
    /// [`Error::WrongLength`], [`Error::NotFinite`] with the first such site, or [`Error::Underflow`].
    pub fn import<R: Real>(
        lattice: &Lattice,
        shape: impl Into<Shape>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        let mut field = Self::zeros(lattice, shape)?;
        field.overwrite(values)?;
        Ok(field)
    }

    /// As [`Self::import`], from the order of files whatever the lattice's: x fastest, t slowest.
    /// The gamma basis is still the lattice's.
    pub fn import_file_order<R: Real>(
        lattice: &Lattice,
        shape: impl Into<Shape>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        let mut field = Self::zeros(lattice, shape)?;
        import(&mut field.view_mut(), Some(&SiteOrder::Lexicographic), values.raw(), R::STORAGE)?;
        Ok(field)
    }

    /// As [`Self::import`], into this field's memory.
    ///
    /// # Errors
    /// After [`Error::NotFinite`] or [`Error::Underflow`] the field is zero.
    pub fn overwrite<R: Real>(&mut self, values: &(impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        import(&mut self.view_mut(), None, values.raw(), R::STORAGE)
    }

    /// As [`Self::overwrite`], for one source of a batch.
    pub fn overwrite_source<R: Real>(
        &mut self,
        source: usize,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("overwrite_source", source)?;
        import(&mut self.view_mut().source(source)?, None, values.raw(), R::STORAGE)
    }

    /// Writes the field to a caller's array.
    ///
    /// # Errors
    /// [`Error::WrongLength`]. From `f64` to `f32`, [`Error::NotFinite`] with the first site that is
    /// too large, or [`Error::Underflow`].
    pub fn export<R: Real>(&self, values: &mut (impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view(), None, values.raw_mut(), R::STORAGE) }
    }

    /// As [`Self::export`], in the order of [`Self::import_file_order`].
    pub fn export_file_order<R: Real>(
        &self,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe {
            export(self.view(), Some(&SiteOrder::Lexicographic), values.raw_mut(), R::STORAGE)
        }
    }

    /// As [`Self::export`], for one source of a batch.
    pub fn export_source<R: Real>(
        &self,
        source: usize,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("export_source", source)?;
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view().source(source)?, None, values.raw_mut(), R::STORAGE) }
    }

    /// The field as a new array.
    pub fn to_vec(&self) -> Result<Vec<Complex<f64>>> {
        let mut values = host_zeros(self.lattice(), 12 * records(self.view().space()))?;
        self.export(&mut values)?;
        Ok(values)
    }

    /// A copy in the precision `Q`, converted on the device.
    ///
    /// # Errors
    /// [`Error::NotFinite`] with the first site that is too large for `Q`, or [`Error::Underflow`].
    pub fn convert<Q: Precision>(&self) -> Result<SpinorField<Q>> {
        let narrows =
            P::STORAGE.hardware() == Storage::F64 && Q::STORAGE.hardware() != Storage::F64;
        if narrows && self.view().peaks()?.into_iter().any(|peak| peak > f32::MAX.into()) {
            // An import finds the site.
            return SpinorField::import(self.lattice(), self.shape(), &self.to_vec()?);
        }
        let mut copy = SpinorField::zeros(self.lattice(), self.shape())?;
        copy.copy_from(self)?;
        copy.view()
            .check_not_lost(P::STORAGE, |source, exact| exact.set(self.view().source(source)?))?;
        Ok(copy)
    }

    /// Takes the values of a field of the same shape, in any precision. Unlike [`Self::convert`],
    /// it does not wait for the device, and so does not check that they fit.
    pub fn copy_from<Q: Precision>(&mut self, other: &SpinorField<Q>) -> Result<()> {
        let (mut to, from) = (self.view_mut_in("copy_from"), other.view());
        from.space().check_is("other", to.space().stored_as(Q::STORAGE))?;
        to.set(from)
    }

    /// Takes the values of one parity, which both fields must cover. The rest stays.
    pub fn copy_parity_from<Q: Precision>(
        &mut self,
        parity: Parity,
        other: &SpinorField<Q>,
    ) -> Result<()> {
        let (mut to, from) = (self.view_mut_in(("copy_parity_from", parity)), other.view());
        for (argument, space) in [("self", to.space()), ("other", from.space())] {
            let found = space.shape.sites;
            if found.parity() == Some(parity.opposite()) {
                return Err(Error::SitesMismatch { argument, expected: parity.into(), found });
            }
        }
        let from = from.on(parity)?;
        from.space().check_is("other", to.space().on(parity).stored_as(Q::STORAGE))?;
        to.on(parity)?.set(from)
    }

    /// Copies these sources of `other`, in any precision, to its own from the place `first` on: one
    /// shift's solution out of a batch, say.
    ///
    /// # Errors
    /// A mismatch of device, lattice or sites, or sources that either batch does not have.
    pub fn copy_sources_from<Q: Precision>(
        &mut self,
        first: usize,
        other: &SpinorField<Q>,
        sources: std::ops::Range<usize>,
    ) -> Result<()> {
        let own = first..first.saturating_add(sources.len());
        let (to, from) = (self.view_mut_in(("copy_sources_from", first, &sources)), other.view());
        to.into_sources(own)?.set(from.sources(sources)?)
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    /// The sites and the number of sources.
    pub fn shape(&self) -> Shape {
        self.field.view().space().shape
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.field.bytes()
    }

    #[cfg(feature = "io")]
    pub(crate) fn overwrite_source_file_order(
        &mut self,
        source: usize,
        values: &(impl Array<Complex<f64>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("overwrite_source", source)?;
        let order = Some(&SiteOrder::Lexicographic);
        import(&mut self.view_mut().source(source)?, order, values.raw(), Storage::F64)
    }

    #[cfg(feature = "io")]
    pub(crate) fn export_source_file_order(
        &self,
        source: usize,
        values: &mut (impl Array<Complex<f64>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("export_source", source)?;
        let order = Some(&SiteOrder::Lexicographic);
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view().source(source)?, order, values.raw_mut(), Storage::F64) }
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.field.identity()
    }

    /// Every call reaches the values through here or [`Self::view_mut`], so the ranks learn which fields
    /// each of them takes, and in what order.
    pub(crate) fn view(&self) -> View<'_> {
        self.identity().note();
        self.field.view()
    }

    pub(crate) fn view_mut(&mut self) -> ViewMut<'_> {
        self.identity().note();
        self.field.view_mut()
    }

    /// As [`Self::view_mut`], in a `call` that does not communicate: its name, with any arguments.
    pub(crate) fn view_mut_in(&mut self, call: impl Hash) -> ViewMut<'_> {
        self.lattice().ranks().note(call);
        self.view_mut()
    }

    /// Fails unless all ranks make the `call` on the same `part` of this field.
    pub(super) fn compare_part(&self, call: &'static str, part: impl Hash) -> Result<()> {
        self.lattice()
            .arguments_of(call)
            .fields("the field", [self.identity()])
            .value("the part of a field", part)
            .compare()
    }
}

impl<P: Precision> fmt::Debug for SpinorField<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpinorField<{}>({:?}, {:?})", P::NAME, self.lattice(), self.shape())
    }
}

/// A host array that is refused, not aborted on, if there is no memory for it.
pub(crate) fn host_zeros<T: bytemuck::Zeroable>(lattice: &Lattice, len: usize) -> Result<Vec<T>> {
    let values = bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len * size_of::<T>() });
    lattice.ranks().agree(values)
}

fn records(space: Space<'_>) -> usize {
    space.lattice.local_sites(space.shape.sites) * space.shape.sources
}

/// `order` is the lattice's own unless it is given.
pub(super) fn import(
    field: &mut ViewMut<'_>,
    order: Option<&SiteOrder>,
    array: RawArray<'_>,
    caller: Storage,
) -> Result<()> {
    let space @ Space { lattice, storage, shape, .. } = field.space();
    let order = order.unwrap_or(&lattice.convention().site_order);
    let kernel = table::import_spinors(caller, storage.hardware());
    let records = Records::new(lattice, array, records(space), 12)?;
    let tiles = field.tiles();
    let ends = |_, window| (lattice.caller_spinors(window, order, shape.sites), tiles);
    // SAFETY: the field covers the grid.
    let outcome =
        unsafe { Transfer { lattice, kernel, grid: space.grid() }.import(&[records], ends) };
    let outcome = outcome.and_then(|()| {
        field.view().check_not_lost(caller, |source, exact| {
            import(exact, Some(order), array.part(source, shape.sources), caller)
        })
    });
    if let Err(Error::NotFinite { .. } | Error::Underflow) = outcome {
        field.set_zero()?;
    }
    outcome
}

/// The reverse of [`import`]. The array must be writable.
pub(super) unsafe fn export(
    field: View<'_>,
    order: Option<&SiteOrder>,
    array: RawArray<'_>,
    caller: Storage,
) -> Result<()> {
    let space @ Space { lattice, storage, shape, .. } = field.space();
    let order = order.unwrap_or(&lattice.convention().site_order);
    let kernel = table::export_spinors(storage.hardware(), caller);
    let records = Records::new(lattice, array, records(space), 12)?;
    if storage.hardware() == Storage::F64 && caller == Storage::F32 {
        check_fits_f32(field)?;
    }
    let ends = |_, window| (field.tiles(), lattice.caller_spinors(window, order, shape.sites));
    // SAFETY: the field covers the grid, and the caller vouches for the array.
    unsafe { Transfer { lattice, kernel, grid: space.grid() }.export(&[records], ends) }
}

/// Fails if rounding to `f32` would turn a finite source into infinities, or lose all of it.
fn check_fits_f32(field: View<'_>) -> Result<()> {
    for (source, peak) in field.peaks()?.into_iter().enumerate() {
        if peak > 0.0 && peak < f32::MIN_POSITIVE.into() {
            return Err(Error::Underflow);
        }
        if peak.is_finite() && peak > f32::MAX.into() {
            // An import finds the site.
            let field = field.source(source)?;
            let Space { lattice, shape, .. } = field.space();
            let mut values = host_zeros::<Complex<f64>>(lattice, 12 * records(field.space()))?;
            // SAFETY: the array is borrowed exclusively.
            unsafe { export(field, None, values.raw_mut(), Storage::F64) }?;
            SpinorField::<f32>::import(lattice, shape, &values)?;
        }
    }
    Ok(())
}
