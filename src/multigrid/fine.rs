//! The lattice itself as the first level.

use twisted_clover_kernels::{
    coarse::{
        blocks::Blocks,
        galerkin::{GalerkinArgs, MATRICES, link_patch},
        reorder::{ReorderArgs, TwistedReorderArgs},
        table,
    },
    geometry::Sense,
    layout::patches::{SEGMENT, Segments},
    smoother::{table as smoother, vectors::NarrowArgs},
    variant::{PatchFormat, Storage},
};

use crate::{
    base::{error::Result, sites::Sites},
    comm::exchange::Writer,
    device::launch::Call,
    field::{
        tiled::Workspace,
        view::{Space, View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        aggregation::Aggregation,
        level::{Level, Step},
        patches::Patches,
    },
    operator::{
        half::{HalfSchur, HalfSum},
        mixing::Mixings,
        schur::Schur,
    },
};

/// A safe twist is this over the root of the lattice's volume. The 8 bits of the coarse levels move an
/// eigenvalue by up to a quarter of that, and so cannot take it through zero.
const SAFE_TWIST: f64 = 0.12;
/// A smaller lattice has no fewer coarse sites than one of this volume.
const LEAST_VOLUME: f64 = 4096.0;

/// The size in binary16 of a typical number of a vector of norm 1. It has all its bits, and a low mode
/// or a point source can be millions of times as large.
const TYPICAL_HALF: f64 = 1.0 / 1024.0;

/// The even-site Schur operator, in `f32`.
#[derive(Clone, Copy)]
pub(crate) struct FineOperator<'a>(pub(crate) Schur<'a>);

impl FineOperator<'_> {
    pub(crate) fn without_rho(self) -> Self {
        Self(Schur::new(self.0.stencil.terms))
    }

    /// The twist of the coarse levels. An extra twist on the even sites counts half.
    pub(super) fn coarse_twist(self) -> f64 {
        self.0.stencil.a + self.0.extra_twist / 2.0
    }

    /// The same, but large enough to outweigh their rounding.
    pub(super) fn safe_twist(self) -> f64 {
        let extents = self.0.stencil.terms.lattice().extents().to_array();
        let volume: f64 = extents.iter().map(|&extent| extent as f64).product();
        let a = self.coarse_twist();
        a.abs().max(SAFE_TWIST / volume.max(LEAST_VOLUME).sqrt()).copysign(a)
    }
}

/// Its vectors are in binary16, times [`Self::gain`].
pub(super) struct FineLevel<'a> {
    pub(super) operator: HalfSchur<'a>,
    pub(super) blocks: Blocks,
    pub(super) between: &'a mut Workspace,
}

impl FineLevel<'_> {
    pub(super) fn gain(&self) -> f64 {
        TYPICAL_HALF * self.operator.even.stencil.terms.space(Sites::Even.into()).dimension().sqrt()
    }

    /// `vectors = input`, which is in `f32` and has a norm of about 1.
    pub(super) fn narrow(&self, input: View<'_>, vectors: &mut ViewMut<'_>) -> Result<()> {
        let space = input.space().stored_as(Storage::Half2);
        let args = NarrowArgs {
            input: input.tiles_in("input", space.stored_as(Storage::F32))?,
            factor: self.gain() as f32,
            output: vectors.tiles_in("vectors", space)?,
        };
        // SAFETY: both cover the grid.
        unsafe {
            Call::new(smoother::smoother_narrow(), space.grid(), args)?.run(space.lattice.device())
        }
    }

    /// Queues the first hop of a step, and gives the sum that the second makes.
    pub(super) fn first_hop<'s>(
        &'s mut self,
        step: Step,
        input: View<'_>,
        x: View<'s>,
    ) -> Result<HalfSum<'s>> {
        let mut between = self.between.reserve(input.space().opposite())?;
        let sum = HalfSum { writer: step.writer, ..HalfSum::hop_of(input) };
        self.operator.set(sum, &mut between)?;
        Ok(HalfSum {
            hop: step.hops,
            x: Some((step.x, x)),
            old: step.old,
            input: between.into_view(),
            writer: Writer::HaloQueue,
        })
    }

    /// For a kernel that copies between `spinors` and `segments`, in either direction.
    fn reordering(&self, spinors: View<'_>, segments: View<'_>) -> Result<ReorderArgs> {
        let space @ Space { lattice, .. } = spinors.space();
        let count = 2 * self.blocks.count() * self.blocks.spinor_segments();
        Ok(ReorderArgs {
            geometry: *lattice.geometry(),
            blocks: self.blocks,
            spinors: spinors.tiles_in("spinors", space.stored_as(Storage::Half2))?,
            gain: self.gain() as f32,
            segments: Segments::of(segments.tiles_in("segments", space.of_segments(count))?, count),
        })
    }
}

