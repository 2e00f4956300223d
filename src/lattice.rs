//! The sites, the device that holds them, and the convention in which a caller sees them.

use std::{fmt, num::NonZeroU32, ptr, sync::Arc};

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    launch::{Grid, Walk},
    layout::caller,
};
use twisted_clover_primitives::magic::Divisor;

use crate::{
    Convention, Device, Error, Extents, Result, Shape, SiteOrder, Sites, backend::Place,
    error::require, memory::Buffer, ranks::Ranks, scratch::Scratch,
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
    scratch: Scratch,
    ranks: Ranks,
}

pub(crate) fn geometry_of(extents: Extents) -> Result<Geometry> {
    let lengths = extents.to_array();
    if lengths.iter().any(|&length| length == 0 || length % 2 == 1) {
        return Err(Error::InvalidExtents(extents));
    }
    let narrowed = lengths.map(|length| u32::try_from(length).unwrap_or(u32::MAX));
    Geometry::new(narrowed).ok_or(Error::TooManySites(extents))
}

fn extents_of(geometry: &Geometry) -> Extents {
    geometry.extents.map(|length| length as usize).into()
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
        let (device, scratch) = (device.clone(), Scratch::default());
        Ok(Self(Arc::new(Shared { device, convention, placement, site_table, scratch, ranks })))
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

    /// Whether this rank has the first and the last slice of a direction.
    pub(crate) fn has_ends(&self, direction: usize) -> [bool; 2] {
        let Placement { inner, outer, origin } = self.placement();
        [
            origin[direction] == 0,
            origin[direction] + inner.extents[direction] == outer.extents[direction],
        ]
    }

    /// The rank in the whole lattice of the site with this rank here.
    pub(crate) fn global_rank(&self, rank: u32) -> u32 {
        let Placement { inner, outer, origin } = self.placement();
        outer.embed(inner.site_of_rank(rank), *origin).rank
    }

    pub(crate) fn global_coordinates(&self, rank: u32) -> [usize; 4] {
        self.placement().outer.site_of_rank(rank).coordinates.map(|coordinate| coordinate as usize)
    }

    /// This order on this lattice. It must be the convention's own, or need no table.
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

    /// The device buffer in `slot`, replaced first if it is missing or too small.
    pub(crate) fn reserve<'a>(
        &self,
        slot: &'a mut Option<Buffer>,
        bytes: usize,
    ) -> Result<&'a Buffer> {
        self.reserve_in(Place::Device, slot, bytes)
    }

    pub(crate) fn reserve_in<'a>(
        &self,
        place: Place,
        slot: &'a mut Option<Buffer>,
        bytes: usize,
    ) -> Result<&'a Buffer> {
        let buffer = match slot.take().filter(|buffer| buffer.bytes() >= bytes) {
            Some(buffer) => buffer,
            None => self.ranks().agree(Buffer::zeroed_in(place, self.device(), bytes))?,
        };
        Ok(slot.insert(buffer))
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

/// A thread for each of `sites` sites in each parity and source of `shape`.
pub(crate) fn grid(sites: u32, shape: Shape) -> Grid {
    Grid {
        sites,
        first_parity: u32::from(shape.sites == Sites::Odd),
        parities: shape.sites.parities().len() as u32,
        sources: Divisor::new(NonZeroU32::new(shape.sources as u32).unwrap_or(NonZeroU32::MIN)),
        walk: Walk::straight(sites),
        partials: ptr::null_mut(),
    }
}

impl fmt::Debug for Lattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Lattice({} on {})", self.extents(), self.device().name())
    }
}
