//! Finding the links or the spinors among a LIME file's binary records.

use super::contents::{Binary, Content, Contents};
use super::names::ILDG_DATA;
use twisted_clover_site::Extents;

use crate::error::{Cause, Outcome};
use crate::field::FieldKind;
use crate::format::Format;
use crate::formats::frame::Fields;
use crate::formats::header::{GaugeHeader, SpinorHeader};
use crate::formats::lime::MAX_RECORDS;
use crate::input::Input;
use crate::number::{ByteOrder, Encoding, FilePrecision};
use crate::payload::{Layout, Payload};

pub(crate) fn gauge_header(input: &Input) -> Outcome<GaugeHeader> {
    let contents = Contents::scan(input)?;
    let binaries = holding(&contents, FieldKind::Links)?;
    let [binary] = binaries[..] else {
        let several = format!("the file holds {} fields, not one gauge field", binaries.len());
        return Err(Cause::Unsupported(several));
    };
    let extents = input.options.settle_extents(binary.description.extents)?;
    let payload = payload(binary, FieldKind::Links, extents)?;
    // Extents that are wrong by a factor of two fit the record in the other precision.
    let confirmed = binary.description.precision == Some(payload.precision());
    if !confirmed && binary.checksum.is_none() && !payload.begins_with_unit_rows(input) {
        return Err(Cause::Malformed(format!(
            "the extents {extents} fit the data only as {}, and the links are then not unitary",
            payload.precision()
        )));
    }
    let format = if binary.record.name == ILDG_DATA { Format::Ildg } else { Format::Scidac };
    Ok(GaugeHeader {
        plaquette: contents.plaquette,
        provenance: contents.provenance,
        ..GaugeHeader::new(format, payload)
    })
}

pub(crate) fn spinor_header(input: &Input) -> Outcome<SpinorHeader> {
    let contents = Contents::scan(input)?;
    if let [earlier @ .., last] = &contents.binaries[..]
        && last.record.offset + last.record.length == input.length
        && !earlier.is_empty()
        && earlier.iter().all(|binary| binary.checksum.is_some())
    {
        let cut = "the file is cut short: every record but the last is followed by its checksum";
        return Err(Cause::Malformed(cut.into()));
    }
    let payloads = holding(&contents, FieldKind::Spinors)?.into_iter().map(|binary| {
        let extents = input.options.settle_extents(spinor_extents(binary))?;
        let payload = payload(binary, FieldKind::Spinors, extents)?;
        match binary.description.precision {
            Some(stated) if stated != payload.precision() => Err(Cause::Malformed(format!(
                "a record of {} bytes does not hold a spinor on {extents} in {stated}",
                binary.record.length
            ))),
            _ => Ok(payload),
        }
    });
    let payloads = payloads.collect::<Outcome<Vec<_>>>()?;
    if payloads.iter().any(|payload| payload.extents != payloads[0].extents) {
        return Err(Cause::Unsupported("the file's spinors are on different lattices".into()));
    }
    if payloads.iter().map(|payload| payload.layout.fields_per_site()).sum::<usize>() > MAX_RECORDS
    {
        let limit = format!("the file has more than the limit of {MAX_RECORDS} spinors");
        return Err(Cause::Unsupported(limit));
    }
    let fields = Fields::Listed(payloads.into_iter().flat_map(each_field).collect());
    Ok(SpinorHeader {
        format: Format::Scidac,
        fields,
        declared_type: contents.declared_type,
        provenance: contents.provenance,
    })
}

fn each_field(record: Payload) -> impl Iterator<Item = Payload> {
    let indices = 0..record.layout.fields_per_site();
    indices.map(move |index| Payload { layout: record.layout.of_field(index), ..record })
}

/// The records, at least one, that may hold the `wanted` kind of field.
fn holding(contents: &Contents, wanted: FieldKind) -> Outcome<Vec<&Binary>> {
    let (fitting, others): (Vec<_>, Vec<_>) = contents.binaries.iter().partition(|binary| {
        binary.description.content.is_none_or(|content| content == Content::Field(wanted))
    });
    if !fitting.is_empty() {
        return Ok(fitting);
    }
    let wrong_kind = others.iter().find_map(|binary| match binary.description.content? {
        Content::Field(found) => Some(Cause::WrongKind { found, expected: wanted }),
        Content::Other => None,
    });
    let neither = "the file's records hold neither SU(3) gauge links nor Dirac spinors";
    Err(wrong_kind.unwrap_or_else(|| Cause::Unsupported(neither.into())))
}

/// The stated extents. tmLQCD 6.1.0 writes `lx` into `lz`, so then the length gives the true one.
fn spinor_extents(binary: &Binary) -> Option<Extents> {
    let stated = binary.description.extents?;
    let repaired = || {
        let site_bytes =
            FieldKind::Spinors.site_len() * binary.description.precision?.complex_bytes();
        let plane_bytes = Extents { z: site_bytes, ..stated }.volume()?;
        let length = usize::try_from(binary.record.length).ok()?;
        let z = length.checked_div(plane_bytes)?;
        (stated.z == stated.x && z * plane_bytes == length).then_some(Extents { z, ..stated })
    };
    repaired().filter(|_| binary.description.layout.is_none()).or(Some(stated))
}

/// Takes the precision from the record's length.
fn payload(binary: &Binary, wanted: FieldKind, extents: Extents) -> Outcome<Payload> {
    let (offset, length) = (binary.record.offset, binary.record.length);
    let layout = binary.description.layout.unwrap_or(Layout::Standard);
    let candidates = |kind| -> Outcome<_> {
        let [single, double] = FilePrecision::ALL.map(|precision| {
            Payload::new(kind, offset, extents, Encoding(precision, ByteOrder::Big))
        });
        Ok([single?, double?].map(|payload| Payload { layout, ..payload }))
    };
    let fitting = |kind| candidates(kind).ok()?.into_iter().find(|it| it.bytes() == length);
    if let Some(payload) = fitting(wanted) {
        return Ok(Payload { checksum: binary.checksum, ..payload });
    }
    let other = [FieldKind::Links, FieldKind::Spinors].into_iter().find_map(fitting);
    if let (Some(other), None) = (other, binary.description.content) {
        return Err(Cause::WrongKind { found: other.kind(), expected: wanted });
    }
    let [single, double] = candidates(wanted)?.map(|payload| payload.bytes());
    Err(Cause::Malformed(format!(
        "a binary record has {length} bytes, but {wanted} on the extents {extents} take \
         {single} in f32 or {double} in f64"
    )))
}
