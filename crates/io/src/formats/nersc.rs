//! The NERSC archive format: a text header of `KEY = VALUE` lines, then the links.

use std::io::{BufRead, BufReader, Read};

use super::frame::{Frame, WORD_GAP, Wrapping};
use super::header::GaugeHeader;
use super::scidac::names::{ILDG_LFN, XLF_INFO};
use super::text::{KeyValues, MAX_TEXT, Named, key_value_line, too_long, trimmed};
use twisted_clover_site::Extents;

use crate::checksum::{Algorithm, Checksum};
use crate::error::{Cause, Outcome, quoted};
use crate::field::FieldKind;
use crate::format::Format;
use crate::input::Input;
use crate::measure::LinkMeans;
use crate::number::{ByteOrder, Encoding, FilePrecision};
use crate::payload::{Layout, Payload};
use crate::provenance::Provenance;

/// How the keys begin that describe the stored data, and so do not travel with the field.
const STRUCTURAL: [&str; 9] = [
    "HDR_VERSION",
    "DATATYPE",
    "STORAGE_FORMAT",
    "DIMENSION_",
    "LINK_TRACE",
    "PLAQUETTE",
    "BOUNDARY_",
    "CHECKSUM",
    "FLOATING_POINT",
];

/// Readers in C hold a header's line in a buffer of fixed size.
const MAX_WRITTEN_LINE: usize = 1000;

pub(super) fn recognises(start: &[u8]) -> bool {
    trimmed(&String::from_utf8_lossy(start)).to_ascii_uppercase().starts_with("BEGIN_HEADER")
}

pub(super) fn header(input: &Input) -> Outcome<GaugeHeader> {
    let bytes = header_bytes(input)?;
    let text = String::from_utf8_lossy(&bytes);
    let keys = KeyValues(&text);

    let layout = layout(&keys)?;
    let (precision, stated_order) = floating_point(&keys)?;
    let stated = keys.extents(["DIMENSION_1", "DIMENSION_2", "DIMENSION_3", "DIMENSION_4"])?;
    let extents = input.options.settle_extents(stated)?;
    let checksum = keys.hexadecimal("CHECKSUM")?;
    let checksum = checksum.map(|word| Checksum { algorithm: Algorithm::Nersc, words: [word, 0] });

    let encoding = Encoding(precision, stated_order.unwrap_or(ByteOrder::Big));
    let payload = Payload::new(FieldKind::Links, bytes.len() as u64, extents, encoding)?;
    let mut payload = Payload { layout, checksum, ..payload };
    let blanks = blanks_before(input, &payload)?;
    payload.offset += blanks;
    payload.require_rest(input, 1)?;
    if stated_order.is_none() {
        payload = in_unitary_byte_order(input, payload)?;
    }
    // Data may begin with the byte of a blank, and the surplus be at their end.
    if blanks > 0 && checksum.is_none() && !payload.begins_with_unit_rows(input) {
        let doubt =
            "the file is too long, and is not unitary after the blanks that follow its header";
        return Err(Cause::Malformed(doubt.into()));
    }
    let (plaquette, link_trace) = (keys.number("PLAQUETTE")?, keys.number("LINK_TRACE")?);
    let provenance = provenance(&keys);
    Ok(GaugeHeader {
        plaquette,
        link_trace,
        provenance,
        ..GaugeHeader::new(Format::Nersc, payload)
    })
}

/// An entry's name as a header's key: `xlf-info` becomes `XLF_INFO`.
fn key_of(name: &str) -> String {
    name.to_ascii_uppercase().replace('-', "_")
}

fn is_structural(key: &str) -> bool {
    STRUCTURAL.iter().any(|start| key.starts_with(start))
}

fn provenance(keys: &KeyValues) -> Provenance {
    let mut provenance = Provenance::new();
    let records = [XLF_INFO, ILDG_LFN].map(|name| (key_of(name), name));
    // A header has a few dozen keys. One with millions is not worth the search for repeats.
    for (key, value) in keys.pairs().take(4096).map(|(key, value)| (key_of(key), value)) {
        if !is_structural(&key) {
            let record = records.iter().find(|(known, _)| *known == key);
            provenance.set(record.map_or(&key, |(_, name)| name), value);
        }
    }
    provenance
}

/// Grid parses the sequence number without asking whether there is one.
fn descriptive_lines(provenance: &Provenance) -> String {
    let mut keys = Provenance::new().with("SEQUENCE_NUMBER", 1).with("CREATOR", "twisted-clover");
    for (name, text) in provenance.entries() {
        let key = key_of(name);
        let line = key_value_line(&key, text);
        let is_readable = line.len() <= MAX_WRITTEN_LINE
            && !line.contains("END_HEADER")
            && (key != "SEQUENCE_NUMBER" || text.parse::<i64>().is_ok());
        if is_readable && !is_structural(&key) {
            keys.set(&key, text);
        }
    }
    keys.entries().map(|(key, text)| key_value_line(key, text)).collect()
}

