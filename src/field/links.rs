//! Links on the device, in any storage: how they get there, and how they are compressed.

use std::{
    array,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use num_complex::Complex;
use twisted_clover_kernels::{
    geometry::Placement,
    launch::Grid,
    layout::{
        caller::{CallerLinks, LinkOrder, Window},
        links::{COMPRESSION_TOLERANCE, Links},
        random::RandomArray,
        tiles::{TILE, Tiles},
    },
    slices::{self, open::CutArgs},
    transfer,
    variant::{LinkForm, Storage},
    wilson::{self, gauge::GaugeArgs},
};
use twisted_clover_site::{basis::Basis, color::ColorMatrix, link_order::DOUBTFUL_PLAQUETTE};

use crate::{
    base::{
        convention::{boundary::Boundary, preset::Convention},
        error::{Error, Result},
        geometry::{geometry_of, grid},
        sites::{Shape, Sites},
    },
    device::{
        array::{RawArray, sealed::Array},
        launch::Call,
    },
    field::{
        caller_matrices::CallerMatrices,
        framed::Framed,
        link_order::{check_order, has_open_boundary},
        transfer::{Records, Transfer, TransferKernel},
        view::LinkMatrices,
    },
    lattice::{arguments::Identity, handle::Lattice},
};

/// Kernels take the four directions as the members of a batch.
pub(crate) const DIRECTIONS: Shape = Sites::All.batch(4);
/// Kernels that go round plaquettes take the three spatial axes.
pub(crate) const AXES: Shape = Sites::All.batch(3);

/// Links carry a sign if their determinants are this near -1; those of `f32` files are off by 1e-6.
const SIGN_TOLERANCE: f64 = 1e-3;

/// The sites of each parity that give an import its plaquette, to about 0.01 in each pair of planes.
const PLAQUETTE_SAMPLE: u32 = 128;

/// The entry in the provenance of seeded links.
pub(crate) const ROUGHNESS: &str = "ROUGHNESS";

/// Tells links from what they were before a change, and from all others but their exact copies.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Version(u64);

impl Version {
    fn fresh() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

/// What is known of where links came from. Copies keep it, and a change of the links ends it.
#[derive(Clone, Default)]
pub(crate) struct History {
    pub(crate) had_boundary_sign: bool,
    pub(crate) has_open_boundary: bool,
    pub(crate) provenance: Vec<(String, String)>,
}

pub(crate) struct LinkField {
    field: Framed<LinkMatrices>,
    form: LinkForm,
    version: Version,
    pub(crate) history: History,
}

impl LinkField {
    /// Links for kernels that reach `depth` sites from their own: 1, or at most 2, as a rank may be
    /// only two sites thick. Every link must be written before one is read.
    pub(crate) unsafe fn unfilled(
        lattice: &Lattice,
        storage: Storage,
        form: LinkForm,
        depth: u32,
    ) -> Result<Self> {
        let Placement { inner, origin, .. } = lattice.ranks().frame(lattice.geometry());
        let origin = origin.map(|layers| layers * depth);
        let extents = array::from_fn(|axis| (inner.extents[axis] + 2 * origin[axis]) as usize);
        let frame = Placement { inner, outer: geometry_of(extents.into())?, origin };
        let bytes = storage.link_bytes(form);
        // SAFETY: the caller's promise.
        let field = unsafe { Framed::unfilled(lattice, storage, frame, 4, bytes) }?;
        Ok(Self { field, form, version: Version::fresh(), history: History::default() })
    }

    pub(super) fn random(
        lattice: &Lattice,
        storage: Storage,
        seed: u64,
        roughness: f64,
    ) -> Result<Self> {
        let placement = *lattice.placement();
        let wide = storage.arithmetic();
        let from = RandomArray { placement, seed, roughness, basis: Basis::default() };
        // SAFETY: the kernel fills the new field.
        unsafe {
            let mut raw = Self::unfilled(lattice, wide, LinkForm::ThreeRows, 1)?;
            let to = raw.links_mut();
            raw.transfer(transfer::table::random_links(wide)).checked(from, to)?;
            raw.history.provenance = vec![(ROUGHNESS.into(), roughness.to_string())];
            raw.settle(storage)
        }
    }

    /// The links of `arrays`, which are equal parts of one array in `convention`.
    pub(super) fn import(
        lattice: &Lattice,
        storage: Storage,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<Self> {
        let mut field = Self::copy_of_arrays(lattice, storage, convention, arrays, caller)?;
        let mut matrices = CallerMatrices::new(arrays, caller);
        // Trying other orders takes many times as long as an import, so most fields skip it.
        if field.plaquettes(PLAQUETTE_SAMPLE)?.iter().any(|&it| it < DOUBTFUL_PLAQUETTE) {
            let plaquette = field.plaquette()?;
            lattice.ranks().agree(check_order(lattice, convention, &mut matrices, plaquette))?;
        }
        field.history.has_open_boundary = has_open_boundary(lattice, convention, &mut matrices)?;
        Ok(field)
    }

    fn copy_of_arrays(
        lattice: &Lattice,
        storage: Storage,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<Self> {
        let parts = link_records(lattice, convention, arrays, 9)?;
        // SAFETY: the kernel is for this storage and form, and the parts hold every link.
        let read = |storage, form, kernel| unsafe {
            let mut field = Self::unfilled(lattice, storage, form, 1)?;
            field.read(kernel, convention, &parts)?;
            Ok::<_, Error>(field)
        };
        // Most fields are in SU(3), and are read once. The others are read again and looked at.
        let compress = transfer::table::import_compressed_links(caller, storage);
        match read(storage, LinkForm::TwoRows, compress) {
            Err(Error::NotFinite { .. }) => {}
            compressed => return compressed?.settle(storage),
        }
        let wide = storage.arithmetic();
        let mut raw = read(wide, LinkForm::ThreeRows, transfer::table::import_links(caller, wide))?;
        let [_, distance_from_sign] = raw.survey()?;
        if distance_from_sign < SIGN_TOLERANCE {
            let call =
                Call::new(wilson::table::negate_last_links(raw.storage()), raw.grid(), raw.args())?;
            // SAFETY: the field covers the grid, and is still ours alone.
            unsafe { call.run(lattice.device()) }?;
            raw.history.had_boundary_sign = true;
        }
        raw.settle(storage)
    }

    /// Takes new links of `f64` into its own memory, and says whether two rows could hold them. If not,
    /// it is left with neither the old links nor the new.
    pub(super) fn overwrite(
        &mut self,
        convention: &Convention,
        arrays: &[RawArray<'_>],
    ) -> Result<bool> {
        assert_eq!(self.form, LinkForm::TwoRows);
        let parts = link_records(self.lattice(), convention, arrays, 9)?;
        let compress = transfer::table::import_compressed_links(Storage::F64, self.storage());
        // SAFETY: the kernel is for this storage and form, and the parts hold every link.
        match unsafe { self.read(compress, convention, &parts) } {
            Err(Error::NotFinite { .. }) => return Ok(false),
            read => read?,
        }
        self.field.fill_frame(0..4)?;
        let mut matrices = CallerMatrices::new(arrays, Storage::F64);
        self.history.has_open_boundary =
            has_open_boundary(self.lattice(), convention, &mut matrices)?;
        Ok(true)
    }

    /// The kernel must be for this field's storage and form, and for that of the parts.
    unsafe fn read(
        &mut self,
        kernel: TransferKernel<CallerLinks, Links>,
        convention: &Convention,
        parts: &[Records<'_>],
    ) -> Result<()> {
        let to = self.links_mut();
        let ends = |_, window| (caller_links(self.lattice(), convention, window), to);
        // SAFETY: the caller's promise.
        unsafe { self.transfer(kernel).import(parts, ends) }
    }

    /// The arrays must be writable.
    pub(super) unsafe fn export(
        &self,
        convention: &Convention,
        arrays: &[RawArray<'_>],
        caller: Storage,
    ) -> Result<()> {
        self.identity().note();
        let parts = link_records(self.lattice(), convention, arrays, 9)?;
        let ends = |_, window| (self.links(), caller_links(self.lattice(), convention, window));
        let kernel = transfer::table::export_links(self.storage(), self.form, caller);
        // SAFETY: the field covers the grid, and the caller vouches for the arrays.
        unsafe { self.transfer(kernel).export(&parts, ends) }
    }

    /// The links of this rank's first 64 sites, or of all if it has fewer, in the order of files.
    pub(crate) fn first_links(&self) -> Result<Vec<ColorMatrix<f64>>> {
        let lattice = self.lattice();
        let sites = lattice.geometry().half_volume().min(TILE as u32);
        let count = 8 * sites as usize;
        let mut values = vec![Complex::<f64>::ZERO; 9 * count];
        let records = Records::local(lattice, values.raw_mut(), count, 9)?;
        let ends =
            |_, window| (self.links(), caller_links(lattice, &Convention::default(), window));
        let kernel = transfer::table::export_links(self.storage(), self.form, Storage::F64);
        let transfer = Transfer { lattice, kernel, grid: grid(sites, DIRECTIONS) };
        // SAFETY: the field covers the grid, and the array is ours alone.
        unsafe { transfer.export(&[records], ends) }?;
        Ok(values.as_chunks().0.iter().copied().map(ColorMatrix).collect())
    }

    pub(crate) fn transfer<From, To>(
        &self,
        kernel: TransferKernel<From, To>,
    ) -> Transfer<'_, From, To> {
        Transfer { lattice: self.lattice(), kernel, grid: self.grid() }
    }

    /// Turns freshly written links into a finished field.
    fn settle(mut self, storage: Storage) -> Result<Self> {
        let form = self.best_form(storage)?;
        if (storage, form) == (self.storage(), self.form) {
            self.field.fill_frame(0..4)?;
            self.field.free_exchange();
            Ok(self)
        } else {
            self.recode(storage, form)
        }
    }

    pub(crate) fn convert(&self, storage: Storage) -> Result<Self> {
        self.identity().note();
        self.recode(storage, self.best_form(storage)?)
    }

    pub(super) fn recode(&self, storage: Storage, form: LinkForm) -> Result<Self> {
        // SAFETY: it is filled at once.
        let mut copy = unsafe { Self::unfilled(self.lattice(), storage, form, 1) }?;
        self.recode_into(&mut copy)?;
        copy.field.free_exchange();
        Ok(copy)
    }

    /// A copy in which every link that touches the first or the last time slice is zero.
    pub(crate) fn cut(&self) -> Result<Self> {
        let lattice = self.lattice();
        let kernel = slices::table::cut_links(self.storage(), self.form);
        let mut copy = self.recode(self.storage(), self.form)?;
        copy.change(0..4, |links| {
            let args = CutArgs { links, placement: *lattice.placement() };
            // SAFETY: the copy covers the grid, and is still ours alone.
            unsafe { Call::new(kernel, self.grid(), args)?.run(lattice.device()) }
        })?;
        copy.field.free_exchange();
        Ok(copy)
    }

    /// Makes `copy` the same as [`Self::convert`] to its storage, in its own memory if it can.
    pub(crate) fn convert_into(&self, copy: &mut Arc<Self>) -> Result<()> {
        self.lattice().check_same(copy.lattice())?;
        let storage = copy.storage();
        let form = self.best_form(storage)?;
        match self.lattice().sole_use(copy)? {
            Some(own) if own.form == form => self.recode_into(own)?,
            _ => *copy = self.recode(storage, form)?.into(),
        }
        Ok(())
    }

    /// `copy` must be of this lattice.
    fn recode_into(&self, copy: &mut Self) -> Result<()> {
        let kernel =
            transfer::table::convert_links(self.storage(), self.form, copy.storage(), copy.form);
        // SAFETY: both fields cover the grid, in the forms of this kernel.
        copy.change(0..4, |to| unsafe { self.transfer(kernel).checked(self.links(), to) })?;
        copy.history.clone_from(&self.history);
        if copy.storage() == self.storage() {
            copy.version = self.version;
        }
        Ok(())
    }

    /// Lets `work` queue kernels that write this rank's links in these directions, and then fetches
    /// the neighbours'.
    pub(crate) fn change(
        &mut self,
        directions: Range<usize>,
        work: impl FnOnce(Links) -> Result<()>,
    ) -> Result<()> {
        work(self.links_mut())?;
        self.field.fill_frame(directions)
    }

    /// Frees what [`Self::change`] keeps, for links that change no more.
    pub(crate) fn free_exchange(&mut self) {
        self.field.free_exchange();
    }

    fn best_form(&self, storage: Storage) -> Result<LinkForm> {
        let epsilon = if storage == Storage::F64 { f64::EPSILON } else { f32::EPSILON.into() };
        let compressible =
            self.form == LinkForm::TwoRows || self.survey()?[0] <= COMPRESSION_TOLERANCE * epsilon;
        Ok(if compressible { LinkForm::TwoRows } else { LinkForm::ThreeRows })
    }

    /// The worst error of compression, and the worst `|det + 1|` on the last time links.
    pub(crate) fn survey(&self) -> Result<[f64; 2]> {
        let kernel = wilson::table::survey_links(self.storage(), self.form);
        let call = Call::new(kernel, self.grid(), self.args())?;
        // SAFETY: the field covers the grid.
        let by_direction = unsafe { self.lattice().reduce(call) }?;
        Ok([0, 1]
            .map(|value| by_direction.iter().skip(value).step_by(2).copied().fold(0.0, f64::max)))
    }

    pub(crate) fn plaquette(&self) -> Result<f64> {
        self.identity().note();
        let lattice = self.lattice();
        let traces = self.plaquette_traces(lattice.geometry().half_volume())?;
        Ok(traces.iter().sum::<f64>() / (36.0 * f64::from(lattice.placement().outer.half_volume())))
    }

    /// The plaquette of each pair of orthogonal planes, on at most this many sites of each parity and rank.
    fn plaquettes(&self, sites: u32) -> Result<Vec<f64>> {
        let sites = sites.min(self.lattice().geometry().half_volume());
        let diagonal_entries = 12.0 * f64::from(sites) * self.lattice().ranks().count() as f64;
        Ok(self.plaquette_traces(sites)?.iter().map(|sum| sum / diagonal_entries).collect())
    }

    /// The sums of the real traces in each pair of planes, on the first `sites` sites of each parity.
    fn plaquette_traces(&self, sites: u32) -> Result<Vec<f64>> {
        let kernel = wilson::table::plaquette(self.storage(), self.form);
        let call = Call::new(kernel, grid(sites, AXES), self.args())?;
        // SAFETY: the field covers the grid and its neighbours.
        unsafe { self.lattice().reduce(call) }
    }

    pub(crate) fn lattice(&self) -> &Lattice {
        self.field.lattice()
    }

    pub(crate) fn identity(&self) -> Identity<'_> {
        self.field.identity()
    }

    pub(crate) fn storage(&self) -> Storage {
        self.field.storage()
    }

    pub(crate) fn form(&self) -> LinkForm {
        self.form
    }

    pub(super) fn bytes(&self) -> usize {
        self.field.bytes()
    }

    pub(crate) fn version(&self) -> Version {
        self.version
    }

    pub(crate) fn links(&self) -> Links {
        Links { tiles: self.field.tiles(), frame: self.field.frame() }
    }

    fn links_mut(&mut self) -> Links {
        self.version = Version::fresh();
        self.history = History::default();
        Links { tiles: self.field.tiles_mut(), ..self.links() }
    }

    pub(super) fn args(&self) -> GaugeArgs {
        let [_, has_last_slice] = self.lattice().has_ends(3);
        GaugeArgs {
            links: self.links(),
            clover: Tiles::NONE,
            kappa_csw: 0.0.into(),
            has_last_slice,
        }
    }

    fn grid(&self) -> Grid {
        self.lattice().grid(DIRECTIONS)
    }
}

/// A caller's arrays, which are equal parts of one with `values` values for each link.
pub(super) fn link_records<'a>(
    lattice: &Lattice,
    convention: &Convention,
    arrays: &[RawArray<'a>],
    values: usize,
) -> Result<Vec<Records<'a>>> {
    let links = 4 * lattice.local_sites(Sites::All) / arrays.len();
    let part = |(part, &array)| Ok(Records::local(lattice, array, links, values)?.as_part(part));
    let parts = if arrays.len() > 1 && convention.link_order != LinkOrder::DirectionMajor {
        Err(Error::Unsupported("an array for each direction in this link order"))
    } else if lattice.ranks().is_split() && convention.link_order == LinkOrder::AroundOddSites {
        Err(Error::Unsupported("openQCD's link order on a lattice split over ranks"))
    } else {
        arrays.iter().enumerate().map(part).collect()
    };
    lattice.ranks().agree(parts)
}

pub(super) fn caller_links(
    lattice: &Lattice,
    convention: &Convention,
    window: Window,
) -> CallerLinks {
    let carried =
        if convention.links_carry_boundary { convention.boundary } else { Boundary::PERIODIC };
    CallerLinks {
        window,
        sites: lattice.site_order(&convention.site_order),
        order: convention.link_order,
        bulk_phases: array::from_fn(|direction| carried.phase(lattice.extents(), direction, false)),
        edge_phases: array::from_fn(|direction| {
            carried.phase(lattice.extents(), direction, lattice.has_ends(direction)[1])
        }),
    }
}
