//! The lattice itself as the first level.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        blocks::Blocks,
        galerkin::{GalerkinArgs, MATRICES, link_patch},
        reorder::ReorderArgs,
        table,
    },
    geometry::Sense,
    launch::Kernel,
    layout::{patches::Segments, tiles::Tiles},
    variant::{PatchFormat, Storage},
};

use crate::{
    base::{error::Result, sites::Sites},
    device::launch::Call,
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{aggregation::Aggregation, level::Level, patches::Patches},
    operator::schur::{Schur, SchurMemory},
};

/// With 10 or 12 a light solve takes one or two iterations fewer, and 5 or 8 % longer.
const SMOOTHING_STEPS: usize = 8;

/// That of the even sites, in the two precisions that a multigrid needs it in.
#[derive(Clone, Copy)]
pub(crate) struct FineOperator<'a> {
    /// For the images of GCR, and the coarse matrices.
    pub(crate) single: Schur<'a>,
    /// In 16 bits, for the cycle.
    pub(crate) rounded: Schur<'a>,
}

impl FineOperator<'_> {
    pub(crate) fn without_rho(self) -> Self {
        let [single, rounded] = [self.single, self.rounded].map(|it| Schur::new(it.stencil.terms));
        Self { single, rounded }
    }

    /// That of the coarse levels. An extra twist on the even sites counts half.
    pub(super) fn coarse_twist(self) -> f64 {
        self.single.stencil.a + self.single.extra_twist / 2.0
    }
}

/// The memory of a [`FineLevel`], kept from one call to the next.
#[derive(Default)]
pub(super) struct FineMemory {
    pub(super) single: Workspace,
    pub(super) rounded: SchurMemory,
}

pub(super) struct FineLevel<'a> {
    pub(super) operator: FineOperator<'a>,
    pub(super) blocks: Blocks,
    pub(super) memory: &'a mut FineMemory,
}

impl FineLevel<'_> {
    /// The symmetric Schur operator of the odd sites, in `f32`.
    pub(super) fn apply_on_odd_sites(
        &mut self,
        input: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let mut between = self.memory.single.reserve(input.space().opposite())?;
        self.operator.single.of_other_parity().symmetric(input, &mut between, output)
    }
}

/// Queues one of the kernels that reorder spinors.
fn reorder(
    kernel: Option<Kernel<ReorderArgs>>,
    blocks: Blocks,
    (space, spinors): (Space<'_>, Tiles),
    (ordered_space, ordered): (Space<'_>, Tiles),
) -> Result<()> {
    let lattice = space.lattice;
    let count = 2 * blocks.count() * blocks.spinor_segments();
    space.check_is("spinors", Space::new(lattice, Storage::Fixed16, space.shape))?;
    ordered_space.check_is("segments", space.of_segments(count))?;
    let segments = Segments::of(ordered, count);
    let args = ReorderArgs { geometry: *lattice.geometry(), blocks, spinors, segments };
    // SAFETY: the spinors cover the grid, and the segments every block.
    unsafe { Call::new(kernel, space.grid(), args)?.run(lattice.device()) }
}

fn to_blocks(blocks: Blocks, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
    let to = (segments.space(), segments.tiles());
    reorder(table::coarse_to_blocks(), blocks, (field.space(), field.tiles()), to)
}

impl Level for FineLevel<'_> {
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a> {
        Space::new(lattice, Storage::Fixed16, Sites::Even.into())
    }

    fn smoothing_steps(&self) -> usize {
        SMOOTHING_STEPS
    }

    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let mut between = self.memory.single.reserve(input.space().opposite())?;
        self.operator.single.symmetric(input, &mut between, output)
    }

    fn relax(&mut self, omega: Complex<f64>, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.operator.rounded.relax(omega, r, z, &mut self.memory.rounded)
    }

    fn multiply_to_segments(&mut self, r: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let mut product = self.memory.rounded.between.reserve(r.space())?;
        self.operator.rounded.outer().multiply(r, &mut product)?;
        to_blocks(self.blocks, product.view(), segments)
    }

    fn copy_to_segments(&self, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        // The gaps of a block may differ between its parities.
        segments.set_zero()?;
        to_blocks(self.blocks, field, segments)
    }

    fn copy_from_segments(&self, segments: View<'_>, field: &mut ViewMut<'_>) -> Result<()> {
        let from = (segments.space(), segments.tiles());
        reorder(table::coarse_from_blocks(), self.blocks, (field.space(), field.tiles()), from)
    }

    fn extend_to_segments(&mut self, even: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let stencil = self.operator.rounded.stencil;
        let mut odd = self.memory.rounded.between.reserve(even.space().opposite())?;
        stencil.hop_inverse(stencil.kappa(), even, None, &mut odd)?;
        segments.set_zero()?;
        to_blocks(self.blocks, odd.view(), segments)
    }

    fn set_noise(&mut self, seed: u64, field: &mut ViewMut<'_>) -> Result<()> {
        field.set_random(seed)
    }

    fn project(
        &mut self,
        aggregation: &Aggregation,
        basis: &Patches,
        links: &mut Patches,
    ) -> Result<()> {
        let stencil = self.operator.single.stencil;
        let terms = stencil.terms;
        let blocks = aggregation.grid.volume();
        let args = GalerkinArgs {
            links: terms.links.links(),
            clover: terms.clover.tiles(),
            weights: terms.weights(-stencil.kappa()).map(|pair| pair[Sense::Forward as usize]),
            blocks: aggregation.blocks,
            basis: basis.array(aggregation.basis_patches() + aggregation.ghost_patches())?,
            remote_blocks: aggregation.remote_blocks(),
            output: links.array_mut(link_patch(blocks, 0, 0, 0))?,
        };
        let kernel = table::coarse_galerkin(terms.links.form(), terms.clover.form()).filter(|_| {
            terms.links.storage() == Storage::F32 && basis.format() == PatchFormat::Int16
        });
        // SAFETY: the terms cover the blocks, the basis has their patches, and each team has its own.
        unsafe { Call::in_teams(kernel, blocks * MATRICES, args)?.run(terms.lattice().device()) }
    }
}
