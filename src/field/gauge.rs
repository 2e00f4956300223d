//! Gauge fields.

use std::{fmt, marker::PhantomData, sync::Arc};

use num_complex::Complex;
use twisted_clover_kernels::variant::LinkForm;

use crate::{
    base::{
        convention::preset::Convention,
        error::{Result, require},
        precision::{LinkPrecision, Real},
        sites::Sites,
    },
    device::array::Array,
    field::{links::LinkField, spinor::host_zeros},
    lattice::handle::Lattice,
};

/// A 3 x 3 matrix on each link. It never changes, so clones share their memory.
///
/// Links are stored in 12 reals if every rebuilt third row is within 16 epsilon of the given one
/// (`f32`'s epsilon for 16-bit storage), and otherwise in 18. A caller's matrices are row-major and
/// point from x to x + mu.
///
/// ```
/// use twisted_clover::{Device, Extents, GaugeField, Lattice};
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let unit = GaugeField::<f64>::random(&lattice, 1, 0.0)?;
/// assert_eq!((unit.plaquette()?, unit.reals_per_link()), (1.0, 12));
/// # Ok::<(), twisted_clover::Error>(())
/// ```
pub struct GaugeField<P: LinkPrecision> {
    pub(crate) links: Arc<LinkField>,
    precision: PhantomData<P>,
}

impl<P: LinkPrecision> GaugeField<P> {
    pub(crate) fn new(links: impl Into<Arc<LinkField>>) -> Self {
        Self { links: links.into(), precision: PhantomData }
    }

    /// Seeded SU(3) links, made on the device by Gram-Schmidt on two rows of `1 + roughness noise`,
    /// with the noise of [`SpinorField::random`](crate::SpinorField::random). A roughness of 0 gives
    /// the unit field, and 0.35 a plaquette near 0.64. They are not thermalised, as those of a
    /// [`Heatbath`](crate::Heatbath) are. A roughness beyond ±1e153 is refused.
    pub fn random(lattice: &Lattice, seed: u64, roughness: f64) -> Result<Self> {
        lattice
            .arguments_of("GaugeField::random")
            .value("the seed of random links", seed)
            .reals("the roughness", [roughness])
            .compare()?;
        // Beyond that, the squared norm of a row overflows.
        require(roughness.abs() <= 1e153, "the roughness", roughness, "from -1e153 to 1e153")?;
        LinkField::random(lattice, P::STORAGE, seed, roughness).map(Self::new)
    }

    /// A caller's links, in the lattice's convention. See also [`Self::had_boundary_sign`].
    ///
    /// # Errors
    /// [`Error::WrongLength`](crate::Error::WrongLength);
    /// [`Error::NotFinite`](crate::Error::NotFinite) with the first such site; or
    /// [`Error::LinksInAnotherOrder`](crate::Error::LinksInAnotherOrder).
    pub fn import<R: Real>(
        lattice: &Lattice,
        links: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        LinkField::import(lattice, P::STORAGE, lattice.convention(), &[links.raw()], R::STORAGE)
            .map(Self::new)
    }

    /// As [`Self::import`], from one array for each of x, y, z, t, as QUDA and Chroma keep them.
    ///
    /// # Errors
    /// Also [`Error::Unsupported`](crate::Error::Unsupported), unless the lattice's link order is
    /// [`DirectionMajor`](crate::LinkOrder::DirectionMajor).
    pub fn import_directions<R: Real>(
        lattice: &Lattice,
        links: [&(impl Array<Complex<R>> + ?Sized); 4],
    ) -> Result<Self> {
        let arrays = links.map(|array| array.raw());
        LinkField::import(lattice, P::STORAGE, lattice.convention(), &arrays, R::STORAGE)
            .map(Self::new)
    }

