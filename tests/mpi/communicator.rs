//! What the library makes of a caller's communicator.

use std::{
    ffi::{c_int, c_void},
    ptr,
    sync::atomic::{AtomicBool, Ordering},
};

use twisted_clover::{
    Error,
    mpi::{
        Communicator,
        rsmpi::{
            ffi,
            topology::{Color, SimpleCommunicator},
            traits::{AsRaw, Communicator as _},
        },
    },
};

use crate::launch::{on_ranks, world};

static REFUSES_COPIES: AtomicBool = AtomicBool::new(false);
static FREED_ONE_WAS_FATAL: AtomicBool = AtomicBool::new(false);

unsafe extern "C" fn on_copy(
    _: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    value: *mut c_void,
    copy: *mut c_void,
    is_copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI gives a place for each.
    unsafe {
        copy.cast::<*mut c_void>().write(value);
        is_copied.write(1);
    }
    if REFUSES_COPIES.load(Ordering::Relaxed) { ffi::MPI_ERR_OTHER as c_int } else { 0 }
}

unsafe extern "C" fn on_free(
    freed: ffi::MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
) -> c_int {
    // SAFETY: the communicator lasts until this returns.
    unsafe {
        let mut handler = ffi::RSMPI_ERRORS_RETURN;
        ffi::MPI_Comm_get_errhandler(freed, &mut handler);
        FREED_ONE_WAS_FATAL.store(handler == ffi::RSMPI_ERRORS_ARE_FATAL, Ordering::Relaxed);
        ffi::MPI_Errhandler_free(&mut handler)
    }
}

/// A duplicate is freed once all ranks have dropped it, and so by the end of MPI at the latest.
struct AfterFinalize;

impl Drop for AfterFinalize {
    fn drop(&mut self) {
        assert!(FREED_ONE_WAS_FATAL.load(Ordering::Relaxed));
    }
}

/// One whose errors return, as under mpi4py. Its attribute lets the test watch its duplicates.
fn lenient_communicator() -> SimpleCommunicator {
    let lenient = SimpleCommunicator::world().duplicate();
    let mut key = 0;
    // SAFETY: the communicator is valid, and the callbacks have MPI's signatures.
    unsafe {
        ffi::MPI_Comm_set_errhandler(lenient.as_raw(), ffi::RSMPI_ERRORS_RETURN);
        ffi::MPI_Comm_create_keyval(Some(on_copy), Some(on_free), &mut key, ptr::null_mut());
        ffi::MPI_Comm_set_attr(lenient.as_raw(), key, ptr::null_mut());
    }
    lenient
}

#[test]
fn no_failure_passes_under_a_lenient_error_handler() {
    on_ranks(2, || {
        let lenient = lenient_communicator();
        drop(Communicator::duplicate(&lenient).unwrap());

        REFUSES_COPIES.store(true, Ordering::Relaxed);
        assert!(matches!(Communicator::duplicate(&lenient), Err(Error::InvalidRanks(_))));
        AfterFinalize
    });
}

#[test]
fn parts_of_a_job_on_one_node_count_its_ranks_together() {
    on_ranks(4, || {
        let rank = world().rank();
        let color = Color::with_value(rank as i32 / 2);
        let half = SimpleCommunicator::world().split_by_color(color).unwrap();
        assert_eq!(Communicator::duplicate(&half).unwrap().rank_on_node(), Ok(rank));
        assert_eq!(world().rank_on_node(), Ok(rank));
    });
}
