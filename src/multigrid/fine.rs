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
    layout::patches::Segments,
    variant::{PatchFormat, Storage},
};

use crate::{
    base::{
        error::Result,
        sites::{Parity, Sites},
    },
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
/// The coarse levels get at least this twist, which keeps them regular at mu = 0.
const LEAST_TWIST: f64 = 2e-5;

/// The even-site Schur operator, in `f32` and in 16 bits.
#[derive(Clone, Copy)]
pub(crate) struct FineOperator<'a> {
    /// For the images of GCR, and the coarse matrices.
    pub(crate) in_f32: Schur<'a>,
    /// For the cycle.
    pub(crate) in_fixed16: Schur<'a>,
}

impl FineOperator<'_> {
    pub(crate) fn without_rho(self) -> Self {
        let [in_f32, in_fixed16] =
            [self.in_f32, self.in_fixed16].map(|it| Schur::new(it.stencil.terms));
        Self { in_f32, in_fixed16 }
    }

    /// The twist of the coarse levels. An extra twist on the even sites counts half.
    pub(super) fn coarse_twist(self) -> f64 {
        let a = self.in_f32.stencil.a + self.in_f32.extra_twist / 2.0;
        a.abs().max(LEAST_TWIST).copysign(a)
    }
}

/// The memory of a [`FineLevel`], kept from one call to the next.
#[derive(Default)]
pub(super) struct FineMemory {
    pub(super) in_f32: Workspace,
    pub(super) in_fixed16: SchurMemory,
}

pub(super) struct FineLevel<'a> {
    pub(super) operator: FineOperator<'a>,
    pub(super) blocks: Blocks,
    pub(super) memory: &'a mut FineMemory,
}

/// The launch of a kernel that copies between `spinors` and `segments`, in either direction.
fn reordering(
    kernel: Option<Kernel<ReorderArgs>>,
    blocks: Blocks,
    spinors: View<'_>,
    segments: View<'_>,
) -> Result<Call<ReorderArgs>> {
    let space @ Space { lattice, shape, .. } = spinors.space();
    let count = 2 * blocks.count() * blocks.spinor_segments();
    let spinors = spinors.tiles_in("spinors", Space::new(lattice, Storage::Fixed16, shape))?;
    let segments = Segments::of(segments.tiles_in("segments", space.of_segments(count))?, count);
    let args = ReorderArgs { geometry: *lattice.geometry(), blocks, spinors, segments };
    Call::new(kernel, space.grid(), args)
}

fn to_blocks(blocks: Blocks, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
    let call = reordering(table::coarse_to_blocks(), blocks, field, segments.view())?;
    // SAFETY: the field covers the grid; the segments cover every block, and are ours alone.
    unsafe { call.run(field.space().lattice.device()) }
}

impl Level for FineLevel<'_> {
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a> {
        Space::new(lattice, Storage::Fixed16, Sites::Even.into())
    }

    fn smoothing_steps(&self) -> usize {
        SMOOTHING_STEPS
    }

    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()> {
        let mut between = self.memory.in_f32.reserve(input.space().opposite())?;
        let even = self.operator.in_f32;
        let schur =
            if input.space().parity()? == Parity::Odd { even.of_other_parity() } else { even };
        schur.symmetric(input, &mut between, output)
    }

    fn relax(&mut self, omega: Complex<f64>, r: View<'_>, z: &mut ViewMut<'_>) -> Result<()> {
        self.operator.in_fixed16.relax(omega, r, z, &mut self.memory.in_fixed16)
    }

    fn multiply_to_segments(&mut self, r: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let mut product = self.memory.in_fixed16.between.reserve(r.space())?;
        self.operator.in_fixed16.outer().multiply(r, &mut product)?;
        to_blocks(self.blocks, product.view(), segments)
    }

    fn copy_to_segments(&self, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        // The gaps of a block may differ between its parities.
        segments.set_zero()?;
        to_blocks(self.blocks, field, segments)
    }

    fn copy_from_segments(&self, segments: View<'_>, field: &mut ViewMut<'_>) -> Result<()> {
        let call = reordering(table::coarse_from_blocks(), self.blocks, field.view(), segments)?;
        // SAFETY: the segments cover every block; the field covers the grid, and is ours alone.
        unsafe { call.run(field.space().lattice.device()) }
    }

    fn extend_to_segments(&mut self, even: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let stencil = self.operator.in_fixed16.stencil;
        let mut odd = self.memory.in_fixed16.between.reserve(even.space().opposite())?;
        stencil.hop_inverse(stencil.kappa(), even, None, &mut odd)?;
        segments.set_zero()?;
        to_blocks(self.blocks, odd.view(), segments)
    }

    fn set_noise(&mut self, seed: u64, field: &mut ViewMut<'_>) -> Result<()> {
        field.set_random(seed)
    }

    fn galerkin_product(
        &mut self,
        aggregation: &Aggregation,
        basis: &Patches,
        links: &mut Patches,
    ) -> Result<()> {
        let stencil = self.operator.in_f32.stencil;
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
