//! The library's errors as Python's exceptions.

use std::fmt::Debug;

use pyo3::exceptions::{
    PyMemoryError, PyNotImplementedError, PyOSError, PyPermissionError, PyRuntimeError,
    PyTypeError, PyValueError,
};
use pyo3::prelude::*;
use twisted_clover::Error;
use twisted_clover::dynamic::{DynamicError, ErrorKind, FileError};
use twisted_clover_io::{self as io, Cause};

pub(crate) type Result<T> = std::result::Result<T, Exception>;

/// A `PyErr` that `?` can make of the library's errors too.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub(crate) struct Exception(#[from] PyErr);

pub(crate) fn value_error<T>(message: impl Into<String>) -> Result<T> {
    Err(PyValueError::new_err(message.into()).into())
}

/// The outcome of a step that Python took, from its exception.
pub(crate) fn raising(exception: Option<Bound<'_, PyAny>>) -> Result<()> {
    exception.map_or(Ok(()), |it| Err(PyErr::from_value(it).into()))
}

/// For a variant of one of the library's enums that this module does not know.
pub(crate) fn unknown(variant: impl Debug) -> Exception {
    PyRuntimeError::new_err(format!("a fault in twisted-clover: Python lacks {variant:?}")).into()
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match ErrorKind::from(&error) {
            ErrorKind::OutOfMemory => PyMemoryError::new_err(message),
            ErrorKind::Unsupported => PyNotImplementedError::new_err(message),
            ErrorKind::Driver | ErrorKind::OtherRank | ErrorKind::NotConverged => {
                PyRuntimeError::new_err(message)
            }
            ErrorKind::InvalidArgument
            | ErrorKind::InvalidPointer
            | ErrorKind::WrongLength
            | ErrorKind::Overlap
            | ErrorKind::Mismatch
            | ErrorKind::NotFinite
            | ErrorKind::Singular
            | ErrorKind::NoDevice => PyValueError::new_err(message),
        })
    }
}

impl From<DynamicError> for Exception {
    fn from(error: DynamicError) -> Self {
        match error {
            DynamicError::Typed(error) => error.into(),
            DynamicError::PrecisionMismatch(_) | DynamicError::UnsupportedPrecision(_) => {
                Self(PyTypeError::new_err(error.to_string()))
            }
            other => unknown(other),
        }
    }
}

impl From<io::Error> for Exception {
    #[expect(clippy::wildcard_enum_match_arm, reason = "every other cause is a bad file or value")]
    fn from(error: io::Error) -> Self {
        let message = error.to_string();
        Self(match error.cause() {
            // Python picks the subclass, such as FileNotFoundError, by the number.
            Cause::Io(cause) => match cause.raw_os_error() {
                Some(number) => {
                    let path = error.path().as_os_str().to_owned();
                    PyOSError::new_err((number, cause.kind().to_string(), path))
                }
                None => PyOSError::new_err(message),
            },
            Cause::NotAFile => PyOSError::new_err(message),
            Cause::WriteProtected => PyPermissionError::new_err(message),
            Cause::OutOfMemory { .. } => PyMemoryError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<FileError> for Exception {
    fn from(error: FileError) -> Self {
        match error {
            FileError::File(error) => error.into(),
            FileError::Import(error) => error.into(),
            FileError::Other(error) => error.into(),
            other => unknown(other),
        }
    }
}
