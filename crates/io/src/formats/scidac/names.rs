//! The types of LIME record, and the declaration that begins their XML.

pub(super) const ILDG_FORMAT: &str = "ildg-format";
pub(super) const ILDG_DATA: &str = "ildg-binary-data";
pub(super) const SCIDAC_DATA: &str = "scidac-binary-data";
pub(super) const CHECKSUM: &str = "scidac-checksum";
pub(super) const PROPAGATOR_TYPE: &str = "propagator-type";
pub(super) const PROPAGATOR_FORMAT: &str = "etmc-propagator-format";
pub(crate) const ILDG_LFN: &str = "ildg-data-lfn";
pub(crate) const XLF_INFO: &str = "xlf-info";
pub(super) const INVERTER_INFO: &str = "inverter-info";
pub(super) const QIO_FILE: &str = "scidac-private-file-xml";
pub(super) const QIO_FILE_TEXT: &str = "scidac-file-xml";
pub(super) const QIO_RECORD: &str = "scidac-private-record-xml";
pub(super) const QIO_RECORD_TEXT: &str = "scidac-record-xml";

pub(super) const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;
