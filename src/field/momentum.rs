//! Momenta of the links, and forces on them.

use std::fmt;

use twisted_clover_kernels::{
    faults::Faults,
    launch::Grid,
    layout::tiles::Tiles,
    md::{
        caller_momenta::CallerMomenta,
        momenta::{CombineArgs, Kicked},
        table,
    },
    variant::Storage,
};
use twisted_clover_site::{complex::VectorOps, momentum::Momentum};

use crate::{
    base::{
        error::{Error, Result, finite},
        precision::Real,
        sites::Sites,
    },
    device::{
        array::{Array, RawArray},
        buffer::Buffer,
        launch::Call,
        queue::Queue,
    },
    field::{
        caller_matrices::read_matrices,
        link_arrays::{caller_links, link_records},
        links::DIRECTIONS,
        momentum_format::MomentumFormat,
        spinor::host_zeros,
        tiled::Field,
        transfer::{Records, Transfer, TransferKernel},
    },
    lattice::{arguments::Identity, handle::Lattice},
};

/// The kind of a field's records: a traceless anti-Hermitian matrix, with the directions as members.
enum Momenta {}

/// A traceless anti-Hermitian matrix on each link, in `f64`: the momenta P of molecular dynamics, or
/// a force F.
///
/// The energy is `-Σ tr P² / 2 + S`, and the equations of motion are `dU/dt = P U` and `dP/dt = -F`,
/// where `d/dt S(exp(t Ω) U) = -Σ tr(Ω F)` for every such field Ω.
///
/// No call that changes momenta waits to see whether they are still finite. Once one is not, or is
/// over 1e100, every call that would hand it on gives [`Error::NotFinite`] with the first such site,
/// until the whole field is set anew.
///
/// ```
/// use twisted_clover::{Device, Extents, Lattice, MomentumField};
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
/// let mut momenta = MomentumField::zeros(&lattice)?;
/// momenta.set_gaussian(1, 0)?;
/// assert!((momenta.kinetic_energy()? / 1024.0 - 4.0).abs() < 0.2);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
pub struct MomentumField {
    field: Field<Momenta>,
    /// Where every kernel that writes the field reports the first site that is not finite. Looking
    /// for one apart would add a quarter to the time of a link update.
    fault: Buffer,
}

impl MomentumField {
    /// A field of zeros.
    pub fn zeros(lattice: &Lattice) -> Result<Self> {
        let sites = lattice.geometry().half_volume();
        let bytes = size_of::<Momentum>();
        // SAFETY: it is zeroed at once.
        let field = unsafe { Field::unfilled(lattice, Storage::F64, DIRECTIONS, sites, bytes) }?;
        let mut momenta = Self { field, fault: lattice.upload(&[0_u64])? };
        lattice.ranks().agree(momenta.set_zero())?;
        Ok(momenta)
    }

    /// Sets every value to zero.
    pub fn set_zero(&mut self) -> Result<()> {
        self.lattice().ranks().note(("MomentumField::set_zero", self.identity().serial));
        self.forget_fault()?;
        self.field.view_mut().set_zero()
    }

    /// Draws momenta with the weight `exp(-kinetic_energy)`, whose mean is 4 a link.
    ///
    /// They depend on `seed` and `draw` alone, and not on the device or the ranks. Give each
    /// trajectory a `draw` of its own. They share no numbers with spinors or with a heatbath.
    pub fn set_gaussian(&mut self, seed: u64, draw: u32) -> Result<()> {
        let from = self.lattice().gaussian_array(seed, draw)?;
        self.identity().note();
        self.forget_fault()?;
        let to = self.tiles_mut();
        // SAFETY: the field covers the grid.
        unsafe { self.transfer(table::gaussian_momenta()).queue(from, to) }
    }

    /// Takes a caller's values: a record in `format` for each link, in the lattice's order of sites
    /// and links. Of a record with more than eight reals it keeps the traceless anti-Hermitian part.
    ///
    /// # Errors
    /// [`Error::WrongLength`] or [`Error::NotAntiHermitian`], and the field is untouched; or
    /// [`Error::NotFinite`] with the first such site, and the field is zero.
    pub fn overwrite<R: Real>(
        &mut self,
        format: MomentumFormat,
        values: &(impl Array<R> + ?Sized),
    ) -> Result<()> {
        self.import(format, &[values.raw()], R::STORAGE)
    }

