//! The library's errors as Python's exceptions.

use pyo3::exceptions::{
    PyMemoryError, PyNotImplementedError, PyOSError, PyPermissionError, PyRuntimeError,
    PyTypeError, PyValueError,
};
use pyo3::prelude::*;
use twisted_clover::Error;
use twisted_clover::dynamic::{DynamicError, FileError};
use twisted_clover_io::{self as io, Cause};

pub(crate) type Result<T> = std::result::Result<T, Exception>;

/// A `PyErr` that `?` can make of the library's errors too.
pub(crate) struct Exception(PyErr);

pub(crate) fn value_error<T>(message: impl Into<String>) -> Result<T> {
    Err(PyValueError::new_err(message.into()).into())
}

impl From<Exception> for PyErr {
    fn from(exception: Exception) -> Self {
        exception.0
    }
}

impl From<PyErr> for Exception {
    fn from(error: PyErr) -> Self {
        Self(error)
    }
}

impl From<Error> for Exception {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        Self(match error {
            Error::OutOfMemory { .. } => PyMemoryError::new_err(message),
            Error::Unsupported(_) => PyNotImplementedError::new_err(message),
            Error::Driver { .. } | Error::OtherRank { .. } => PyRuntimeError::new_err(message),
            _ => PyValueError::new_err(message),
        })
    }
}

impl From<DynamicError> for Exception {
    fn from(error: DynamicError) -> Self {
        match error {
            DynamicError::Typed(error) => error.into(),
            other => Self(PyTypeError::new_err(other.to_string())),
        }
    }
}

impl From<io::Error> for Exception {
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
            other => Self(PyRuntimeError::new_err(other.to_string())),
        }
    }
}
