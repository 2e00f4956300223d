//! The sites, the device that holds them, and the convention in which a caller sees them.

use std::{
    fmt, ptr,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    launch::Grid,
    layout::caller,
};
use twisted_clover_site::Extents;

use crate::{
    base::{
        convention::{preset::Convention, site_order::SiteOrder},
        error::{Error, Result, require},
        geometry::{extents_of, geometry_of, grid},
        pool::lend,
        sites::{Shape, Sites},
    },
    comm::{exchange::FaceBuffers, ranks::Ranks},
    device::{buffer::Buffer, handle::Device, launch::Call},
    lattice::{
        halo::HaloPlan,
        reduction::{Summing, Sums},
    },
};

/// A four-dimensional lattice on a device. Clones are handles to the same one.
///
/// Every field belongs to a lattice, and takes its [`Convention`] from it: the order and basis of
/// arrays, and the meaning of mu.
///
/// ```
/// use twisted_clover::{Device, Extents, Lattice, Sites};
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 8))?;
/// assert_eq!(lattice.local_sites(Sites::Even), 256);
/// # Ok::<(), twisted_clover::Error>(())
/// ```
#[derive(Clone)]
pub struct Lattice(Arc<Shared>);

struct Shared {
    device: Device,
    convention: Convention,
    /// This rank's sites within the whole lattice.
    placement: Placement,
    site_table: Option<Buffer>,
    serials: AtomicU64,
    scratch: Scratch,
    ranks: Ranks,
    halo_plan: Option<HaloPlan>,
}

/// The buffers that calls borrow from their lattice.
#[derive(Default)]
pub(crate) struct Scratch {
    pub(crate) sums: Mutex<Vec<Sums>>,
    pub(crate) error_slots: Mutex<Vec<Option<Buffer>>>,
    /// Through which a host array reaches a GPU.
    pub(crate) windows: Mutex<Vec<Option<Buffer>>>,
    pub(crate) faces: Mutex<Vec<FaceBuffers>>,
}

impl Lattice {
    /// A lattice in the default [`Convention`].
    ///
    /// # Errors
    /// [`Error::InvalidExtents`] or [`Error::TooManySites`].
    pub fn new(device: &Device, extents: Extents) -> Result<Self> {
        Self::with_convention(device, extents, Convention::default())
    }

    /// A lattice in a host code's convention.
    ///
    /// # Errors
    /// As [`Self::new`], and [`Error::InvalidSiteTable`] or [`Error::InvalidParameter`] for a faulty
    /// convention.
    pub fn with_convention(
        device: &Device,
        extents: Extents,
        convention: Convention,
    ) -> Result<Self> {
        let geometry = geometry_of(extents)?;
        let placement = Placement { inner: geometry, outer: geometry, origin: [0; 4] };
        Self::assemble(device, placement, convention, Ranks::default())
    }

    pub(crate) fn assemble(
        device: &Device,
        placement: Placement,
        convention: Convention,
        ranks: Ranks,
    ) -> Result<Self> {
        let site_table = convention.check(&placement.inner).and_then(|()| {
            convention.site_order.table().map(|table| Buffer::holding(device, table)).transpose()
        });
        let site_table = ranks.agree(site_table)?;
        // The order of a rank's arrays is its own affair, but these change the operator.
        ranks.compare("the gamma basis", convention.basis as u64)?;
        ranks.compare("the normalisation", convention.normalisation as u64)?;
        ranks.compare("whether links carry the boundary", convention.links_carry_boundary)?;
        ranks.compare_boundary(&convention.boundary)?;
        let halo_plan = ranks
            .with_halos()
            .map(|_| ranks.agree(HaloPlan::new(device, &placement.inner, ranks.has_halo())))
            .transpose()?;
        Ok(Self(Arc::new(Shared {
            device: device.clone(),
            convention,
            placement,
            site_table,
            serials: AtomicU64::new(0),
            scratch: Scratch::default(),
            ranks,
            halo_plan,
        })))
    }

    /// The whole lattice on each of these ranks, for work that they all repeat. Its sums are not taken
    /// over ranks and its noise is the same on all, but a lack of memory on one is an error on all.
    pub(crate) fn replicated(&self) -> Result<Self> {
        let whole = self.placement().outer;
        let placement = Placement { inner: whole, outer: whole, origin: [0; 4] };
        Self::assemble(self.device(), placement, Convention::default(), self.ranks().replicated())
    }

    /// The device.
    pub fn device(&self) -> &Device {
        &self.0.device
    }

    /// The convention.
    pub fn convention(&self) -> &Convention {
        &self.0.convention
    }

    /// The extents of the whole lattice.
    pub fn extents(&self) -> Extents {
        extents_of(&self.0.placement.outer)
    }

    /// The extents of this rank's part: on one rank, of the whole lattice.
    pub fn local_extents(&self) -> Extents {
        extents_of(self.geometry())
    }

    /// The number of ranks in each direction: ones, if the lattice is not split.
    pub fn rank_counts(&self) -> Extents {
        self.ranks().split.as_ref().map_or([1; 4].into(), |split| split.grid.ranks)
    }

    /// The x, y, z, t of the first site of this rank's part.
    pub fn origin(&self) -> [usize; 4] {
        self.0.placement.origin.map(|coordinate| coordinate as usize)
    }

    /// How many of these sites this rank has, and so how many a caller's array holds.
    pub fn local_sites(&self, sites: impl Into<Sites>) -> usize {
        self.geometry().half_volume() as usize * sites.into().parities().len()
    }

