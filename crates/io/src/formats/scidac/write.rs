//! The records of the LIME files that are written. None of the caller's text goes into XML.

use super::{CHECKSUM, ILDG_DATA, ILDG_FORMAT, PROPAGATOR_FORMAT, PROPAGATOR_TYPE, SCIDAC_DATA};
use crate::checksum::Algorithm;
use crate::error::Outcome;
use crate::formats::frame::{Frame, WORD_GAP, Wrapping};
use crate::formats::lime::{self, BEGINS_MESSAGE, ENDS_MESSAGE, WITHIN_MESSAGE, text_record};
use crate::formats::text::{MAX_TEXT, too_long};
use crate::number::{ByteOrder, Encoding};
use crate::payload::Payload;
use crate::{Extents, FieldKind, FilePrecision};

const DECLARATION: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

pub(crate) fn gauge_frame(extents: Extents, precision: FilePrecision) -> Outcome<Frame> {
    let payload = Payload::new(FieldKind::Links, 0, extents, Encoding(precision, ByteOrder::Big))?;
    let format = format!(
        "{DECLARATION}\n<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" \
         xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" \
         xsi:schemaLocation=\"http://www.lqcd.org/ildg http://www.lqcd.org/ildg/filefmt.xsd\">\n\
         <version>1.0</version>\n<field>su3gauge</field>\n<precision>{}</precision>\n{}</ildgFormat>",
        precision.bits(),
        extents_tags(extents)
    );
    Frame::new(payload, 1, message(&payload, ILDG_FORMAT, &format, ILDG_DATA))
}

pub(crate) fn spinor_frame(
    extents: Extents,
    precision: FilePrecision,
    count: usize,
    inverter_info: Option<&str>,
) -> Outcome<Frame> {
    let payload =
        Payload::new(FieldKind::Spinors, 0, extents, Encoding(precision, ByteOrder::Big))?;
    let alone = BEGINS_MESSAGE | ENDS_MESSAGE;
    let mut preamble = text_record(PROPAGATOR_TYPE, alone, "DiracFermion_Sink");
    if let Some(text) = inverter_info {
        if text.len() as u64 > MAX_TEXT {
            return Err(too_long("the inverter information"));
        }
        preamble.extend(text_record("inverter-info", alone, text));
    }
    let format = format!(
        "{DECLARATION}\n<etmcFormat>\n<field>diracFermion</field>\n<precision>{}</precision>\n\
         <flavours>1</flavours>\n{}</etmcFormat>",
        precision.bits(),
        extents_tags(extents)
    );
    let message = message(&payload, PROPAGATOR_FORMAT, &format, SCIDAC_DATA);
    Frame::new(payload, count, Wrapping { preamble, ..message })
}

fn extents_tags(Extents { x, y, z, t }: Extents) -> String {
    format!("<lx>{x}</lx>\n<ly>{y}</ly>\n<lz>{z}</lz>\n<lt>{t}</lt>\n")
}

/// One field's format, data and checksum. The data need no padding: a site is a multiple of 8 bytes.
fn message(payload: &Payload, format_name: &str, format: &str, data_name: &str) -> Wrapping {
    let mut before = text_record(format_name, BEGINS_MESSAGE, format);
    before.extend(lime::header(data_name, WITHIN_MESSAGE, payload.bytes()));
    let checksum = format!(
        "{DECLARATION}\n<scidacChecksum>\n<version>1.0</version>\n\
         <suma>{WORD_GAP}</suma>\n<sumb>{WORD_GAP}</sumb>\n</scidacChecksum>"
    );
    let after = text_record(CHECKSUM, ENDS_MESSAGE, &checksum);
    Wrapping { preamble: Vec::new(), before, after, checksum: Some(Algorithm::Scidac) }
}
