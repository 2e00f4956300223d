//! Provenance in LIME records.

use super::names::{
    DECLARATION, ILDG_LFN, INVERTER_INFO, PROPAGATOR_TYPE, QIO_FILE_TEXT, QIO_RECORD_TEXT, XLF_INFO,
};
use crate::error::Outcome;
use crate::formats::lime::{Record, WHOLE_MESSAGE, text_record};
use crate::formats::text::{KeyValues, MAX_TEXT, Named, Xml, key_value_line, trimmed};
use crate::input::Input;
use crate::provenance::Provenance;

/// The entries that tmLQCD keeps in records of their own.
const OWN_RECORDS: [&str; 4] =
    [XLF_INFO, INVERTER_INFO, "gauge-scidac-checksum-copy", "gauge-ildg-data-lfn-copy"];

/// The record, or in a QIO file the element, that has all others as lines of `KEY = VALUE`.
const LINES: &str = "provenance";

/// Stands in for the catalogue name of a field that has none.
pub(super) const NO_LFN: &str = "lfn://";

const XML_ESCAPES: [(&str, &str); 3] = [("&", "&amp;"), ("<", "&lt;"), (">", "&gt;")];

/// Reads the first record of each type that tells of the field's origin.
pub(super) fn read(input: &Input, records: &[Record]) -> Outcome<Provenance> {
    let others = [PROPAGATOR_TYPE, "source-type", ILDG_LFN, QIO_FILE_TEXT, QIO_RECORD_TEXT, LINES];
    let mut provenance = Provenance::new();
    for name in OWN_RECORDS.into_iter().chain(others) {
        let record = records.iter().find(|record| record.name == name);
        let Some(record) = record.filter(|record| record.length <= MAX_TEXT) else { continue };
        let text = record.text(input)?;
        if let Some(lines) = lines_in(name, &text) {
            KeyValues(&lines).pairs().for_each(|(key, value)| provenance.set(key, value));
        } else if ![NO_LFN, NO_XML].contains(&trimmed(&text)) {
            provenance.set(name, trimmed(&text));
        }
    }
    Ok(provenance)
}

/// Stands in for the XML that QIO wants of a user, where there is nothing to say.
pub(super) const NO_XML: &str = r#"<?xml version="1.0" encoding="UTF-8"?><info/>"#;

fn lines_in(record_name: &str, text: &str) -> Option<String> {
    match record_name {
        LINES => Some(text.to_owned()),
        QIO_FILE_TEXT => {
            let escaped = Xml::new(text).text(LINES)?.to_owned();
            let escapes = XML_ESCAPES.iter().rev();
            Some(escapes.fold(escaped, |text, (plain, escape)| text.replace(escape, plain)))
        }
        _ => None,
    }
}

/// Records for all entries but those that the caller has `placed` itself.
pub(super) fn records(provenance: &Provenance, placed: &[&str]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut lines = String::new();
    for (name, text) in provenance.entries().filter(|(name, _)| !placed.contains(name)) {
        if OWN_RECORDS.contains(&name) {
            bytes.extend(text_record(name, WHOLE_MESSAGE, text));
        } else {
            lines += &key_value_line(name, text);
        }
    }
    if !lines.is_empty() {
        bytes.extend(text_record(LINES, WHOLE_MESSAGE, &lines));
    }
    bytes
}

/// All entries as the user's XML of a QIO file, which may hold no record of another type.
pub(super) fn xml(provenance: &Provenance) -> String {
    let lines: String =
        provenance.entries().map(|(name, text)| key_value_line(name, text)).collect();
    if lines.is_empty() {
        return NO_XML.to_owned();
    }
    let escaped =
        XML_ESCAPES.iter().fold(lines, |text, (plain, escape)| text.replace(plain, escape));
    // XML has no escape for these two. The control characters that it forbids are spaces by now.
    let allowed = escaped.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}");
    format!("{DECLARATION}<{LINES}>\n{allowed}</{LINES}>")
}
