//! What can be wrong with the values of a site, and how a kernel says so.

use twisted_clover_primitives::{report::ErrorSlot, report_error_once};

use crate::{geometry::Geometry, launch::Thread};

/// What can be wrong with the values of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Fault {
    /// A NaN, an infinity, or a value too large for the precision.
    NotFinite,
    /// A block of `C + i a γ5` has no inverse.
    Singular,
    /// `(C² + a²)⁻¹` is too large or too small for the precision.
    InverseOutOfRange,
    /// The sum of a link and its staples is too near a singular matrix to be projected.
    Unprojectable,
}

impl Fault {
    /// Every fault, at the position of its code.
    pub const ALL: [Self; 4] =
        [Self::NotFinite, Self::Singular, Self::InverseOutOfRange, Self::Unprojectable];
}

/// Where a kernel reports the first faulty site, by its lexicographic index.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Faults {
    /// Null if nobody asks.
    pub slot: *const ErrorSlot,
    /// The lattice.
    pub geometry: Geometry,
}

impl Faults {
    #[inline(always)]
    pub(crate) unsafe fn report(&self, fault: Fault, thread: Thread) {
        // SAFETY: the slot is null or outlives the launch, and is only written atomically.
        if let Some(slot) = unsafe { self.slot.as_ref() } {
            let lexicographic = self.geometry.site(thread.index, thread.parity).lexicographic;
            report_error_once!(slot, fault as u32, lexicographic);
        }
    }
}
