//! `K = D_eo D_oe` of a coarse level, for one source, with each link read once.
//!
//! The hops into the even sites are `Γ · † Γ` of those into the odd ones, which are `X D_oe`. Hence
//!
//! ```text
//! K = X⁻¹ Γ D_oe† Γ X(-a) D_oe
//! ```
//!
//! A team holds the eight links of an odd site in its registers, gathers through them, and scatters back
//! through their adjoints. Each link writes a *slot* of its own, so that no sum needs atomics. A second
//! kernel adds the eight slots of each even site in order.

use bytemuck::Zeroable;
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Complex,
    complex::{scale, scale_add, zeros},
};

use super::{
    fixed_point::pieces::{Codes, PIECE, Piece},
    site_matrix::{SITE_PATCHES, SiteMatrices, SiteProduct, SiteRow, gamma},
};
use crate::{
    gpu::{
        memory::{Access, listed, load_part},
        shared_array::SharedArray,
    },
    launch::team::{Private, TeamBody},
    layout::patches::{Int8, PatchArray, SEGMENT, Segments},
    variant::PatchFormat,
};

/// The links of a site, and the slots of each segment of the even sites.
pub const LINKS: u32 = 8;

/// `slots = Γ D_oe† Γ X(-a) D_oe input`, link by link.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GatherScatterArgs {
    /// `D_oe` in 8 bits: by odd site, chirality of the row, link and chirality of the column.
    pub hops: PatchArray,
    /// The segment of the input that each of its patches multiplies.
    pub columns: *const u32,
    /// `X(-a)` on the odd sites.
    pub site_matrices: SiteMatrices,
    /// The number of those.
    pub sites: u32,
    /// TUNE
    pub tune: [u32; 3],
    /// One vector on the even sites.
    pub input: Segments,
    /// For each segment of the input, one for each link.
    pub slots: Segments,
}

/// `output = weight X⁻¹ Σ slots + x_weight x + output_weight output`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SumSlotsArgs {
    /// `X⁻¹` on the even sites.
    pub site_matrices: SiteMatrices,
    /// As in [`GatherScatterArgs`].
    pub slots: Segments,
    /// A vector like the output, or [`Segments::NONE`].
    pub x: Segments,
    /// The result. It is not read if its weight is zero.
    pub output: Segments,
    /// The coefficient of the product.
    pub weight: f32,
    /// The coefficient of `x`.
    pub x_weight: f32,
    /// The coefficient of the old output.
    pub output_weight: f32,
    /// TUNE
    pub tune: [u32; 3],
}

/// The numbers of a site.
const SITE: u32 = 2 * WARP_SIZE;
/// The pieces of a patch's row, which as many lanes share.
const ROW_PIECES: u32 = (SEGMENT / PIECE) as u32;
/// The lanes that share a column.
const COLUMN_LANES: u32 = WARP_SIZE / ROW_PIECES;

/// The sums of the lanes that share a row lie this far apart, and so in other banks of shared memory.
const ROW_PITCH: u32 = SITE + COLUMN_LANES;
/// The same for the lanes that share a column.
const COLUMN_PITCH: u32 = WARP_SIZE + 1;
/// The room for the sums of one warp.
const WARP_SUMS: u32 = ROW_PIECES * ROW_PITCH;
const _: () = assert!(COLUMN_LANES * COLUMN_PITCH <= WARP_SUMS);

/// A lane's part of a link: for each chirality of the columns, one piece in every eighth of the 64 rows.
type LinkPart = [[Piece; PIECE]; 2];

/// A thread's place in its team.
#[derive(Clone, Copy)]
struct Lane {
    link: u32,
    lane: u32,
}

impl Lane {
    #[inline(always)]
    fn of(thread: u32) -> Self {
        Self { link: thread / WARP_SIZE, lane: thread % WARP_SIZE }
    }

    /// Which piece of its rows it holds.
    #[inline(always)]
    fn piece(self) -> u32 {
        self.lane / COLUMN_LANES
    }

