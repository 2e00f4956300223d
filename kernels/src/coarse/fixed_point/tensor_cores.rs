//! The product on a GPU, where a warp keeps the patch in registers for all its sources.
//!
//! A is eight rows of the patch, with the real and imaginary parts of its entries side by side. Of
//! the columns of B, two belong to each source of a group: they give the real and the imaginary
//! parts of its product. In step s of four, lane `4 g + q` has the entries `8 s + 2 q` and the next
//! of row g and of column g, and in the end the sum of row g for source q.

use twisted_clover_site::{
    Complex,
    complex::{Vector, scale, scale_add, zeros},
    format::pick_bytes,
};

use super::factors::{BINADE_CODE, Factors, GROUP, code, joined};
use crate::{
    coarse::binade::Binade,
    gpu::{
        memory::{Access, load_part},
        mma::{self, Bytes, permute_bytes},
        warp::lane,
    },
    layout::patches::{Int8, IntegerRow, SEGMENT},
};

/// The steps along a row.
const STEPS: usize = 4;
/// The sets of eight rows in a patch.
const TILES: usize = 4;

/// Turns four bytes from offset binary into two's complement.
const SIGN_BITS: u32 = 0x8080_8080;

/// The first of a lane's two entries in a step.
#[inline(always)]
fn first_entry(step: usize) -> u32 {
    8 * step as u32 + 2 * (lane() % 4)
}

/// A lane's row of a tile. Those of an adjoint are columns, which are best read side by side.
#[inline(always)]
fn row_of<const ADJOINT: bool>(tile: usize) -> u32 {
    if ADJOINT { lane() / 4 * 4 + tile as u32 } else { lane() / 4 + 8 * tile as u32 }
}

/// A lane's part of a patch, or of its transpose.
struct Matrix {
    /// By digit, tile and step.
    words: [[[u32; STEPS]; TILES]; 2],
    /// The scale of each tile's row; in a transpose, that of each of the lane's entries.
    scales: [f32; 2 * STEPS],
}

impl Matrix {
    const ZERO: Self = Self { words: [[[0; STEPS]; TILES]; 2], scales: [0.0; 2 * STEPS] };

    #[inline(always)]
    unsafe fn load<R: IntegerRow, const TRANSPOSED: bool>(
        factors: Factors,
        access: Access,
    ) -> Self {
        const { assert!(!TRANSPOSED || R::DIGITS == 1, "only a patch of bytes is transposed") };
        // SAFETY: the caller's promise.
        unsafe {
            if TRANSPOSED {
                Self::by_columns(factors, access)
            } else {
                Self::by_rows::<R>(factors, access)
            }
        }
    }

    #[inline(always)]
    unsafe fn by_rows<R: IntegerRow>(
        Factors { patches, patch, .. }: Factors,
        access: Access,
    ) -> Self {
        let mut matrix = Self::ZERO;
        let entry_bytes = 2 * R::DIGITS;
        for tile in 0..TILES {
            let row = patches.slot::<R>(patch, row_of::<false>(tile));
            for step in 0..STEPS {
                let mut pair = [0_u32; 2];
                let at = row.address_in_whole_pieces(first_entry(step) as usize * entry_bytes);
                // SAFETY: the caller passes a patch of the array, and the pair lies within a piece.
                unsafe { load_part(&mut pair, 0, 2 * entry_bytes, at, access) };
                if R::DIGITS == 1 {
                    matrix.words[0][tile][step] = pair[0] ^ SIGN_BITS;
                } else {
                    matrix.words[0][tile][step] =
                        pick_bytes::<0x7531>(pair[0], pair[1]) ^ SIGN_BITS;
                    matrix.words[1][tile][step] = pick_bytes::<0x6420>(pair[0], pair[1]);
                }
            }
            let at = row.address(SEGMENT * entry_bytes);
            // SAFETY: a row ends with its scale.
            unsafe { load_part(&mut matrix.scales, 4 * tile, 4, at, access) };
        }
        matrix
    }

    #[inline(always)]
    unsafe fn by_columns(Factors { patches, patch, .. }: Factors, access: Access) -> Self {
        let mut matrix = Self::ZERO;
        for step in 0..STEPS {
            let row = |k: usize| patches.slot::<Int8>(patch, first_entry(step) + k as u32);
            let mut rows = [[0_u32; 2]; 2];
            // SAFETY: the caller passes a patch of the array. Four entries from a multiple of four
            // lie within a piece, and the scales of neighbouring rows side by side.
            unsafe {
                for k in 0..2 {
                    let at = row(k).address_in_whole_pieces(2 * row_of::<true>(0) as usize);
                    load_part(&mut rows[k], 0, 8, at, access);
                }
                let at = row(0).address(2 * SEGMENT);
                load_part(&mut matrix.scales, 8 * step, 8, at, access);
            }
            for pair in 0..2 {
                let (upper, lower) = (rows[0][pair], rows[1][pair]);
                matrix.words[0][2 * pair][step] = pick_bytes::<0x5410>(upper, lower) ^ SIGN_BITS;
                matrix.words[0][2 * pair + 1][step] =
                    pick_bytes::<0x7632>(upper, lower) ^ SIGN_BITS;
            }
        }
        matrix
    }

