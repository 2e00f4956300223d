//! Gauge-field files.

mod copy;
mod doubts;
mod read;
mod survey;
mod write;

pub use copy::BoundarySign;
pub use read::{GaugeFile, GaugeInfo, read_gauge};
pub use survey::LinkSurvey;
pub use write::{GaugeWriter, write_gauge, write_gauge_part};