    /// The chirality of one of its rows, and the row within that.
    #[inline(always)]
    fn row(self, k: usize) -> (u32, u32) {
        let first = k as u32 * COLUMN_LANES;
        (first / WARP_SIZE, first % WARP_SIZE + self.lane % COLUMN_LANES)
    }

    #[inline(always)]
    fn patch(self, site: u32, to: u32, from: u32) -> u32 {
        site * (SITE_PATCHES * LINKS) + self.link * 2 + to * (2 * LINKS) + from
    }

    /// The place of a number of its link's input or rows, in an array that has a site for each link.
    #[inline(always)]
    fn place(self, chirality: u32, entry: u32) -> u32 {
        self.link * SITE + chirality * WARP_SIZE + entry
    }
}

/// What the threads of a team share.
struct Shared {
    /// What each link multiplies.
    inputs: SharedArray<Complex<f32>, { (LINKS * SITE) as usize }>,
    /// The scales of each row of each link, by the chirality of the columns.
    scales: SharedArray<[f32; 2], { (LINKS * SITE) as usize }>,
    /// Each lane's sums over its part of a link.
    sums: SharedArray<Complex<f32>, { (LINKS * WARP_SUMS) as usize }>,
    product: SiteProduct,
}

impl Shared {
    /// Reads a link and its input, whose first segment is `column`.
    #[inline(always)]
    unsafe fn load(
        &mut self,
        args: &GatherScatterArgs,
        site: u32,
        own: Lane,
        column: u32,
        access: Access,
    ) -> LinkPart {
        let mut part = [[Piece::ZERO; PIECE]; 2];
        let mut scales = [[0.0_f32; 2]; 2];
        let mut inputs = [zeros::<f32, 1>(); 2];
        let row_of =
            |to, from: usize, row| args.hops.slot::<Int8>(own.patch(site, to, from as u32), row);
        // SAFETY: the site has these patches, the input has their columns, and each lane its places.
        unsafe {
            for from in 0..2 {
                for to in 0..2 {
                    let scale = row_of(to as u32, from, own.lane).address(2 * SEGMENT);
                    load_part(&mut scales[to], 4 * from, 4, scale, access);
                }
                for k in 0..PIECE {
                    let (to, row) = own.row(k);
                    part[from][k] = Piece::load(row_of(to, from, row), own.piece(), access);
                }
            }
            for side in 0..2 {
                inputs[side] = args.input.load(0, column + side as u32, own.lane);
            }
            for side in 0..2 {
                self.inputs.set(own.place(side as u32, own.lane), inputs[side][0]);
                self.scales.set(own.place(side as u32, own.lane), scales[side]);
            }
        }
        part
    }

    /// Sums each of a lane's rows over its pieces.
    #[inline(always)]
    unsafe fn gather(&mut self, own: Lane, part: &LinkPart) {
        // SAFETY: the warp has set its inputs and scales, and each lane has its own places for sums.
        unsafe {
            let codes = [self.input_codes(own, 0), self.input_codes(own, 1)];
            for k in 0..PIECE {
                let (to, row) = own.row(k);
                let scales = self.scales.get(own.place(to, row));
                let mut sum = Complex::ZERO;
                for from in 0..2 {
                    sum = codes[from].add_row(&part[from][k], scales[from], sum);
                }
                let first = own.link * WARP_SUMS + own.piece() * ROW_PITCH;
                self.sums.set(first + to * WARP_SIZE + row, sum);
            }
        }
    }

    #[inline(always)]
    unsafe fn input_codes(&self, own: Lane, chirality: u32) -> Codes<false> {
        let mut values = zeros();
        for pair in 0..PIECE / 2 {
            let entry = own.piece() * PIECE as u32 + 2 * pair as u32;
            // SAFETY: the warp has set its inputs.
            [values[2 * pair], values[2 * pair + 1]] =
                unsafe { self.inputs.pair(own.place(chirality, entry)) };
        }
        Codes::rounded(&values)
    }

