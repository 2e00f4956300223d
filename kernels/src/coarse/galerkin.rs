//! The first coarse operator, `P† M P`, from the links and the clover term.
//!
//! With `F_m` the forward hop along m, and `P_B` the basis on the block B:
//!
//! ```text
//! Y_m(B) = -kappa P_B† F_m P_(B+m)              the hops that leave B
//! W(B)   = P_B† (C / 2 - kappa Σ_m F_m) P_B     those that stay within it
//! ```
//!
//! The backward hops follow from γ5-hermiticity.

use core::marker::PhantomData;

use bytemuck::{Pod, Zeroable, must_cast};
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    clover::CloverBlock,
    color::ColorMatrix,
    complex::{self, Vector, VectorOps, zeros},
    spinor::{self, HalfSpinor, transport},
};

use super::{
    blocks::{BlockSite, Blocks, SiteBox, entry_of, first_basis_patch},
    panel::conjugated,
    patch_sum::{PatchSum, STRIP_SITES, Strips},
};
use crate::{
    geometry::{Sense, Site},
    gpu::{memory::Access, shared_array::SharedArray},
    launch::{
        Thread,
        team::{Private, TeamBody},
    },
    layout::{
        clover::{CloverForm, CloverLayout, TiledClover},
        links::{LinkForm, Links, TiledLinks},
        patches::{Int16, PatchArray, RowPart, SEGMENT},
        tiles::Tiles,
    },
    wilson::hop::{Weight, projector},
};

/// The matrices of a coarse site: `Y_m` for each direction, and then W.
pub const MATRICES: u32 = 5;

/// The number of W among them.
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

/// Where the basis has a site: its first number, counted along a row through all the patches.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct BasisSite {
    entry: u32,
    /// 1, or 0 for no site.
    exists: u32,
}

impl BasisSite {
    const NONE: Self = Self { entry: 0, exists: 0 };

    #[inline(always)]
    fn exists(self) -> bool {
        self.exists != 0
    }
}

/// One chirality at a site of one row of the basis, as it is stored.
#[derive(Clone, Copy, Zeroable)]
struct StoredHalf([RowPart<Int16, 2>; 3]);

impl StoredHalf {
    #[inline(always)]
    fn values(&self) -> HalfSpinor<f32> {
        must_cast([self.0[0].values(), self.0[1].values(), self.0[2].values()])
    }
}

/// A forward hop into a site.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Hop {
    /// With its weight.
    link: Vector<f32, 9>,
    /// The neighbour, or none for a hop that belongs to another matrix.
    ahead: BasisSite,
}

/// Larger entries of the operator are cut to this, so that its images fit binary16. The coarse level
/// of such an operator is then a poor one, but finite.
const LARGEST_ENTRY: f32 = 1000.0;

/// `factor` times the reals, within [`LARGEST_ENTRY`].
#[inline(always)]
fn limited<const N: usize>(factor: f32, mut reals: [f32; N]) -> [f32; N] {
    for k in 0..N {
        reals[k] = (factor * reals[k]).clamp(-LARGEST_ENTRY, LARGEST_ENTRY);
    }
    reals
}

impl GalerkinArgs {
    #[inline(always)]
    fn basis_site(&self, block: u32, parity: u32, slot: u32) -> BasisSite {
        let first_patch = first_basis_patch(self.blocks.spinor_segments(), block, parity, 0);
        BasisSite { entry: first_patch * SEGMENT as u32 + entry_of(slot, 0), exists: 1 }
    }

    /// Zeros, for a site that does not exist.
    #[inline(always)]
    unsafe fn basis(&self, site: BasisSite, chirality: usize, row: u32) -> StoredHalf {
        let mut half = StoredHalf::zeroed();
        if site.exists() {
            let first = site.entry + (chirality * SEGMENT) as u32 * self.blocks.spinor_segments();
            // The site's numbers may lie in two patches, but no pair of them does.
            for pair in 0..3 {
                let entry = first + entry_of(0, pair);
                let (patch, column) = (entry / SEGMENT as u32, entry % SEGMENT as u32);
                // SAFETY: the slot lies in its block, so the entry lies in the aggregate's patches.
                half.0[pair] = unsafe {
                    RowPart::load(self.basis.slot::<Int16>(patch, row), column, Access::ReadOnly)
                };
            }
        }
        half
    }

