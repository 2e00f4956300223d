//! A backend, and the account of its memory and of the waits for it.

use std::{
    ptr::NonNull,
    sync::{
        Mutex,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
};

use crate::{
    base::{error::Result, pool::lock},
    device::{
        backend::{Backend, MemoryKind, QueueKind},
        spares::{Limit, Spare, Spares},
    },
};

/// What a [`Device`](crate::Device) has allocated.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct MemoryUse {
    /// The bytes that it holds now, with any that it [recycles](crate::Recycling).
    pub bytes: usize,
    /// The most that it has held at once.
    pub peak_bytes: usize,
    /// How many allocations it has made. Memory that is recycled counts once.
    pub allocations: u64,
    /// What it would have held with the last allocation that was refused; 0 if none was.
    pub wanted_bytes: usize,
}

/// A backend, kept alive by every allocation on it.
pub(crate) struct Memory {
    backend: Box<dyn Backend>,
    account: Mutex<Account>,
    waits: AtomicU64,
    /// Whether the last large launch went backwards.
    pub(super) was_reversed: AtomicBool,
}

#[derive(Default)]
struct Account {
    usage: MemoryUse,
    /// One for each [`Recycling`](crate::Recycling).
    limits: Vec<Limit>,
    spares: Spares,
}

impl Memory {
    pub(crate) fn new(backend: impl Backend + 'static) -> Self {
        let (account, waits, was_reversed) = Default::default();
        Self { backend: Box::new(backend), account, waits, was_reversed }
    }

    pub(crate) fn backend(&self) -> &dyn Backend {
        &*self.backend
    }

    pub(crate) fn usage(&self) -> MemoryUse {
        lock(&self.account).usage
    }

    pub(super) fn reset_peak(&self) {
        let usage = &mut lock(&self.account).usage;
        usage.peak_bytes = usage.bytes;
    }

    /// As [`Backend::free_bytes`], with the spares, which give way to any allocation.
    pub(super) fn free_bytes(&self) -> Result<Option<usize>> {
        Ok(self.backend.free_bytes()?.map(|free| free + lock(&self.account).spares.bytes()))
    }

    /// Uninitialised memory, for work in the main queue or after it.
    pub(super) fn allocate(&self, kind: MemoryKind, bytes: usize) -> Result<NonNull<u8>> {
        let account = &mut *lock(&self.account);
        if kind == MemoryKind::Device
            && let Some(spare) = account.spares.take_exactly(bytes)
        {
            return Ok(spare.start);
        }
        if account.limits.iter().max() == Some(&Limit::Peak) {
            self.free_spares(account, account.usage.peak_bytes.saturating_sub(bytes));
        }
        let start = self.allocate_anew(account, kind, bytes)?;
        let usage = &mut account.usage;
        usage.bytes += bytes;
        usage.peak_bytes = usage.peak_bytes.max(usage.bytes);
        usage.allocations += 1;
        Ok(start)
    }

    /// Fails unless this many bytes could be allocated now.
    pub(super) fn check_allocatable(&self, bytes: usize) -> Result<()> {
        // Trying takes a millisecond or two for each gigabyte.
        if self.free_bytes()?.is_some_and(|free| free / 2 > bytes) {
            return Ok(());
        }
        let start = self.allocate_anew(&mut lock(&self.account), MemoryKind::Device, bytes)?;
        // SAFETY: it has just been allocated, with this size.
        unsafe { self.backend.free(MemoryKind::Device, start, bytes) };
        Ok(())
    }

    /// As [`Backend::allocate`], with a note of a refusal.
    fn allocate_anew(
        &self,
        account: &mut Account,
        kind: MemoryKind,
        bytes: usize,
    ) -> Result<NonNull<u8>> {
        let allocate = || self.backend.allocate(kind, bytes);
        let outcome = allocate().or_else(|_| {
            self.free_spares(account, 0);
            allocate()
        });
        outcome
            .inspect_err(|_| account.usage.wanted_bytes = account.usage.bytes.saturating_add(bytes))
    }

    /// The memory must be from [`Self::allocate`], and have no later use.
    pub(super) unsafe fn release(&self, kind: MemoryKind, start: NonNull<u8>, bytes: usize) {
        let account = &mut *lock(&self.account);
        // The host writes pinned memory out of the queue's order.
        if kind == MemoryKind::Device && bytes > 0 && !account.limits.is_empty() {
            return account.spares.keep(Spare { start, bytes });
        }
        // SAFETY: the caller's promise.
        unsafe { self.free(account, kind, Spare { start, bytes }) }
    }

    pub(super) fn start_recycling(&self, limit: Limit) {
        lock(&self.account).limits.push(limit);
    }

    pub(super) fn end_recycling(&self, limit: Limit) {
        let account = &mut *lock(&self.account);
        if let Some(place) = account.limits.iter().position(|&it| it == limit) {
            account.limits.swap_remove(place);
        }
        if account.limits.is_empty() {
            self.free_spares(account, 0);
        }
    }

    /// Frees spares until the device holds no more than `bytes`, or has none.
    fn free_spares(&self, account: &mut Account, bytes: usize) {
        while let Some(excess @ 1..) = account.usage.bytes.checked_sub(bytes)
            && let Some(spare) = account.spares.take_nearest(excess)
        {
            // SAFETY: a spare is device memory that nothing owns.
            unsafe { self.free(account, MemoryKind::Device, spare) };
        }
    }

    /// The memory must be of this kind.
    unsafe fn free(&self, account: &mut Account, kind: MemoryKind, Spare { start, bytes }: Spare) {
        account.usage.bytes -= bytes;
        self.note_wait();
        // SAFETY: the caller's promise, and nothing owns the memory.
        unsafe { self.backend.free(kind, start, bytes) }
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
}
