//! ILDG, SciDAC and tmLQCD files: what their LIME records mean.

mod contents;
mod provenance;
mod qio;
mod read;
mod write;

pub(crate) use qio::qio_frame;
pub(super) use read::{gauge_header, spinor_header};
pub(crate) use write::{gauge_frame, spinor_frame};

const ILDG_FORMAT: &str = "ildg-format";
const ILDG_DATA: &str = "ildg-binary-data";
const SCIDAC_DATA: &str = "scidac-binary-data";
const CHECKSUM: &str = "scidac-checksum";
const PROPAGATOR_TYPE: &str = "propagator-type";
const PROPAGATOR_FORMAT: &str = "etmc-propagator-format";
pub(super) const ILDG_LFN: &str = "ildg-data-lfn";
pub(super) const XLF_INFO: &str = "xlf-info";
const INVERTER_INFO: &str = "inverter-info";
const QIO_FILE: &str = "scidac-private-file-xml";
const QIO_FILE_TEXT: &str = "scidac-file-xml";
const QIO_RECORD: &str = "scidac-private-record-xml";
const QIO_RECORD_TEXT: &str = "scidac-record-xml";

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
