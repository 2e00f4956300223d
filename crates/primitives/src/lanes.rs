//! Exchange, permute and rotate on short vectors, after Grid's `Exchange`, `Permute` and `Rotate`.
//!
//! A vector has a power of two of lanes, and a lane holds one real or one whole complex number.
//! A *level* names one bit of the lane index, counting from the most significant. Values are only
//! moved, so any `Copy` type will do: `f64`, `f32` and `half::f16` among them.
//!
//! | Layout | Type | Memory order |
//! |---|---|---|
//! | real | `[T; N]` | `x0 x1 ...` |
//! | split complex | [`Split<T, N>`] | `re0 re1 ... im0 im1 ...` |
//! | interleaved complex | [`Interleaved<T, N>`] | `re0 im0 re1 im1 ...` |
//!
//! On the device, the `warp` module does the same with one lane in each thread.

use core::array;

use num_complex::Complex;

/// The lanes of a warp: the widest vector that threads can share through shuffles.
pub const WARP_SIZE: u32 = 32;

/// The bit of the lane index that `level` names in a vector of `width` lanes.
///
/// `None` unless `width` is a power of two and `level < log2(width)`.
#[inline]
const fn level_bit(width: usize, level: usize) -> Option<usize> {
    if width.is_power_of_two() && level < width.trailing_zeros() as usize {
        Some(width >> (level + 1))
    } else {
        None
    }
}

/// [`level_bit`] for `const` blocks, where the panic is a compile error.
pub(crate) const fn required_level_bit(width: usize, level: usize) -> usize {
    level_bit(width, level).expect("the width must be a power of two, and the level below its log2")
}

/// A complex vector that keeps the two parts of each lane together.
pub type Interleaved<T, const N: usize> = [Complex<T>; N];

/// A complex vector stored as all real parts, then all imaginary parts (Grid's "rrii").
///
/// It converts to and from [`Interleaved`].
///
/// ```
/// use twisted_clover_primitives::lanes::{Lanes, Split};
///
/// let vector = Split { re: [0, 1], im: [10, 11] };
/// assert_eq!(vector.permute::<0>(), Split { re: [1, 0], im: [11, 10] });
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(C)]
pub struct Split<T, const N: usize> {
    /// The real part of each lane.
    pub re: [T; N],
    /// The imaginary part of each lane.
    pub im: [T; N],
}

/// A vector whose lanes can be rearranged. Another layout need only say how to read and fill them.
pub trait Lanes: Copy {
    /// What one lane holds.
    type Lane;

    /// The number of lanes, a power of two.
    const WIDTH: usize;

    /// The vector with `lane(i)` in lane `i`. It may ask for a lane more than once.
    fn from_lanes(lane: impl Fn(usize) -> Self::Lane) -> Self;

    /// The value in lane `index` modulo the width.
    fn lane(&self, index: usize) -> Self::Lane;

    /// Swaps "which vector" with the lane bit that `LEVEL` names.
    ///
    /// The first result holds the lanes of both inputs whose bit is clear, the second those whose
    /// bit is set. Exchanging the results at the same level gives the inputs back.
    ///
    /// ```
    /// use twisted_clover_primitives::lanes::Lanes;
    ///
    /// let (a, b) = ([0, 1, 2, 3], [10, 11, 12, 13]);
    /// assert_eq!(a.exchange::<0>(b), ([0, 1, 10, 11], [2, 3, 12, 13]));
    /// assert_eq!(a.exchange::<1>(b), ([0, 10, 2, 12], [1, 11, 3, 13]));
    /// ```
    ///
    /// A level too high for the width does not compile:
    ///
    /// ```compile_fail,E0080
    /// # use twisted_clover_primitives::lanes::Lanes;
    /// [0, 1, 2, 3].exchange::<2>([10, 11, 12, 13]);
    /// ```
    ///
    /// Nor does a width that is not a power of two:
    ///
    /// ```compile_fail,E0080
    /// # use twisted_clover_primitives::lanes::Lanes;
    /// [0; 6].exchange::<0>([1; 6]);
    /// ```
    #[inline(always)]
    #[must_use]
    fn exchange<const LEVEL: usize>(self, other: Self) -> (Self, Self) {
        exchange_bit(self, other, const { required_level_bit(Self::WIDTH, LEVEL) })
    }

    /// [`exchange`](Self::exchange) at level 0, for 2 lanes or more.
    #[inline(always)]
    #[must_use]
    fn exchange0(self, other: Self) -> (Self, Self) {
        self.exchange::<0>(other)
    }

    /// [`exchange`](Self::exchange) at level 1, for 4 lanes or more.
    #[inline(always)]
    #[must_use]
    fn exchange1(self, other: Self) -> (Self, Self) {
        self.exchange::<1>(other)
    }

