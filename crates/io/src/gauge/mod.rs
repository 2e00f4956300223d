//! Gauge-field files.

mod doubts;
mod read;
mod write;

pub use read::{GaugeFile, GaugeInfo, read_gauge};
pub use write::write_gauge;
