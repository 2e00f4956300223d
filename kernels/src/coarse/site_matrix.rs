//! A matrix of 2 x 2 patches for each coarse site, such as X or its inverse. The diagonal of a patch
//! would dwarf its other entries under one scale, so it stays in `f32`, and only they take 8 bits.

use twisted_clover_primitives::lanes::WARP_SIZE;
use twisted_clover_site::{
    Complex,
    complex::{mul, mul_add, scale_add},
};

use crate::{
    gpu::{
        memory::{Access, load_part, prefetch, store_part},
        shared_array::SharedArray,
    },
    launch::Thread,
    layout::patches::{Int8, PatchArray, Row, SEGMENT},
    variant::PatchFormat,
};

/// The patches of a site. The one that takes the chirality `from` into `to` is at `2 to + from`.
pub const SITE_PATCHES: u32 = 4;

/// The numbers of a site.
pub(super) const SITE: u32 = 2 * WARP_SIZE;

/// The matrices of the sites of one parity.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteMatrices {
    /// In 8 bits, with zeros on their diagonals.
    pub patches: PatchArray,
    /// A segment for each patch.
    pub diagonals: *mut Complex<f32>,
}

/// `output = input + i twist Γ`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SiteMatrixArgs {
    /// In `f32`.
    pub input: PatchArray,
    /// The patch of the input at which the first site begins.
    pub first_patch: u32,
    /// The coefficient of `i Γ`.
    pub twist: f32,
    /// The result.
    pub output: SiteMatrices,
}

/// Γ on a chirality.
#[inline(always)]
pub(super) fn gamma(chirality: u32) -> f32 {
    if chirality == 0 { 1.0 } else { -1.0 }
}

/// A thread for each row of each patch.
#[inline(always)]
pub(crate) unsafe fn round(args: &SiteMatrixArgs, thread: Thread) {
    let (patch, row) = (thread.index / WARP_SIZE, thread.index % WARP_SIZE);
    let (to, from) = (patch / 2 % 2, patch % 2);
    let input = args.input.known_as(PatchFormat::Float32).patch(args.first_patch + patch);
    // SAFETY: the arrays have a row for each thread, which writes only its own.
    unsafe {
        let mut values = input.row(row);
        let mut diagonal = Complex::ZERO;
        for column in 0..SEGMENT {
            let is_diagonal = column as u32 == row;
            diagonal = if is_diagonal { values[column] } else { diagonal };
            values[column] = if is_diagonal { Complex::ZERO } else { values[column] };
        }
        if to == from {
            diagonal.im += gamma(to) * args.twist;
        }
        args.output.patches.known_as(PatchFormat::Int8).patch(patch).set_row(row, &values);
        store_part(&diagonal, 0, size_of_val(&diagonal), args.output.diagonal(patch, row));
    }
}

impl SiteMatrices {
    #[inline(always)]
    fn diagonal(&self, patch: u32, row: u32) -> *mut u8 {
        self.diagonals.wrapping_add(patch as usize * SEGMENT + row as usize).cast()
    }

    /// Has a team start to bring a site's matrix into the cache, with a thread for each row of a patch.
    #[inline(always)]
    pub(super) fn prefetch(&self, site: u32, thread: u32) {
        let patch = site * SITE_PATCHES + thread / WARP_SIZE;
        self.patches.known_as(PatchFormat::Int8).patch(patch).prefetch();
        prefetch(self.diagonal(patch, thread % WARP_SIZE));
    }

    /// The row that a thread of a [`SiteProduct`] multiplies.
    #[inline(always)]
    pub(super) unsafe fn row(&self, site: u32, thread: u32, is_streamed: bool) -> SiteRow {
        // SAFETY: the caller passes a site of the arrays, and a thread with a row of its patches.
        unsafe {
            if is_streamed {
                self.load(site, thread, Access::Streaming)
            } else {
                self.load(site, thread, Access::ReadOnly)
            }
        }
    }

    #[inline(always)]
    unsafe fn load(&self, site: u32, thread: u32, access: Access) -> SiteRow {
        let (patch, row) = (site * SITE_PATCHES + thread / WARP_SIZE, thread % WARP_SIZE);
        let mut diagonal = Complex::ZERO;
        // SAFETY: the row and its diagonal are those of a patch of the site.
        unsafe {
            load_part(
                &mut diagonal,
                0,
                size_of::<Complex<f32>>(),
                self.diagonal(patch, row),
                access,
            );
            SiteRow { others: self.patches.slot::<Int8>(patch, row).load(access), diagonal }
        }
    }
}

/// A row of one patch.
#[derive(Clone, Copy, bytemuck::Zeroable)]
pub(super) struct SiteRow {
    others: Int8,
    diagonal: Complex<f32>,
}

/// A site's matrix times a vector, by a warp for each patch and a lane for each row. Its steps are
/// phases, of which the first may be a warp's own.
pub(super) struct SiteProduct(SharedArray<Complex<f32>, { Self::THREADS as usize }, 2>);

impl SiteProduct {
    pub(super) const THREADS: u32 = SITE_PATCHES * WARP_SIZE;

    /// As [`SharedArray::new`].
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(SharedArray::new())
    }

    /// Each thread gives the entry `thread % SITE` of the vector.
    #[inline(always)]
    pub(super) unsafe fn set_input(&mut self, thread: u32, entry: Complex<f32>) {
        // SAFETY: the caller is one of the threads.
        unsafe { self.0.set(thread, entry) }
    }

    #[inline(always)]
    pub(super) unsafe fn multiply(&mut self, thread: u32, row: &SiteRow) {
        let first = thread - thread % WARP_SIZE;
        let mut sums = [Complex::ZERO; 2];
        // SAFETY: the caller is one of the threads, and its warp has set its segment of the input.
        unsafe {
            for pair in 0..SEGMENT / 2 {
                let input = self.0.pair(first + 2 * pair as u32);
                for k in 0..2 {
                    sums[k] = mul_add(row.others.unscaled(2 * pair + k), input[k], sums[k]);
                }
            }
            let diagonal = mul(row.diagonal, self.0.get(thread));
            let product = scale_add(row.others.factor(), sums[0] + sums[1], diagonal);
            self.0.set(Self::THREADS + thread, product);
        }
    }

    /// An entry of the product.
    #[inline(always)]
    pub(super) unsafe fn output(&self, chirality: u32, entry: u32) -> Complex<f32> {
        let first = Self::THREADS + 2 * chirality * WARP_SIZE + entry;
        // SAFETY: all threads have multiplied.
        unsafe { self.0.get(first) + self.0.get(first + WARP_SIZE) }
    }
}
