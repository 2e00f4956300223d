//! Links on the device, in any storage, and how they are compressed.

use std::{
    array,
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use twisted_clover_kernels::{
    geometry::Placement,
    launch::Grid,
    layout::{
        links::{COMPRESSION_TOLERANCE, Links},
        random::RandomArray,
        tagged::TaggedLinks,
        tiles::Tiles,
    },
    slices::{self, open::CutArgs},
    transfer,
    variant::{LinkForm, Storage},
    wilson::{self, gauge::GaugeArgs},
};
use twisted_clover_site::basis::Basis;

use crate::{
    base::{
        error::Result,
        geometry::{geometry_of, grid},
        sites::{Shape, Sites},
    },
    device::launch::Call,
    field::{
        framed::Framed,
        transfer::{Transfer, TransferKernel},
        view::LinkMatrices,
    },
    lattice::{arguments::Identity, handle::Lattice},
};

/// Kernels take the four directions as the members of a batch.
pub(crate) const DIRECTIONS: Shape = Sites::All.batch(4);
/// Kernels that go round plaquettes take the three spatial axes.
pub(crate) const AXES: Shape = Sites::All.batch(3);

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

    pub(crate) fn transfer<From, To>(
        &self,
        kernel: TransferKernel<From, To>,
    ) -> Transfer<'_, From, To> {
        Transfer { lattice: self.lattice(), kernel, grid: self.grid() }
    }

    /// Fetches the neighbours' links, after all of this rank's have been written.
    pub(super) fn fill_frame(&mut self) -> Result<()> {
        self.field.fill_frame(0..4)
    }

    /// Turns freshly written links into a finished field.
    pub(super) fn settle(mut self, storage: Storage) -> Result<Self> {
        let form = self.best_form(storage)?;
        if (storage, form) == (self.storage(), self.form) {
            self.fill_frame()?;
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
        let kernel = transfer::table::convert_links(copy.storage(), copy.form);
        // SAFETY: both fields cover the grid, in the forms of this kernel.
        copy.change(0..4, |to| unsafe { self.transfer(kernel).checked(self.tagged(), to) })?;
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

    /// The sums of the real traces in each pair of planes, on the first `sites` sites of each parity.
    pub(super) fn plaquette_traces(&self, sites: u32) -> Result<Vec<f64>> {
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

    pub(super) fn tagged(&self) -> TaggedLinks {
        TaggedLinks { array: self.links(), storage: self.storage(), form: self.form }
    }

    pub(super) fn links_mut(&mut self) -> Links {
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

    pub(super) fn grid(&self) -> Grid {
        self.lattice().grid(DIRECTIONS)
    }
}
