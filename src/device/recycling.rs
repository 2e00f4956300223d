//! Keeping freed memory for the next allocation of its size. The driver takes about 50 µs to allocate
//! and free, and a free also waits for the device.

use std::{fmt, sync::Arc};

use crate::device::{memory::Memory, spares::Limit};

/// Until this is dropped, a device keeps the memory of its fields and workspaces when they go, and uses it
/// for later ones. It comes from [`Device::recycle_memory`](crate::Device::recycle_memory).
#[must_use = "memory is recycled only until this is dropped"]
pub struct Recycling {
    memory: Arc<Memory>,
    limit: Limit,
}

impl Recycling {
    pub(crate) fn start(memory: &Arc<Memory>, limit: Limit) -> Self {
        memory.start_recycling(limit);
        Self { memory: Arc::clone(memory), limit }
    }
}

impl Drop for Recycling {
    fn drop(&mut self) {
        self.memory.end_recycling(self.limit);
    }
}

impl fmt::Debug for Recycling {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Recycling({})", self.memory.backend().name())
    }
}
