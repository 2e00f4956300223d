//! A backend, and the account of its memory and of the waits for it.

use std::{
    ptr::NonNull,
    sync::{
        Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{
    base::{error::Result, pool::lock},
    device::backend::{Backend, MemoryKind, QueueKind},
};

/// What a [`Device`](crate::Device) has allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes that it holds now.
    pub bytes: usize,
    /// The most that it has held at once.
    pub peak_bytes: usize,
    /// How many allocations it has made.
    pub allocations: u64,
    /// What it would have held with the last allocation that was refused; 0 if none was.
    pub wanted_bytes: usize,
}

/// A backend, kept alive by every allocation on it.
pub(crate) struct Memory {
    backend: Box<dyn Backend>,
    usage: Mutex<MemoryUse>,
    waits: AtomicU64,
}

impl Memory {
    pub(crate) fn new(backend: impl Backend + 'static) -> Self {
        Self { backend: Box::new(backend), usage: Mutex::default(), waits: AtomicU64::new(0) }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub(crate) fn usage(&self) -> MemoryUse {
        *lock(&self.usage)
    }

    /// As [`Backend::allocate`], with a note of a refusal.
    pub(super) fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        self.backend.allocate(kind, bytes).inspect_err(|_| {
            let mut usage = lock(&self.usage);
            usage.wanted_bytes = usage.bytes.saturating_add(bytes);
        })
    }

    pub(super) fn synchronize(&self, queue: QueueKind) -> Result<()> {
        self.note_wait();
        self.backend.synchronize(queue)
    }

    pub(super) fn note_wait(&self) {
        self.waits.fetch_add(1, Ordering::Relaxed);
    }

    pub(super) fn waits(&self) -> u64 {
        self.waits.load(Ordering::Relaxed)
    }

    pub(super) fn reset_peak(&self) {
        let mut usage = lock(&self.usage);
        usage.peak_bytes = usage.bytes;
    }

    pub(super) fn note_allocation(&self, bytes: usize) {
        let mut usage = lock(&self.usage);
        usage.bytes += bytes;
        usage.peak_bytes = usage.peak_bytes.max(usage.bytes);
        usage.allocations += 1;
    }

    pub(super) fn note_free(&self, bytes: usize) {
        lock(&self.usage).bytes -= bytes;
    }
}
