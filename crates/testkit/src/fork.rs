//! Running part of a test in a forked child.

use std::panic::{self, AssertUnwindSafe};

/// So that a hang fails its test.
const TIME_LIMIT_SECONDS: u32 = 60;

/// Fails unless `body` returns in a child. No other thread may be in the library meanwhile.
#[track_caller]
pub fn in_child(body: impl FnOnce()) {
    let mut status = -1;
    // SAFETY: the child has only this thread, and ends without returning to the test harness.
    unsafe {
        let child = libc::fork();
        assert!(child >= 0, "cannot fork");
        if child == 0 {
            libc::alarm(TIME_LIMIT_SECONDS);
            libc::_exit(panic::catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
        libc::waitpid(child, &mut status, 0);
    }
    assert_eq!(status, 0, "the child failed or hung");
}
