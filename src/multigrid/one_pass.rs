//! K of a coarse level that is not split, for one source, with each link read once. The kernels' module
//! [`one_pass`](twisted_clover_kernels::coarse::one_pass) has the formula.

use twisted_clover_kernels::{
    coarse::{
        one_pass::{
            gather_scatter::GatherScatterArgs,
            slots::{LINKS, Slots, SumSlotsArgs},
        },
        site_matrix::{SITE_PATCHES, SiteMatrices, SiteMatrixArgs},
        table,
    },
    layout::patches::{SEGMENT, SEGMENT_BYTES, Segments},
    variant::PatchFormat,
};

use crate::{
    base::{error::Result, geometry::grid, sites::Sites},
    device::{buffer::Buffer, launch::Call},
    field::view::{View, ViewMut},
    lattice::handle::Lattice,
    multigrid::{
        grid::CoarseGrid,
        level::Step,
        patches::Patches,
        sparse::{SparseMatrix, segments},
    },
};

/// The fewest sites of a level that gains from one pass.
const LEAST_SITES: u32 = 1024;

const SLOT_WORD_BYTES: usize = size_of::<[u32; SEGMENT]>();

/// What one pass needs beside D.
pub(super) struct OnePass {
    lattice: Lattice,
    /// The sites of each parity.
    sites: u32,
    /// `X(-a)` on the odd sites.
    odd_diagonal: RoundedMatrices,
    /// `X⁻¹` on the even sites.
    even_inverse: RoundedMatrices,
    slot_words: Buffer,
    slot_steps: Buffer,
}

/// The memory of [`SiteMatrices`].
struct RoundedMatrices {
    patches: Patches,
    diagonals: Buffer,
}

fn zeroed(lattice: &Lattice, bytes: usize) -> Result<Buffer> {
    lattice.ranks().agree(Buffer::zeroed(lattice.device(), bytes))
}

impl RoundedMatrices {
    fn zeros(lattice: &Lattice, sites: u32) -> Result<Self> {
        let count = sites * SITE_PATCHES;
        Ok(Self {
            diagonals: zeroed(lattice, count as usize * SEGMENT_BYTES)?,
            patches: Patches::zeros(lattice, PatchFormat::Int8, count)?,
        })
    }

    fn arrays(&self) -> Result<SiteMatrices> {
        let patches = self.patches.array(self.patches.count())?;
        Ok(SiteMatrices { patches, diagonals: self.diagonals.start() })
    }

    /// Takes the `matrices` in `f32` from the site `first` on, and adds `i twist Γ`.
    fn set(&mut self, lattice: &Lattice, matrices: &Patches, first: u32, twist: f64) -> Result<()> {
        assert_eq!(matrices.format(), PatchFormat::Float32);
        let (first_patch, count) = (first * SITE_PATCHES, self.patches.count());
        let args = SiteMatrixArgs {
            input: matrices.array(first_patch + count)?,
            first_patch,
            twist: twist as f32,
            output: self.arrays()?,
        };
        let rows = grid(count * SEGMENT as u32, Sites::Even.into());
        // SAFETY: the arrays have a row for each thread.
        unsafe { Call::new(table::coarse_site_matrices(), rows, args)?.run(lattice.device()) }
    }
}

impl OnePass {
    /// The memory that it takes for each site of a level.
    pub(super) const SITE_BYTES: usize = LINKS as usize * (SLOT_WORD_BYTES + size_of::<f32>())
        + SITE_PATCHES as usize * (PatchFormat::Int8.bytes() + SEGMENT_BYTES);

    /// Whether a level can take one pass, and is quicker for it. A CPU is bound by arithmetic, and takes
    /// twice as long.
    pub(super) fn suits(lattice: &Lattice, grid: CoarseGrid) -> bool {
        lattice.device().is_gpu() && grid.first_ghost(4) == 0 && grid.volume() >= LEAST_SITES
    }

    pub(super) fn new(lattice: &Lattice, grid: CoarseGrid) -> Result<Self> {
        let sites = grid.volume() / 2;
        let slots = (grid.segments() * LINKS) as usize;
        Ok(Self {
            lattice: lattice.clone(),
            sites,
            odd_diagonal: RoundedMatrices::zeros(lattice, sites)?,
            even_inverse: RoundedMatrices::zeros(lattice, sites)?,
            slot_words: zeroed(lattice, slots * SLOT_WORD_BYTES)?,
            slot_steps: zeroed(lattice, slots * size_of::<f32>())?,
        })
    }

    /// Takes X without its twist, in `f32` on the even sites and then the odd ones, for the twist `a`.
    pub(super) fn set_diagonal(&mut self, untwisted: &Patches, a: f64) -> Result<()> {
        self.odd_diagonal.set(&self.lattice, untwisted, self.sites, -a)
    }

    /// Takes `X⁻¹`, in the same format and order.
    pub(super) fn set_inverse(&mut self, inverse: &Patches) -> Result<()> {
        self.even_inverse.set(&self.lattice, inverse, 0, 0.0)
    }

    /// As [`Level::step`](super::level::Level::step), with the level's D into its odd sites.
    pub(super) fn step(
        &mut self,
        odd_hops: &SparseMatrix,
        step: Step,
        input: Option<View<'_>>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let (sites, device) = (self.sites, self.lattice.device());
        let space = output.space().batch(1);
        let vector = |view: View<'_>| segments(space, view.tiles_in("vector", space)?, 2 * sites);
        let slots = Slots { words: self.slot_words.start(), steps: self.slot_steps.start() };
        let is_streamed = odd_hops.is_streamed();
        let gather_scatter = GatherScatterArgs {
            hops: odd_hops.patches.array(sites * LINKS * SITE_PATCHES)?,
            columns: odd_hops.columns.start(),
            site_matrices: self.odd_diagonal.arrays()?,
            is_streamed,
            input: vector(input.unwrap_or(output.view()))?,
            slots,
        };
        let sum_slots = SumSlotsArgs {
            site_matrices: self.even_inverse.arrays()?,
            slots,
            x: if step.x == 0.0 { Segments::NONE } else { vector(x)? },
            output: segments(space, output.tiles_in("output", space)?, 2 * sites)?,
            weight: step.hops as f32,
            x_weight: step.x as f32,
            output_weight: step.old as f32,
            is_streamed,
        };
        // SAFETY: the arrays have a site for each team, and the input is read before the output is
        // written.
        unsafe {
            Call::in_teams(table::coarse_gather_scatter(), sites, gather_scatter)?.run(device)?;
            Call::in_teams(table::coarse_sum_slots(), sites, sum_slots)?.run(device)
        }
    }
}
