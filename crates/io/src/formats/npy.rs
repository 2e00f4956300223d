//! NumPy's `.npy`. `ndarray-npy` reads and makes the header; the data stream as in any other format.

use ndarray_npy::npy::header::{self, Header};
use py_literal::Value;

use super::frame::{Fields, Frame, Wrapping};
use super::header::{GaugeHeader, SpinorHeader};
use twisted_clover_site::Extents;

use crate::check::Concern;
use crate::error::{Cause, Outcome, quoted};
use crate::field::FieldKind;
use crate::format::Format;
use crate::input::Input;
use crate::measure::LinkMeans;
use crate::number::{ByteOrder, Encoding, FilePrecision};
use crate::payload::{Layout, Payload};
use crate::progress::Meter;
use crate::sub_lattice::SubLattice;

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER: u64 = 10_000;

pub(super) fn spinor_header(input: &Input) -> Outcome<SpinorHeader> {
    let (header, offset) = read_header(input)?;
    let (first, count) = first_field(&header, offset, FieldKind::Spinors)?;
    input.options.settle_extents(Some(first.extents))?;
    first.require_rest(input, count)?;
    let fields = Fields::Regular { first, count, stride: first.bytes() };
    Ok(SpinorHeader {
        format: Format::Npy,
        fields,
        declared_type: None,
        provenance: Default::default(),
    })
}

/// The header, and the links if their sites come before their directions.
pub(super) fn site_first_links(input: &Input) -> Outcome<(Header, Payload)> {
    let (header, offset) = read_header(input)?;
    let (links, _) = first_field(&header, offset, FieldKind::Links)?;
    links.require_rest(input, 1)?;
    Ok((header, links))
}

pub(super) fn gauge_header(input: &Input) -> Outcome<GaugeHeader> {
    let (header, site_first) = site_first_links(input)?;
    let mut found = GaugeHeader::new(Format::Npy, site_first);
    if let [4, t, z, y, x, 3, 3] = header.shape[..] {
        let layout = if header.layout.is_fortran() {
            Layout::FortranDirectionFirst
        } else {
            Layout::DirectionFirst
        };
        let direction_first = Payload { extents: Extents::new(x, y, z, t), layout, ..site_first };
        let given = input.options.extents.filter(|_| site_first.extents != direction_first.extents);
        if x != 4 || given == Some(direction_first.extents) {
            found.payload = direction_first;
        } else if given.is_none() && is_clearly_smoother(input, &direction_first, &site_first) {
            found.payload = direction_first;
            found.concern = Some(Concern::DirectionFirst);
        } else {
            found.other_reading = Some(direction_first);
        }
    }
    input.options.settle_extents(Some(found.payload.extents))?;
    Ok(found)
}

/// Whether one order's plaquette exceeds the other's by ten times what chance would give. A fault
/// in the data is left for the read to report.
fn is_clearly_smoother(input: &Input, one: &Payload, other: &Payload) -> bool {
    let measure = |payload| LinkMeans::of_file(input, payload, &Meter::default(), |_, _| ());
    let (Ok(smooth), Ok(rough)) = (measure(one), measure(other)) else { return false };
    let volume = SubLattice::from(one.extents).volume() as f64;
    smooth.plaquette - rough.plaquette > volume.sqrt().recip()
}

/// The first field, taken to have its sites before their components, and the number of fields.
fn first_field(header: &Header, offset: u64, wanted: FieldKind) -> Outcome<(Payload, usize)> {
    let (found, count, [t, z, y, x]) = interpret_shape(&header.shape, wanted)?;
    if found != wanted {
        return Err(Cause::WrongKind { found, expected: wanted });
    }
    let extents = Extents::new(x, y, z, t);
    let mut first = Payload::new(wanted, offset, extents, encoding(&header.type_descriptor)?)?;
    if header.layout.is_fortran() {
        first.layout = Layout::Fortran { fields: count };
    }
    Ok((first, count))
}

