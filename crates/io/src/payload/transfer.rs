//! Reading and writing a field's numbers, whatever their layout.

use std::fs::File;

use rayon::prelude::*;
use twisted_clover_threads::with_threads;

use super::description::{Layout, Payload, zeroed};
use super::{direction_first, fortran, odd_sites, standard};
use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::checksum::{ChecksumPart, Narrowing};
use crate::error::{Cause, Error, Outcome, naming};
use crate::field::Part;
use crate::input::Input;
use crate::number::{FilePrecision, Real, all_finite, peak};
use crate::progress::{Listener, Meter};
use crate::sub_lattice::SubLattice;

/// The checksums of a field in the file that it was copied from, and in the new one.
#[derive(Default)]
pub(crate) struct Copied {
    pub(crate) read: ChecksumPart,
    pub(crate) written: ChecksumPart,
}

impl Payload {
    /// Reads `part`, as one transfer in the caller's progress reports.
    pub(crate) fn read<R: Real>(&self, input: &Input, part: SubLattice) -> Outcome<Part<R>> {
        self.check_within(part)?;
        let meter = input.options.listener.meter(self.bytes_of(part.volume()));
        let mut read = self.read_metered(input, part, &meter)?;
        if R::PRECISION < self.precision() {
            let mut narrowing = narrowing_of(&read.values);
            if narrowing == Narrowing::Exact {
                // Only the file can tell zeros from values that have become zero.
                for slice in part.time_slices() {
                    let exact = self.read_metered::<f64>(input, slice, &Meter::default())?;
                    narrowing = narrowing.max(narrowing_of(&exact.values));
                }
            }
            read.checksum = read.checksum.with_narrowing(narrowing);
        }
        Ok(read)
    }

    /// Reads `part` for its faults and its checksum alone.
    pub(crate) fn scan(&self, input: &Input, part: SubLattice) -> Outcome<ChecksumPart> {
        self.check_within(part)?;
        let meter = input.options.listener.meter(self.bytes_of(part.volume()));
        let scan = |piece| Ok(self.read_metered::<f64>(input, piece, &meter)?.checksum);
        self.pieces(part).into_iter().map(scan).sum()
    }

    /// The pieces in which to read a `part` that need not be in memory all at once.
    pub(crate) fn pieces(&self, part: SubLattice) -> Vec<SubLattice> {
        match self.layout {
            // Time runs fastest, so that each slice would read all of them.
            Layout::Fortran { .. } | Layout::FortranDirectionFirst => vec![part],
            // A slice's memory serves the next, where the pages of a whole field would all be new.
            _ => part.time_slices().collect(),
        }
    }

    /// Reads the whole field a piece at a time, as one transfer in the caller's progress reports, and
    /// hands each piece to `write`.
    pub(crate) fn copy(
        &self,
        input: &Input,
        mut write: impl FnMut(SubLattice, &mut [Complex<f64>]) -> Result<ChecksumPart, Error>,
    ) -> Result<Copied, Error> {
        let meter = input.options.listener.meter(self.bytes());
        let mut sums = Copied::default();
        for place in self.pieces(self.extents.into()) {
            let mut piece = naming(&input.path, || self.read_metered(input, place, &meter))?;
            sums.read = sums.read.combine(piece.checksum);
            sums.written = sums.written.combine(write(place, &mut piece.values)?);
        }
        Ok(sums)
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

/// What f32 does to `values`, read no further than the first block that it keeps.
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
