//! Where a field's numbers lie in a file, and in which order.

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::check::{Check, Mismatch};
use crate::checksum::{Checksum, ChecksumPart};
use crate::error::{Cause, Outcome};
use crate::field::FieldKind;
use crate::input::Input;
use crate::number::{ByteOrder, Encoding, FilePrecision};
use crate::sub_lattice::SubLattice;

/// The order of a field's numbers in a file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Layout {
    /// The order of memory.
    Standard,
    /// The order of memory, without the third row of each link.
    TwoRows,
    /// DDalphaAMG's: a site's links come in the order t, z, y, x.
    ReversedDirections,
    /// openQCD's: each odd site has the eight links that touch it.
    OddSites,
    /// Every index reversed, so that the `fields` fields of the file interleave.
    Fortran { fields: usize },
    /// PyQUDA's: all links in x, then all in y, z and t.
    DirectionFirst,
    /// [`Self::DirectionFirst`] with every index reversed.
    FortranDirectionFirst,
    /// QUDA's: each site has `count` spinors in a row, of which this field is the one at `index`.
    Vectors { count: usize, index: usize },
    /// Chroma's and Grid's: each site has a matrix with the indices spin, source spin, colour and
    /// source colour. This field is the column 3 * source spin + source colour.
    Propagator { column: usize },
}

impl Layout {
    /// How many fields share each site's bytes, and one checksum.
    pub(crate) fn fields_per_site(self) -> usize {
        match self {
            Self::Vectors { count, .. } => count,
            Self::Propagator { .. } => 12,
            _ => 1,
        }
    }

    /// The layout of the field at `index` among those that share the sites.
    pub(crate) fn of_field(self, index: usize) -> Self {
        match self {
            Self::Vectors { count, .. } => Self::Vectors { count, index },
            Self::Propagator { .. } => Self::Propagator { column: index },
            _ => self,
        }
    }
}

/// One field in a file.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Payload {
    pub(crate) offset: u64,
    pub(crate) extents: Extents,
    pub(crate) encoding: Encoding,
    pub(crate) layout: Layout,
    /// The field's index in a spinor file, or `None` for links.
    pub(crate) spinor: Option<usize>,
    /// The stored checksum. In a file being written, only its algorithm counts.
    pub(crate) checksum: Option<Checksum>,
}

impl Payload {
    /// A file's first field, in the standard order and with no checksum.
    ///
    /// Refuses extents for which a size or an index could overflow.
    pub(crate) fn new(
        kind: FieldKind,
        offset: u64,
        extents: Extents,
        encoding: Encoding,
    ) -> Outcome<Self> {
        let largest = isize::MAX as usize / (kind.site_len() * size_of::<Complex<f64>>());
        if !extents.volume().is_some_and(|volume| (1..=largest).contains(&volume)) {
            return Err(Cause::BadExtents(extents));
        }
        let spinor = (kind == FieldKind::Spinors).then_some(0);
        Ok(Self { offset, extents, encoding, layout: Layout::Standard, spinor, checksum: None })
    }

    /// A field that is to be written. Only `.npy` changes its byte order.
    pub(crate) fn big_endian(
        kind: FieldKind,
        extents: Extents,
        precision: FilePrecision,
    ) -> Outcome<Self> {
        Self::new(kind, 0, extents, Encoding(precision, ByteOrder::Big))
    }

    pub(crate) fn kind(&self) -> FieldKind {
        if self.spinor.is_some() { FieldKind::Spinors } else { FieldKind::Links }
    }

    pub(crate) fn precision(&self) -> FilePrecision {
        self.encoding.0
    }

    pub(crate) fn site_bytes(&self) -> usize {
        let stored = if self.layout == Layout::TwoRows { 4 * 6 } else { self.kind().site_len() };
        stored * self.layout.fields_per_site() * self.precision().complex_bytes()
    }

    pub(super) fn bytes_of(&self, sites: usize) -> u64 {
        (sites as u64).saturating_mul(self.site_bytes() as u64)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.bytes_of(SubLattice::from(self.extents).volume())
    }

    /// Checks that `count` fields like this one, from its offset on, are the rest of the file.
    pub(crate) fn require_rest(&self, input: &Input, count: usize) -> Outcome<()> {
        let end = input.require(self.offset, self.bytes().saturating_mul(count as u64))?;
        if end < input.length {
            return Err(Cause::Malformed(format!(
                "the file is too long: it has {} bytes, and its header's extents {} call for {end}",
                input.length, self.extents
            )));
        }
        Ok(())
    }

    pub(crate) fn verify_checksum(&self, input: &Input, whole: ChecksumPart) -> Outcome<Check> {
        if !whole.covers(self.extents) {
            return Err(Cause::IncompleteParts);
        }
        self.check_not_lost(whole)?;
        let Some(stored) = self.checksum else { return Ok(Check::Absent) };
        let computed = stored.algorithm.finish(whole);
        input.judge((stored != computed).then(|| Mismatch::Checksum {
            spinor: self.spinor,
            stored: stored.to_string(),
            computed: computed.to_string(),
        }))
    }

    pub(crate) fn check_not_lost(&self, whole: ChecksumPart) -> Outcome<()> {
        if whole.is_lost() { Err(Cause::Underflow { spinor: self.spinor }) } else { Ok(()) }
    }

    pub(crate) fn check_within(&self, part: SubLattice) -> Outcome<()> {
        let lattice = self.extents;
        if part.lies_within(lattice) { Ok(()) } else { Err(Cause::BadSubLattice { part, lattice }) }
    }

    pub(crate) fn check_length(&self, part: SubLattice, found: usize) -> Outcome<()> {
        self.check_within(part)?;
        let expected = part.volume() * self.kind().site_len();
        if found == expected { Ok(()) } else { Err(Cause::WrongLength { expected, found }) }
    }
}

pub(super) fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Outcome<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Cause::OutOfMemory { bytes: (len * size_of::<T>()) as u64 })
}
