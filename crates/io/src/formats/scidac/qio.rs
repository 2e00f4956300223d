//! Writing spinors with the records that QIO requires. It ends every text with a NUL.

use super::names::{
    DECLARATION, QIO_FILE, QIO_FILE_TEXT, QIO_RECORD, QIO_RECORD_TEXT, SCIDAC_DATA,
};
use super::provenance;
use super::write::{checksum_xml, field_message};
use twisted_clover_site::Extents;

use crate::error::{Cause, Outcome};
use crate::formats::frame::{Frame, Wrapping};
use crate::formats::lime::{
    BEGINS_MESSAGE, ENDS_MESSAGE, MAX_SPINORS, WITHIN_MESSAGE, text_record,
};
use crate::number::FilePrecision;
use crate::payload::Payload;
use crate::provenance::Provenance;

pub(crate) fn qio_frame(payload: Payload, count: usize, provenance: &Provenance) -> Outcome<Frame> {
    // With four records for each spinor, the file's own two would pass the reader's limit.
    if count == MAX_SPINORS {
        return Err(Cause::Unsupported(format!("a QIO file takes fewer than {count} spinors")));
    }
    let Extents { x, y, z, t } = payload.extents;
    let file = format!(
        "{DECLARATION}<scidacFile><version>1.1</version><spacetime>4</spacetime>\
         <dims>{x} {y} {z} {t} </dims><volfmt>0</volfmt></scidacFile>\0"
    );
    let mut preamble = text_record(QIO_FILE, BEGINS_MESSAGE, &file);
    preamble.extend(text_record(
        QIO_FILE_TEXT,
        ENDS_MESSAGE,
        &(provenance::xml(provenance) + "\0"),
    ));

    let letter = if payload.precision() == FilePrecision::F32 { 'F' } else { 'D' };
    let record = format!(
        "{DECLARATION}<scidacRecord><version>1.1</version><date>unknown</date>\
         <recordtype>0</recordtype><datatype>USQCD_{letter}3_DiracFermion</datatype>\
         <precision>{letter}</precision><colors>3</colors><spins>4</spins>\
         <typesize>{}</typesize><datacount>1</datacount></scidacRecord>\0",
        payload.site_bytes()
    );
    let mut before = text_record(QIO_RECORD, BEGINS_MESSAGE, &record);
    before.extend(text_record(
        QIO_RECORD_TEXT,
        WITHIN_MESSAGE,
        &format!("{}\0", provenance::NO_XML),
    ));
    let checksum = checksum_xml().replace('\n', "") + "\0";
    let message = field_message(&payload, before, SCIDAC_DATA, &checksum);
    Frame::new(payload, count, Wrapping { preamble, ..message })
}
