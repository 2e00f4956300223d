//! The odd sites' part of one pass.

use bytemuck::Zeroable;
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Complex,
    complex::{Vector, scale, zeros},
};

use super::slots::{LINKS, Slots};
use crate::{
    coarse::{
        binade::Binade,
        fixed_point::{Codes, PIECE, Piece},
        site_matrix::{SITE, SITE_PATCHES, SiteMatrices, SiteProduct, SiteRow, gamma},
    },
    gpu::{
        memory::{Access, listed, load_part},
        shared_array::SharedArray,
    },
    launch::team::{Private, TeamBody},
    layout::patches::{Int8, PatchArray, SEGMENT, Segments},
};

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
    /// Whether the links are too large to stay in the cache, and so should leave that to the slots.
    pub is_streamed: bool,
    /// One vector on the even sites.
    pub input: Segments,
    /// The result.
    pub slots: Slots,
}

const THREADS: usize = (LINKS * WARP_SIZE) as usize;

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

/// A thread's place in its team, where each warp has a link.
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

    /// The first segment of the even site at the other end of its link.
    #[inline(always)]
    unsafe fn segment(self, args: &GatherScatterArgs, site: u32) -> u32 {
        // SAFETY: the caller passes an odd site, each of whose patches has a column.
        unsafe { listed(args.columns, self.patch(site, 0, 0)) }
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
    /// The sizes of each thread's numbers of the two slots of its link.
    binades: SharedArray<[Binade; 2], THREADS>,
}

impl Shared {
    /// Reads a link and its input.
    #[inline(always)]
    unsafe fn load(
        &mut self,
        args: &GatherScatterArgs,
        site: u32,
        own: Lane,
        access: Access,
    ) -> LinkPart {
        let mut part = [[Piece::ZERO; PIECE]; 2];
        let mut scales = [[0.0_f32; 2]; 2];
        let mut inputs = [zeros::<f32, 1>(); 2];
        let row_of =
            |to, from: usize, row| args.hops.slot::<Int8>(own.patch(site, to, from as u32), row);
        // SAFETY: the site has these patches, the input has their columns, and each lane its places.
        unsafe {
            let segment = own.segment(args, site);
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
                inputs[side] = args.input.load(0, segment + side as u32, own.lane);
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

    /// The sizes of the two slots of a link.
    #[inline(always)]
    unsafe fn slot_binades(&self, link: u32) -> [Binade; 2] {
        let mut largest = [Binade::LEAST; 2];
        for pair in 0..WARP_SIZE / 2 {
            // SAFETY: the lanes of the warp have set theirs.
            let [first, second] = unsafe { self.binades.pair(link * WARP_SIZE + 2 * pair) };
            for from in 0..2 {
                largest[from] = largest[from].max(first[from]).max(second[from]);
            }
        }
        largest
    }
}

/// A team for each odd site, and a warp for each of its links.
pub(crate) struct GatherScatter;

impl TeamBody for GatherScatter {
    type Args = GatherScatterArgs;

    const WARPS: u32 = LINKS;
    // Two teams to a multiprocessor, so that one can compute while the other waits for its links.
    const MAX_REGISTERS: Option<u32> = Some(128);

    #[inline(always)]
    unsafe fn run(args: &GatherScatterArgs, site: u32) {
        let mut shared = Shared {
            inputs: SharedArray::new(),
            scales: SharedArray::new(),
            sums: SharedArray::new(),
            product: SiteProduct::new(),
            binades: SharedArray::new(),
        };
        let mut parts = Private::<LinkPart, THREADS>::new([[Piece::ZERO; PIECE]; 2]);
        let mut rows = Private::<SiteRow, THREADS>::new(SiteRow::zeroed());
        let mut results = Private::<Vector<f32, 2>, THREADS>::new(zeros());
        // SAFETY: the arrays have each team's site, each phase reads what those before it wrote, and no
        // two links have the same slot.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    if thread < SiteProduct::THREADS {
                        args.site_matrices.prefetch(site, thread);
                    }
                    *parts.of(thread) = if args.is_streamed {
                        shared.load(args, site, Lane::of(thread), Access::Streaming)
                    } else {
                        shared.load(args, site, Lane::of(thread), Access::ReadOnly)
                    };
                },
            );
            Self::phase(
                #[inline(always)]
                |thread| {
                    shared.gather(Lane::of(thread), parts.of(thread));
                    if thread < SiteProduct::THREADS {
                        *rows.of(thread) = args.site_matrices.row(site, thread, args.is_streamed);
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
                    |thread| results.of(thread)[from] = shared.scattered(Lane::of(thread)),
                );
            }
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    let [first, second] = *results.of(thread);
                    let binades = [Binade::LEAST.with(&[first]), Binade::LEAST.with(&[second])];
                    shared.binades.set(thread, binades);
                },
            );
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    let own = Lane::of(thread);
                    let (segment, binades) =
                        (own.segment(args, site), shared.slot_binades(own.link));
                    for from in 0..2 {
                        let slot = (segment + from as u32) * LINKS + own.link;
                        args.slots.set(slot, own.lane, results.of(thread)[from], binades[from]);
                    }
                },
            );
        }
    }
}
