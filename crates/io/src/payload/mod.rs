//! A field's numbers in a file: where they lie, and their transfer to and from memory.

mod direction_first;
mod fortran;
mod odd_sites;
mod standard;

use std::fs::File;

use rayon::prelude::*;
use twisted_clover_threads::with_threads;

use crate::checksum::{Checksum, Narrowing};
use crate::error::Outcome;
use crate::input::Input;
use crate::number::{Encoding, all_finite, peak};
use crate::progress::{Listener, Meter};
use crate::{
    Cause, Check, ChecksumPart, Complex, Extents, FieldKind, FilePrecision, Mismatch, Part, Real,
    SubLattice,
};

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
    /// The same with every index reversed.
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

    fn bytes_of(&self, sites: usize) -> u64 {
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

    /// Reads `part`, as one transfer in the caller's progress reports.
    pub(crate) fn read<R: Real>(&self, input: &Input, part: SubLattice) -> Outcome<Part<R>> {
        self.check_within(part)?;
        let meter = input.options.listener.meter(self.bytes_of(part.volume()));
        let mut read = self.read_metered(input, part, &meter)?;
        if R::PRECISION < self.precision() {
            let mut narrowing = narrowing_of(&read.values);
            if narrowing == Narrowing::Exact {
                // Only the file can tell zeros from values that have become zero.
                let [x, y, z, first] = part.origin;
                for t in first..first + part.extents.t {
                    let slice = SubLattice::new([x, y, z, t], Extents { t: 1, ..part.extents });
                    let exact = self.read_metered::<f64>(input, slice, &Meter::default())?;
                    narrowing = narrowing.max(narrowing_of(&exact.values));
                }
            }
            read.checksum = read.checksum.with_narrowing(narrowing);
        }
        Ok(read)
    }

    /// Reads a `part` that is known to lie within the lattice.
    pub(crate) fn read_metered<R: Real>(
        &self,
        input: &Input,
        part: SubLattice,
        meter: &Meter,
    ) -> Outcome<Part<R>> {
        // Zeroed memory comes untouched from the system, so the reading threads share its faults.
        let mut values = zeroed(part.volume() * self.kind().site_len())?;
        let sum = with_threads(|| self.fill(input, part, &mut values, meter))?;
        self.check_finite(part, &values, R::PRECISION)?;
        let checksum = sum.combine(ChecksumPart::covering(self.extents, part));
        Ok(Part { values, checksum, warnings: Vec::new() })
    }

    /// Gives the sum of what it read, in the layouts that have checksums.
    fn fill<R: Real>(
        &self,
        input: &Input,
        part: SubLattice,
        values: &mut [Complex<R>],
        meter: &Meter,
    ) -> Outcome<ChecksumPart> {
        match self.layout {
            Layout::OddSites => odd_sites::read(self, input, part, values, meter)?,
            Layout::Fortran { fields } => fortran::read(self, fields, input, part, values, meter)?,
            Layout::FortranDirectionFirst => fortran::read(self, 4, input, part, values, meter)?,
            Layout::DirectionFirst => direction_first::read(self, input, part, values, meter)?,
            Layout::Standard
            | Layout::TwoRows
            | Layout::ReversedDirections
            | Layout::Vectors { .. }
            | Layout::Propagator { .. } => return standard::read(self, input, part, values, meter),
        }
        Ok(ChecksumPart::default())
    }

    /// Writes `part` of a payload in the standard layout.
    pub(crate) fn write<R: Real>(
        &self,
        file: &File,
        part: SubLattice,
        values: &[Complex<R>],
        listener: &Listener,
    ) -> Outcome<ChecksumPart> {
        self.check_length(part, values.len())?;
        self.check_finite(part, values, self.precision())?;
        let meter = listener.meter(self.bytes_of(part.volume()));
        let mut sum = with_threads(|| standard::write(self, file, part, values, &meter))?;
        if self.precision() < R::PRECISION {
            sum = sum.with_narrowing(narrowing_of(values));
        }
        Ok(sum.combine(ChecksumPart::covering(self.extents, part)))
    }

    pub(crate) fn check_length(&self, part: SubLattice, found: usize) -> Outcome<()> {
        self.check_within(part)?;
        let expected = part.volume() * self.kind().site_len();
        if found == expected { Ok(()) } else { Err(Cause::WrongLength { expected, found }) }
    }

    fn check_finite<R: Real>(
        &self,
        part: SubLattice,
        values: &[Complex<R>],
        precision: FilePrecision,
    ) -> Outcome<()> {
        let sites = values.par_chunks(self.kind().site_len()).with_min_len(4096);
        match with_threads(|| sites.position_first(|site| !all_finite(site, precision))) {
            None => Ok(()),
            Some(site) => Err(Cause::NotFinite {
                site: part.coordinates(site),
                spinor: self.spinor,
                precision,
            }),
        }
    }

    /// Whether the first site's links look unitary, as a misread encoding's never do.
    pub(crate) fn begins_with_unit_rows(&self, input: &Input) -> bool {
        let first_site = Extents::new(1, 1, 1, 1).into();
        self.read_metered::<f64>(input, first_site, &Meter::default()).is_ok_and(|site| {
            let mut rows = site.values.chunks(3);
            rows.all(|row| (row.iter().map(Complex::norm_sqr).sum::<f64>() - 1.0).abs() < 0.1)
        })
    }
}

/// It looks no further than the first block that f32 keeps.
fn narrowing_of<R: Real>(values: &[Complex<R>]) -> Narrowing {
    let mut worst = Narrowing::Exact;
    for block in values.chunks(4096) {
        worst = worst.max(Narrowing::of(peak(block)));
        if worst == Narrowing::Keeps {
            break;
        }
    }
    worst
}

fn zeroed<T: bytemuck::Zeroable>(len: usize) -> Outcome<Vec<T>> {
    bytemuck::allocation::try_zeroed_vec(len)
        .map_err(|()| Cause::OutOfMemory { bytes: (len * size_of::<T>()) as u64 })
}
