//! Spinor fields by time slice: their norms, point sources, and the ends of an open lattice.

use std::ops::Range;

use num_complex::Complex;
use twisted_clover_kernels::{
    launch::Grid,
    slices::{
        spinors::{FillArgs, SliceNormArgs},
        table,
    },
};
use twisted_clover_site::{basis::to_internal, spinor::Spinor};

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Result, require},
        geometry::grid,
        precision::Precision,
        sites::Parity,
    },
    device::launch::Call,
    field::{
        spinor::SpinorField,
        view::{Space, View, ViewMut},
    },
};

/// Norms under this part of the largest number are taken again, as their squares underflow.
const FAINT: f64 = 1e-140;
/// What they are magnified by then.
const MAGNIFIED: f64 = 1e280;
/// The largest scale of a norm. It lifts the smallest `f64` to 1e-24.
const LARGEST_SCALE: f64 = 1e300;

/// # Time slices
impl<P: Precision> SpinorField<P> {
    /// For each source, the sum of `|value|²` over each time slice of the whole lattice. Summed over
    /// a point propagator's sources, that is the pion's correlator.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
    /// let mut b = SpinorField::<f64>::zeros(&lattice, Sites::All)?;
    /// b.set_point_source(0, [1, 0, 0, 2], 3, 0)?;
    /// assert_eq!(b.norms_squared_by_slice()?, [[0.0, 0.0, 1.0, 0.0]]);
    /// # Ok::<(), Error>(())
    /// ```
    pub fn norms_squared_by_slice(&self) -> Result<Vec<Vec<f64>>> {
        let of_source = |source| self.view().source(source)?.slice_norms_squared(1.0);
        (0..self.shape().sources).map(of_source).collect()
    }

    /// Makes one source of a batch 1 in one spin and colour of the site x, y, z, t of the whole
    /// lattice, and 0 everywhere else. The spin is in the lattice's basis.
    ///
    /// # Errors
    /// [`Error::SitesMismatch`](crate::Error::SitesMismatch) if the field lacks the site's parity.
    pub fn set_point_source(
        &mut self,
        source: usize,
        site: [usize; 4],
        spin: usize,
        colour: usize,
    ) -> Result<()> {
        let lattice = self.lattice().clone();
        let [x, y, z, t] = site;
        lattice
            .arguments_of("set_point_source")
            .fields("the field", [self.identity()])
            .value("a point source", (source, site, spin, colour))
            .compare()?;
        require(spin < 4, "the spin", spin as f64, "from 0 to 3")?;
        require(colour < 3, "the colour", colour as f64, "from 0 to 2")?;
        for (coordinate, extent) in site.into_iter().zip(lattice.extents().to_array()) {
            require(coordinate < extent, "a coordinate", coordinate as f64, "within the lattice")?;
        }
        let parity = Parity::BOTH[(x + y + z + t) % 2];
        let mut batch = self.view_mut();
        let mut field = batch.source(source)?;
        field.view().on(parity)?;

        field.set_zero()?;
        let Some(index) = lattice.own_index(site) else { return Ok(()) };
        let mut unit = [Complex::ZERO; 12];
        unit[3 * spin + colour] = Complex::ONE;
        field.on(parity)?.fill(index..index + 1, to_internal(lattice.convention().basis, &unit))
    }

    /// Zeroes every source on all time slices of the whole lattice but these.
    pub fn keep_slices(&mut self, times: &[usize]) -> Result<()> {
        let slices = self.lattice().extents().t;
        self.compare_part("keep_slices", times)?;
        for &time in times {
            require(time < slices, "a time", time as f64, "within the lattice")?;
        }
        let mut others = (0..slices).filter(|time| !times.contains(time));
        others.try_for_each(|time| self.view_mut().clear_slices(time..time + 1))
    }

    /// Zeroes the slices 0 and T - 1 if `boundary` is [open](Boundary::open), and otherwise does
    /// nothing. A [`Dirac`](crate::Dirac) does so itself; a site operator knows no boundary.
    pub fn confine(&mut self, boundary: Boundary) -> Result<()> {
        self.view_mut_in(("confine", boundary.open.is_some())).confine(boundary)
    }
}

impl Space<'_> {
    /// The threads of a kernel that takes `OwnSlices`.
    pub(crate) fn grid_by_slice(self) -> Grid {
        grid(self.lattice.slice_sites(), self.shape.sites.batch(self.lattice.extents().t))
    }
}

impl ViewMut<'_> {
    /// Zeroes these time slices of the whole lattice.
    pub(crate) fn clear_slices(&mut self, slices: Range<usize>) -> Result<()> {
        self.fill(self.space().lattice.own_indices(slices), [Complex::ZERO; 12])
    }

    /// As [`SpinorField::confine`].
    pub(crate) fn confine(&mut self, boundary: Boundary) -> Result<()> {
        let mut ends = boundary.empty_slices(self.space().lattice.extents());
        ends.try_for_each(|t| self.clear_slices(t..t + 1))
    }

    /// The indices must be those of this rank's sites.
    fn fill(&mut self, indices: Range<u32>, value: Spinor<f64>) -> Result<()> {
        if indices.is_empty() {
            return Ok(());
        }
        let mut spinors = self.spinors();
        let space = spinors.space();
        let args = FillArgs { field: spinors.tiles(), first: indices.start, value };
        let threads = grid(indices.len() as u32, space.shape);
        let call = Call::new(table::fill_sites(space.storage.hardware()), threads, args)?;
        // SAFETY: the view has these sites.
        unsafe { call.run(space.lattice.device()) }
    }
}

impl View<'_> {
    /// The norm of each time slice, over all sources together, in the whole range of `f64`.
    pub(crate) fn slice_norms(self) -> Result<Vec<f64>> {
        let peak = self.peaks()?.into_iter().fold(0.0, f64::max);
        let scale = peak.recip().min(LARGEST_SCALE);
        let mut norms = self.scaled_slice_norms(scale)?;
        let is_faint = |norm: f64| norm * scale < FAINT;
        if norms.iter().copied().any(is_faint) {
            let magnified = self.scaled_slice_norms((scale * MAGNIFIED).min(LARGEST_SCALE))?;
            for (norm, better) in norms.iter_mut().zip(magnified) {
                if is_faint(*norm) {
                    *norm = better;
                }
            }
        }
        Ok(norms)
    }

    /// Whether the first source has anything but zeros on each time slice.
    pub(crate) fn occupied_slices(self) -> Result<Vec<bool>> {
        Ok(self.slice_norms_squared(LARGEST_SCALE)?.into_iter().map(|norm| norm != 0.0).collect())
    }

    fn scaled_slice_norms(self, scale: f64) -> Result<Vec<f64>> {
        let mut totals = vec![0.0; self.space().lattice.extents().t];
        let spinors = self.spinors();
        for spinor in 0..spinors.space().shape.sources {
            let squares = spinors.source(spinor)?.slice_norms_squared(scale)?;
            totals.iter_mut().zip(squares).for_each(|(total, square)| *total += square);
        }
        Ok(totals.into_iter().map(|total| total.sqrt() / scale).collect())
    }

    /// `|scale self(t)|²` of the first source.
    fn slice_norms_squared(self, scale: f64) -> Result<Vec<f64>> {
        let space = self.space();
        let lattice = space.lattice;
        let args = SliceNormArgs { x: self.tiles(), scale, slices: lattice.own_slices() };
        let threads = space.grid_by_slice();
        let call = Call::new(table::slice_norm(space.storage.hardware()), threads, args)?;
        // SAFETY: the kernel reads only this rank's slices.
        unsafe { lattice.reduce(call) }
    }
}
