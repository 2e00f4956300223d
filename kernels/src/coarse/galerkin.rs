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

use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    color::ColorMatrix,
    complex::{self, VectorOps, zeros},
    format::Format,
    spinor::{self, HalfSpinor, transport},
};

use super::{
    blocks::{BlockSite, Blocks, CHIRAL, entry_of, first_basis_patch},
    panel::{Accumulator, Line, Panel, conjugated, panel_size},
};
use crate::{
    geometry::{Sense, Site},
    gpu::memory::{Access, load_part},
    launch::{
        Thread,
        team::{Private, TeamBody, rolled},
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
    /// The weights of the forward hops, with `-kappa`.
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
    /// Both chiralities at a site of one row of the basis.
    #[inline(always)]
    unsafe fn rows(&self, block: u32, slot: u32, parity: u32, row: u32) -> [HalfSpinor<f32>; 2] {
        // SAFETY: the caller passes a block of the basis, a slot of that block and a row below 32.
        unsafe {
            [self.basis(block, slot, parity, 0, row), self.basis(block, slot, parity, 1, row)]
        }
    }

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
            let entry = entry_of(slot, pair);
            let record = self.basis.slot::<Int16>(first + entry / SEGMENT as u32, row);
            let mut words = [0_u32; 2];
            let mut scale = 0.0_f32;
            // SAFETY: `slot` lies in the block, so `entry` lies in the aggregate's patches.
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

/// The warps of a team, and the sites that it takes at a time.
const WARPS: u32 = 4;
const THREADS: usize = (WARPS * WARP_SIZE) as usize;

/// The rows of a panel that one chirality of those sites takes.
const DEPTH: u32 = WARPS * CHIRAL;

/// Two such strips of `P†`, and four of the operator on P.
type Strips = Panel<{ panel_size(6 * DEPTH as usize) }>;

/// The first row of the strip of `P†` on a chirality.
#[inline(always)]
fn basis_strip(chirality: u32) -> u32 {
    chirality * DEPTH
}

/// The first row of the strip of the operator on P, from one chirality to another.
#[inline(always)]
fn image_strip(to: u32, from: u32) -> u32 {
    (2 + 2 * to + from) * DEPTH
}

/// The matrix that a team makes.
#[derive(Clone, Copy)]
struct CoarseMatrix {
    block: u32,
    matrix: u32,
    /// One past the last coordinates of the block.
    ends: [u32; 4],
}

/// A team for each matrix. First each warp takes a site, where a lane applies the operator to one
/// vector; then each warp multiplies the results by `P†`, for its own patch.
pub(crate) struct Galerkin<LinksAs, CloverAs>(PhantomData<(LinksAs, CloverAs)>);

impl<LinksAs: LinkForm, CloverAs: CloverForm> Galerkin<LinksAs, CloverAs> {
    /// Adds the target's hops into a site, of each chirality of one vector.
    #[inline(always)]
    unsafe fn add_hops(
        args: &GalerkinArgs,
        target: CoarseMatrix,
        site: Site,
        vector: u32,
        line: Line,
        strips: &mut Strips,
    ) {
        let frame = &args.links.frame;
        let framed = frame.outer.embed(site, frame.origin);
        for direction in 0..4 {
            let m = direction as u32;
            let leaves_block = site.coordinates[direction] + 1 == target.ends[direction];
            if target.matrix != if leaves_block { m } else { WITHIN } {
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
            // SAFETY: the basis has our blocks, and from `remote_blocks` on the next rank's.
            let rows = unsafe { args.rows(block, slot, site.parity ^ 1, vector) };
            // SAFETY: `site` is one of this rank's, all of which the frame holds.
            let link = unsafe {
                let (parity, index) = (framed.parity, framed.index());
                TiledLinks::<f32, LinksAs>::link(&args.links, m, parity, index, Access::ReadOnly)
            };
            let Weight { bulk, edge } = args.weights[direction];
            let weight = complex::from_scalar(if leaves_rank { edge } else { bulk });
            let link = ColorMatrix(link.0.times(weight));
            let projector = projector(1.0.into(), direction, Sense::Forward);
            for from in 0..2 {
                let mut halves = [zeros(); 2];
                halves[from] = conjugated(&rows[from]);
                let projected =
                    if from == 0 { halves[0] } else { projector.project(&spinor::join(halves)) };
                let mut image = zeros();
                projector.accumulate(1.0, &transport(&link, &projected), &mut image);
                let halves = spinor::split(&image);
                for to in 0..2 {
                    let line = line.below(image_strip(to as u32, from as u32));
                    // SAFETY: the line is within a strip.
                    unsafe { strips.add_to_line(line, &halves[to]) };
                }
            }
        }
    }

    /// Writes one vector's column of each strip at a site, which `line` begins.
    #[inline(always)]
    unsafe fn fill(
        args: &GalerkinArgs,
        target: CoarseMatrix,
        site: Site,
        vector: u32,
        line: Line,
        strips: &mut Strips,
    ) {
        let slot = args.blocks.locate(site.coordinates).slot;
        // SAFETY: `site` lies in the team's block, and the caller gives this warp's own rows.
        unsafe {
            let rows = args.rows(target.block, slot, site.parity, vector);
            for side in 0..2 {
                strips.set_line(line.below(basis_strip(side as u32)), &rows[side]);
            }
            // With few registers to spare, the strips themselves hold the sums.
            for from in 0..2 {
                for to in 0..2 {
                    strips.set_line::<6>(line.below(image_strip(to, from)), &zeros());
                }
            }
            Self::add_hops(args, target, site, vector, line, strips);
            if target.matrix == WITHIN {
                let thread =
                    Thread { index: site.index(), parity: site.parity, member: 0, lanes: 1 };
                let blocks = TiledClover::<f32, CloverAs>::blocks(&args.clover, thread);
                for side in 0..2 {
                    let column = conjugated(&strips.line(line.below(basis_strip(side))));
                    let half = blocks[side as usize].apply(&column).scaled(0.5);
                    strips.add_to_line(line.below(image_strip(side, side)), &half);
                }
            }
        }
    }
}

impl<LinksAs: LinkForm, CloverAs: CloverForm> TeamBody for Galerkin<LinksAs, CloverAs> {
    type Args = GalerkinArgs;

    const WARPS: u32 = WARPS;
    // Three teams to a multiprocessor.
    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &GalerkinArgs, team: u32) {
        let mut strips = Strips::new();
        let mut sums = Private::<_, THREADS>::new(Accumulator::ZERO);
        let mut target =
            CoarseMatrix { block: team / MATRICES, matrix: team % MATRICES, ends: [0; 4] };
        let block = args.blocks.block(target.block);
        let mut starts = [0; 4];
        for d in 0..4 {
            target.ends[d] = args.blocks.edge(d, block[d] + 1);
            let is_face = target.matrix == d as u32;
            starts[d] = if is_face { target.ends[d] - 1 } else { args.blocks.edge(d, block[d]) };
        }
        let after = |mut site: [u32; 4], steps: u32| {
            for _ in 0..steps {
                site = following(site, starts, target.ends);
            }
            site
        };

        let mut first = starts;
        while first[3] < target.ends[3] {
            Self::phase(
                #[inline(always)]
                // SAFETY: the site is in the block, and each warp has its own rows of a strip.
                |thread| unsafe {
                    let (warp, lane) = (thread / WARP_SIZE, thread % WARP_SIZE);
                    let line = Line::column(lane).below(warp * CHIRAL);
                    let coordinates = after(first, warp);
                    if coordinates[3] < target.ends[3] {
                        let site = args.links.frame.inner.site_at(coordinates);
                        Self::fill(args, target, site, lane, line, &mut strips);
                    } else {
                        for strip in 0..6 {
                            strips.set_line::<6>(line.below(strip * DEPTH), &zeros());
                        }
                    }
                },
            );
            Self::phase(
                #[inline(always)]
                |thread| {
                    let (warp, lane) = (thread / WARP_SIZE, thread % WARP_SIZE);
                    let (left, right) = (basis_strip(warp / 2), image_strip(warp / 2, warp % 2));
                    let mut sum = *sums.of(thread);
                    for site in 0..rolled(WARPS) {
                        for k in 0..CHIRAL {
                            let k = site * CHIRAL + k;
                            // SAFETY: these are rows of the strips.
                            unsafe {
                                sum.add_outer_product(
                                    lane,
                                    (&strips, left + k),
                                    (&strips, right + k),
                                )
                            };
                        }
                    }
                    *sums.of(thread) = sum;
                },
            );
            first = after(first, WARPS);
        }
        // SAFETY: each thread has its own row of the panel, and each warp its own patch.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    sums.of(thread).write(
                        thread % WARP_SIZE,
                        &mut strips,
                        thread / WARP_SIZE * WARP_SIZE,
                    )
                },
            );
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    args.output.set_row(
                        WARPS * team + thread / WARP_SIZE,
                        thread % WARP_SIZE,
                        &strips.row(thread),
                    )
                },
            );
        }
    }
}

/// The next site of a box in lexicographic order. After the last, t is past its end.
#[inline(always)]
fn following(mut site: [u32; 4], starts: [u32; 4], ends: [u32; 4]) -> [u32; 4] {
    let mut carries = true;
    for d in 0..4 {
        site[d] += u32::from(carries);
        carries = d < 3 && site[d] == ends[d];
        site[d] = if carries { starts[d] } else { site[d] };
    }
    site
}
