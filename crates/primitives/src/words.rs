//! A plain value seen as 32-bit words, the unit that a shuffle moves.
//!
//! Once the loops are unrolled every index is a constant, and the value stays in registers.

use bytemuck::{Pod, bytes_of, bytes_of_mut};

/// Word `index` of `value`. A last, partial word is padded with zeros.
#[inline(always)]
pub(crate) fn word<T: Pod>(value: &T, index: usize) -> u32 {
    let (whole, tail) = bytes_of(value).as_chunks::<4>();
    let mut padded = [0; 4];
    padded[..tail.len()].copy_from_slice(tail);
    u32::from_ne_bytes(whole.get(index).copied().unwrap_or(padded))
}

/// The value whose words are `word(0)`, `word(1)`, and so on, each asked for once and in order.
#[inline(always)]
pub(crate) fn from_words<T: Pod>(mut word: impl FnMut(usize) -> u32) -> T {
    let mut value = T::zeroed();
    let (whole, tail) = bytes_of_mut(&mut value).as_chunks_mut::<4>();
    for (index, bytes) in whole.iter_mut().enumerate() {
        *bytes = word(index).to_ne_bytes();
    }
    if !tail.is_empty() {
        tail.copy_from_slice(&word(whole.len()).to_ne_bytes()[..tail.len()]);
    }
    value
}

#[cfg(test)]
mod tests {
    use super::*;

    fn assert_survives<const BYTES: usize>() {
        let value: [u8; BYTES] = core::array::from_fn(|index| index as u8 + 1);
        let mut words_moved = 0;
        let copy: [u8; BYTES] = from_words(|index| {
            words_moved += 1;
            word(&value, index)
        });
        assert_eq!((copy, words_moved), (value, BYTES.div_ceil(4)));
    }

    #[test]
    fn a_value_of_any_size_moves_in_the_fewest_words() {
        assert_survives::<0>();
        assert_survives::<1>();
        assert_survives::<2>();
        assert_survives::<4>();
        assert_survives::<6>();
        assert_survives::<16>();
        assert_survives::<19>();
    }
}
