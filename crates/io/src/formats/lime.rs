//! The LIME container: a run of typed records, each padded to a multiple of eight bytes.

use super::text::{MAX_TEXT, too_long, trimmed};
use crate::Cause;
use crate::error::{Outcome, quoted};
use crate::input::Input;

pub(super) const MAGIC: [u8; 4] = [0x45, 0x67, 0x89, 0xab];
pub(super) const MAX_RECORDS: usize = 1 << 18;
/// The most spinors that are written to one file. Their records stay within the reader's limit.
pub(crate) const MAX_SPINORS: usize = MAX_RECORDS / 4;
const HEADER_BYTES: usize = 144;
const VERSION: u16 = 1;

/// A record's flags. Readers ignore them, because real files set them in every way.
pub(super) const BEGINS_MESSAGE: u16 = 0x8000;
pub(super) const WITHIN_MESSAGE: u16 = 0;
pub(super) const ENDS_MESSAGE: u16 = 0x4000;
pub(super) const WHOLE_MESSAGE: u16 = BEGINS_MESSAGE | ENDS_MESSAGE;

/// A record's type, and the place of its content.
pub(super) struct Record {
    pub(super) name: String,
    pub(super) offset: u64,
    pub(super) length: u64,
}

impl Record {
    pub(super) fn check_text_length(&self) -> Outcome<()> {
        if self.length > MAX_TEXT {
            return Err(too_long(&format!("the record {}", quoted(&self.name))));
        }
        Ok(())
    }

    pub(super) fn text(&self, input: &Input) -> Outcome<String> {
        self.check_text_length()?;
        Ok(String::from_utf8_lossy(&input.bytes(self.offset, self.length)?).into_owned())
    }
}

/// Lists the records, all of which lie within the file.
pub(super) fn records(input: &Input) -> Outcome<Vec<Record>> {
    let mut records = Vec::new();
    let mut start = 0;
    while start < input.length {
        if records.len() == MAX_RECORDS {
            let limit = format!("the file has more than the limit of {MAX_RECORDS} LIME records");
            return Err(Cause::Unsupported(limit));
        }
        if !MAGIC.starts_with(&input.bytes(start, (input.length - start).min(4))?) {
            return Err(Cause::Malformed(format!("no LIME record begins at byte {start}")));
        }
        let header: [u8; HEADER_BYTES] = input.array(start)?;
        let length = u64::from_be_bytes(header.as_chunks().0[1]);
        let name = header[16..].split(|&byte| byte == 0).next().unwrap_or_default();
        let name = trimmed(&String::from_utf8_lossy(name)).to_owned();
        let offset = start + HEADER_BYTES as u64;
        start = input.require(offset, length)?.next_multiple_of(8);
        records.push(Record { name, offset, length });
    }
    Ok(records)
}

/// The bytes that come before a record's content.
pub(super) fn header(name: &str, flags: u16, length: u64) -> Vec<u8> {
    let version = VERSION.to_be_bytes();
    let flags = flags.to_be_bytes();
    let length = length.to_be_bytes();
    let mut bytes = [&MAGIC[..], &version, &flags, &length, name.as_bytes()].concat();
    bytes.resize(HEADER_BYTES, 0);
    bytes
}

pub(super) fn text_record(name: &str, flags: u16, text: &str) -> Vec<u8> {
    let mut bytes = header(name, flags, text.len() as u64);
    bytes.extend(text.as_bytes());
    bytes.resize(bytes.len().next_multiple_of(8), 0);
    bytes
}
