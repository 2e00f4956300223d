//! Events. cust's can be recorded only on its own streams, and so not on a caller's.

use std::{ptr, time::Duration};

use cust::sys::{CUevent, CUevent_flags};

use super::{driver::call, stream::Stream};
use crate::base::error::Result;

/// A point in a stream. Its context must be current while it is made, used or dropped.
pub(super) struct Event(CUevent);

// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}

impl Event {
    pub(super) fn new() -> Result<Self> {
        Self::with_flags(CUevent_flags::CU_EVENT_DEFAULT)
    }

    /// One that only orders streams, which is quicker.
    pub(super) fn untimed() -> Result<Self> {
        Self::with_flags(CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    fn with_flags(flags: CUevent_flags) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        unsafe { call!(cuEventCreate(&mut raw, flags as u32)) }?;
        Ok(Self(raw))
    }

    /// Holds later work in `stream` until the point that was last recorded.
    pub(super) fn hold(&self, stream: &Stream) -> Result<()> {
        // SAFETY: we own the event, and the stream is alive.
        unsafe { call!(cuStreamWaitEvent(stream.handle(), self.0, 0)) }
    }

    pub(super) fn record(&self, stream: &Stream) -> Result<()> {
        // SAFETY: we own the event, and the stream is alive.
        unsafe { call!(cuEventRecord(self.0, stream.handle())) }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: we own the event.
        unsafe { call!(cuEventSynchronize(self.0)) }
    }

    pub(super) fn time_since(&self, start: &Self) -> Result<Duration> {
        self.wait()?;
        let mut milliseconds = 0.0;
        // SAFETY: we own both events.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.0, self.0)) }?;
        Ok(Duration::from_secs_f64(f64::from(milliseconds) / 1e3))
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event.
        let _ = unsafe { call!(cuEventDestroy_v2(self.0)) };
    }
}
