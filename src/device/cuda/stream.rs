//! Streams and events. cust's cannot be borrowed from a caller, or be independent of the default.

use std::ptr;

use super::{
    context::Context,
    driver::{self, CUevent, CUstream, call},
};
use crate::base::error::{Error, Result};

/// `cudaStreamPerThread`.
const PER_THREAD: usize = 2;

/// A queue of work. Its context must be current while it is made, and outlive it.
pub(super) struct Stream {
    pub(super) raw: CUstream,
    is_ours: bool,
}

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Stream {}
// SAFETY: as above.
unsafe impl Sync for Stream {}

impl Stream {
    /// A new stream that takes turns with the legacy default one, where a caller's work often is.
    pub(super) fn ordered_with_default() -> Result<Self> {
        Self::create(0)
    }

    #[cfg(feature = "mpi")]
    pub(super) fn independent() -> Result<Self> {
        Self::create(1)
    }

    fn create(flags: u32) -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        unsafe { call!(cuStreamCreate(&mut raw, flags)) }.map(|()| Self { raw, is_ours: true })
    }

    /// `raw` must be a stream, and outlive the result.
    pub(super) unsafe fn borrowed(context: &Context, raw: CUstream) -> Result<Self> {
        if raw.addr() == PER_THREAD {
            return Err(Error::InvalidPointer(
                "is the per-thread stream, which is no single queue",
            ));
        }
        let mut owner = ptr::null_mut();
        // SAFETY: the caller vouches for the stream.
        unsafe { call!(cuStreamGetCtx(raw, &mut owner)) }?;
        if !context.is(owner) {
            return Err(Error::InvalidPointer("is no stream of this GPU's primary context"));
        }
        Ok(Self { raw, is_ours: false })
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        if self.is_ours {
            // SAFETY: we made the stream.
            unsafe { driver::cuStreamDestroy_v2(self.raw) };
        }
    }
}

/// A point in a stream. Its context must be current while it is used or dropped.
pub(super) struct Event(CUevent);

impl Event {
    pub(super) fn new() -> Result<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: the pointer is valid for the call.
        unsafe { call!(cuEventCreate(&mut raw, 0)) }.map(|()| Self(raw))
    }

    /// The stream must be valid.
    pub(super) unsafe fn record(&self, stream: CUstream) -> Result<()> {
        // SAFETY: we own the event.
        unsafe { call!(cuEventRecord(self.0, stream)) }
    }

    pub(super) fn wait(&self) -> Result<()> {
        // SAFETY: we own the event.
        unsafe { call!(cuEventSynchronize(self.0)) }
    }

    pub(super) fn seconds_since(&self, start: &Self) -> Result<f64> {
        self.wait()?;
        let mut milliseconds = 0.0;
        // SAFETY: we own both events.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, start.0, self.0)) }?;
        Ok(f64::from(milliseconds) / 1e3)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: we own the event.
        unsafe { driver::cuEventDestroy_v2(self.0) };
    }
}
