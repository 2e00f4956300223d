//! Storage formats: how reals are held in memory. A format only decodes and encodes.

use bytemuck::Pod;
use half::f16;

use crate::{
    Arithmetic, Complex, Number, Real,
    complex::{Vector, VectorOps, zeros},
};

/// A way to store complex numbers.
pub trait Format: Copy + 'static {
    /// The type that arithmetic on this format uses.
    type Real: Real;
    /// Two stored reals.
    type Pair: Pod;
    /// What is stored beside the pairs of a site to scale them; `()` if nothing is.
    type Scale: Pod;

    /// What the largest magnitude of a site decodes to, or 1 for a format without a scale.
    const FULL_SCALE: Self::Real;
    /// The reciprocal of [`Self::FULL_SCALE`].
    const STEP: Self::Real;

    /// What [`Self::decode_biased`] adds to each real.
    const BIAS: Self::Real;
    /// Whether that is not zero.
    const IS_BIASED: bool;

    /// A pair, not yet scaled, plus [`Self::BIAS`].
    fn decode_biased(pair: Self::Pair) -> Complex<Self::Real>;
    /// The nearest pair to `gain value`.
    fn encode(value: Complex<Self::Real>, gain: Self::Real) -> Self::Pair;
    /// The scale for these values, and the gain that encodes them under it.
    fn fit<const N: usize>(values: &Vector<Self::Real, N>) -> (Self::Scale, Self::Real);
    /// The factor between decoded pairs and the values they stand for.
    fn factor(scale: Self::Scale) -> Self::Real;

    /// Pairs, not yet scaled.
    #[inline(always)]
    fn decode_all<const N: usize>(pairs: &[Self::Pair; N]) -> Vector<Self::Real, N> {
        Self::unbiased(&Self::decode_all_biased(pairs), &[Complex::new(Self::BIAS, Self::BIAS); N])
    }

    /// Pairs, not yet scaled, plus [`Self::BIAS`].
    #[inline(always)]
    fn decode_all_biased<const N: usize>(pairs: &[Self::Pair; N]) -> Vector<Self::Real, N> {
        let mut values = zeros();
        for k in 0..N {
            values[k] = Self::decode_biased(pairs[k]);
        }
        values
    }

    /// `values - bias`, or just `values` in a format without a bias.
    #[inline(always)]
    fn unbiased<V: Number, const N: usize>(
        values: &Vector<V, N>,
        bias: &Vector<V, N>,
    ) -> Vector<V, N> {
        if Self::IS_BIASED { values.plus_scaled(-V::ONE, bias) } else { *values }
    }

    /// The nearest pairs to `gain values`.
    #[inline(always)]
    fn encode_all<const N: usize>(
        values: &Vector<Self::Real, N>,
        gain: Self::Real,
    ) -> [Self::Pair; N] {
        let mut pairs = [bytemuck::Zeroable::zeroed(); N];
        for k in 0..N {
            pairs[k] = Self::encode(values[k], gain);
        }
        pairs
    }
}

/// `N` complex numbers as they are stored.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Packed<F: Format, const N: usize> {
    /// The numbers.
    pub pairs: [F::Pair; N],
    /// Their common scale.
    pub scale: F::Scale,
}

// SAFETY: both fields are `Pod`, and `ASSERT_NO_PADDING` holds.
unsafe impl<F: Format, const N: usize> Pod for Packed<F, N> {}
// SAFETY: both fields are `Zeroable`.
unsafe impl<F: Format, const N: usize> bytemuck::Zeroable for Packed<F, N> {}

impl<F: Format, const N: usize> Packed<F, N> {
    /// Stops the build of any code that packs or unpacks a format whose records have padding.
    const ASSERT_NO_PADDING: () = assert!(
        size_of::<Self>() == size_of::<[F::Pair; N]>() + size_of::<F::Scale>(),
        "a record of this format has padding, and so is not plain data"
    );

    /// Rounds `values` to the nearest that the format holds.
    #[inline(always)]
    pub fn pack(values: &Vector<F::Real, N>) -> Self {
        let () = Self::ASSERT_NO_PADDING;
        let (scale, gain) = F::fit(values);
        Self { pairs: F::encode_all(values, gain), scale }
    }

    /// The values.
    #[inline(always)]
    pub fn unpack(&self) -> Vector<F::Real, N> {
        let Unscaled { value, factor } = self.unscaled();
        if size_of::<F::Scale>() == 0 { value } else { value.scaled(factor) }
    }

    /// The values with their scale kept apart, for a caller that can apply it more cheaply.
    #[inline(always)]
    pub fn unscaled(&self) -> Unscaled<Vector<F::Real, N>, F::Real> {
        let () = Self::ASSERT_NO_PADDING;
        Unscaled { value: F::decode_all(&self.pairs), factor: F::factor(self.scale) }
    }
}

/// The quantity `factor value`.
#[derive(Clone, Copy, Debug)]
pub struct Unscaled<V, R> {
    /// The decoded numbers.
    pub value: V,
    /// What they are still to be multiplied by.
    pub factor: R,
}

impl<R: Real> Format for R {
    type Real = R;
    type Pair = Complex<R>;
    type Scale = ();

    const FULL_SCALE: R = R::ONE;
    const STEP: R = R::ONE;
    const BIAS: R = R::ZERO;
    const IS_BIASED: bool = false;

    #[inline(always)]
    fn decode_biased(pair: Complex<R>) -> Complex<R> {
        pair
    }

    #[inline(always)]
    fn encode(value: Complex<R>, _gain: R) -> Complex<R> {
        value
    }

    #[inline(always)]
    fn fit<const N: usize>(_values: &Vector<R, N>) -> ((), R) {
        ((), R::ONE)
    }

    #[inline(always)]
    fn factor((): ()) -> R {
        R::ONE
    }
}