    /// As [`Self::import`], from the order of files whatever the lattice's convention:
    /// `[t][z][y][x][direction x, y, z, t][row][column]`, without boundary phases.
    pub fn import_file_order<R: Real>(
        lattice: &Lattice,
        links: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<Self> {
        LinkField::import(lattice, P::STORAGE, &Convention::default(), &[links.raw()], R::STORAGE)
            .map(Self::new)
    }

    /// As [`Self::import_file_order`], with what the file says of its links.
    #[cfg(feature = "io")]
    pub(crate) fn import_from_file(
        lattice: &Lattice,
        links: &(impl Array<Complex<f64>> + ?Sized),
        provenance: &twisted_clover_io::Provenance,
    ) -> Result<Self> {
        let (order, caller) =
            (Convention::default(), twisted_clover_kernels::variant::Storage::F64);
        let mut field = LinkField::import(lattice, P::STORAGE, &order, &[links.raw()], caller)?;
        field.history.provenance =
            provenance.entries().map(|(name, text)| (name.into(), text.into())).collect();
        Ok(Self::new(field))
    }

    /// Writes the links to a caller's array, in the lattice's convention.
    ///
    /// # Errors
    /// [`Error::WrongLength`](crate::Error::WrongLength).
    pub fn export<R: Real>(&self, links: &mut (impl Array<Complex<R>> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.links.export(self.lattice().convention(), &[links.raw_mut()], R::STORAGE) }
    }

    /// As [`Self::export`], in the order of [`Self::import_file_order`].
    pub fn export_file_order<R: Real>(
        &self,
        links: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.links.export(&Convention::default(), &[links.raw_mut()], R::STORAGE) }
    }

    /// As [`Self::export`], to one array for each of x, y, z, t.
    pub fn export_directions<R: Real>(
        &self,
        links: [&mut (impl Array<Complex<R>> + ?Sized); 4],
    ) -> Result<()> {
        let arrays = links.map(|array| array.raw_mut());
        // SAFETY: the arrays are borrowed exclusively.
        unsafe { self.links.export(self.lattice().convention(), &arrays, R::STORAGE) }
    }

    /// The links as a new array, in the lattice's convention.
    pub fn to_vec(&self) -> Result<Vec<Complex<f64>>> {
        let mut links = host_zeros(self.lattice(), 36 * self.lattice().local_sites(Sites::All))?;
        self.export(&mut links)?;
        Ok(links)
    }

    /// A copy in the precision `Q`, converted on the device.
    ///
    /// # Errors
    /// [`Error::NotFinite`](crate::Error::NotFinite) with the first site that is too large for `Q`.
    pub fn convert<Q: LinkPrecision>(&self) -> Result<GaugeField<Q>> {
        self.links.convert(Q::STORAGE).map(GaugeField::new)
    }

    /// A copy that stores all 18 reals of each link, for our tests. No stable interface.
    #[doc(hidden)]
    pub fn uncompressed(&self) -> Result<Self> {
        self.links.recode(P::STORAGE, LinkForm::ThreeRows).map(Self::new)
    }

    /// The mean of `Re tr / 3` over all plaquettes.
    pub fn plaquette(&self) -> Result<f64> {
        self.links.plaquette()
    }

    /// Whether both share their memory, and so surely hold the same links.
    pub fn is_clone_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.links, &other.links)
    }

    /// 12 or 18.
    pub fn reals_per_link(&self) -> usize {
        if self.links.form() == LinkForm::TwoRows { 12 } else { 18 }
    }

    /// Whether the last time links all had determinant -1 on import, beyond what the convention
    /// declares. That sign has been taken off for good, so that only the operator's
    /// [`Boundary`](crate::Boundary) applies one.
    pub fn had_boundary_sign(&self) -> bool {
        self.links.history.had_boundary_sign
    }

    /// Whether the last time links were zero on import, as in openQCD's files with open boundaries. An
    /// operator on such links [needs its boundary to be named](crate::Dirac::check_boundary).
    pub fn has_open_boundary(&self) -> bool {
        self.links.history.has_open_boundary
    }

    /// Named texts that say where the links came from: those of their file, of the heatbath that made
    /// them, or their roughness. Copies in any precision keep them, and `dynamic` writes them to files.
    /// Links from an array, or that molecular dynamics has moved, have none.
    pub fn provenance(&self) -> &[(String, String)] {
        &self.links.history.provenance
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.links.lattice()
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.links.bytes()
    }
}

impl<P: LinkPrecision> Clone for GaugeField<P> {
    fn clone(&self) -> Self {
        Self::new(Arc::clone(&self.links))
    }
}

impl<P: LinkPrecision> fmt::Debug for GaugeField<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GaugeField<{}>({:?}, {} reals)", P::NAME, self.lattice(), self.reals_per_link())
    }
}
