//! Scratch space that calls borrow and give back, so that none need allocate.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Lends an item of a pool. The lock is not held meanwhile: a rayon thread that waits for a kernel or
/// a copy may take up another call that needs the same pool.
pub(crate) fn lend<Item: Default, T>(
    pool: &Mutex<Vec<Item>>,
    work: impl FnOnce(&mut Item) -> T,
) -> T {
    let mut item = lock(pool).pop().unwrap_or_default();
    let outcome = work(&mut item);
    lock(pool).push(item);
    outcome
}

/// Our locks guard caches and scratch space, which a panic elsewhere leaves usable.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
