//! Lattices.

use std::mem::MaybeUninit;

use twisted_clover::{Extents, Lattice, Sites};

use crate::{
    choice::{chosen, meanings},
    convention::twc_convention,
    device::twc_device,
    handle::{Handle, destroy, shared},
    pointer::out,
    split_call::OnLattice,
    status::{guard, twc_status},
};

/// The sites, the device that holds their fields, and the convention of the caller's arrays.
pub struct twc_lattice(pub(crate) Lattice);

impl Handle for twc_lattice {}

impl OnLattice for twc_lattice {
    fn lattice(&self) -> &Lattice {
        &self.0
    }
}

/// The lengths of a lattice.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_extents {
    /// In x.
    pub x: usize,
    /// In y.
    pub y: usize,
    /// In z.
    pub z: usize,
    /// In time.
    pub t: usize,
}

impl From<twc_extents> for Extents {
    fn from(twc_extents { x, y, z, t }: twc_extents) -> Self {
        Self { x, y, z, t }
    }
}

impl From<Extents> for twc_extents {
    fn from(Extents { x, y, z, t }: Extents) -> Self {
        Self { x, y, z, t }
    }
}

/// The sites that a spinor field covers.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_sites {
    /// The sites where x + y + z + t is even.
    TWC_EVEN = 300,
    /// The sites where it is odd.
    TWC_ODD = 301,
    /// Both.
    TWC_ALL = 302,
}

meanings!(twc_sites as Sites {
    TWC_EVEN => Sites::Even,
    TWC_ODD => Sites::Odd,
    TWC_ALL => Sites::All,
});

/// A lattice with even extents and at most 2^31 sites. A null `convention` is TWC_PRESET_DEFAULT.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_create(
    device: *const twc_device,
    extents: twc_extents,
    convention: *const twc_convention,
    lattice: *mut *mut twc_lattice,
) -> twc_status {
    guard(|| {
        let extents = extents.into();
        // SAFETY: the header's rules.
        let (device, convention, lattice) = unsafe {
            let convention = twc_convention::read(convention, extents)?;
            (&shared(device, "device")?.device, convention, out(lattice, "lattice")?)
        };
        lattice.put_handle(twc_lattice(Lattice::with_convention(device, extents, convention)?))
    })
}

/// How many of these sites a caller's array holds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_local_sites(
    lattice: *const twc_lattice,
    sites: MaybeUninit<twc_sites>,
    count: *mut usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, count) = unsafe { (shared(lattice, "lattice")?, out(count, "count")?) };
        count.put(lattice.0.local_sites(chosen(sites)?))
    })
}

/// The sites of this rank: the x, y, z, t of the first, into `origin[4]`, and their extents.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_local_box(
    lattice: *const twc_lattice,
    origin: *mut usize,
    extents: *mut twc_extents,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, origin, extents) = unsafe {
            (
                &shared(lattice, "lattice")?.0,
                out(origin.cast(), "origin")?,
                out(extents, "extents")?,
            )
        };
        origin.put(lattice.origin())?;
        extents.put(lattice.local_extents().into())
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_lattice_destroy(lattice: *mut twc_lattice) {
    // SAFETY: the header's rules.
    unsafe { destroy(lattice) }
}