    /// One number of `D_oe input`.
    #[inline(always)]
    unsafe fn gathered(&self, entry: u32) -> Complex<f32> {
        let mut total = Complex::ZERO;
        for share in 0..LINKS * ROW_PIECES {
            // SAFETY: all lanes have gathered.
            total += unsafe { self.sums.get(share * ROW_PITCH + entry) };
        }
        total
    }

    /// Sums each of a lane's columns of one chirality over its rows.
    #[inline(always)]
    unsafe fn scatter(&mut self, own: Lane, part: &LinkPart, from: usize) {
        let mut values = zeros();
        // SAFETY: the product and the scales are set, and each lane has its own places for sums.
        unsafe {
            for k in 0..PIECE {
                let (to, row) = own.row(k);
                let factor = self.scales.get(own.place(to, row))[from];
                let sign = gamma(to) * gamma(from as u32);
                values[k] = scale(sign * factor, self.product.output(to, row));
            }
            let codes = Codes::rounded(&values);
            let first = own.link * WARP_SUMS + own.lane % COLUMN_LANES * COLUMN_PITCH;
            for column in 0..PIECE {
                let entry = own.piece() * PIECE as u32 + column as u32;
                self.sums.set(first + entry, codes.times_column(&part[from], column));
            }
        }
    }

    /// A lane's number of its link's slot.
    #[inline(always)]
    unsafe fn scattered(&self, own: Lane) -> Complex<f32> {
        let mut total = Complex::ZERO;
        for share in 0..COLUMN_LANES {
            // SAFETY: the lanes of the warp have scattered.
            total +=
                unsafe { self.sums.get(own.link * WARP_SUMS + share * COLUMN_PITCH + own.lane) };
        }
        total
    }
}

/// A team for each odd site, and a warp for each of its links.
pub(crate) struct GatherScatter;

impl GatherScatter {
    const THREADS: usize = (LINKS * WARP_SIZE) as usize;

    #[inline(always)]
    fn prefetch(args: &GatherScatterArgs, site: u32, thread: u32, ahead: u32) {
        if thread < SiteProduct::THREADS {
            args.site_matrices.prefetch(site, thread);
        }
        if ahead != 0 {
            let hops = args.hops.known_as(PatchFormat::Int8);
            for patch in 0..SITE_PATCHES {
                hops.patch(Lane::of(thread).patch(site, patch / 2, patch % 2)).prefetch();
            }
        }
    }
}

impl TeamBody for GatherScatter {
    type Args = GatherScatterArgs;

    const WARPS: u32 = LINKS;
    // Two teams to a multiprocessor, so that one can compute while the other waits for its links.
    const MAX_REGISTERS: Option<u32> = Some(128);