/// The header up to the newline after `END_HEADER`.
fn header_bytes(input: &Input) -> Outcome<Vec<u8>> {
    let mut lines = BufReader::new(input.stream().take(MAX_TEXT));
    let mut bytes = Vec::new();
    loop {
        let start = bytes.len();
        lines.read_until(b'\n', &mut bytes)?;
        match bytes[start..].strip_suffix(b"\n") {
            Some(line) if line.trim_ascii().eq_ignore_ascii_case(b"END_HEADER") => {
                return Ok(bytes);
            }
            Some(_) => {}
            None if input.length > MAX_TEXT => {
                return Err(too_long("the NERSC header has no line END_HEADER, or"));
            }
            None => {
                let cut = "the NERSC header is cut short: it has no line END_HEADER";
                return Err(Cause::Malformed(cut.into()));
            }
        }
    }
}

/// The bytes of white space after the header, if they are exactly what the file has too many.
fn blanks_before(input: &Input, payload: &Payload) -> Outcome<u64> {
    let surplus = input.length - input.require(payload.offset, payload.bytes())?;
    let is_blank =
        surplus <= MAX_TEXT && input.bytes(payload.offset, surplus)?.trim_ascii().is_empty();
    Ok(if is_blank { surplus } else { 0 })
}

fn layout(keys: &KeyValues) -> Outcome<Layout> {
    match keys.text("DATATYPE") {
        Some(name) if name.eq_ignore_ascii_case("4D_SU3_GAUGE") => Ok(Layout::TwoRows),
        Some(name) if name.eq_ignore_ascii_case("4D_SU3_GAUGE_3x3") => Ok(Layout::Standard),
        Some(name) => Err(Cause::other_group(format_args!("the DATATYPE {}", quoted(name)))),
        None => Err(Cause::Malformed("the NERSC header has no DATATYPE".into())),
    }
}

fn floating_point(keys: &KeyValues) -> Outcome<(FilePrecision, Option<ByteOrder>)> {
    let stated = keys.parsed("FLOATING_POINT", |name| {
        let name = name.to_ascii_uppercase();
        FilePrecision::ALL.into_iter().find_map(|precision| {
            match name.strip_prefix(&format!("IEEE{}", precision.bits()))? {
                "BIG" => Some((precision, Some(ByteOrder::Big))),
                "LITTLE" => Some((precision, Some(ByteOrder::Little))),
                "" => Some((precision, None)),
                _ => None,
            }
        })
    })?;
    Ok(stated.unwrap_or((FilePrecision::F32, Some(ByteOrder::Big))))
}

/// A bare `IEEE32` or `IEEE64` is big-endian to SZIN and MILC, and little-endian to Grid.
fn in_unitary_byte_order(input: &Input, payload: Payload) -> Outcome<Payload> {
    let candidates = [ByteOrder::Big, ByteOrder::Little]
        .map(|order| Payload { encoding: Encoding(payload.precision(), order), ..payload });
    candidates.into_iter().find(|it| it.begins_with_unit_rows(input)).ok_or_else(|| {
        let neither = "FLOATING_POINT names no byte order, and the links are unitary in neither";
        Cause::Malformed(neither.into())
    })
}

/// Plans a file for links with these `means`. MILC compares the spelling literally.
pub(crate) fn frame(payload: Payload, provenance: &Provenance, means: LinkMeans) -> Outcome<Frame> {
    let LinkMeans { plaquette, link_trace } = means;
    let Extents { x, y, z, t } = payload.extents;
    let bits = payload.precision().bits();
    let descriptive = descriptive_lines(provenance);
    let preamble = format!(
        "BEGIN_HEADER\n\
         HDR_VERSION = 1.0\n\
         DATATYPE = 4D_SU3_GAUGE_3x3\n\
         STORAGE_FORMAT = 1.0\n\
         DIMENSION_1 = {x}\nDIMENSION_2 = {y}\nDIMENSION_3 = {z}\nDIMENSION_4 = {t}\n\
         LINK_TRACE = {link_trace:.15}\n\
         PLAQUETTE = {plaquette:.15}\n\
         BOUNDARY_1 = PERIODIC\nBOUNDARY_2 = PERIODIC\n\
         BOUNDARY_3 = PERIODIC\nBOUNDARY_4 = PERIODIC\n\
         {descriptive}"
    );
    let before = format!("CHECKSUM = {WORD_GAP}\nFLOATING_POINT = IEEE{bits}BIG\nEND_HEADER\n");
    let wrapping = Wrapping {
        preamble: preamble.into(),
        before: before.into(),
        after: Vec::new(),
        checksum: Some(Algorithm::Nersc),
    };
    Frame::new(payload, 1, wrapping)
}