    pub(crate) fn geometry(&self) -> &Geometry {
        &self.0.placement.inner
    }

    pub(crate) fn placement(&self) -> &Placement {
        &self.0.placement
    }

    pub(crate) fn ranks(&self) -> &Ranks {
        &self.0.ranks
    }

    pub(crate) fn scratch(&self) -> &Scratch {
        &self.0.scratch
    }

    /// The edges of this rank, if stencils need halos.
    pub(crate) fn halo_plan(&self) -> Option<&HaloPlan> {
        self.0.halo_plan.as_ref()
    }

    /// Has ranks that do not all make this call fail at their next handshake. It is for the bindings
    /// to other languages. No stable interface.
    #[doc(hidden)]
    pub fn note_call(&self, name: &str) {
        self.ranks().note(name);
    }

    /// Whether this rank has the first and the last slice of a direction.
    pub(crate) fn has_ends(&self, direction: usize) -> [bool; 2] {
        let Placement { inner, outer, origin } = self.placement();
        [
            origin[direction] == 0,
            origin[direction] + inner.extents[direction] == outer.extents[direction],
        ]
    }

    /// The lexicographic index in the whole lattice of the site with this one here.
    pub(crate) fn global_lexicographic(&self, local: u32) -> u32 {
        let Placement { inner, outer, origin } = self.placement();
        outer.embed(inner.site_at_lexicographic(local), *origin).lexicographic
    }

    pub(crate) fn global_coordinates(&self, lexicographic: u32) -> [usize; 4] {
        self.placement()
            .outer
            .site_at_lexicographic(lexicographic)
            .coordinates
            .map(|coordinate| coordinate as usize)
    }

    /// A site order as kernels take it. `order` must be the convention's own, or need no table.
    pub(crate) fn site_order(&self, order: &SiteOrder) -> caller::SiteOrder {
        caller::SiteOrder {
            geometry: *self.geometry(),
            numbering: order.numbering(),
            table: self.0.site_table.as_ref().map_or(ptr::null(), |table| table.start()),
        }
    }

    /// Fails unless fields of the two lattices can meet in one kernel.
    pub(crate) fn check_same(&self, other: &Self) -> Result<()> {
        let difference = if Arc::ptr_eq(&self.0, &other.0) {
            return Ok(());
        } else if !self.device().shares_queue(other.device()) {
            return Err(Error::DeviceMismatch);
        } else if self.extents() != other.extents() {
            format!("{} and {}", self.extents(), other.extents())
        } else if self.convention() != other.convention() {
            "their conventions differ".to_owned()
        } else if self.ranks().is_split() || other.ranks().is_split() {
            "they were split over ranks separately".to_owned()
        } else {
            return Ok(());
        };
        Err(Error::LatticeMismatch(difference))
    }

    /// A number for something that all ranks have just made together.
    pub(crate) fn next_serial(&self) -> u64 {
        self.0.serials.fetch_add(1, Ordering::Relaxed)
    }

    /// The device buffer in `slot`, replaced first if it is missing or too small.
    pub(crate) fn reserve<'a>(
        &self,
        slot: &'a mut Option<Buffer>,
        bytes: usize,
    ) -> Result<&'a Buffer> {
        Buffer::at_least(slot, bytes, || self.ranks().agree(Buffer::zeroed(self.device(), bytes)))
    }

    /// A value to change in place, unless any rank has another handle to it. Allocating is collective,
    /// so all ranks must take the way of one that has.
    pub(crate) fn sole_use<'a, T>(&self, value: &'a mut Arc<T>) -> Result<Option<&'a mut T>> {
        let own = Arc::get_mut(value);
        Ok(if self.ranks().any(own.is_none())? { None } else { own })
    }

    /// `values` on the device, or an error on every rank.
    pub(crate) fn upload<T: bytemuck::Pod>(&self, values: &[T]) -> Result<Buffer> {
        self.ranks().agree(Buffer::holding(self.device(), values))
    }

    /// Runs a reducing kernel, and returns its values for each member in turn. The launch contract
    /// applies.
    pub(crate) unsafe fn reduce<Args: Copy>(&self, call: Call<Args>) -> Result<Vec<f64>> {
        lend(&self.scratch().sums, |sums| {
            // SAFETY: the caller vouches for the arguments, and `collect` sizes the partial results.
            unsafe { sums.collect(call, self.summing())?.run(self.device()) }?;
            sums.read(self.summing())
        })
    }

    pub(crate) fn summing(&self) -> Summing<'_> {
        Summing { device: self.device(), ranks: self.ranks() }
    }

    /// Fails unless a grid can have this shape.
    pub(crate) fn check_shape(&self, Shape { sites, sources }: Shape) -> Result<()> {
        let warps = self.local_sites(sites).div_ceil(16).saturating_mul(sources);
        let valid = (1..=Shape::MAX_SOURCES).contains(&sources) && warps < 1 << 31;
        require(
            valid,
            "the number of sources",
            sources as f64,
            "from 1 to 1024, with under 2^35 sites in all",
        )
    }

    /// A thread for each site of each source.
    pub(crate) fn grid(&self, shape: impl Into<Shape>) -> Grid {
        grid(self.geometry().half_volume(), shape.into())
    }
}

impl fmt::Debug for Lattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lattice({} on {})", self.extents(), self.device().name())
    }
}