/// The header and its length.
fn read_header(input: &Input) -> Outcome<(Header, u64)> {
    // The parser allocates whatever length the file states, so that is checked first.
    let [.., version, _, a, b, c, d] = input.array::<12>(0)?;
    let (start, length) = match version {
        1 => (10, u64::from(u16::from_le_bytes([a, b]))),
        _ => (12, u64::from(u32::from_le_bytes([a, b, c, d]))),
    };
    if length > MAX_HEADER {
        let limit = format!("the .npy header is longer than the limit of {MAX_HEADER} bytes");
        return Err(Cause::Unsupported(limit));
    }
    let bytes = input.bytes(0, start + length)?;
    // The parser's time grows exponentially with nesting. A plain array has two brackets.
    if bytes[start as usize..].iter().filter(|byte| b"([{".contains(byte)).count() > 2 {
        return Err(wrong_type("a structured type"));
    }
    let unreadable = "the .npy header is damaged, or of an unknown version";
    let header =
        Header::from_reader(&mut &bytes[..]).map_err(|_| Cause::Malformed(unreadable.into()))?;
    Ok((header, start + length))
}

/// The kind of field, their number, and the lengths in t, z, y and x.
fn interpret_shape(shape: &[usize], wanted: FieldKind) -> Outcome<(FieldKind, usize, [usize; 4])> {
    match *shape {
        [t, z, y, x, 4, 3, 3] | [4, t, z, y, x, 3, 3] => Ok((FieldKind::Links, 1, [t, z, y, x])),
        [t, z, y, x, 4, 3] => Ok((FieldKind::Spinors, 1, [t, z, y, x])),
        [count, t, z, y, x, 4, 3] if count > 0 => Ok((FieldKind::Spinors, count, [t, z, y, x])),
        [_, _, _, _, 4, rows, columns] if rows == columns => {
            Err(Cause::other_group(format_args!("{rows}x{columns} matrices")))
        }
        _ => {
            let expected = match wanted {
                FieldKind::Links => "(T, Z, Y, X, 4, 3, 3) or (4, T, Z, Y, X, 3, 3)",
                FieldKind::Spinors => "(T, Z, Y, X, 4, 3) or (N, T, Z, Y, X, 4, 3)",
            };
            let shape = shape.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
            let advice = format!("the array's shape is ({shape}), but {wanted} have {expected}");
            Err(Cause::Unsupported(advice))
        }
    }
}

fn descriptor(Encoding(precision, order): Encoding) -> Value {
    let order = if order == ByteOrder::Big { '>' } else { '<' };
    Value::String(format!("{order}c{}", precision.complex_bytes()))
}

fn encoding(stated: &Value) -> Outcome<Encoding> {
    let orders = [ByteOrder::Little, ByteOrder::Big].into_iter();
    let mut encodings = orders.flat_map(|order| FilePrecision::ALL.map(|it| Encoding(it, order)));
    encodings.find(|&encoding| descriptor(encoding) == *stated).ok_or_else(|| {
        let name = stated.as_string().map(|name| format!("the type {}", quoted(name)));
        wrong_type(name.as_deref().unwrap_or("an unknown type"))
    })
}

fn wrong_type(found: &str) -> Cause {
    Cause::Unsupported(format!("the array has {found}, not complex64 or complex128"))
}

pub(crate) fn frame(payload: Payload, count: usize) -> Outcome<Frame> {
    let encoding = Encoding(payload.precision(), ByteOrder::Little);
    let leading_axis: &[usize] = if count > 1 { &[count] } else { &[] };
    let Extents { x, y, z, t } = payload.extents;
    let header = Header {
        type_descriptor: descriptor(encoding),
        layout: header::Layout::Standard,
        shape: [leading_axis, &[t, z, y, x], payload.kind().site_shape()].concat(),
    };
    let preamble = header.to_bytes().map_err(std::io::Error::other)?;
    Frame::new(Payload { encoding, ..payload }, count, Wrapping { preamble, ..Wrapping::default() })
}