    #[inline(always)]
    unsafe fn run(args: &GatherScatterArgs, team: u32) {
        let [ahead, reversed, kept] = args.tune;
        let site_of = |team| if reversed != 0 { args.sites - 1 - team } else { team };
        let site = site_of(team);
        let mut shared = Shared {
            inputs: SharedArray::new(),
            scales: SharedArray::new(),
            sums: SharedArray::new(),
            product: SiteProduct::new(),
        };
        let mut parts = Private::<LinkPart, { Self::THREADS }>::new([[Piece::ZERO; PIECE]; 2]);
        let mut columns = Private::<u32, { Self::THREADS }>::new(0);
        let mut rows = Private::<SiteRow, { Self::THREADS }>::new(SiteRow::zeroed());
        // SAFETY: the arrays have each team's site, each phase reads what those before it wrote, and no
        // two links have the same slot.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    let own = Lane::of(thread);
                    let column = listed(args.columns, own.patch(site, 0, 0));
                    *columns.of(thread) = column;
                    if team + ahead < args.sites {
                        Self::prefetch(args, site_of(team + ahead), thread, ahead);
                    }
                    *parts.of(thread) = if team >= kept {
                        shared.load(args, site, own, column, Access::ReadOnly)
                    } else {
                        shared.load(args, site, own, column, Access::Streaming)
                    };
                },
            );
            Self::phase(
                #[inline(always)]
                |thread| {
                    shared.gather(Lane::of(thread), parts.of(thread));
                    if thread < SiteProduct::THREADS {
                        *rows.of(thread) = args.site_matrices.row(site, thread, Access::Streaming);
                    }
                },
            );
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    if thread < SiteProduct::THREADS {
                        shared.product.set_input(thread, shared.gathered(thread % SITE));
                    }
                },
            );
            Self::phase(
                #[inline(always)]
                |thread| {
                    if thread < SiteProduct::THREADS {
                        shared.product.multiply(thread, rows.of(thread));
                    }
                },
            );
            for from in 0..2 {
                Self::warp_phase(
                    #[inline(always)]
                    |thread| shared.scatter(Lane::of(thread), parts.of(thread), from),
                );
                Self::warp_phase(
                    #[inline(always)]
                    |thread| {
                        let own = Lane::of(thread);
                        let slot = (*columns.of(thread) + from as u32) * LINKS + own.link;
                        args.slots.store(0, slot, own.lane, &[shared.scattered(own)]);
                    },
                );
            }
        }
    }
}

/// A team for each even site.
pub(crate) struct SumSlots;

impl SumSlots {
    const THREADS: usize = SiteProduct::THREADS as usize;

    /// One number of the output, but for the product.
    #[inline(always)]
    unsafe fn other_terms(args: &SumSlotsArgs, segment: u32, entry: u32) -> Complex<f32> {
        let [mut x, mut old] = [zeros::<f32, 1>(); 2];
        // SAFETY: the caller passes an entry of the vectors.
        unsafe {
            if !args.x.is_none() {
                x = args.x.load(0, segment, entry);
            }
            if args.output_weight != 0.0 {
                old = args.output.load(0, segment, entry);
            }
        }
        scale_add(args.x_weight, x[0], scale(args.output_weight, old[0]))
    }
}

impl TeamBody for SumSlots {
    type Args = SumSlotsArgs;

    const WARPS: u32 = SITE_PATCHES;

    #[inline(always)]
    unsafe fn run(args: &SumSlotsArgs, team: u32) {
        let [sites, reversed, kept] = args.tune;
        let site = if reversed != 0 { sites - 1 - team } else { team };
        let mut product = SiteProduct::new();
        let mut rows = Private::<SiteRow, { Self::THREADS }>::new(SiteRow::zeroed());
        let mut others = Private::<Complex<f32>, { Self::THREADS }>::new(Complex::ZERO);
        let segment = |thread: u32| 2 * site + thread / WARP_SIZE % 2;
        // SAFETY: the arrays have each team's site, and each phase reads what those before it wrote.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    let (segment, entry) = (segment(thread), thread % WARP_SIZE);
                    *rows.of(thread) = if team >= kept {
                        args.site_matrices.row(site, thread, Access::ReadOnly)
                    } else {
                        args.site_matrices.row(site, thread, Access::Streaming)
                    };
                    let mut total = Complex::ZERO;
                    for link in 0..LINKS {
                        total += args.slots.load::<1>(0, segment * LINKS + link, entry)[0];
                    }
                    if thread < SITE {
                        *others.of(thread) = Self::other_terms(args, segment, entry);
                    }
                    product.set_input(thread, total);
                },
            );
            Self::phase(
                #[inline(always)]
                |thread| product.multiply(thread, rows.of(thread)),
            );
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    if thread < SITE {
                        let entry = thread % WARP_SIZE;
                        let own = product.output(thread / WARP_SIZE, entry);
                        let total = scale_add(args.weight, own, *others.of(thread));
                        args.output.store(0, segment(thread), entry, &[total]);
                    }
                },
            );
        }
    }
}
