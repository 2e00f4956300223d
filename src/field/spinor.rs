//! Spinor fields.

use std::{fmt, marker::PhantomData};

use twisted_clover_kernels::{
    layout::{
        caller::{CallerSpinors, Window},
        random::RandomArray,
    },
    table,
    variant::Storage,
};

use super::{Records, Tiled, View, transfer::Transfer};
use crate::{
    Array, Complex, Error, Lattice, Parity, Precision, Real, Result, Shape, SiteOrder, Sites,
    array::RawArray, error::require,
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
    tiled: Tiled,
    precision: PhantomData<P>,
}

impl<P: Precision> SpinorField<P> {
    /// A field of zeros.
    ///
    /// # Errors
    /// [`Error::InvalidParameter`] unless there are from 1 to 1024 sources.
    pub fn zeros(lattice: &Lattice, shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        lattice.check_shape(shape)?;
        Ok(Self { tiled: Tiled::spinors(lattice, P::STORAGE, shape)?, precision: PhantomData })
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
        field.set_random(seed).map(|()| field)
    }

    /// Makes real and imaginary parts uniform in [-1, 1), on the device.
    ///
    /// They are SplitMix64's outputs from the state `seed`, in the lattice's basis: source after
    /// source, each in lexicographic order over the whole lattice. So a site's values depend neither
    /// on the device, nor on the ranks, nor on the other sites that the field covers.
    pub fn set_random(&mut self, seed: u64) -> Result<()> {
        let (field, lattice) = (self.view(), self.lattice());
        let (placement, basis) = (*lattice.placement(), lattice.convention().basis);
        let from = RandomArray { placement, seed, roughness: 0.0, basis };
        let kernel = table::random_spinors(P::STORAGE.hardware());
        // SAFETY: the field covers the grid.
        unsafe { Transfer { lattice, kernel, grid: field.grid() }.queue(from, field.tiles) }
    }

    /// A field with a caller's values.
    ///
    /// # Errors
    /// [`Error::WrongLength`], or [`Error::NotFinite`] with the first such site.
    pub fn import<R: Real>(
        lattice: &Lattice,
        shape: impl Into<Shape>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        let mut field = Self::zeros(lattice, shape)?;
        field.overwrite(values).map(|()| field)
    }

    /// As [`Self::import`], from the order of files whatever the lattice's: x fastest, t slowest.
    /// The gamma basis is still the lattice's.
    pub fn import_file_order<R: Real>(
        lattice: &Lattice,
        shape: impl Into<Shape>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        let field = Self::zeros(lattice, shape)?;
        import(field.view(), &SiteOrder::Lexicographic, values.raw(), R::STORAGE).map(|()| field)
    }

    /// As [`Self::import`], into this field's memory.
    ///
    /// # Errors
    /// After [`Error::NotFinite`] the field is zero; after any other error it is untouched.
    pub fn overwrite<R: Real>(&mut self, values: &(impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        import(self.view(), self.site_order(), values.raw(), R::STORAGE)
    }

    /// As [`Self::overwrite`], for one source of a batch.
    pub fn overwrite_source<R: Real>(
        &mut self,
        source: usize,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        import(self.source(source)?, self.site_order(), values.raw(), R::STORAGE)
    }

    /// Writes the field to a caller's array.
    ///
    /// # Errors
    /// [`Error::WrongLength`].
    pub fn export<R: Real>(&self, values: &mut (impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view(), self.site_order(), values.raw_mut(), R::STORAGE) }
    }

