//! Finding the library's error in that with which a command has ended.

use twisted_clover::{Error, dynamic::DynamicError};

pub(crate) fn of_library(error: &anyhow::Error) -> Option<&Error> {
    match error.downcast_ref() {
        Some(DynamicError::Typed(typed)) => Some(typed),
        _ => error.downcast_ref(),
    }
}

pub(crate) fn is_driver_fault(error: &anyhow::Error) -> bool {
    matches!(of_library(error), Some(Error::Driver { .. }))
}
