//! The product within one thread, on *pieces* of eight entries of a row. A thread that holds some can
//! read them by rows and by columns alike.

use bytemuck::{Pod, Zeroable};
use twisted_clover_site::{
    Complex,
    complex::{Vector, scale_add},
    format::pick_bytes,
};

use super::factors::{BINADE_CODE, SIGN_BITS, code};
use crate::{
    coarse::binade::Binade,
    gpu::{
        dot::add_pair_product,
        memory::{Access, load_part},
    },
    layout::tiles::Slot,
};

/// The entries of a piece.
pub(crate) const PIECE: usize = 8;

/// Entries of a row in 8 bits, without their scale.
#[derive(Clone, Copy)]
pub(crate) struct Piece([u32; PIECE / 2]);

impl Piece {
    pub(crate) const ZERO: Self = Self([0; PIECE / 2]);

    /// The piece with this `number` in a row.
    #[inline(always)]
    pub(crate) unsafe fn load(row: Slot, number: u32, access: Access) -> Self {
        let mut words = [0_u32; PIECE / 2];
        let address = row.address_in_whole_pieces(number as usize * size_of::<Self>());
        // SAFETY: the caller passes a piece of a row in 8 bits.
        unsafe { load_part(&mut words, 0, size_of::<Self>(), address, access) };
        for word in 0..PIECE / 2 {
            words[word] ^= SIGN_BITS;
        }
        Self(words)
    }

    /// Adds one entry times a number, which is given by its [`Codes::pairs`].
    #[inline(always)]
    fn add_product(&self, entry: usize, pairs: [Word; 2], sums: &mut [i32; 2]) {
        let word = self.0[entry / 2];
        for part in 0..2 {
            sums[part] = match entry % 2 {
                0 => add_pair_product::<0>(pairs[part].0, word, sums[part]),
                _ => add_pair_product::<1>(pairs[part].0, word, sums[part]),
            };
        }
    }
}

/// The codes of a number in 16-bit fixed point: the real part in the low half.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(transparent)]
pub(crate) struct Word(u32);

impl Word {
    /// One of some numbers that have this `binade`.
    #[inline(always)]
    pub(crate) fn rounded(value: Complex<f32>, binade: Binade) -> Self {
        let gain = binade.gain(BINADE_CODE);
        Self::of(code(value.re, gain), code(value.im, gain))
    }

    /// What a code of 1 then stands for.
    #[inline(always)]
    pub(crate) fn step(binade: Binade) -> f32 {
        binade.step(BINADE_CODE)
    }

    #[inline(always)]
    pub(crate) fn codes(self) -> Complex<f32> {
        Complex::new(((self.0 << 16) as i32 >> 16) as f32, (self.0 as i32 >> 16) as f32)
    }

    #[inline(always)]
    fn of(re: u32, im: u32) -> Self {
        Self(pick_bytes::<0x5410>(re, im))
    }
}

/// Eight numbers in 16-bit fixed point, for entries that are or are not to be conjugated.
#[derive(Clone, Copy)]
pub(crate) struct Codes<const CONJUGATE: bool> {
    /// What an entry's two bytes are multiplied by, for the real and the imaginary part of its product.
    pairs: [[Word; 2]; PIECE],
    /// What a code of 1 stands for.
    step: f32,
}

impl<const CONJUGATE: bool> Codes<CONJUGATE> {
    #[inline(always)]
    pub(crate) fn rounded(values: &Vector<f32, PIECE>) -> Self {
        let binade = Binade::LEAST.with(values);
        let gain = binade.gain(BINADE_CODE);
        let mut pairs = [[Word(0); 2]; PIECE];
        for k in 0..PIECE {
            let (re, im) = (code(values[k].re, gain), code(values[k].im, gain));
            pairs[k] = if CONJUGATE {
                [Word::of(re, im), Word::of(im, re.wrapping_neg())]
            } else {
                [Word::of(re, im.wrapping_neg()), Word::of(im, re)]
            };
        }
        Self { pairs, step: Word::step(binade) }
    }
}

impl Codes<false> {
    /// `sum` plus these numbers times the entries of a piece, whose row has this `scale`.
    #[inline(always)]
    pub(crate) fn add_row(&self, piece: &Piece, scale: f32, sum: Complex<f32>) -> Complex<f32> {
        let mut exact = [0; 2];
        for k in 0..PIECE {
            piece.add_product(k, self.pairs[k], &mut exact);
        }
        scale_add(self.step * scale, Complex::new(exact[0] as f32, exact[1] as f32), sum)
    }
}

impl Codes<true> {
    /// The sum of these numbers times the conjugate of one `column` of the pieces.
    #[inline(always)]
    pub(crate) fn times_column(&self, pieces: &[Piece; PIECE], column: usize) -> Complex<f32> {
        let mut exact = [0; 2];
        for k in 0..PIECE {
            pieces[k].add_product(column, self.pairs[k], &mut exact);
        }
        Complex::new(self.step * exact[0] as f32, self.step * exact[1] as f32)
    }
}