    /// As [`Self::export`], in the order of [`Self::import_file_order`].
    pub fn export_file_order<R: Real>(
        &self,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view(), &SiteOrder::Lexicographic, values.raw_mut(), R::STORAGE) }
    }

    /// As [`Self::export`], for one source of a batch.
    pub fn export_source<R: Real>(
        &self,
        source: usize,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.source(source)?, self.site_order(), values.raw_mut(), R::STORAGE) }
    }

    /// The field as a new array.
    pub fn to_vec(&self) -> Result<Vec<Complex<f64>>> {
        let mut values = host_zeros(self.lattice(), 12 * records(self.view()))?;
        self.export(&mut values).map(|()| values)
    }

    /// A copy in the precision `Q`, converted on the device.
    ///
    /// # Errors
    /// [`Error::NotFinite`] with the first site that is too large for `Q`.
    pub fn convert<Q: Precision>(&self) -> Result<SpinorField<Q>> {
        let narrows =
            P::STORAGE.hardware() == Storage::F64 && Q::STORAGE.hardware() != Storage::F64;
        if narrows && self.view().peaks()?.into_iter().any(|peak| peak > f32::MAX.into()) {
            // An import finds the site.
            return SpinorField::import(self.lattice(), self.shape(), &self.to_vec()?);
        }
        let mut copy = SpinorField::zeros(self.lattice(), self.shape())?;
        copy.copy_from(self).map(|()| copy)
    }

    /// Takes the values of a field of the same shape, in any precision. Unlike [`Self::convert`],
    /// it does not wait for the device, and so does not check that they fit.
    pub fn copy_from<Q: Precision>(&mut self, other: &SpinorField<Q>) -> Result<()> {
        self.view().set(self.alike("other", other)?)
    }

    /// Takes the values of one parity, which both fields must cover. The rest stays.
    pub fn copy_parity_from<Q: Precision>(
        &mut self,
        parity: Parity,
        other: &SpinorField<Q>,
    ) -> Result<()> {
        for (argument, found) in [("self", self.shape().sites), ("other", other.shape().sites)] {
            if found.parity() == Some(parity.opposite()) {
                return Err(Error::SitesMismatch { argument, expected: parity.into(), found });
            }
        }
        let (to, from) = (self.view().on(parity), other.view().on(parity));
        from.check_is("other", to.lattice, to.shape)?;
        to.set(from)
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.tiled.lattice()
    }

    /// The sites and the number of sources.
    pub fn shape(&self) -> Shape {
        self.view().shape
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.tiled.bytes()
    }

    pub(crate) fn view(&self) -> View<'_> {
        self.tiled.view()
    }

    /// The view of `other`, if it has this field's lattice and shape.
    pub(super) fn alike<'a, Q: Precision>(
        &self,
        argument: &'static str,
        other: &'a SpinorField<Q>,
    ) -> Result<View<'a>> {
        other.view().check_is(argument, self.lattice(), self.shape()).map(|()| other.view())
    }

    fn site_order(&self) -> &SiteOrder {
        &self.lattice().convention().site_order
    }

    fn source(&self, source: usize) -> Result<View<'_>> {
        require(source < self.shape().sources, "the source", source as f64, "within the batch")?;
        Ok(self.view().source(source))
    }
}

impl<P: Precision> fmt::Debug for SpinorField<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SpinorField<{}>({:?}, {:?})", P::NAME, self.lattice(), self.shape())
    }
}

/// A host array that is refused, not aborted on, if there is no memory for it.
pub(super) fn host_zeros<T: bytemuck::Zeroable>(lattice: &Lattice, len: usize) -> Result<Vec<T>> {
    let values = bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::OutOfMemory { bytes: len * size_of::<T>() });
    lattice.ranks().agree(values)
}

fn records(field: View<'_>) -> usize {
    field.lattice.local_sites(field.shape.sites) * field.shape.sources
}

impl Lattice {
    /// A window of spinors in this site order, and this lattice's basis.
    pub(crate) fn caller_spinors(
        &self,
        window: Window,
        order: &SiteOrder,
        sites: Sites,
    ) -> CallerSpinors {
        CallerSpinors {
            records: self.site_records(window, order, sites),
            basis: self.convention().basis,
        }
    }
}

fn import(field: View<'_>, order: &SiteOrder, array: RawArray<'_>, caller: Storage) -> Result<()> {
    let (lattice, kernel) =
        (field.lattice, table::import_spinors(caller, field.storage.hardware()));
    let records = Records::new(lattice, array, records(field), 12)?;
    let ends = |_, window| (lattice.caller_spinors(window, order, field.shape.sites), field.tiles);
    // SAFETY: the field covers the grid.
    let outcome =
        unsafe { Transfer { lattice, kernel, grid: field.grid() }.import(&[records], ends) };
    if let Err(Error::NotFinite { .. }) = outcome {
        field.set_zero()?;
    }
    outcome
}

/// The array must be writable.
unsafe fn export(
    field: View<'_>,
    order: &SiteOrder,
    array: RawArray<'_>,
    caller: Storage,
) -> Result<()> {
    let (lattice, kernel) =
        (field.lattice, table::export_spinors(field.storage.hardware(), caller));
    let records = Records::new(lattice, array, records(field), 12)?;
    let ends = |_, window| (field.tiles, lattice.caller_spinors(window, order, field.shape.sites));
    // SAFETY: the field covers the grid, and the caller vouches for the array.
    unsafe { Transfer { lattice, kernel, grid: field.grid() }.export(&[records], ends) }
}
