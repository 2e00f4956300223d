//! What a caller's callback answers.

use std::{ffi::c_int, ops::ControlFlow};

/// Zero goes on, and anything else stops.
pub(crate) fn flow(answer: c_int) -> ControlFlow<()> {
    if answer == 0 { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
}
