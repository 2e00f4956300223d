//! Telling a process from its forked children, which have its memory but not its threads, its GPUs
//! or its place among MPI's ranks.

/// By default, the present process.
#[derive(Default)]
pub struct Process(forkguard::Guard);

impl Process {
    /// Whether the caller runs in a descendant. It reads one counter, and makes no system call.
    pub fn is_ancestor(&self) -> bool {
        // A guard reports each fork only once, so a copy is asked.
        self.0.clone().detected_fork()
    }
}
