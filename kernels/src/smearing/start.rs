//! The way in for links that are to be smeared.

use twisted_clover_site::{color::ColorMatrix, complex::zeros};

use super::staples::Stored;
use crate::{
    faults::{Fault, Faults},
    geometry::TIME,
    launch::Thread,
    layout::{
        Load, Store,
        links::{LinkForm, Links, TiledLinks},
    },
    md::special_unitary::{SU3_ROUNDING, SU3_TOLERANCE},
};

/// The arguments of a copy into two rows, which reunitarises each link that needs it.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StartArgs {
    /// The caller's links.
    pub from: Links,
    /// Takes them.
    pub to: Links,
    /// Whether this rank's last time links are the zeros of an open boundary.
    pub ends_open: bool,
    /// Takes [`Fault::NotFinite`] for a link that is far from SU(3).
    pub faults: Faults,
}

#[inline(always)]
pub(crate) unsafe fn start<Form: LinkForm>(args: &StartArgs, thread: Thread) {
    let lattice = &args.from.frame.inner;
    let time = lattice.site(thread.index, thread.parity).coordinates[TIME as usize];
    let is_last = thread.member == TIME && time + 1 == lattice.extents[TIME as usize];
    // SAFETY: both fields cover the grid, and each thread has its own link.
    unsafe {
        let mut link = ColorMatrix(TiledLinks::<f64, Form>::load(&args.from, thread));
        if args.ends_open && is_last {
            link = ColorMatrix(zeros());
        } else if !link.is_special_unitary(SU3_ROUNDING) {
            if !link.is_special_unitary(SU3_TOLERANCE) {
                args.faults.report(Fault::NotFinite, thread);
            }
            link = link.reunitarised();
        }
        Stored::store(&args.to, thread, &link.0);
    }
}
