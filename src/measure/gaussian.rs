//! Gaussian smearing of quarks, with a momentum.

use std::{array, f64::consts::TAU, mem, num::NonZeroU32, ops::Range, ptr};

use num_complex::Complex;
use twisted_clover_kernels::{
    launch::{Grid, Walk},
    layout::tiles::TILE,
    smearing::{
        faces::{Stretch, Surrounded},
        quarks::{GaussianArgs, Shifting},
        table,
    },
};

use crate::{
    base::{
        error::{Result, finite, require},
        geometry::{divisor, grid},
        sites::Sites,
    },
    device::{backend::MemoryKind, buffer::Buffer, launch::Call, tuning},
    field::{gauge::GaugeField, links::LinkField, spinor::SpinorField, view::View},
    lattice::{handle::Lattice, steps::Steps},
    measure::{
        shift::{Slab, on_all_sites, spinor_tiles},
        smearing_plan::{Part, parts},
    },
};

/// Progress is reported after this many steps, as one on a single slice is over in microseconds.
const STEPS_PER_REPORT: u32 = 32;

/// Wuppertal's step, `psi = (psi + alpha H psi) / (1 + 6 alpha)`, where H is the sum of the six
/// [shifts](GaugeField::shift) in space.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct GaussianSmearing {
    /// The weight of a shift.
    pub alpha: f64,
    /// The momentum k that is favoured, in units of `2π / L`. Each link is multiplied by `exp(-i k_m)`.
    pub momentum: [f64; 3],
    /// The time slices that are smeared, while the others stay as they are. Without them, a pass over
    /// each source finds those on which it is not zero.
    pub slices: Option<Range<usize>>,
}

impl GaussianSmearing {
    /// On all time slices, without a momentum.
    pub const fn new(alpha: f64) -> Self {
        Self { alpha, momentum: [0.0; 3], slices: None }
    }

    /// The same with this momentum, which need not be whole.
    #[must_use]
    pub fn with_momentum(self, momentum: [f64; 3]) -> Self {
        Self { momentum, ..self }
    }

    /// The same on these time slices of the whole lattice.
    #[must_use]
    pub fn on_slices(self, slices: Range<usize>) -> Self {
        Self { slices: Some(slices), ..self }
    }

    /// Fails if a number is out of range.
    fn weights_on(&self, lattice: &Lattice) -> Result<Weights> {
        let Self { alpha, ref slices, .. } = *self;
        let norm = 1.0 + 6.0 * alpha;
        require(norm.is_finite() && norm != 0.0, "alpha", alpha, "finite, and not -1/6")?;
        for component in self.momentum {
            finite("a momentum", component)?;
        }
        if let Some(Range { start, end }) = *slices {
            require(
                end <= lattice.extents().t,
                "the end of the slices",
                end as f64,
                "within the lattice",
            )?;
            require(start <= end, "the first slice", start as f64, "before their end")?;
        }
        let extents = lattice.extents().to_array();
        let turns = |axis: usize| (self.momentum[axis] / extents[axis] as f64).fract();
        let hops = array::from_fn(|axis| Complex::from_polar(alpha / norm, -TAU * turns(axis)));
        Ok(Weights { centre: norm.recip(), hops })
    }

    /// Whether each slice of each source is to be smeared.
    fn wanted(&self, psi: View<'_>) -> Result<Vec<Vec<bool>>> {
        let times = 0..psi.space().lattice.extents().t;
        let of_source = |source| match &self.slices {
            Some(slices) => Ok(times.clone().map(|time| slices.contains(&time)).collect()),
            None => psi.source(source)?.occupied_slices(),
        };
        (0..psi.space().shape.sources).map(of_source).collect()
    }
}

/// The factors of a site's own spinor, and of its forward shifts.
#[derive(Clone, Copy)]
struct Weights {
    centre: f64,
    hops: [Complex<f64>; 3],
}

impl Weights {
    const COPY: Self = Self { centre: 1.0, hops: [Complex::ZERO; 3] };
}

