//! Spinor fields.

use std::{fmt, marker::PhantomData};

use twisted_clover_kernels::{
    body::transfer::TransferArgs,
    layout::{
        caller::{CallerSpinors, Window},
        random::RandomArray,
    },
    table,
    variant::Storage,
};

use super::{Records, Tiled, View, transfer::Direction};
use crate::{
    Array, Complex, Error, Lattice, Parity, Precision, Real, Result, Shape, Sites,
    array::RawArray,
    error::{finite, require},
    launch::Call,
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
    pub fn zeros(lattice: &Lattice, shape: impl Into<Shape>) -> Result<Self> {
        let shape = shape.into();
        lattice.check_shape(shape)?;
        Ok(Self { tiled: Tiled::spinors(lattice, P::STORAGE, shape)?, precision: PhantomData })
    }

    /// Real and imaginary parts uniform in [-1, 1), made on the device.
    ///
    /// They are SplitMix64's outputs from the state `seed`, in the lattice's basis and in
    /// lexicographic order over the whole lattice; source k uses `seed + k`. So a site's values depend
    /// neither on the device nor on the other sites that the field covers.
    pub fn random(lattice: &Lattice, shape: impl Into<Shape>, seed: u64) -> Result<Self> {
        let field = Self::zeros(lattice, shape)?;
        let (placement, basis) = (*lattice.placement(), lattice.convention().basis);
        let from = RandomArray { placement, seed, roughness: 0.0, basis };
        let args = TransferArgs { from, to: field.view().tiles, faults: lattice.ignoring_faults() };
        let call =
            Call::new(table::random_spinors(P::STORAGE.hardware()), field.view().grid(), args)?;
        // SAFETY: the new field covers the grid.
        unsafe { call.run(lattice.device()) }.map(|()| field)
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

    /// As [`Self::import`], into this field's memory.
    ///
    /// # Errors
    /// After [`Error::NotFinite`] the field is zero; after any other error it is untouched.
    pub fn overwrite<R: Real>(&mut self, values: &(impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        import(self.view(), values.raw(), R::STORAGE)
    }

    /// As [`Self::overwrite`], for one source of a batch.
    pub fn overwrite_source<R: Real>(
        &mut self,
        source: usize,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        import(self.source(source)?, values.raw(), R::STORAGE)
    }

    /// Writes the field to a caller's array.
    pub fn export<R: Real>(&self, values: &mut (impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.view(), values.raw_mut(), R::STORAGE) }
    }

    /// Writes one source of a batch to a caller's array.
    pub fn export_source<R: Real>(
        &self,
        source: usize,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(self.source(source)?, values.raw_mut(), R::STORAGE) }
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
        self.view().set(self.alike(other)?)
    }

    /// Takes the values of one parity, which both fields must cover. The rest stays.
    pub fn copy_parity_from<Q: Precision>(
        &mut self,
        parity: Parity,
        other: &SpinorField<Q>,
    ) -> Result<()> {
        for found in [self.shape().sites, other.shape().sites] {
            if found.parity() == Some(parity.opposite()) {
                return Err(Error::SitesMismatch { expected: parity.into(), found });
            }
        }
        let (to, from) = (self.view().on(parity), other.view().on(parity));
        from.check_is(to.lattice, to.shape)?;
        to.set(from)
    }

    /// Sets every value to zero.
    pub fn set_zero(&mut self) -> Result<()> {
        self.view().set_zero()
    }

    /// `self = alpha self`.
    pub fn scale(&mut self, alpha: impl Into<Complex<f64>>) -> Result<()> {
        self.view().set_scaled(finite_complex(alpha.into())?, self.view())
    }

    /// `self = alpha x + self`, where `x` may have any precision.
    pub fn axpy<Q: Precision>(
        &mut self,
        alpha: impl Into<Complex<f64>>,
        x: &SpinorField<Q>,
    ) -> Result<()> {
        self.axpby(alpha, x, 1.0)
    }

    /// `self = alpha x + beta self`, where `x` may have any precision.
    pub fn axpby<Q: Precision>(
        &mut self,
        alpha: impl Into<Complex<f64>>,
        x: &SpinorField<Q>,
        beta: f64,
    ) -> Result<()> {
        self.view().set_sum(
            finite_complex(alpha.into())?,
            self.alike(x)?,
            finite("beta", beta)?,
            self.view(),
        )
    }

    /// The sum of `|value|²` over all sites and sources, in `f64` and with the same bits on every run.
    pub fn norm_squared(&self) -> Result<f64> {
        Ok(self.norms_squared()?.into_iter().sum())
    }

    /// The squared norm of each source.
    pub fn norms_squared(&self) -> Result<Vec<f64>> {
        self.view().norms_squared(1.0)
    }

    /// The sum of `conj(self) other` over all sites and sources.
    pub fn inner_product(&self, other: &Self) -> Result<Complex<f64>> {
        Ok(self.inner_products(other)?.into_iter().sum())
    }

    /// The inner product of each source with the same source of `other`.
    pub fn inner_products(&self, other: &Self) -> Result<Vec<Complex<f64>>> {
        self.view().inner_products(self.alike(other)?)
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
    fn alike<'a, Q: Precision>(&self, other: &'a SpinorField<Q>) -> Result<View<'a>> {
        other.view().check_is(self.lattice(), self.shape()).map(|()| other.view())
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

fn finite_complex(alpha: Complex<f64>) -> Result<Complex<f64>> {
    Ok(Complex::new(finite("alpha", alpha.re)?, finite("alpha", alpha.im)?))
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
    /// A window of spinors in this lattice's convention.
    pub(crate) fn caller_spinors(&self, window: Window, sites: Sites) -> CallerSpinors {
        CallerSpinors { records: self.site_records(window, sites), basis: self.convention().basis }
    }
}

fn import(field: View<'_>, array: RawArray<'_>, caller: Storage) -> Result<()> {
    let lattice = field.lattice;
    let records = Records::new(lattice, array, records(field), 12)?;
    let outcome = lattice.checking_faults(|faults| {
        // SAFETY: the field covers the grid, and the kernel reads only within the window.
        unsafe {
            records.for_each_window(lattice, Direction::Import, |window| {
                let from = lattice.caller_spinors(window, field.shape.sites);
                let kernel = table::import_spinors(caller, field.storage.hardware());
                Call::new(kernel, field.grid(), TransferArgs { from, to: field.tiles, faults })?
                    .run(lattice.device())
            })
        }
    });
    if let Err(Error::NotFinite { .. }) = outcome {
        field.set_zero()?;
    }
    outcome
}

/// The array must be writable.
unsafe fn export(field: View<'_>, array: RawArray<'_>, caller: Storage) -> Result<()> {
    let (lattice, faults) = (field.lattice, field.lattice.ignoring_faults());
    let records = Records::new(lattice, array, records(field), 12)?;
    // SAFETY: the field covers the grid, and the kernel writes only within the window.
    lattice.ranks().agree(unsafe {
        records.for_each_window(lattice, Direction::Export, |window| {
            let to = lattice.caller_spinors(window, field.shape.sites);
            let kernel = table::export_spinors(field.storage.hardware(), caller);
            Call::new(kernel, field.grid(), TransferArgs { from: field.tiles, to, faults })?
                .run(lattice.device())
        })
    })
}
