//! How the smoother stores a site's eight links and its `T⁻¹`.
//!
//! The two links of a direction lie in the two lanes, the backward one as its adjoint. So do the two
//! chiralities of `T⁻¹ = A - i γ5 B`, where `A = C (C² + a²)⁻¹` and `B = a (C² + a²)⁻¹` are Hermitian.

use bytemuck::{Pod, Zeroable, must_cast};
use twisted_clover_site::{
    Arithmetic, Complex,
    clover::{CloverBlock, Hermitian},
    color::{ColorMatrix, ColorVector},
    complex::{quarter_turns, scale, scale_add, zeros},
    half2::{Half2, to_bytes},
    spinor::HalfSpinor,
};

use crate::variant::SmootherForm;

/// A and B of one chirality, for a twist that is not negative.
#[derive(Clone, Copy)]
pub(crate) struct InverseParts {
    pub(crate) hermitian: CloverBlock<f32>,
    pub(crate) twisted: CloverBlock<f32>,
}

/// The forward link of a direction, and the adjoint of the backward one.
pub(crate) type LinkPair = [ColorMatrix<f32>; 2];

pub(crate) trait Form {
    /// The words of one direction.
    type Direction: Pod;
    type Inverse: Pod;

    fn pack_links(pair: &LinkPair) -> Self::Direction;
    fn links(words: &Self::Direction) -> ColorMatrix<Half2>;

    /// Also gives the mean square of the error that it leaves in a row, for the worse chirality.
    fn pack_inverse(parts: &[InverseParts; 2]) -> (Self::Inverse, f32);

    /// `weight (A - i sign B) v`, for each of `vectors`.
    fn apply_inverse<const N: usize>(
        words: &Self::Inverse,
        weight: Half2,
        sign: Half2,
        vectors: &mut [HalfSpinor<Half2>; N],
    );
}

impl SmootherForm {
    /// The bytes of a site's links.
    pub const fn link_bytes(self) -> usize {
        match self {
            Self::Rough => size_of::<[<Rough as Form>::Direction; 4]>(),
            Self::Precise => size_of::<[<Precise as Form>::Direction; 4]>(),
        }
    }

    /// The bytes of a site's `T⁻¹`.
    pub const fn inverse_bytes(self) -> usize {
        match self {
            Self::Rough => size_of::<<Rough as Form>::Inverse>(),
            Self::Precise => size_of::<<Precise as Form>::Inverse>(),
        }
    }
}

/// Two rows of each link in 8 bits. A in 8 bits too, apart from the mean of its diagonal, and B as a
/// multiple of A. With 4 bits for A, the test vectors are so poor that a solve takes twice the steps.
pub(crate) struct Rough;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct RoughInverse {
    bytes: [u32; 18],
    /// The mean of A's diagonal, the unit of `bytes`, and B over A.
    factors: [u32; 3],
}

impl Form for Rough {
    type Direction = [u32; 6];
    type Inverse = RoughInverse;

    #[inline(always)]
    fn pack_links([forward, backward]: &LinkPair) -> [u32; 6] {
        let mut words = [0; 6];
        for k in 0..6 {
            let (a, b) = (forward.0[k], backward.0[k]);
            words[k] = to_bytes([[a.re, b.re], [a.im, b.im]]);
        }
        words
    }

    #[inline(always)]
    fn links(words: &[u32; 6]) -> ColorMatrix<Half2> {
        let mut entries = [[Half2::ZERO; 2]; 6];
        for k in 0..6 {
            entries[k] = Half2::from_bytes(words[k]);
        }
        let [first, second]: [ColorVector<Half2>; 2] = must_cast(entries);
        ColorMatrix::from_two_rows(first, second)
    }

    #[inline(always)]
    fn pack_inverse(parts: &[InverseParts; 2]) -> (RoughInverse, f32) {
        let mut codes = [[0.0; 2]; 36];
        let [mut means, mut units, mut ratios] = [[0.0; 2]; 3];
        for side in 0..2 {
            let InverseParts { hermitian, twisted } = &parts[side];
            let (mut trace, mut overlap, mut norm) = (0.0, 0.0, 0.0);
            for k in 0..36 {
                trace += if k < 6 { hermitian.0[k] } else { 0.0 };
                overlap += hermitian.0[k] * twisted.0[k];
                norm += hermitian.0[k] * hermitian.0[k];
            }
            let rest = hermitian.plus_diagonal(-trace / 6.0);
            let unit = rest.largest().max(f32::MIN_POSITIVE) * (128.0 / 127.0);
            (means[side], units[side], ratios[side]) =
                (trace / 6.0, unit, overlap / norm.max(f32::MIN_POSITIVE));
            for k in 0..36 {
                codes[k][side] = rest.0[k] / unit;
            }
        }
        let factors =
            [Half2::saturating(means), Half2::saturating(units), Half2::saturating(ratios)];
        let mut words = RoughInverse { bytes: [0; 18], factors: Half2::pack(&factors) };
        for word in 0..18 {
            words.bytes[word] = to_bytes([codes[2 * word], codes[2 * word + 1]]);
        }
        (words, words.error_squared(parts))
    }

