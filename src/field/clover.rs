//! Clover fields.

use std::{fmt, marker::PhantomData, sync::Arc};

use twisted_clover_kernels::variant::CloverForm;

use crate::{
    base::{
        error::Result,
        precision::{LinkPrecision, Precision, Real},
        sites::Sites,
    },
    device::array::Array,
    field::{
        clover_term::{CloverParameters, CloverTerm, FlavourEigenvalue},
        gauge::GaugeField,
    },
    lattice::handle::Lattice,
};

/// The Hermitian clover matrix C of each site, identity included. Clones share their memory.
///
/// A term built from links takes 54 reals a site, and an imported one 72. Its methods give the site
/// operators, each with `a = 2 kappa mu`.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let clover = CloverField::from_gauge(&gauge, CloverParameters { kappa: 0.125, csw: 1.5 })?;
///
/// let psi = SpinorField::<f64>::random(&lattice, Sites::All, 2)?;
/// let mut out = SpinorField::zeros(&lattice, Sites::All)?;
/// clover.twist(0.1)?.apply(&psi, &mut out)?;
/// clover.twist_inverse(0.1)?.apply_in_place(&mut out)?;
/// out.axpy(-1.0, &psi)?;
/// assert!(out.norm_squared()? < 1e-28 * psi.norm_squared()?);
/// # Ok::<(), Error>(())
/// ```
pub struct CloverField<P: Precision> {
    pub(crate) term: Arc<CloverTerm>,
    precision: PhantomData<P>,
}

impl<P: Precision> CloverField<P> {
    pub(crate) fn new(term: impl Into<Arc<CloverTerm>>) -> Self {
        Self { term: term.into(), precision: PhantomData }
    }

    /// Builds C on the device, in the arithmetic of the links. Links so large that their products
    /// overflow are noticed only when C is converted or inverted.
    pub fn from_gauge<Q: LinkPrecision>(
        gauge: &GaugeField<Q>,
        parameters: CloverParameters,
    ) -> Result<Self> {
        CloverTerm::from_links(&gauge.links, P::STORAGE, parameters).map(Self::new)
    }

    /// Builds C again from other links. A term in the arithmetic of the links reuses its memory,
    /// unless a clone or an operator shares it; those keep the old term.
    ///
    /// # Errors
    /// A mismatch of device or lattice, or [`Error::Unsupported`](crate::Error::Unsupported) if C
    /// was imported.
    pub fn rebuild<Q: LinkPrecision>(&mut self, gauge: &GaugeField<Q>) -> Result<()> {
        CloverTerm::rebuild(&mut self.term, &gauge.links)
    }

    /// Any Hermitian blocks, on all sites, in the lattice's convention. `kappa` turns mu into `a`.
    ///
    /// # Errors
    /// [`Error::WrongLength`](crate::Error::WrongLength), or
    /// [`Error::NotFinite`](crate::Error::NotFinite) with the first such site.
    pub fn import<R: Real>(
        lattice: &Lattice,
        kappa: f64,
        packed: &(impl Array<R> + ?Sized),
    ) -> Result<Self> {
        CloverTerm::import(lattice, P::STORAGE, kappa, &[packed.raw()], R::STORAGE).map(Self::new)
    }

    /// As [`Self::import`], from Grid's two arrays.
    pub fn import_split<R: Real, A: Array<R> + ?Sized>(
        lattice: &Lattice,
        kappa: f64,
        diagonal: &A,
        triangle: &A,
    ) -> Result<Self> {
        let arrays = [diagonal.raw(), triangle.raw()];
        CloverTerm::import(lattice, P::STORAGE, kappa, &arrays, R::STORAGE).map(Self::new)
    }

    /// Writes C to a caller's array, in the lattice's convention.
    ///
    /// # Errors
    /// [`Error::WrongLength`](crate::Error::WrongLength), or
    /// [`Error::Unsupported`](crate::Error::Unsupported) in Grid's packing, which has two arrays.
    pub fn export<R: Real>(&self, packed: &mut (impl Array<R> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.term.export(&[packed.raw_mut()], R::STORAGE) }
    }

    /// As [`Self::export`], to Grid's two arrays.
    pub fn export_split<R: Real, A: Array<R> + ?Sized>(
        &self,
        diagonal: &mut A,
        triangle: &mut A,
    ) -> Result<()> {
        // SAFETY: the arrays are borrowed exclusively.
        unsafe { self.term.export(&[diagonal.raw_mut(), triangle.raw_mut()], R::STORAGE) }
    }

    /// A copy in the precision `Q`, converted on the device.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite) with the first site that is too large for `Q`.
    pub fn convert<Q: Precision>(&self) -> Result<CloverField<Q>> {
        self.term.convert(Q::STORAGE).map(CloverField::new)
    }

    /// The sum of `ln det(C² + a²)` over a parity, or over all sites, with C and `a` in kappa
    /// normalisation. For one flavour, halve it.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) with the first such site.
    pub fn log_det(&self, mu: f64, sites: impl Into<Sites>) -> Result<f64> {
        self.term.log_det(FlavourEigenvalue::Twist(self.term.twist("mu", mu)?), sites.into())
    }

    /// The kappa that turns mu into `a`.
    pub fn kappa(&self) -> f64 {
        self.term.kappa
    }

    /// 54 or 72.
    pub fn reals_per_site(&self) -> usize {
        if self.term.form() == CloverForm::Compact { 54 } else { 72 }
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.term.lattice()
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.term.bytes()
    }
}

impl<P: Precision> Clone for CloverField<P> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.term))
    }
}

impl<P: Precision> fmt::Debug for CloverField<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CloverField<{}>({:?}, {} reals)", P::NAME, self.lattice(), self.reals_per_site())
    }
}
