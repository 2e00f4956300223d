//! The time that a solve or a trajectory reports.

use std::time::{Duration, Instant};

use crate::device::handle::Device;

/// Measures time, less what the driver takes to compile kernels.
pub(crate) struct Stopwatch<'a> {
    device: &'a Device,
    start: Instant,
    earlier_compile_time: Duration,
}

impl<'a> Stopwatch<'a> {
    pub(crate) fn start(device: &'a Device) -> Self {
        Self { device, start: Instant::now(), earlier_compile_time: device.compile_time() }
    }

    pub(crate) fn elapsed(&self) -> Duration {
        self.start.elapsed().saturating_sub(self.device.compile_time() - self.earlier_compile_time)
    }
}
