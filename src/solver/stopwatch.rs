//! The time that a solve reports.

use std::time::{Duration, Instant};

use crate::device::handle::Device;

/// Measures time, less what the driver takes to compile kernels.
pub(super) struct Stopwatch<'a> {
    device: &'a Device,
    start: Instant,
    earlier_compile_time: Duration,
}

impl<'a> Stopwatch<'a> {
    pub(super) fn start(device: &'a Device) -> Self {
        Self { device, start: Instant::now(), earlier_compile_time: device.compile_time() }
    }

    pub(super) fn elapsed(&self) -> Duration {
        self.start.elapsed().saturating_sub(self.device.compile_time() - self.earlier_compile_time)
    }
}
