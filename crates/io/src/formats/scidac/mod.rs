//! ILDG, SciDAC and tmLQCD files: what their LIME records mean.

mod contents;
mod read;
mod write;

pub(super) use read::{gauge_header, spinor_header};
pub(crate) use write::{gauge_frame, spinor_frame};

const ILDG_FORMAT: &str = "ildg-format";
const ILDG_DATA: &str = "ildg-binary-data";
const SCIDAC_DATA: &str = "scidac-binary-data";
const CHECKSUM: &str = "scidac-checksum";
const PROPAGATOR_TYPE: &str = "propagator-type";
const PROPAGATOR_FORMAT: &str = "etmc-propagator-format";
