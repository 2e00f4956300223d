//! Making a failure on one rank of a split lattice one on all.

use twisted_clover::Lattice;

use crate::{
    handle::{Handle, shared},
    status::Outcome,
};

/// A handle to something that belongs to a lattice.
pub(crate) trait OnLattice: Handle {
    fn lattice(&self) -> &Lattice;
}

/// The lattice of a handle that can be used now, if that is split. The contract of `handle` applies.
pub(crate) unsafe fn split_lattice<T: OnLattice>(handle: *const T) -> Option<Lattice> {
    if handle.is_null() {
        return None;
    }
    // SAFETY: the function's contract.
    let handle = unsafe { shared(handle, "handle") }.ok()?;
    Some(handle.lattice()).filter(|it| it.local_extents() != it.extents()).cloned()
}

/// The first split lattice among those of some handles, so that a null one among them does not hide it.
macro_rules! first_split_lattice {
    ($($handle:ident),+) => {
        // SAFETY: the header's rules.
        None$(.or_else(|| unsafe { $crate::split_call::split_lattice($handle) }))+
    };
}
pub(crate) use first_split_lattice;

/// As `guard`, for a function that communicates on the lattice of these handles: if `body` fails on one
/// rank, the function does on all.
macro_rules! guard_on_all_ranks {
    ([$($handle:ident),+], $body:expr) => {
        $crate::status::guard(|| {
            $crate::split_call::ended_together($crate::split_call::first_split_lattice!($($handle),+), $body)
        })
    };
}
pub(crate) use guard_on_all_ranks;

/// As `guard`, for a function that changes these handles without a message: if `body` fails on one rank,
/// the next sum does on all.
macro_rules! guard_without_messages {
    ([$($handle:ident),+], $body:expr) => {
        $crate::status::guard(|| {
            $crate::split_call::noted_if_refused(|| $crate::split_call::first_split_lattice!($($handle),+), $body)
        })
    };
}
pub(crate) use guard_without_messages;

pub(crate) fn ended_together(lattice: Option<Lattice>, body: impl FnOnce() -> Outcome) -> Outcome {
    match lattice {
        Some(lattice) => lattice.end_call("a call from C", body()),
        None => body(),
    }
}

pub(crate) fn noted_if_refused(
    lattice: impl FnOnce() -> Option<Lattice>,
    body: impl FnOnce() -> Outcome,
) -> Outcome {
    body().inspect_err(|_| lattice().iter().for_each(|it| it.note_call("a refused call from C")))
}