    /// The hop into a site of this rank, as a part of `matrix`.
    #[inline(always)]
    unsafe fn hop<LinksAs: LinkForm>(&self, matrix: u32, site: Site, direction: usize) -> Hop {
        let frame = &self.links.frame;
        let leaves_rank = frame.inner.is_edge(site, direction, Sense::Forward);
        let mut ahead = site.coordinates;
        ahead[direction] = if leaves_rank { 0 } else { ahead[direction] + 1 };
        let BlockSite { block, slot } = self.blocks.locate(ahead);
        let own_block = self.blocks.locate(site.coordinates).block;
        let leaves_block = leaves_rank || block[direction] != own_block[direction];
        if matrix != if leaves_block { direction as u32 } else { WITHIN } {
            return Hop::zeroed();
        }
        let block = match self.remote_blocks[direction] {
            first @ 1.. if leaves_rank => first + self.blocks.index_without(block, direction),
            _ => self.blocks.index(block),
        };
        let framed = frame.outer.embed(site, frame.origin);
        let (parity, index) = (framed.parity, framed.index());
        // SAFETY: the frame holds all of this rank's sites.
        let link = unsafe {
            TiledLinks::<f32, LinksAs>::link(
                &self.links,
                direction as u32,
                parity,
                index,
                Access::ReadOnly,
            )
        };
        let Weight { bulk, edge } = self.weights[direction];
        let weighted = link.0.times(complex::from_scalar(if leaves_rank { edge } else { bulk }));
        Hop {
            link: must_cast(limited::<18>(1.0, must_cast(weighted))),
            ahead: self.basis_site(block, site.parity ^ 1, slot),
        }
    }
}

/// The warps of a team: one for each site of a strip, each direction, and each patch of a matrix.
const WARPS: u32 = STRIP_SITES;

/// The sites that a team looks up at a time.
const CHUNK: usize = WARP_SIZE as usize;

/// The operator on a chunk of sites. Threads look up a site each, and then all use each in turn.
struct Chunk {
    sites: SharedArray<BasisSite, CHUNK>,
    /// By direction.
    hops: SharedArray<Hop, CHUNK, 4>,
    /// `C / 2`, by chirality.
    clover: SharedArray<CloverBlock<f32>, CHUNK, 2>,
}

/// Two strips of `P†`, and four of the operator on P.
type TeamStrips = Strips<6>;

/// The strip of `P†` on a chirality.
#[inline(always)]
fn basis_strip(chirality: u32) -> u32 {
    chirality
}

/// The strip of the operator on P, from one chirality to another.
#[inline(always)]
fn image_strip(to: u32, from: u32) -> u32 {
    2 + 2 * to + from
}

/// The matrix that a team makes.
#[derive(Clone, Copy)]
struct CoarseMatrix<'a> {
    block: u32,
    matrix: u32,
    /// The sites that its hops lead into.
    sites: SiteBox<'a>,
}

impl Chunk {
    #[inline(always)]
    fn new() -> Self {
        Self { sites: SharedArray::new(), hops: SharedArray::new(), clover: SharedArray::new() }
    }

    /// A thread's part in looking up the target's sites from `first` on.
    #[inline(always)]
    unsafe fn look_up<LinksAs: LinkForm, CloverAs: CloverForm>(
        &mut self,
        args: &GalerkinArgs,
        target: &CoarseMatrix<'_>,
        first: u32,
        thread: u32,
    ) {
        let (warp, lane) = (thread / WARP_SIZE, thread % WARP_SIZE);
        let exists = first + lane < target.sites.volume();
        let site = args.links.frame.inner.site_at(target.sites.site(first + lane));
        // SAFETY: the site is one of the target's, and each thread has its own places.
        unsafe {
            let mut hop = Hop::zeroed();
            for direction in 0..4 {
                if exists && warp == direction as u32 {
                    hop = args.hop::<LinksAs>(target.matrix, site, direction);
                }
            }
            self.hops.set(thread, hop);
            if warp == WARPS - 1 {
                let slot = args.blocks.locate(site.coordinates).slot;
                let own = args.basis_site(target.block, site.parity, slot);
                self.sites.set(lane, if exists { own } else { BasisSite::NONE });
            }
            for side in 0..2 {
                if target.matrix == WITHIN && warp == side as u32 {
                    let at =
                        Thread { index: site.index(), parity: site.parity, member: 0, lanes: 1 };
                    let block = TiledClover::<f32, CloverAs>::blocks(&args.clover, at)[side];
                    self.clover.set(thread, must_cast(limited(0.5, block.0)));
                }
            }
        }
    }

