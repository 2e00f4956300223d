//! ILDG, SciDAC and tmLQCD files: what their LIME records mean.

mod contents;
pub(super) mod names;
mod provenance;
mod qio;
mod read;
mod write;

pub(crate) use qio::qio_frame;
pub(crate) use read::{gauge_header, spinor_header};
pub(crate) use write::{gauge_frame, spinor_frame};
