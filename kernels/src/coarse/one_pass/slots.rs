//! What the links leave for the even sites, and the sum of that.

use bytemuck::Zeroable;
use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Complex,
    complex::{Vector, scale, scale_add, zeros},
};

use crate::{
    coarse::{
        binade::Binade,
        fixed_point::Word,
        site_matrix::{SITE, SITE_PATCHES, SiteMatrices, SiteProduct, SiteRow},
    },
    gpu::memory::{Access, listed, load_part, store_part},
    launch::team::{Private, TeamBody},
    layout::patches::{SEGMENT, Segments},
};

/// The links of a site, and the slots of each segment of the even sites.
pub const LINKS: u32 = 8;

/// A segment in 16-bit fixed point for each link of each segment of the even sites.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Slots {
    /// A word for each number of each slot.
    pub words: *mut u32,
    /// What a code of 1 stands for, in each slot.
    pub steps: *mut f32,
}

impl Slots {
    /// Writes one number of a slot, all of whose numbers have this `binade`.
    #[inline(always)]
    pub(super) unsafe fn set(&self, slot: u32, entry: u32, value: Complex<f32>, binade: Binade) {
        let word = self.words.wrapping_add(slot as usize * SEGMENT + entry as usize);
        // SAFETY: the caller has this number to itself, and only the first of a slot writes its step.
        unsafe {
            store_part(&Word::rounded(value, binade), 0, size_of::<Word>(), word.cast());
            if entry == 0 {
                let step = self.steps.add(slot as usize);
                store_part(&Word::step(binade), 0, size_of::<f32>(), step.cast());
            }
        }
    }

    /// One number of a segment, added up over its links. The launch must not write the slots.
    #[inline(always)]
    unsafe fn sum(&self, segment: u32, entry: u32) -> Complex<f32> {
        let first = segment as usize * LINKS as usize;
        let mut steps = [0.0_f32; LINKS as usize];
        let mut total = Complex::ZERO;
        // SAFETY: the caller passes an entry of a segment, whose steps fill two aligned pieces.
        unsafe {
            for at in [0, 16] {
                let address = self.steps.add(first).cast::<u8>().add(at);
                load_part(&mut steps, at, 16, address, Access::ReadOnly);
            }
            for link in 0..LINKS as usize {
                let word: Word = listed(self.words.add((first + link) * SEGMENT).cast(), entry);
                total = scale_add(steps[link], word.codes(), total);
            }
        }
        total
    }
}

/// `output = weight X⁻¹ Σ slots + x_weight x + output_weight output`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SumSlotsArgs {
    /// `X⁻¹` on the even sites.
    pub site_matrices: SiteMatrices,
    /// What the links have left.
    pub slots: Slots,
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
    /// Whether the matrices are too large to stay in the cache.
    pub is_streamed: bool,
}

/// A team for each even site.
pub(crate) struct SumSlots;

impl SumSlots {
    const THREADS: usize = SiteProduct::THREADS as usize;

    /// One number of x and of the old output; zero for either that does not count.
    #[inline(always)]
    unsafe fn other_terms(args: &SumSlotsArgs, segment: u32, entry: u32) -> Vector<f32, 2> {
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
        [x[0], old[0]]
    }
}

impl TeamBody for SumSlots {
    type Args = SumSlotsArgs;

    const WARPS: u32 = SITE_PATCHES;
    // Left to itself the assembler takes 40, and lets each load of a slot wait for the last.
    const MAX_REGISTERS: Option<u32> = Some(56);

    #[inline(always)]
    unsafe fn run(args: &SumSlotsArgs, site: u32) {
        let mut product = SiteProduct::new();
        let mut rows = Private::<SiteRow, { Self::THREADS }>::new(SiteRow::zeroed());
        let mut others = Private::<Vector<f32, 2>, { Self::THREADS }>::new(zeros());
        let segment = |thread: u32| 2 * site + thread / WARP_SIZE % 2;
        // SAFETY: the arrays have each team's site, and each phase reads what those before it wrote.
        unsafe {
            Self::warp_phase(
                #[inline(always)]
                |thread| {
                    let (segment, entry) = (segment(thread), thread % WARP_SIZE);
                    *rows.of(thread) = args.site_matrices.row(site, thread, args.is_streamed);
                    if thread < SITE {
                        *others.of(thread) = Self::other_terms(args, segment, entry);
                    }
                    product.set_input(thread, args.slots.sum(segment, entry));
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
                        let [x, old] = *others.of(thread);
                        let total = scale_add(args.x_weight, x, scale(args.weight, own));
                        let total = scale_add(args.output_weight, old, total);
                        args.output.store(0, segment(thread), entry, &[total]);
                    }
                },
            );
        }
    }
}