    /// Applies the operator to one chirality of one vector at a site of the chunk, and writes the strips.
    #[inline(always)]
    unsafe fn apply<const FROM: usize>(
        &self,
        args: &GalerkinArgs,
        matrix: u32,
        site: u32,
        vector: u32,
        strips: &mut TeamStrips,
    ) {
        let place = |kind: usize| (kind * CHUNK) as u32 + site;
        // SAFETY: the chunk has looked up the site, and the caller has its place in the strips.
        unsafe {
            // All loads come first, so that they wait together.
            let own = args.basis(self.sites.get(site), FROM, vector);
            let mut ahead = [StoredHalf::zeroed(); 4];
            for direction in 0..4 {
                ahead[direction] = args.basis(self.hops.get(place(direction)).ahead, FROM, vector);
            }

            let own = own.values();
            strips.set(basis_strip(FROM as u32), site % STRIP_SITES, vector, &own);
            let mut halves = [zeros(); 2];
            if matrix == WITHIN {
                halves[FROM] = self.clover.get(place(FROM)).apply(&conjugated(&own));
            }
            let mut image = spinor::join(halves);
            for direction in 0..4 {
                if self.hops.get(place(direction)).ahead.exists() {
                    let projector = projector(1.0.into(), direction, Sense::Forward);
                    let half = conjugated(&ahead[direction].values());
                    let projected = if FROM == 0 {
                        half
                    } else {
                        projector.project(&spinor::join([zeros(), half]))
                    };
                    let link = ColorMatrix(self.hops.get(place(direction)).link);
                    projector.accumulate(1.0, &transport(&link, &projected), &mut image);
                }
            }
            let halves = spinor::split(&image);
            for to in 0..2 {
                strips.set(
                    image_strip(to as u32, FROM as u32),
                    site % STRIP_SITES,
                    vector,
                    &halves[to],
                );
            }
        }
    }
}

/// A team for each matrix. First each warp takes a site, where a lane applies the operator to one
/// vector; then each warp multiplies the results by `P†`, for its own patch.
pub(crate) struct Galerkin<LinksAs, CloverAs>(PhantomData<(LinksAs, CloverAs)>);

impl<LinksAs: LinkForm, CloverAs: CloverForm> TeamBody for Galerkin<LinksAs, CloverAs> {
    type Args = GalerkinArgs;

    const WARPS: u32 = WARPS;
    // Three teams to a multiprocessor.
    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &GalerkinArgs, team: u32) {
        let mut chunk = Chunk::new();
        let mut strips = TeamStrips::new();
        let mut sums = Private::<_, { WARPS as usize }>::new(PatchSum::zeroed());
        let (block, matrix) = (team / MATRICES, team % MATRICES);
        let target = CoarseMatrix { block, matrix, sites: args.blocks.sites(block).face(matrix) };

        for step in 0..target.sites.volume().div_ceil(STRIP_SITES) {
            let first = step * STRIP_SITES;
            if first.is_multiple_of(CHUNK as u32) {
                Self::phase(
                    #[inline(always)]
                    // SAFETY: the target is a matrix of one of this rank's blocks.
                    |thread| unsafe {
                        chunk.look_up::<LinksAs, CloverAs>(args, &target, first, thread)
                    },
                );
            }
            Self::phase(
                #[inline(always)]
                // SAFETY: the site is one of the chunk's, and each warp has its own.
                |thread| unsafe {
                    let (site, vector) =
                        (first % CHUNK as u32 + thread / WARP_SIZE, thread % WARP_SIZE);
                    chunk.apply::<0>(args, matrix, site, vector, &mut strips);
                    chunk.apply::<1>(args, matrix, site, vector, &mut strips);
                },
            );
            Self::phase_by_warps(
                #[inline(always)]
                // SAFETY: these are two of the six strips.
                |warp| unsafe {
                    let (to, from) = (warp / 2, warp % 2);
                    sums.of(warp).add_strips(&strips, basis_strip(to), image_strip(to, from));
                },
            );
        }
        Self::phase_by_warps(
            #[inline(always)]
            // SAFETY: each warp has its own patch.
            |warp| unsafe {
                sums.of(warp).store(args.output.patch(link_patch(
                    block,
                    matrix,
                    warp / 2,
                    warp % 2,
                )))
            },
        );
    }
}