/// `segments = spinors`, by the arguments for just those.
fn to_blocks(args: ReorderArgs, space: Space<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
    // The gaps of a block, if it has any, may differ between its parities.
    if args.segments.first_length as usize * SEGMENT > 12 * space.records() as usize {
        segments.set_zero()?;
    }
    // SAFETY: the spinors cover the grid; the segments cover every block, and are ours alone.
    unsafe { Call::new(table::coarse_to_blocks(), space.grid(), args)?.run(space.lattice.device()) }
}

impl Level for FineLevel<'_> {
    fn space<'a>(&self, lattice: &'a Lattice) -> Space<'a> {
        Space::new(lattice, Storage::Half2, Sites::Even.into())
    }

    fn step(
        &mut self,
        step: Step,
        input: Option<View<'_>>,
        x: View<'_>,
        output: &mut ViewMut<'_>,
    ) -> Result<()> {
        let operator = self.operator;
        operator.set(self.first_hop(step, input.unwrap_or(output.view()), x)?, output)
    }

    fn real_overlaps(&self, vectors: View<'_>, k: usize) -> Result<Vec<f64>> {
        let space = vectors.space().batch(k + 1).stored_as(Storage::Half2);
        let fields = [
            vectors.sources(0..k + 1)?.tiles_in("vectors", space)?,
            vectors.source(k)?.repeated(k + 1).tiles(),
        ];
        // SAFETY: both cover the grid.
        unsafe {
            space.lattice.reduce(Call::new(smoother::smoother_overlap(), space.grid(), fields)?)
        }
    }

    fn source_mixings(&self) -> Option<&Mixings> {
        self.operator.mixings().map(|it| &it.even)
    }

    fn multiply_to_segments(&mut self, r: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let (r, a) = (r.spinors(), self.operator.even_twist() as f32);
        let clover = &self.operator.even.stencil.terms.clover;
        let reorder = self.reordering(r, segments.view().spinors())?;
        let args = TwistedReorderArgs { reorder, clover: clover.tiles(), a };
        let call =
            Call::new(table::coarse_multiply_to_blocks(clover.form()), r.space().grid(), args)?;
        // SAFETY: r and the clover term cover the grid; the segments cover every block, and are ours alone.
        unsafe { call.run(r.space().lattice.device()) }
    }

    fn copy_to_segments(&self, field: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        to_blocks(self.reordering(field, segments.view())?, field.space(), segments)
    }

    fn copy_from_segments(&self, segments: View<'_>, field: &mut ViewMut<'_>) -> Result<()> {
        let args = self.reordering(field.view(), segments)?;
        let call = Call::new(table::coarse_from_blocks(), field.space().grid(), args)?;
        // SAFETY: the segments cover every block; the field covers the grid, and is ours alone.
        unsafe { call.run(field.space().lattice.device()) }
    }

    fn extend_to_segments(&mut self, even: View<'_>, segments: &mut ViewMut<'_>) -> Result<()> {
        let mut between = std::mem::take(self.between);
        let mut odd = between.reserve(even.space().opposite())?;
        self.operator.set(HalfSum::hop_of(even), &mut odd)?;
        self.copy_to_segments(odd.view(), segments)?;
        *self.between = between;
        Ok(())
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
        let stencil = self.operator.even.stencil;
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