    /// As [`Self::overwrite`], from one array for each of x, y, z, t.
    ///
    /// # Errors
    /// Also [`Error::Unsupported`], unless the lattice's link order is
    /// [`DirectionMajor`](crate::LinkOrder::DirectionMajor).
    pub fn overwrite_directions<R: Real>(
        &mut self,
        format: MomentumFormat,
        values: [&(impl Array<R> + ?Sized); 4],
    ) -> Result<()> {
        self.import(format, &values.map(|array| array.raw()), R::STORAGE)
    }

    /// Writes the field to an array like that of [`Self::overwrite`].
    ///
    /// # Errors
    /// [`Error::WrongLength`] or [`Error::NotFinite`].
    pub fn export<R: Real>(
        &self,
        format: MomentumFormat,
        values: &mut (impl Array<R> + ?Sized),
    ) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.export_raw(format, &[values.raw_mut()], R::STORAGE) }
    }

    /// As [`Self::export`], to one array for each of x, y, z, t.
    pub fn export_directions<R: Real>(
        &self,
        format: MomentumFormat,
        values: [&mut (impl Array<R> + ?Sized); 4],
    ) -> Result<()> {
        // SAFETY: the arrays are borrowed exclusively.
        unsafe { self.export_raw(format, &values.map(|array| array.raw_mut()), R::STORAGE) }
    }

    /// The field as a new array.
    pub fn to_vec(&self, format: MomentumFormat) -> Result<Vec<f64>> {
        let links = 4 * self.lattice().local_sites(Sites::All);
        let mut values = host_zeros(self.lattice(), links * format.reals_per_link())?;
        self.export(format, &mut values)?;
        Ok(values)
    }

    /// `-Σ tr P² / 2`, over all links.
    ///
    /// # Errors
    /// [`Error::NotFinite`].
    pub fn kinetic_energy(&self) -> Result<f64> {
        self.identity().note();
        let call = Call::new(table::kinetic_energy(), self.grid(), self.finite_tiles()?)?;
        // SAFETY: the field covers the grid.
        Ok(unsafe { self.lattice().reduce(call) }?.iter().sum())
    }

    /// `self = alpha self`. With -1 it reverses a trajectory.
    pub fn scale(&mut self, alpha: f64) -> Result<()> {
        self.lattice()
            .arguments_of("MomentumField::scale")
            .fields("the momenta", [self.identity()])
            .reals("alpha", [alpha])
            .compare()?;
        self.combine(0.0, self.tiles(), finite("alpha", alpha)?)
    }

    /// `self = alpha x + self`.
    ///
    /// # Errors
    /// A mismatch of device or lattice.
    pub fn axpy(&mut self, alpha: f64, x: &Self) -> Result<()> {
        self.lattice()
            .arguments_of("MomentumField::axpy")
            .fields("the momenta", [self.identity(), x.identity()])
            .reals("alpha", [alpha])
            .compare()?;
        self.lattice().check_same(x.lattice())?;
        self.combine(finite("alpha", alpha)?, x.tiles(), 1.0)
    }

    /// The lattice.
    pub fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    /// The device memory that it takes.
    pub fn bytes(&self) -> usize {
        self.field.bytes()
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.field.identity()
    }

    /// The tiles for a kernel to read, whatever the values.
    pub(crate) fn tiles(&self) -> Tiles {
        self.field.view().tiles()
    }

    /// The tiles for a kernel to read, once the device has confirmed that all values are finite.
    pub(crate) fn finite_tiles(&self) -> Result<Tiles> {
        let queue = Queue::main(self.lattice().device());
        self.lattice().checking_faults(|Faults { slot, .. }| {
            // SAFETY: both hold one fault.
            unsafe { queue.copy(self.fault.start(), slot.cast_mut().cast(), self.fault.bytes()) }
        })?;
        Ok(self.tiles())
    }

    /// The tiles for a kernel to write without reporting faults.
    pub(crate) fn tiles_mut(&mut self) -> Tiles {
        self.field.view_mut().tiles()
    }

    /// The momenta for a kernel to add to.
    pub(crate) fn kicked(&mut self) -> Kicked {
        let faults = Faults { slot: self.fault.start(), ..self.lattice().ignoring_faults() };
        Kicked { tiles: self.tiles_mut(), faults }
    }

    fn forget_fault(&mut self) -> Result<()> {
        self.fault.set_zero()
    }

    fn grid(&self) -> Grid {
        self.lattice().grid(DIRECTIONS)
    }

    fn transfer<From, To>(&self, kernel: TransferKernel<From, To>) -> Transfer<'_, From, To> {
        Transfer { lattice: self.lattice(), kernel, grid: self.grid() }
    }

    /// `self = alpha x + beta self`, where `x` is this field or another of its lattice.
    fn combine(&mut self, alpha: f64, x: Tiles, beta: f64) -> Result<()> {
        let args = CombineArgs { alpha, x, beta, momenta: self.kicked() };
        let call = Call::new(table::combine_momenta(), self.grid(), args)?;
        // SAFETY: both fields cover the grid, and each thread reads its link before it writes it.
        unsafe { call.run(self.lattice().device()) }
    }

    fn records<'a>(
        &self,
        format: MomentumFormat,
        arrays: &[RawArray<'a>],
    ) -> Result<Vec<Records<'a>>> {
        let lattice = self.lattice();
        lattice
            .arguments_of("a transfer of momenta")
            .fields("the momenta", [self.identity()])
            .value("the format of momenta", format)
            .compare()?;
        link_records(lattice, lattice.convention(), arrays, format.reals_per_link())
    }

    fn import(
        &mut self,
        format: MomentumFormat,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<()> {
        let records = self.records(format, arrays)?;
        if format == MomentumFormat::Matrix {
            self.lattice().ranks().agree(check_anti_hermitian(arrays, caller))?;
        }
        let to = self.tiles_mut();
        let lattice = self.lattice();
        let ends = |_, window| {
            let links = caller_links(lattice, lattice.convention(), window);
            let factor = format.factor().recip();
            (CallerMomenta { links, packing: format.packing(), factor }, to)
        };
        // SAFETY: the field covers the grid, and the arrays hold every link.
        match unsafe { self.transfer(table::import_momenta(caller)).import(&records, ends) } {
            Ok(()) => self.forget_fault(),
            Err(error @ Error::NotFinite { .. }) => self.set_zero().and(Err(error)),
            Err(error) => Err(error),
        }
    }

    /// The arrays must be writable.
    unsafe fn export_raw(
        &self,
        format: MomentumFormat,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<()> {
        let records = self.records(format, arrays)?;
        let from = self.finite_tiles()?;
        let lattice = self.lattice();
        let ends = |_, window| {
            let links = caller_links(lattice, lattice.convention(), window);
            (from, CallerMomenta { links, packing: format.packing(), factor: format.factor() })
        };
        // SAFETY: the field covers the grid, and the caller vouches for the arrays.
        unsafe { self.transfer(table::export_momenta(caller)).export(&records, ends) }
    }
}

/// Fails if the first matrices that are not zero have a Hermitian part of over a tenth of their norm.
fn check_anti_hermitian(arrays: &[RawArray<'_>], caller: Storage) -> Result<()> {
    for &array in arrays {
        let (mut first, count) = (0, array.len / 18);
        while first < count {
            // A run of zeros is crossed in growing steps.
            let end = count.min(first + first.clamp(64, 1 << 16));
            let (mut whole, mut hermitian) = (0.0, 0.0);
            for matrix in read_matrices(array, caller, first..end)? {
                let part = matrix.0.plus_scaled(1.0, &matrix.adjoint().0).scaled(0.5);
                whole += matrix.0.inner(&matrix.0).re;
                hermitian += part.inner(&part).re;
            }
            if whole != 0.0 {
                return if hermitian > 0.01 * whole {
                    Err(Error::NotAntiHermitian)
                } else {
                    Ok(())
                };
            }
            first = end;
        }
    }
    Ok(())
}

impl fmt::Debug for MomentumField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "MomentumField({:?})", self.lattice())
    }
}
