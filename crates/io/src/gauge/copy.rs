//! Writing the links of one file to another, a time slice at a time.

use std::path::Path;

use num_complex::Complex;
use twisted_clover_site::Extents;

use super::read::GaugeFile;
use super::write::GaugeWriter;
use crate::check::{Concern, Warning};
use crate::error::Error;
use crate::format::Format;
use crate::options::WriteOptions;
use crate::sub_lattice::SubLattice;

/// What a copy does with links that [carry the antiperiodic sign](Concern::BoundarySignInLinks).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundarySign {
    /// The links are written as they are.
    Keep,
    /// The time links of the last slice are negated.
    Remove,
}

impl GaugeFile {
    /// Does [`read`](Self::read) in `f64` and [`write_gauge`](crate::write_gauge), with three time
    /// slices in memory, and gives the warnings. A header needs the plaquette before the links are
    /// written, so the file is read twice.
    ///
    /// # Errors
    ///
    /// The errors of both. Whatever was at `path` then stays as it was.
    pub fn copy_to(
        &self,
        path: impl AsRef<Path>,
        format: Format,
        sign: BoundarySign,
        options: &WriteOptions,
    ) -> Result<Vec<Warning>, Error> {
        let extents = self.extents();
        let mut removes_sign = false;
        let (info, means) = self.inspect(|place, survey, links| {
            let has_sign = survey.concerns().any(|it| it == Concern::BoundarySignInLinks);
            if has_sign && sign == BoundarySign::Remove {
                removes_sign = true;
                negate_last_time_links(extents, place, links);
            }
        })?;
        let writer = GaugeWriter::create::<f64>(path, format, extents, means, options)?;
        let copied = self.header.payload.copy(&self.input, |place, links| {
            if removes_sign {
                negate_last_time_links(extents, place, links);
            }
            writer.write_part(place, links)
        })?;
        // The file may have changed since it was verified.
        self.verify_checksum(copied.read)?;
        writer.finish(copied.written)?;
        Ok(info.warnings)
    }
}

/// `links` are those of `slices`, which are whole time slices of the `lattice`.
fn negate_last_time_links(lattice: Extents, slices: SubLattice, links: &mut [Complex<f64>]) {
    if slices.origin[3] + slices.extents.t == lattice.t {
        let last_slice = links.rchunks_exact_mut(4 * 9).take(lattice.x * lattice.y * lattice.z);
        for entry in last_slice.flat_map(|site| &mut site[3 * 9..]) {
            *entry = -*entry;
        }
    }
}
