//! Which calls are using a handle: any number that read it, or one that changes it.
//!
//! A call's claims are kept by its thread, and all end with it.

use std::{
    cell::Cell,
    sync::atomic::{AtomicUsize, Ordering},
};

/// More than any function has handles.
const MOST_CLAIMS: usize = 6;
/// The count of a handle that is being changed.
const CHANGING: usize = usize::MAX;

#[derive(Clone, Copy)]
pub(crate) enum Access {
    Read,
    Change,
}

/// How many claims there are on a handle, or [`CHANGING`].
#[derive(Default)]
pub(crate) struct Users(AtomicUsize);

#[derive(Clone, Copy)]
struct Claim {
    users: *const Users,
    access: Access,
}

thread_local! {
    /// Those of the innermost call. An array has no destructor, and so still serves an exit handler.
    static CLAIMS: Cell<[Option<Claim>; MOST_CLAIMS]> = const { Cell::new([None; MOST_CLAIMS]) };
}

impl Users {
    /// Whether this access could be had. It never waits: a callback would wait for its own caller.
    pub(crate) fn enter(&self, access: Access) -> bool {
        let admit = |count| match access {
            Access::Read => (count != CHANGING).then(|| count + 1),
            Access::Change => (count == 0).then_some(CHANGING),
        };
        self.0.try_update(Ordering::Acquire, Ordering::Relaxed, admit).is_ok()
    }

    fn leave(&self, access: Access) {
        match access {
            Access::Read => _ = self.0.fetch_sub(1, Ordering::Release),
            Access::Change => self.0.store(0, Ordering::Release),
        }
    }

    /// As [`Self::enter`], until the present [`as_one_call`] ends. `self` must live as long as it
    /// is claimed.
    pub(crate) unsafe fn claim(&self, access: Access) -> bool {
        let mut claims = CLAIMS.get();
        let free = claims.iter_mut().find(|it| it.is_none()).expect("a call has few handles");
        if !self.enter(access) {
            return false;
        }
        *free = Some(Claim { users: self, access });
        CLAIMS.set(claims);
        true
    }
}

/// Runs `body`, which must not unwind, and ends its claims. A callback may make calls within it.
pub(crate) fn as_one_call<T>(body: impl FnOnce() -> T) -> T {
    let outer = CLAIMS.replace([None; MOST_CLAIMS]);
    let outcome = body();
    for Claim { users, access } in CLAIMS.replace(outer).into_iter().flatten() {
        // SAFETY: the contract of `claim`.
        unsafe { &*users }.leave(access);
    }
    outcome
}
