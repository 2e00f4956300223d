//! The formats: recognising them, and reading and making their headers.

mod frame;
mod header;
mod lime;
mod milc;
pub(crate) mod nersc;
pub(crate) mod npy;
mod openqcd;
pub(crate) mod scidac;
mod text;

pub(crate) use frame::Frame;
pub(crate) use header::{GaugeHeader, SpinorHeader};
pub(crate) use lime::MAX_SPINORS;

use crate::error::{Cause, Outcome};
use crate::field::FieldKind;
use crate::input::Input;
use crate::payload::Payload;

pub(crate) fn gauge_header(input: &Input) -> Outcome<GaugeHeader> {
    match recognise(input)? {
        Family::Lime => scidac::gauge_header(input),
        Family::Nersc => nersc::header(input),
        Family::Milc => milc::header(input),
        Family::OpenQcd => openqcd::header(input),
        Family::Npy => npy::gauge_header(input),
    }
}

/// The links of a file that a writer has begun, whose data cannot yet tell anything of their order.
pub(crate) fn unwritten_links(input: &Input) -> Outcome<Payload> {
    match recognise(input)? {
        Family::Npy => npy::site_first_links(input).map(|(_, links)| links),
        _ => Ok(gauge_header(input)?.payload),
    }
}

pub(crate) fn spinor_header(input: &Input) -> Outcome<SpinorHeader> {
    match recognise(input)? {
        Family::Lime => scidac::spinor_header(input),
        Family::Npy => npy::spinor_header(input),
        Family::Nersc | Family::Milc | Family::OpenQcd => {
            Err(Cause::WrongKind { found: FieldKind::Links, expected: FieldKind::Spinors })
        }
    }
}

/// The formats that the first bytes tell apart.
enum Family {
    Lime,
    Nersc,
    Milc,
    OpenQcd,
    Npy,
}

/// Files that are often met where a lattice file was expected.
const LOOKALIKES: [(&[u8], &str); 4] = [
    (b"\x1f\x8b\x08", "the file is compressed with gzip: unpack it first"),
    (b"PK\x03\x04", "the file is a zip or .npz archive: unpack it, or write it with numpy.save"),
    (b"\x89HDF", "the file is HDF5, which is not read"),
    (b"version https://git-lfs", "the file is a Git LFS pointer: fetch the data with git lfs pull"),
];

fn recognise(input: &Input) -> Outcome<Family> {
    let start = input.bytes(0, input.length.min(256))?;
    if start.starts_with(&lime::MAGIC) {
        Ok(Family::Lime)
    } else if start.starts_with(npy::MAGIC) {
        Ok(Family::Npy)
    } else if nersc::recognises(&start) {
        Ok(Family::Nersc)
    } else if milc::recognises(&start) {
        Ok(Family::Milc)
    } else if openqcd::recognises(&start, input.length) {
        Ok(Family::OpenQcd)
    } else if start.is_empty() {
        Err(Cause::Malformed("the file is empty".into()))
    } else {
        let lookalike = LOOKALIKES.iter().find(|(magic, _)| start.starts_with(magic));
        Err(lookalike
            .map_or(Cause::UnknownFormat, |&(_, advice)| Cause::Unsupported(advice.into())))
    }
}
