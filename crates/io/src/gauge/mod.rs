//! Gauge-field files.

mod doubts;
mod read;
mod survey;
mod write;

pub use read::{GaugeFile, GaugeInfo, read_gauge};
pub use survey::LinkSurvey;
pub use write::write_gauge;
