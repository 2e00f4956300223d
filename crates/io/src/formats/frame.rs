//! Where a file's fields lie, and what a writer puts round them.

use crate::checksum::{Algorithm, Checksum, ChecksumPart};
use crate::error::{Cause, Outcome};
use crate::output::Output;
use crate::payload::{Layout, Payload};

/// The fields of a file: at least one, all on one lattice.
#[derive(Debug)]
pub(crate) enum Fields {
    /// Fields that each have a record of their own.
    Listed(Vec<Payload>),
    /// Fields that differ only in their index, and start `stride` bytes apart unless they interleave.
    Regular { first: Payload, count: usize, stride: u64 },
}

impl Fields {
    pub(crate) fn first(&self) -> &Payload {
        match self {
            Self::Listed(payloads) => &payloads[0],
            Self::Regular { first, .. } => first,
        }
    }

    pub(crate) fn count(&self) -> usize {
        match self {
            Self::Listed(payloads) => payloads.len(),
            Self::Regular { count, .. } => *count,
        }
    }

    pub(crate) fn get(&self, index: usize) -> Outcome<Payload> {
        if index >= self.count() {
            return Err(Cause::NoSuchSpinor { index, count: self.count() });
        }
        let payload = match *self {
            Self::Listed(ref payloads) => payloads[index],
            Self::Regular { first, .. } if matches!(first.layout, Layout::Fortran { .. }) => first,
            Self::Regular { first, stride, .. } => {
                Payload { offset: first.offset + index as u64 * stride, ..first }
            }
        };
        Ok(Payload { spinor: payload.spinor.and(Some(index)), ..payload })
    }
}

/// Stands for the eight hexadecimal digits of a checksum word that is not yet known.
pub(crate) const WORD_GAP: &str = "????????";

/// The bytes of a file being written, other than its data.
#[derive(Debug, Default)]
pub(crate) struct Wrapping {
    /// Once, at the start of the file.
    pub(crate) preamble: Vec<u8>,
    /// Before each field.
    pub(crate) before: Vec<u8>,
    /// After each field.
    pub(crate) after: Vec<u8>,
    /// The checksum whose words replace the [`WORD_GAP`]s of `before` and `after`, in order.
    pub(crate) checksum: Option<Algorithm>,
}

/// The plan of a file being written. Every length is known before any data are.
#[derive(Debug)]
pub(crate) struct Frame {
    pub(crate) fields: Fields,
    wrapping: Wrapping,
    pub(crate) length: u64,
}

impl Frame {
    /// Plans a file of `count` fields like `payload`, whose offset and checksum are set here.
    pub(crate) fn new(payload: Payload, count: usize, wrapping: Wrapping) -> Outcome<Self> {
        let [preamble, before, after] =
            [&wrapping.preamble, &wrapping.before, &wrapping.after].map(|bytes| bytes.len() as u64);
        let stride = before + payload.bytes() + after;
        let length = stride.checked_mul(count as u64).and_then(|all| all.checked_add(preamble));
        let length = length.ok_or(Cause::BadExtents(payload.extents))?;
        let checksum = wrapping.checksum.map(|algorithm| Checksum { algorithm, words: [0; 2] });
        let first = Payload { offset: preamble + before, checksum, ..payload };
        Ok(Self { fields: Fields::Regular { first, count, stride }, wrapping, length })
    }

    /// Makes the file complete but for its data and checksums, so that it can be parsed.
    pub(crate) fn write_headers(&self, output: &mut Output) -> Outcome<()> {
        output.file().set_len(self.length)?;
        output.put(0, &self.wrapping.preamble)?;
        (0..self.fields.count())
            .try_for_each(|index| self.wrap(output, index, ChecksumPart::default()))
    }

    pub(crate) fn write_checksums(
        &self,
        output: &mut Output,
        sums: &[ChecksumPart],
    ) -> Outcome<()> {
        let lattice = self.fields.first().extents;
        if sums.len() != self.fields.count() || !sums.iter().all(|sum| sum.covers(lattice)) {
            return Err(Cause::IncompleteParts);
        }
        sums.iter().enumerate().try_for_each(|(index, &sum)| {
            self.fields.get(index)?.check_not_lost(sum)?;
            self.wrap(output, index, sum)
        })
    }

    fn wrap(&self, output: &mut Output, index: usize, sum: ChecksumPart) -> Outcome<()> {
        let mut bytes = [&self.wrapping.before[..], &self.wrapping.after].concat();
        for word in self.wrapping.checksum.iter().flat_map(|algorithm| algorithm.finish(sum).words)
        {
            if let Some(gap) = bytes.windows(8).position(|window| window == WORD_GAP.as_bytes()) {
                bytes[gap..gap + 8].copy_from_slice(format!("{word:08x}").as_bytes());
            }
        }
        let (before, after) = bytes.split_at(self.wrapping.before.len());
        let payload = self.fields.get(index)?;
        output.put(payload.offset - before.len() as u64, before)?;
        output.put(payload.offset + payload.bytes(), after)
    }
}
