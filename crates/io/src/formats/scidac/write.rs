//! The records of ILDG's and tmLQCD's files. None of the caller's text goes into XML.

use super::contents::xlf_plaquette;
use super::names::{
    CHECKSUM, DECLARATION, ILDG_DATA, ILDG_FORMAT, ILDG_LFN, INVERTER_INFO, PROPAGATOR_FORMAT,
    PROPAGATOR_TYPE, SCIDAC_DATA, XLF_INFO,
};
use super::provenance;
use twisted_clover_site::Extents;

use crate::checksum::Algorithm;
use crate::error::Outcome;
use crate::format::Format;
use crate::formats::frame::{Frame, WORD_GAP, Wrapping};
use crate::formats::lime::{
    self, BEGINS_MESSAGE, ENDS_MESSAGE, WHOLE_MESSAGE, WITHIN_MESSAGE, text_record,
};
use crate::formats::text::{MAX_TEXT, too_long};
use crate::measure::LinkMeans;
use crate::options::WriteOptions;
use crate::payload::Payload;
use crate::provenance::Provenance;

/// Plans a file for the links that `measure` measures, if the provenance states a plaquette.
pub(crate) fn gauge_frame(
    payload: Payload,
    provenance: &Provenance,
    measure: impl FnOnce() -> LinkMeans,
) -> Outcome<Frame> {
    let precision = payload.precision();
    let format = format!(
        "{DECLARATION}\n<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" \
         xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" \
         xsi:schemaLocation=\"http://www.lqcd.org/ildg http://www.lqcd.org/ildg/filefmt.xsd\">\n\
         <version>1.0</version>\n<field>su3gauge</field>\n<precision>{}</precision>\n{}</ildgFormat>",
        precision.bits(),
        extents_tags(payload.extents)
    );
    let mut provenance = provenance.clone();
    if let Some(text) = provenance.get(XLF_INFO)
        && let Some(stated) = xlf_plaquette(text)
        && (stated - measure().plaquette).abs() > Format::Ildg.header_tolerance(precision)
    {
        // As it stands, it would have the new file refused.
        provenance.set(XLF_INFO, &text.replace("plaquette", "plaquette of the original"));
    }
    let mut preamble = provenance::records(&provenance, &[ILDG_LFN]);
    preamble.extend(text_record(ILDG_FORMAT, BEGINS_MESSAGE, &format));
    // Grid aborts on a file without this record.
    let lfn = provenance.get(ILDG_LFN).unwrap_or(provenance::NO_LFN);
    preamble.extend(text_record(ILDG_LFN, WITHIN_MESSAGE, lfn));
    let message = field_message(&payload, Vec::new(), ILDG_DATA, &checksum_xml());
    Frame::new(payload, 1, Wrapping { preamble, ..message })
}

pub(crate) fn spinor_frame(
    payload: Payload,
    count: usize,
    options: &WriteOptions,
) -> Outcome<Frame> {
    let WriteOptions { inverter_info, provenance, .. } = options;
    let declared_type = provenance.get(PROPAGATOR_TYPE).unwrap_or("DiracFermion_Sink");
    let mut preamble = text_record(PROPAGATOR_TYPE, WHOLE_MESSAGE, declared_type);
    if let Some(text) = inverter_info {
        if text.len() as u64 > MAX_TEXT {
            return Err(too_long("the inverter information"));
        }
        preamble.extend(text_record(INVERTER_INFO, WHOLE_MESSAGE, text));
    }
    let placed: Vec<_> =
        inverter_info.iter().map(|_| INVERTER_INFO).chain([PROPAGATOR_TYPE]).collect();
    preamble.extend(provenance::records(provenance, &placed));
    let format = format!(
        "{DECLARATION}\n<etmcFormat>\n<field>diracFermion</field>\n<precision>{}</precision>\n\
         <flavours>1</flavours>\n{}</etmcFormat>",
        payload.precision().bits(),
        extents_tags(payload.extents)
    );
    let before = text_record(PROPAGATOR_FORMAT, BEGINS_MESSAGE, &format);
    let message = field_message(&payload, before, SCIDAC_DATA, &checksum_xml());
    Frame::new(payload, count, Wrapping { preamble, ..message })
}

fn extents_tags(Extents { x, y, z, t }: Extents) -> String {
    format!("<lx>{x}</lx>\n<ly>{y}</ly>\n<lz>{z}</lz>\n<lt>{t}</lt>\n")
}

pub(super) fn checksum_xml() -> String {
    format!(
        "{DECLARATION}\n<scidacChecksum>\n<version>1.0</version>\n\
         <suma>{WORD_GAP}</suma>\n<sumb>{WORD_GAP}</sumb>\n</scidacChecksum>"
    )
}

/// The records `before` a field, its data and its checksum. The data need no padding: a site is a
/// multiple of 8 bytes.
pub(super) fn field_message(
    payload: &Payload,
    mut before: Vec<u8>,
    data_name: &str,
    checksum: &str,
) -> Wrapping {
    before.extend(lime::header(data_name, WITHIN_MESSAGE, payload.bytes()));
    let after = text_record(CHECKSUM, ENDS_MESSAGE, checksum);
    Wrapping { preamble: Vec::new(), before, after, checksum: Some(Algorithm::Scidac) }
}