impl GaugeField<f64> {
    /// Smears every source of `psi` in place, on these links. Beside it, the call takes the memory of a
    /// few time slices.
    ///
    /// ```
    /// use twisted_clover::*;
    ///
    /// let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
    /// let fat = GaugeField::random(&lattice, 1, 0.35)?.ape(0.5, Directions::Space, Projection::Polar, 5)?;
    /// let mut sources = PionSource::Point([0, 0, 0, 1]).spinors(&lattice, 0..12)?;
    /// fat.smear(&mut sources, &GaussianSmearing::new(4.0), 10)?;
    /// let by_slice = &sources.norms_squared_by_slice()?[0];
    /// assert!(by_slice[0] == 0.0 && by_slice[1] < 0.1);
    /// # Ok::<(), Error>(())
    /// ```
    ///
    /// # Errors
    /// A mismatch of device or lattice, or a field that lacks a parity. After
    /// [`Error::Interrupted`](crate::Error::Interrupted), `psi` is smeared in part.
    pub fn smear<'a>(
        &self,
        psi: &mut SpinorField<f64>,
        smearing: &GaussianSmearing,
        steps: impl Into<Steps<'a>>,
    ) -> Result<()> {
        let (lattice, mut steps) = (self.lattice(), steps.into());
        steps.compare_with(
            lattice
                .arguments_of("smear")
                .fields("the links and the spinors", [self.links.identity(), psi.identity()])
                .reals("alpha", [smearing.alpha])
                .reals("the momentum", smearing.momentum)
                .value("the time slices of a smearing", &smearing.slices),
        )?;
        let weights = smearing.weights_on(lattice)?;
        psi.view().space().check_is("psi", on_all_sites(lattice, psi.shape().sources))?;
        if steps.count == 0 {
            return Ok(());
        }
        let wanted = smearing.wanted(psi.view())?;
        let slice_bytes = spinor_tiles(ptr::null_mut(), lattice.slice_sites()).member_stride;
        let parts =
            parts(&wanted, lattice.local_extents().t, tuning::GAUSSIAN_SCRATCH_BYTES / slice_bytes);
        let Some(largest) = parts.iter().map(Part::size).max() else { return Ok(()) };
        // SAFETY: a step writes what the next one reads.
        let scratch = unsafe {
            Buffer::unfilled(MemoryKind::Device, lattice.device(), largest * slice_bytes)
        };
        let scratch = lattice.ranks().agree(scratch)?;

        let mut done = 0.0;
        let total = parts.iter().map(Part::size).sum::<usize>() as f64 * f64::from(steps.count);
        for part in parts {
            let is_wanted = wanted[part.sources.start][lattice.origin()[3] + part.slices.start];
            let field =
                Stretch { tiles: psi.view_mut().sources(part.sources.clone())?.tiles(), first: 0 };
            let mut turns = Turns::new(&self.links, &part, field, &scratch, is_wanted);
            if steps.count % 2 == 1 {
                turns.step(Weights::COPY)?;
            }
            for step in 1..=steps.count {
                turns.step(weights)?;
                done += part.size() as f64;
                if step.is_multiple_of(STEPS_PER_REPORT) || step == steps.count {
                    steps.report(lattice, done / total)?;
                }
            }
        }
        Ok(())
    }
}

/// One part of a batch, which each step moves between the field and the scratch memory.
struct Turns<'a> {
    links: &'a LinkField,
    slab: Slab<'a>,
    from: Stretch,
    to: Stretch,
    /// Otherwise this rank only takes part in the exchanges.
    is_wanted: bool,
}

impl<'a> Turns<'a> {
    /// `field` must have the part's sources, and `scratch` room for the part.
    fn new(
        links: &'a LinkField,
        part: &Part,
        field: Stretch,
        scratch: &'a Buffer,
        is_wanted: bool,
    ) -> Self {
        let slab = Slab {
            lattice: links.lattice(),
            slices: part.slices.start as u32..part.slices.end as u32,
            sources: part.sources.len(),
            hops: [[true; 2], [true; 2], [true; 2], [false; 2]],
        };
        let indices = slab.indices();
        let to = Stretch {
            tiles: spinor_tiles(scratch.start(), indices.len() as u32),
            first: indices.start,
        };
        Self { links, slab, from: field, to, is_wanted }
    }

    fn step(&mut self, weights: Weights) -> Result<()> {
        let launch = |input| if self.is_wanted { self.launch(input, weights) } else { Ok(()) };
        // SAFETY: both the field and the scratch memory cover the slab.
        unsafe { self.slab.with_neighbours(self.from, launch) }?;
        if self.is_wanted {
            mem::swap(&mut self.from, &mut self.to);
        }
        Ok(())
    }

    fn launch(&self, input: Surrounded, Weights { centre, hops }: Weights) -> Result<()> {
        let (indices, sources) = (self.slab.indices(), self.slab.sources as u32);
        let block = tuning::gaussian_block(self.slab.sources);
        let groups = sources.div_ceil(block.sources);
        let sites = indices.len() as u32;
        let padded_sites = sites.next_multiple_of(block.tiles * TILE as u32);
        // The groups follow one another on the tiles of a block, and so find their links in the cache.
        let shape = [block.tiles, 1].map(|count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN));
        let threads = Grid {
            walk: Walk::in_boxes([padded_sites / TILE as u32, 1, groups], shape),
            ..grid(groups * padded_sites, Sites::All.batch(block.sources as usize))
        };
        let args = GaussianArgs {
            fields: Shifting { links: self.links.links(), input, output: self.to },
            centre,
            hops,
            first: indices.start,
            sites,
            padded_sites: divisor(padded_sites),
            group: block.sources,
            sources,
        };
        let has_faces = input.faces.as_flattened().iter().any(|face| !face.tiles.base.is_null());
        let step = if has_faces { table::halo_gaussian_step } else { table::gaussian_step };
        let kernel = step(self.links.form());
        let call = Call::new(kernel, threads, args)?.in_blocks_of(2 * block.sources * block.tiles);
        // SAFETY: both ends cover the slab, the faces have arrived, and the padding has no work.
        unsafe { call.run(self.slab.lattice.device()) }
    }
}
