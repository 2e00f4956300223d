//! Telling the caller how far a read or write has come.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

/// How far one field or sub-lattice has been read or written.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Progress {
    /// Bytes of the file's data so far. It never falls, and ends at `total`.
    pub done: u64,
    /// Bytes in all.
    pub total: u64,
}

/// The caller's callback, if there is one.
#[derive(Clone, Default)]
pub(crate) struct Listener(Option<Arc<dyn Fn(Progress) + Send + Sync>>);

impl Listener {
    pub(crate) fn new(report: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(report)))
    }

    pub(crate) fn meter(&self, total: u64) -> Meter {
        Meter { listener: self.clone(), total, done: Mutex::new(0) }
    }
}

impl fmt::Debug for Listener {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_some() { "Some(..)" } else { "None" })
    }
}

/// Counts the bytes of one transfer, across threads. The default one tells nobody.
#[derive(Default)]
pub(crate) struct Meter {
    listener: Listener,
    total: u64,
    done: Mutex<u64>,
}

impl Meter {
    pub(crate) fn advance(&self, bytes: u64) {
        if let Some(report) = &self.listener.0 {
            // The lock is held through the call, so that reports arrive in order.
            let mut done = self.done.lock().unwrap_or_else(PoisonError::into_inner);
            *done += bytes;
            report(Progress { done: *done, total: self.total });
        }
    }
}
