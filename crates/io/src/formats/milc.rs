//! MILC's own format: a header of 24 words, then f32 links, all in the writer's byte order.

use super::header::GaugeHeader;
use crate::checksum::{Algorithm, Checksum};
use crate::error::Outcome;
use crate::input::Input;
use crate::number::{ByteOrder, Encoding};
use crate::payload::Payload;
use crate::{Cause, Extents, FieldKind, FilePrecision, Format};

const MAGIC: u32 = 20103;
const OLDER_MAGICS: [u32; 2] = [59354, 53546];
const HEADER_BYTES: usize = 96;

fn byte_order(start: &[u8]) -> Option<ByteOrder> {
    let magic = *start.first_chunk()?;
    let mut orders = [ByteOrder::Big, ByteOrder::Little].into_iter();
    orders.find(|order| order.word(magic) == MAGIC || OLDER_MAGICS.contains(&order.word(magic)))
}

pub(super) fn recognises(start: &[u8]) -> bool {
    byte_order(start).is_some()
}

pub(super) fn header(input: &Input) -> Outcome<GaugeHeader> {
    let bytes: [u8; HEADER_BYTES] = input.array(0)?;
    let order = byte_order(&bytes).ok_or(Cause::UnknownFormat)?;
    let words: [[u8; 4]; 24] = bytemuck::cast(bytes);
    let [magic, x, y, z, t, .., site_order, sum29, sum31] = words.map(|word| order.word(word));
    if magic != MAGIC {
        return Err(Cause::Unsupported("MILC files older than version 5 are not read".into()));
    }
    if site_order != 0 {
        let advice = "the file is a MILC checkpoint with its own site order: use save_serial";
        return Err(Cause::Unsupported(advice.into()));
    }
    let stated = Extents::from([x, y, z, t].map(|length| length as usize));
    let extents = input.options.settle_extents(Some(stated))?;
    let encoding = Encoding(FilePrecision::F32, order);
    let payload = Payload::new(FieldKind::Links, HEADER_BYTES as u64, extents, encoding)?;
    payload.require_rest(input, 1)?;
    let checksum = Some(Checksum { algorithm: Algorithm::Milc, words: [sum29, sum31] });
    Ok(GaugeHeader::new(Format::Milc, Payload { checksum, ..payload }))
}