    /// [`exchange`](Self::exchange) at level 2, for 8 lanes or more.
    #[inline(always)]
    #[must_use]
    fn exchange2(self, other: Self) -> (Self, Self) {
        self.exchange::<2>(other)
    }

    /// [`exchange`](Self::exchange) at level 3, for 16 lanes or more.
    #[inline(always)]
    #[must_use]
    fn exchange3(self, other: Self) -> (Self, Self) {
        self.exchange::<3>(other)
    }

    /// [`exchange`](Self::exchange) at a run-time level; `None` if the width has no such level.
    #[inline(always)]
    #[must_use]
    fn checked_exchange(self, other: Self, level: usize) -> Option<(Self, Self)> {
        level_bit(Self::WIDTH, level).map(|bit| exchange_bit(self, other, bit))
    }

    /// Swaps each lane with the one that differs from it in the bit that `LEVEL` names.
    ///
    /// ```
    /// # use twisted_clover_primitives::lanes::Lanes;
    /// assert_eq!([0, 1, 2, 3, 4, 5, 6, 7].permute::<1>(), [2, 3, 0, 1, 6, 7, 4, 5]);
    /// ```
    ///
    /// ```compile_fail,E0080
    /// # use twisted_clover_primitives::lanes::Lanes;
    /// [0, 1, 2, 3, 4, 5, 6, 7].permute::<3>();
    /// ```
    #[inline(always)]
    #[must_use]
    fn permute<const LEVEL: usize>(self) -> Self {
        permute_bit(self, const { required_level_bit(Self::WIDTH, LEVEL) })
    }

    /// [`permute`](Self::permute) at a run-time level; `None` if the width has no such level.
    #[inline(always)]
    #[must_use]
    fn checked_permute(self, level: usize) -> Option<Self> {
        level_bit(Self::WIDTH, level).map(|bit| permute_bit(self, bit))
    }

    /// Gives lane `i` the value of lane `i + count`, modulo the width. Every layout counts lanes.
    ///
    /// ```
    /// # use twisted_clover_primitives::lanes::Lanes;
    /// assert_eq!([0, 1, 2, 3].rotate(1), [1, 2, 3, 0]);
    /// ```
    #[inline(always)]
    #[must_use]
    fn rotate(self, count: usize) -> Self {
        Self::from_lanes(|index| self.lane(index + count % Self::WIDTH))
    }
}

#[inline(always)]
fn exchange_bit<V: Lanes>(a: V, b: V, bit: usize) -> (V, V) {
    let source = |index: usize| if index & bit == 0 { &a } else { &b };
    (
        V::from_lanes(|index| source(index).lane(index & !bit)),
        V::from_lanes(|index| source(index).lane(index | bit)),
    )
}

#[inline(always)]
fn permute_bit<V: Lanes>(vector: V, bit: usize) -> V {
    V::from_lanes(|index| vector.lane(index ^ bit))
}

impl<T: Copy, const N: usize> Lanes for [T; N] {
    type Lane = T;

    const WIDTH: usize = N;

    #[inline(always)]
    fn from_lanes(lane: impl Fn(usize) -> T) -> Self {
        array::from_fn(lane)
    }

    #[inline(always)]
    fn lane(&self, index: usize) -> T {
        const { assert!(N.is_power_of_two(), "the width must be a power of two") };
        self[index % N]
    }
}

impl<T: Copy, const N: usize> Lanes for Split<T, N> {
    type Lane = Complex<T>;

    const WIDTH: usize = N;

    #[inline(always)]
    fn from_lanes(lane: impl Fn(usize) -> Complex<T>) -> Self {
        Self { re: array::from_fn(|i| lane(i).re), im: array::from_fn(|i| lane(i).im) }
    }

    #[inline(always)]
    fn lane(&self, index: usize) -> Complex<T> {
        Complex::new(self.re.lane(index), self.im.lane(index))
    }
}

impl<T: Copy, const N: usize> From<Interleaved<T, N>> for Split<T, N> {
    #[inline(always)]
    fn from(vector: Interleaved<T, N>) -> Self {
        Self::from_lanes(|index| vector.lane(index))
    }
}

impl<T: Copy, const N: usize> From<Split<T, N>> for Interleaved<T, N> {
    #[inline(always)]
    fn from(vector: Split<T, N>) -> Self {
        Self::from_lanes(|index| vector.lane(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_power_of_two_has_levels() {
        assert_eq!([level_bit(0, 0), level_bit(1, 0), level_bit(6, 0)], [None; 3]);
        assert_eq!(
            [level_bit(32, 0), level_bit(32, 4), level_bit(32, 5)],
            [Some(16), Some(1), None]
        );
    }
}
