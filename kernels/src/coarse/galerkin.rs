//! The first coarse operator, `P† M P`, from the links and the clover term.
//!
//! With `F_m` the forward hop along m, and `P_B` the basis on the block B:
//!
//! ```text
//! Y_m(B) = -kappa P_B† F_m P_(B+m)              the hops that leave B
//! K(B)   = P_B† (C / 2 - kappa Σ_m F_m) P_B     those that stay within it
//! ```
//!
//! The backward hops follow from γ5-hermiticity.

use core::marker::PhantomData;

use twisted_clover_site::{
    complex::{self, VectorOps, zeros},
    format::Format,
    spinor::{self, HalfSpinor, transport},
};

use super::{
    blocks::{BlockSite, Blocks, CHIRAL, first_basis_patch},
    panel::{Accumulator, Line, Panel, conjugated},
};
use crate::{
    geometry::{Sense, Site},
    gpu::memory::{Access, load_part},
    launch::{
        Thread,
        team::{Private, TeamBody},
    },
    layout::{
        clover::{CloverForm, CloverLayout, TiledClover},
        links::{LinkForm, Links, TiledLinks},
        patches::{Int16, PatchArray, SEGMENT},
        tiles::Tiles,
    },
    variant::Fixed16,
    wilson::hop::{Weight, projector},
};

/// The matrices of a coarse site: `Y_m` for each direction, and then K.
pub const MATRICES: u32 = 5;

/// The number of K among them.
pub const WITHIN: u32 = 4;

/// The patch of a coarse site's matrix that takes the chirality `from` to the chirality `to`.
#[inline(always)]
pub fn link_patch(site: u32, matrix: u32, to: u32, from: u32) -> u32 {
    ((site * MATRICES + matrix) * 2 + to) * 2 + from
}

/// The arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GalerkinArgs {
    /// In `f32`.
    pub links: Links,
    /// In `f32`.
    pub clover: Tiles,
    /// Those of the forward hops, with `-kappa`.
    pub weights: [Weight; 4],
    /// The blocks of this rank's sites.
    pub blocks: Blocks,
    /// `P†`, in 16 bits.
    pub basis: PatchArray,
    /// For each split direction, the block of the basis at which the next rank's first slice of blocks
    /// begins; otherwise 0.
    pub remote_blocks: [u32; 4],
    /// Takes the patches of [`link_patch`].
    pub output: PatchArray,
}

impl GalerkinArgs {
    /// One chirality at a site of one row of the basis.
    #[inline(always)]
    unsafe fn basis(
        &self,
        block: u32,
        slot: u32,
        parity: u32,
        chirality: u32,
        row: u32,
    ) -> HalfSpinor<f32> {
        let first = first_basis_patch(self.blocks.spinor_segments(), block, parity, chirality);
        let mut values = zeros();
        // The site's numbers may lie in two patches, but no pair of them does.
        for pair in 0..3 {
            let entry = slot * CHIRAL + 2 * pair as u32;
            let record = self.basis.slot::<Int16>(first + entry / SEGMENT as u32, row);
            let (mut words, mut scale) = ([0_u32; 2], 0.0_f32);
            // SAFETY: the launch contract.
            unsafe {
                let address = record.address_in_whole_pieces(entry as usize % SEGMENT * 4);
                load_part(&mut words, 0, 8, address, Access::ReadOnly);
                load_part(&mut scale, 0, 4, record.address(SEGMENT * 4), Access::ReadOnly);
            }
            [values[2 * pair], values[2 * pair + 1]] = Fixed16::decode_all(&words).scaled(scale);
        }
        values
    }
}

/// The patch that a warp makes.
#[derive(Clone, Copy)]
struct Task {
    block: u32,
    matrix: u32,
    to: u32,
    from: u32,
    /// One past the last coordinates of the block.
    ends: [u32; 4],
}

/// A warp for each patch. Site by site, a lane applies the operator to one vector, and the warp
/// multiplies the results by `P†`.
pub(crate) struct Galerkin<LinksAs, CloverAs>(PhantomData<(LinksAs, CloverAs)>);