    #[inline(always)]
    fn apply_inverse<const N: usize>(
        words: &RoughInverse,
        weight: Half2,
        sign: Half2,
        vectors: &mut [HalfSpinor<Half2>; N],
    ) {
        let [mean, unit, ratio] = Half2::unpack(&words.factors);
        let (mean, unit, twist) = (weight * mean, weight * unit, -(sign * ratio));
        let rest = words.rest();
        for n in 0..N {
            let image = rest.apply(&vectors[n]);
            for k in 0..6 {
                let untwisted = scale_add(unit, image[k], scale(mean, vectors[n][k]));
                vectors[n][k] = scale_add(twist, quarter_turns(1, untwisted), untwisted);
            }
        }
    }
}

impl RoughInverse {
    /// A without its mean, in units.
    #[inline(always)]
    fn rest(&self) -> CloverBlock<Half2> {
        let mut values = [[Half2::ZERO; 2]; 18];
        for word in 0..18 {
            values[word] = Half2::from_bytes(self.bytes[word]);
        }
        Hermitian(must_cast(values))
    }

    #[inline(always)]
    fn error_squared(&self, parts: &[InverseParts; 2]) -> f32 {
        let [means, units, ratios] = Half2::unpack(&self.factors);
        let rest = self.rest();
        let mut sums = [0.0_f32; 2];
        for side in 0..2 {
            for k in 0..36 {
                let mean = if k < 6 { means.lanes()[side] } else { 0.0 };
                let stored = mean + units.lanes()[side] * rest.0[k].lanes()[side];
                let in_a = stored - parts[side].hermitian.0[k];
                let in_b = ratios.lanes()[side] * stored - parts[side].twisted.0[k];
                // An entry off the diagonal lies in two of the six rows.
                sums[side] += (in_a * in_a + in_b * in_b) / if k < 6 { 6.0 } else { 3.0 };
            }
        }
        if (sums[0] + sums[1]).is_nan() { f32::INFINITY } else { sums[0].max(sums[1]) }
    }
}

/// Whole links, A and B, all in binary16.
pub(crate) struct Precise;

impl Form for Precise {
    type Direction = [u32; 18];
    type Inverse = [[u32; 36]; 2];

    #[inline(always)]
    fn pack_links([forward, backward]: &LinkPair) -> [u32; 18] {
        let mut entries = zeros::<Half2, 9>();
        for k in 0..9 {
            let (a, b) = (forward.0[k], backward.0[k]);
            entries[k] =
                Complex::new(Half2::saturating([a.re, b.re]), Half2::saturating([a.im, b.im]));
        }
        Half2::pack(&must_cast(entries))
    }

    #[inline(always)]
    fn links(words: &[u32; 18]) -> ColorMatrix<Half2> {
        ColorMatrix(must_cast(Half2::unpack(words)))
    }

    #[inline(always)]
    fn pack_inverse([upper, lower]: &[InverseParts; 2]) -> (Self::Inverse, f32) {
        let [mut hermitian, mut twisted] = [[Half2::ZERO; 36]; 2];
        for k in 0..36 {
            hermitian[k] = Half2::saturating([upper.hermitian.0[k], lower.hermitian.0[k]]);
            twisted[k] = Half2::saturating([upper.twisted.0[k], lower.twisted.0[k]]);
        }
        ([Half2::pack(&hermitian), Half2::pack(&twisted)], 0.0)
    }

    #[inline(always)]
    fn apply_inverse<const N: usize>(
        [hermitian, twisted]: &Self::Inverse,
        weight: Half2,
        sign: Half2,
        vectors: &mut [HalfSpinor<Half2>; N],
    ) {
        for n in 0..N {
            let untwisted = Hermitian(Half2::unpack(hermitian)).apply(&vectors[n]);
            let turned = Hermitian(Half2::unpack(twisted)).apply(&vectors[n]);
            for k in 0..6 {
                let image = scale_add(-sign, quarter_turns(1, turned[k]), untwisted[k]);
                vectors[n][k] = scale(weight, image);
            }
        }
    }
}
