//! Values that calls change while other threads run.

use std::sync::{RwLock, RwLockReadGuard, RwLockWriteGuard, TryLockError, TryLockResult};

use pyo3::exceptions::PyRuntimeError;

use crate::error::Result;

/// It refuses a second user rather than wait, since the first may be the solve that runs this
/// callback, or a thread that a fork has left behind.
pub(crate) struct Exclusive<T> {
    name: &'static str,
    value: RwLock<T>,
}

impl<T> Exclusive<T> {
    pub(crate) fn new(name: &'static str, value: T) -> Self {
        Self { name, value: RwLock::new(value) }
    }

    pub(crate) fn read(&self) -> Result<RwLockReadGuard<'_, T>> {
        self.granted(self.value.try_read())
    }

    pub(crate) fn write(&self) -> Result<RwLockWriteGuard<'_, T>> {
        self.granted(self.value.try_write())
    }

    fn granted<G>(&self, attempt: TryLockResult<G>) -> Result<G> {
        match attempt {
            Ok(guard) => Ok(guard),
            Err(TryLockError::Poisoned(guard)) => Ok(guard.into_inner()),
            Err(TryLockError::WouldBlock) => {
                let message = format!(
                    "the {} is in use: by another thread, by a call that has not returned, or as \
                     both the input and the output of this one",
                    self.name
                );
                Err(PyRuntimeError::new_err(message).into())
            }
        }
    }
}