impl<LinksAs: LinkForm, CloverAs: CloverForm> Galerkin<LinksAs, CloverAs> {
    /// The task's part of the operator on one vector, given that vector's `own` row at the site.
    #[inline(always)]
    unsafe fn image(
        args: &GalerkinArgs,
        task: Task,
        site: Site,
        own: &HalfSpinor<f32>,
        vector: u32,
    ) -> HalfSpinor<f32> {
        let frame = &args.links.frame;
        let framed = frame.outer.embed(site, frame.origin);
        let mut hops = zeros();
        for direction in 0..4 {
            let leaves_block = site.coordinates[direction] + 1 == task.ends[direction];
            if task.matrix != if leaves_block { direction as u32 } else { WITHIN } {
                continue;
            }
            let leaves_rank = frame.inner.is_edge(site, direction, Sense::Forward);
            let mut ahead = site.coordinates;
            ahead[direction] = if leaves_rank { 0 } else { ahead[direction] + 1 };
            let BlockSite { block, slot } = args.blocks.locate(ahead);
            let block = match args.remote_blocks[direction] {
                first @ 1.. if leaves_rank => first + args.blocks.index_without(block, direction),
                _ => args.blocks.index(block),
            };
            // SAFETY: the launch contract.
            let (row, link) = unsafe {
                let (m, access) = (direction as u32, Access::ReadOnly);
                (
                    args.basis(block, slot, site.parity ^ 1, task.from, vector),
                    TiledLinks::<f32, LinksAs>::link(
                        &args.links,
                        m,
                        framed.parity,
                        framed.index(),
                        access,
                    ),
                )
            };
            let Weight { bulk, edge } = args.weights[direction];
            let weight = complex::from_scalar(if leaves_rank { edge } else { bulk });
            let column = conjugated(&row).times(weight);
            let halves = [
                choose(task.from == 0, &column, &zeros()),
                choose(task.from == 0, &zeros(), &column),
            ];
            let projector = projector(1.0.into(), direction, Sense::Forward);
            let moved = transport(&link, &projector.project(&spinor::join(halves)));
            projector.accumulate(1.0, &moved, &mut hops);
        }
        let [upper, lower] = spinor::split(&hops);
        let image = choose(task.to == 0, &upper, &lower);
        if task.matrix != WITHIN || task.to != task.from {
            return image;
        }
        let thread = Thread { index: site.index(), parity: site.parity, member: 0, lanes: 1 };
        // SAFETY: the launch contract.
        let [upper, lower] = unsafe { TiledClover::<f32, CloverAs>::blocks(&args.clover, thread) };
        let column = conjugated(own);
        image.plus_scaled(
            0.5,
            &if task.to == 0 { upper.apply(&column) } else { lower.apply(&column) },
        )
    }
}

/// `if first { a } else { b }`, number by number so that they stay in registers.
#[inline(always)]
fn choose(first: bool, a: &HalfSpinor<f32>, b: &HalfSpinor<f32>) -> HalfSpinor<f32> {
    let mut chosen = *a;
    for k in 0..6 {
        chosen[k].re = if first { a[k].re } else { b[k].re };
        chosen[k].im = if first { a[k].im } else { b[k].im };
    }
    chosen
}

impl<LinksAs: LinkForm, CloverAs: CloverForm> TeamBody for Galerkin<LinksAs, CloverAs> {
    type Args = GalerkinArgs;

    const WARPS: u32 = 1;

    #[inline(always)]
    unsafe fn run(args: &GalerkinArgs, team: u32) {
        let mut left = Panel::new();
        let mut right = Panel::new();
        let mut sums = Private::<_, SEGMENT>::new(Accumulator::ZERO);
        let (block, matrix) = (team / 4 / MATRICES, team / 4 % MATRICES);
        let mut task = Task { block, matrix, to: team / 2 % 2, from: team % 2, ends: [0; 4] };
        let coordinates = args.blocks.block(block);
        let mut starts = [0; 4];
        for d in 0..4 {
            task.ends[d] = args.blocks.edge(d, coordinates[d] + 1);
            let is_face = matrix == d as u32;
            starts[d] =
                if is_face { task.ends[d] - 1 } else { args.blocks.edge(d, coordinates[d]) };
        }

        let mut next = Some(starts);
        while let Some(coordinates) = next {
            next = following(coordinates, starts, task.ends);
            let site = args.links.frame.inner.site_at(coordinates);
            let slot = args.blocks.locate(coordinates).slot;
            Self::warp_phase(
                #[inline(always)]
                // SAFETY: the launch contract; a lane is a column of the panels.
                |lane| unsafe {
                    let own = args.basis(task.block, slot, site.parity, task.to, lane);
                    right.set_line(Line::column(lane), &Self::image(args, task, site, &own, lane));
                    left.set_line(Line::column(lane), &own);
                },
            );
            Self::warp_phase(
                #[inline(always)]
                |lane| {
                    let mut sum = *sums.of(lane);
                    for k in 0..CHIRAL {
                        // SAFETY: these are rows of the panels.
                        unsafe { sum.add_outer_product(lane, &left, &right, k) };
                    }
                    *sums.of(lane) = sum;
                },
            );
        }
        // SAFETY: the launch contract; a lane is a row of the panel.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |lane| sums.of(lane).write(lane, &mut left),
            );
            Self::warp_phase(
                #[inline(always)]
                |lane| args.output.set_row(team, lane, &left.row(lane)),
            );
        }
    }
}

/// The next site of a box in lexicographic order.
#[inline(always)]
fn following(mut site: [u32; 4], starts: [u32; 4], ends: [u32; 4]) -> Option<[u32; 4]> {
    let mut carries = true;
    for d in 0..4 {
        site[d] += u32::from(carries);
        carries = site[d] == ends[d];
        site[d] = if carries { starts[d] } else { site[d] };
    }
    (!carries).then_some(site)
}