    /// The exact sums of one digit of the lane's row of a tile, for its source.
    #[inline(always)]
    unsafe fn times(&self, digit: usize, tile: usize, columns: &Columns) -> [i32; 2] {
        let row = |step: usize| {
            let word = self.words[digit][tile][step];
            if digit == 0 { Bytes::Signed(word) } else { Bytes::Unsigned(word) }
        };
        let mut sums = [0; 2];
        // SAFETY: the whole warp gets here.
        unsafe {
            for step in 0..STEPS {
                sums = mma::of_bytes(row(step), Bytes::Signed(columns.high[step]), sums);
            }
            sums = [sums[0] << 8, sums[1] << 8];
            for step in 0..STEPS {
                sums = mma::of_bytes(row(step), Bytes::Unsigned(columns.low[step]), sums);
            }
        }
        sums
    }
}

/// A lane's part of the rounded segments of a group.
struct Columns {
    high: [u32; STEPS],
    low: [u32; STEPS],
    /// What a code of 1 stands for, in the source whose sums the lane gets.
    step: f32,
}

impl Columns {
    /// A number x enters as `(re, -im)` and as `(im, re)`; for a matrix that is to be conjugated, as
    /// `(re, im)` and `(im, -re)`.
    #[inline(always)]
    unsafe fn rounded<const CONJUGATE: bool>(values: &Vector<f32, { 2 * STEPS }>) -> Self {
        // SAFETY: the whole warp gets here.
        let (own, of_sums) = unsafe {
            let own = Binade::LEAST.with(values).across::<4>();
            (own, own.of_lane(8 * (lane() % 4)))
        };
        let gain = own.gain(BINADE_CODE);
        let is_imaginary = lane() & 4 != 0;
        let re_gain = if CONJUGATE && is_imaginary { -gain } else { gain };
        let im_gain = if CONJUGATE || is_imaginary { gain } else { -gain };
        let order = if is_imaginary { 0x1054 } else { 0x5410 };
        let codes =
            |z: Complex<f32>| permute_bytes(code(z.re, re_gain), code(z.im, im_gain), order);

        let mut columns =
            Self { high: [0; STEPS], low: [0; STEPS], step: of_sums.step(BINADE_CODE) };
        for step in 0..STEPS {
            let (first, second) = (codes(values[2 * step]), codes(values[2 * step + 1]));
            columns.high[step] = pick_bytes::<0x7531>(first, second);
            columns.low[step] = pick_bytes::<0x6420>(first, second);
        }
        columns
    }
}

/// A lane's part of a segment of sums for each of its warp's sources.
pub(crate) struct Sums<const GROUPS: usize>([Vector<f32, TILES>; GROUPS]);

impl<const GROUPS: usize> Sums<GROUPS> {
    pub(crate) const ZERO: Self = Self([zeros(); GROUPS]);

    /// Adds the product of the patch, or of its adjoint. The whole warp must make the same call.
    #[inline(always)]
    pub(crate) unsafe fn add<R: IntegerRow, const ADJOINT: bool>(&mut self, factors: Factors) {
        let Factors { input, sources: [first, last], .. } = factors;
        let mut inputs = [zeros(); GROUPS];
        // SAFETY: the caller passes a patch of the array, and a segment that its sources have.
        unsafe {
            for group in 0..GROUPS {
                let source = (first + (GROUP * group) as u32 + lane() / 8).min(last);
                for step in 0..STEPS {
                    [inputs[group][2 * step], inputs[group][2 * step + 1]] =
                        input.load(source, first_entry(step));
                }
            }
            // The assembler moves no load across this branch, so all of them wait together.
            let matrix = if factors.is_streamed {
                Matrix::load::<R, ADJOINT>(factors, Access::Streaming)
            } else {
                Matrix::load::<R, ADJOINT>(factors, Access::ReadOnly)
            };
            for group in 0..GROUPS {
                let mut values = inputs[group];
                if ADJOINT {
                    for k in 0..2 * STEPS {
                        values[k] = scale(matrix.scales[k], values[k]);
                    }
                }
                let columns = Columns::rounded::<ADJOINT>(&values);
                let step = columns.step;
                for tile in 0..TILES {
                    let mut exact = [[0; 2]; 2];
                    for digit in 0..R::DIGITS {
                        exact[digit] = matrix.times(digit, tile, &columns);
                    }
                    let factor = if ADJOINT { step } else { step * matrix.scales[tile] };
                    let sum = &mut self.0[group][tile];
                    *sum = scale_add(factor, joined(R::DIGITS, exact), *sum);
                }
            }
        }
    }

    /// Gives `take` the source, the place in its segment and the value of each of this lane's sums.
    #[inline(always)]
    pub(crate) fn for_each<const ADJOINT: bool>(
        &self,
        mut take: impl FnMut(u32, u32, Complex<f32>),
    ) {
        for group in 0..GROUPS {
            for tile in 0..TILES {
                let source = (GROUP * group) as u32 + lane() % 4;
                take(source, row_of::<ADJOINT>(tile), self.0[group][tile]);
            }
        }
    }
}
