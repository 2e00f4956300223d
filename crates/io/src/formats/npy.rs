//! NumPy's `.npy`. `ndarray-npy` reads and makes the header; the data stream as in any other format.

use ndarray_npy::npy::header::{self, Header};
use py_literal::Value;

use super::frame::{Fields, Frame, Wrapping};
use crate::error::{Outcome, quoted};
use crate::input::Input;
use crate::number::{ByteOrder, Encoding};
use crate::payload::{Layout, Payload};
use crate::{Cause, Extents, FieldKind, FilePrecision};

pub(super) const MAGIC: &[u8] = b"\x93NUMPY";

/// NumPy's own limit.
const MAX_HEADER: u64 = 10_000;

pub(super) fn fields(input: &Input, wanted: FieldKind) -> Outcome<Fields> {
    let (header, offset) = read_header(input)?;
    let (found, count, [t, z, y, x]) = interpret_shape(&header.shape, wanted)?;
    if found != wanted {
        return Err(Cause::WrongKind { found, expected: wanted });
    }
    let extents = input.options.settle_extents(Some(Extents::new(x, y, z, t)))?;
    let mut first = Payload::new(wanted, offset, extents, encoding(&header.type_descriptor)?)?;
    if header.layout.is_fortran() {
        first.layout = Layout::Fortran { fields: count };
    }
    first.require_rest(input, count)?;
    Ok(Fields::Regular { first, count, stride: first.bytes() })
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
        [t, z, y, x, 4, 3, 3] => Ok((FieldKind::Links, 1, [t, z, y, x])),
        [t, z, y, x, 4, 3] => Ok((FieldKind::Spinors, 1, [t, z, y, x])),
        [count, t, z, y, x, 4, 3] if count > 0 => Ok((FieldKind::Spinors, count, [t, z, y, x])),
        [_, _, _, _, 4, rows, columns] if rows == columns => {
            Err(Cause::other_group(format_args!("{rows}x{columns} matrices")))
        }
        _ => {
            let expected = match wanted {
                FieldKind::Links => "(T, Z, Y, X, 4, 3, 3)",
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

pub(crate) fn frame(
    kind: FieldKind,
    extents: Extents,
    precision: FilePrecision,
    count: usize,
) -> Outcome<Frame> {
    let encoding = Encoding(precision, ByteOrder::Little);
    let leading_axis: &[usize] = if count > 1 { &[count] } else { &[] };
    let Extents { x, y, z, t } = extents;
    let header = Header {
        type_descriptor: descriptor(encoding),
        layout: header::Layout::Standard,
        shape: [leading_axis, &[t, z, y, x], kind.site_shape()].concat(),
    };
    let preamble = header.to_bytes().map_err(std::io::Error::other)?;
    let payload = Payload::new(kind, 0, extents, encoding)?;
    Frame::new(payload, count, Wrapping { preamble, ..Wrapping::default() })
}
