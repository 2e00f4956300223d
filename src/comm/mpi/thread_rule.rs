//! Which thread may call MPI, and when. MPI itself does not check: a wrong call corrupts its state.

use std::sync::atomic::{AtomicBool, Ordering};

use ::mpi::{Threading, environment, ffi};
use twisted_clover_threads::Process;

use crate::base::error::{Error, Result};

/// Whether any of our communicators is in a call, below `MPI_THREAD_MULTIPLE`.
static PROCESS_IS_IN_CALL: AtomicBool = AtomicBool::new(false);

/// What MPI's thread level allows one communicator.
#[derive(Default)]
pub(super) struct ThreadRule {
    /// Even under `MPI_THREAD_MULTIPLE`, a communicator's collective calls must not overlap.
    is_in_call: AtomicBool,
    owner: Process,
}

/// Permission to call MPI on this thread, until it is dropped.
pub(super) struct MpiPermit<'a>(&'a AtomicBool);

impl ThreadRule {
    /// Fails rather than waits: threads that queued could go in another order on each rank.
    pub(super) fn permit(&self) -> Result<MpiPermit<'_>> {
        if self.owner.is_ancestor() {
            return Err(Error::Unsupported("using a parent's communicator in a forked child"));
        }
        // MPI answers these four questions on any thread, whatever its level.
        if !environment::is_initialized() || environment::is_finalized() {
            return Err(Error::Unsupported("a communicator before MPI_Init or after MPI_Finalize"));
        }
        let level = environment::threading_support();
        if level <= Threading::Funneled && !is_main_thread() {
            return Err(Error::Unsupported(
                "below MPI_THREAD_SERIALIZED, a call from a thread that did not start MPI",
            ));
        }
        let (is_in_call, overlap) = match level {
            Threading::Multiple => {
                (&self.is_in_call, "using one communicator on two threads at once")
            }
            _ => (&PROCESS_IS_IN_CALL, "below MPI_THREAD_MULTIPLE, calling on two threads at once"),
        };
        if is_in_call.swap(true, Ordering::Acquire) {
            return Err(Error::Unsupported(overlap));
        }
        Ok(MpiPermit(is_in_call))
    }
}

impl Drop for MpiPermit<'_> {
    fn drop(&mut self) {
        self.0.store(false, Ordering::Release);
    }
}

/// Whether this thread started MPI, which must be running.
fn is_main_thread() -> bool {
    let mut is_main = 0;
    // SAFETY: the pointer is valid for the call.
    unsafe { ffi::MPI_Is_thread_main(&mut is_main) };
    is_main != 0
}
