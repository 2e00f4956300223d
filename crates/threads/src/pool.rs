//! All parallel work goes through [`with_threads`], since rayon by itself waits
//! for ever in a forked child, and panics if it cannot start a thread.

use std::{
    error::Error,
    mem,
    sync::{LazyLock, Mutex, PoisonError},
};

use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::Process;

/// The process that owns the threads of rayon's global pool.
static FIRST_PROCESS: LazyLock<Process> = LazyLock::new(Process::default);

/// From now on, a forked child keeps away from the global pool, whoever may start that.
pub fn watch_for_forks() {
    LazyLock::force(&FIRST_PROCESS);
}

/// Runs `work` where rayon's iterators can run: in the caller's pool or the global one; in a forked
/// child, in a pool of its own; and if no threads can be started, on this thread alone.
pub fn with_threads<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    if rayon::current_thread_index().is_some() {
        return work();
    }
    if FIRST_PROCESS.is_ancestor() {
        if let Some(pool) = pool_of_child() {
            return pool.install(work);
        }
    } else if global_pool_runs() {
        return work();
    }
    // This starts no thread, and so cannot fail. The thread stays in that pool for good.
    mem::forget(ThreadPoolBuilder::new().num_threads(1).use_current_thread().build());
    work()
}

fn global_pool_runs() -> bool {
    static RUNS: LazyLock<bool> = LazyLock::new(|| match ThreadPoolBuilder::new().build_global() {
        Ok(()) => true,
        // Only the system's refusal has a source. The other error says that the pool runs already.
        Err(error) => error.source().is_none(),
    });
    *RUNS
}

fn pool_of_child() -> Option<&'static ThreadPool> {
    // Pools are leaked, since dropping an ancestor's would signal threads that are not there.
    static LATEST: Mutex<Option<(Process, Option<&'static ThreadPool>)>> = Mutex::new(None);
    let mut latest = LATEST.lock().unwrap_or_else(PoisonError::into_inner);
    latest.take_if(|(owner, _)| owner.is_ancestor());
    let (_, pool) = latest.get_or_insert_with(|| {
        let pool = ThreadPoolBuilder::new().build().ok();
        (Process::default(), pool.map(|pool| &*Box::leak(Box::new(pool))))
    });
    *pool
}
