//! Importing links again and again, as a code does whose molecular dynamics runs on the host.

use std::{fmt, sync::Arc};

use num_complex::Complex;
use rayon::prelude::*;
use twisted_clover_kernels::variant::{LinkForm, Storage};
use twisted_clover_threads::with_threads;
use twox_hash::XxHash3_128;

use crate::{
    base::{
        convention::{boundary::Boundary, preset::Convention, site_order::SiteOrder},
        error::{Error, Result},
    },
    device::array::sealed::Array,
    field::{gauge::GaugeField, link_phases::carried_boundary, links::LinkField},
    lattice::handle::Lattice,
};

/// The bytes that one thread hashes at a time.
const HASHED_BYTES: usize = 1 << 20;

/// Imports host links that often come back unchanged, and that may carry boundary phases which nobody
/// has declared.
///
/// It finds a θ for each direction, and a sign on the last time links, and takes them off. Links with the
/// bits of the last ones are known by a hash of 128 bits, and are not copied again. Others go into the
/// memory of an earlier field that nobody holds any more, so that a loop soon allocates nothing.
///
/// ```
/// use twisted_clover::*;
///
/// let convention = Convention::quda().with_boundary(Boundary::theta([0.5, 0.0, 0.0, 1.0]));
/// let lattice = Lattice::with_convention(&Device::cpu(), Extents::new(4, 4, 4, 4), convention)?;
/// let links = GaugeField::<f64>::random(&lattice, 1, 0.35)?.to_vec()?;
/// let directions = [0, 1, 2, 3].map(|d| &links[d * 256 * 9..][..256 * 9]);
///
/// let mut importer = GaugeImporter::new(&lattice)?;
/// let first = importer.import(directions)?;
/// assert_eq!(first.boundary, lattice.convention().boundary);
/// assert!(importer.import(directions)?.gauge.is_clone_of(&first.gauge));
/// # Ok::<(), Error>(())
/// ```
pub struct GaugeImporter {
    lattice: Lattice,
    /// The last links, with the hash of this rank's arrays.
    last: Option<(u128, PhasedGauge)>,
    /// The fields in two rows that it has made. Others may still hold them.
    fields: Vec<Arc<LinkField>>,
}

/// SU(3) links, and the phases that a caller's had on top of those.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PhasedGauge {
    /// The links without phases.
    pub gauge: GaugeField<f64>,
    /// The boundary that gives an operator on them the caller's phases.
    pub boundary: Boundary,
}

impl GaugeImporter {
    /// It takes the orders of the lattice's convention, and not its boundary.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a site table.
    pub fn new(lattice: &Lattice) -> Result<Self> {
        if let SiteOrder::Table(_) = lattice.convention().site_order {
            return Err(Error::Unsupported("finding the phases of links in a site table's order"));
        }
        Ok(Self { lattice: lattice.clone(), last: None, fields: Vec::new() })
    }

    /// The links of one array for each of x, y, z, t.
    ///
    /// # Errors
    /// As [`GaugeField::import_directions`]. Only links that get new memory have their order checked.
    pub fn import(&mut self, links: [&[Complex<f64>]; 4]) -> Result<PhasedGauge> {
        self.lattice.arguments_of("GaugeImporter::import").compare()?;
        let hash = hash_of(links);
        let is_new = self.last.as_ref().is_none_or(|(last, _)| *last != hash);
        if !self.lattice.ranks().any(is_new)?
            && let Some((_, last)) = &self.last
        {
            return Ok(last.clone());
        }
        let known = self.last.take().map_or(Boundary::PERIODIC, |(_, last)| last.boundary);
        let boundary = carried_boundary(&self.lattice, links, known)?;
        let gauge = GaugeField::new(self.copy(&carrying(&self.lattice, boundary), links)?);
        Ok(self.last.insert((hash, PhasedGauge { gauge, boundary })).1.clone())
    }

    fn copy(
        &mut self,
        convention: &Convention,
        links: [&[Complex<f64>]; 4],
    ) -> Result<Arc<LinkField>> {
        let arrays = links.map(|array| array.raw());
        for place in 0..self.fields.len() {
            if let Some(own) = self.lattice.sole_use(&mut self.fields[place])? {
                if own.overwrite(convention, &arrays)? {
                    return Ok(Arc::clone(&self.fields[place]));
                }
                self.fields.remove(place);
                break;
            }
        }
        let field =
            LinkField::import(&self.lattice, Storage::F64, convention, &arrays, Storage::F64);
        let field = Arc::new(field?);
        if field.form() == LinkForm::TwoRows {
            self.fields.push(Arc::clone(&field));
        }
        Ok(field)
    }
}

impl PhasedGauge {
    /// Writes the links with their phases, as [`GaugeImporter::import`] took them.
    ///
    /// # Errors
    /// As [`GaugeField::export_directions`].
    pub fn export(&self, links: [&mut [Complex<f64>]; 4]) -> Result<()> {
        let convention = carrying(self.gauge.lattice(), self.boundary);
        let arrays = links.map(|array| array.raw_mut());
        // SAFETY: the arrays are borrowed exclusively.
        unsafe { self.gauge.links.export(&convention, &arrays, Storage::F64) }
    }
}

fn carrying(lattice: &Lattice, boundary: Boundary) -> Convention {
    Convention { boundary, links_carry_boundary: true, ..lattice.convention().clone() }
}

fn hash_of(links: [&[Complex<f64>]; 4]) -> u128 {
    let parts = links.par_iter().flat_map(|it| bytemuck::cast_slice(it).par_chunks(HASHED_BYTES));
    let hashes: Vec<_> = with_threads(|| parts.map(XxHash3_128::oneshot).collect());
    XxHash3_128::oneshot(bytemuck::cast_slice(&hashes))
}

impl fmt::Debug for GaugeImporter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "GaugeImporter({:?})", self.lattice)
    }
}
