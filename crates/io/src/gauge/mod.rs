//! Gauge-field files.

pub(crate) mod link;
pub(crate) mod measure;
mod read;
mod write;

pub use read::{GaugeFile, GaugeInfo, read_gauge};
pub use write::write_gauge;