/// A 16-bit code for reals of magnitude up to 32767.
pub trait Code: Copy + 'static {
    /// What [`Self::decode`] adds to each real.
    const BIAS: f32;

    /// The two reals of a word, the first in its low half, plus [`Self::BIAS`].
    fn decode(word: u32) -> Complex<f32>;
    /// The nearest word to `gain value`.
    fn encode(value: Complex<f32>, gain: f32) -> u32;
}

/// 16-bit codes under one `f32` scale.
#[derive(Clone, Copy, Debug)]
pub struct Scaled<C>(core::marker::PhantomData<C>);

/// Sites whose largest magnitude is below this are stored as zero: their gain would overflow.
pub const SMALLEST_SCALED: f32 = 1e-34;

impl<C: Code> Format for Scaled<C> {
    type Real = f32;
    type Pair = u32;
    type Scale = f32;

    const FULL_SCALE: f32 = 32767.0;
    const STEP: f32 = 1.0 / Self::FULL_SCALE;
    const BIAS: f32 = C::BIAS;
    const IS_BIASED: bool = C::BIAS != 0.0;

    #[inline(always)]
    fn decode_biased(pair: u32) -> Complex<f32> {
        C::decode(pair)
    }

    #[inline(always)]
    fn encode(value: Complex<f32>, gain: f32) -> u32 {
        C::encode(value, gain)
    }

    #[inline(always)]
    fn fit<const N: usize>(values: &Vector<f32, N>) -> (f32, f32) {
        let largest = values.largest();
        let gain = Self::FULL_SCALE / largest.larger(SMALLEST_SCALED);
        let scale = largest * Self::STEP;
        (if largest < SMALLEST_SCALED { 0.0 } else { scale }, gain)
    }

    #[inline(always)]
    fn factor(scale: f32) -> f32 {
        scale
    }
}

/// Integers in offset binary. Placed in the low bits of the float 2²³ they convert by one addition,
/// where a GPU's conversion instruction runs at an eighth of that rate.
#[derive(Clone, Copy, Debug)]
pub struct OffsetBinary;

impl OffsetBinary {
    const TWO_TO_23: u32 = 0x4B00_0000;
}

impl Code for OffsetBinary {
    /// The float whose low bits are the code of zero.
    const BIAS: f32 = f32::from_bits(Self::TWO_TO_23 | 0x8000);

    #[inline(always)]
    fn decode(word: u32) -> Complex<f32> {
        let low = f32::from_bits(pick_bytes::<0x7610>(word, Self::TWO_TO_23));
        let high = f32::from_bits(pick_bytes::<0x7632>(word, Self::TWO_TO_23));
        Complex::new(low, high)
    }

    #[inline(always)]
    fn encode(value: Complex<f32>, gain: f32) -> u32 {
        let low = Arithmetic::mul_add(value.re, gain, Self::BIAS).to_bits();
        let high = Arithmetic::mul_add(value.im, gain, Self::BIAS).to_bits();
        pick_bytes::<0x5410>(low, high)
    }
}

/// The word whose bytes are those of `a` (0 to 3) and `b` (4 to 7) that the digits of `DIGITS` name.
/// It is one instruction on a GPU, which the compiler does not find from shifts and masks.
#[inline(always)]
pub fn pick_bytes<const DIGITS: u32>(a: u32, b: u32) -> u32 {
    core::cfg_select! {
        target_arch = "nvptx64" => {
            let word;
            // SAFETY: the instruction touches only its operands.
            unsafe {
                core::arch::asm!(
                    "prmt.b32 {}, {}, {}, {};",
                    out(reg32) word, in(reg32) a, in(reg32) b, const DIGITS,
                    options(pure, nomem, nostack),
                );
            }
            word
        }
        _ => {
            let bytes = u64::from(b) << 32 | u64::from(a);
            let byte = |k: u32| u32::from((bytes >> (8 * (DIGITS >> (4 * k) & 7))) as u8) << (8 * k);
            byte(0) | byte(1) | byte(2) | byte(3)
        }
    }
}

// On the device `half` would convert in software.
impl Code for f16 {
    const BIAS: f32 = 0.0;

    #[inline(always)]
    fn decode(word: u32) -> Complex<f32> {
        core::cfg_select! {
            target_arch = "nvptx64" => {
                let (re, im);
                // SAFETY: the instructions touch only their operands.
                unsafe {
                    core::arch::asm!(
                        "{{ .reg .b16 low, high; mov.b32 {{low, high}}, {word};",
                        "cvt.f32.f16 {re}, low; cvt.f32.f16 {im}, high; }}",
                        word = in(reg32) word, re = out(reg32) re, im = out(reg32) im,
                        options(pure, nomem, nostack),
                    );
                }
                Complex::new(re, im)
            }
            _ => {
                let [re, im]: [f16; 2] = bytemuck::must_cast(word);
                Complex::new(re.to_f32(), im.to_f32())
            }
        }
    }

    #[inline(always)]
    fn encode(value: Complex<f32>, gain: f32) -> u32 {
        let (re, im) = (gain * value.re, gain * value.im);
        core::cfg_select! {
            target_arch = "nvptx64" => {
                let word;
                // SAFETY: the instructions touch only their operands.
                unsafe {
                    core::arch::asm!(
                        "{{ .reg .b16 low, high; cvt.rn.f16.f32 low, {re};",
                        "cvt.rn.f16.f32 high, {im}; mov.b32 {word}, {{low, high}}; }}",
                        word = out(reg32) word, re = in(reg32) re, im = in(reg32) im,
                        options(pure, nomem, nostack),
                    );
                }
                word
            }
            _ => bytemuck::must_cast([f16::from_f32(re), f16::from_f32(im)]),
        }
    }
}
