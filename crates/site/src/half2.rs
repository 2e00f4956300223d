//! Two binary16 numbers side by side, which a GPU multiplies and adds in one instruction.
//!
//! The CPU holds them as two `f32`, and rounds only when they are packed.

use core::ops::{Add, Mul, Neg};

use bytemuck::{Pod, Zeroable};

use crate::Arithmetic;
#[cfg(target_arch = "nvptx64")]
use crate::format::pick_bytes;

/// Two *lanes*. Arithmetic acts on each alone.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct Half2(
    #[cfg(target_arch = "nvptx64")] u32,
    #[cfg(not(target_arch = "nvptx64"))] [f32; 2],
);

/// The largest finite binary16.
pub const LARGEST_HALF: f32 = 65504.0;

/// A byte b stands for `(b - 127) / 128`, so that 0 and 1 are exact.
const BYTE_ZERO: f32 = 127.0;
const BYTE_ONE: f32 = 128.0;

/// One instruction on whole words.
#[cfg(target_arch = "nvptx64")]
macro_rules! instruction {
    ($text:literal, $($operand:expr),+) => {{
        let word;
        // SAFETY: the instruction touches only its operands.
        unsafe {
            core::arch::asm!($text, out(reg32) word, $(in(reg32) $operand,)+ options(pure, nomem, nostack));
        }
        Half2(word)
    }};
}

#[cfg(target_arch = "nvptx64")]
impl Half2 {
    /// 1024 in both lanes. An integer in its low bits adds to it, and so needs no conversion.
    const TWO_TO_10: u32 = 0x6400_6400;

    /// The nearest to these values.
    #[inline(always)]
    pub fn new([first, second]: [f32; 2]) -> Self {
        instruction!(
            "{{ .reg .b16 a, b; cvt.rn.f16.f32 a, {1}; cvt.rn.f16.f32 b, {2}; mov.b32 {0}, {{a, b}}; }}",
            first,
            second
        )
    }

    /// As [`Self::new`], for numbers that the compiler knows.
    #[inline(always)]
    pub const fn constant([first, second]: [f32; 2]) -> Self {
        let first = half::f16::from_f32_const(first).to_bits() as u32;
        Self(first | (half::f16::from_f32_const(second).to_bits() as u32) << 16)
    }

    /// The values.
    #[inline(always)]
    pub fn lanes(self) -> [f32; 2] {
        let values = <half::f16 as crate::format::Code>::decode(self.0);
        [values.re, values.im]
    }

    /// One lane in both, which the instruction that reads it does for nothing.
    #[inline(always)]
    pub fn broadcast(self, lane: usize) -> Self {
        match lane {
            0 => instruction!(
                "{{ .reg .b16 a, b; mov.b32 {{a, b}}, {1}; mov.b32 {0}, {{a, a}}; }}",
                self.0
            ),
            _ => instruction!(
                "{{ .reg .b16 a, b; mov.b32 {{a, b}}, {1}; mov.b32 {0}, {{b, b}}; }}",
                self.0
            ),
        }
    }

    /// With the lanes exchanged.
    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self(pick_bytes::<0x1032>(self.0, self.0))
    }

    /// The first lanes of both, and their second lanes.
    #[inline(always)]
    pub fn transposed([a, b]: [Self; 2]) -> [Self; 2] {
        [Self(pick_bytes::<0x5410>(a.0, b.0)), Self(pick_bytes::<0x7632>(a.0, b.0))]
    }

    /// The values of stored words.
    #[inline(always)]
    pub fn unpack<const N: usize>(words: &[u32; N]) -> [Self; N] {
        bytemuck::cast(*words)
    }

    /// The words that store these values.
    #[inline(always)]
    pub fn pack<const N: usize>(values: &[Self; N]) -> [u32; N] {
        bytemuck::cast(*values)
    }

    /// The reverse of [`to_bytes`].
    #[inline(always)]
    pub fn from_bytes(word: u32) -> [Self; 2] {
        let step = const { Self::constant([1.0 / BYTE_ONE; 2]) };
        let offset = const { Self::constant([-(1024.0 + BYTE_ZERO) / BYTE_ONE; 2]) };
        [
            Self(pick_bytes::<0x5150>(word, Self::TWO_TO_10)).mul_add(step, offset),
            Self(pick_bytes::<0x5352>(word, Self::TWO_TO_10)).mul_add(step, offset),
        ]
    }
}

#[cfg(not(target_arch = "nvptx64"))]
impl Half2 {
    /// The nearest to these values.
    #[inline(always)]
    pub fn new(lanes: [f32; 2]) -> Self {
        Self(lanes)
    }

    /// As [`Self::new`], for numbers that the compiler knows.
    #[inline(always)]
    pub const fn constant(lanes: [f32; 2]) -> Self {
        Self(lanes)
    }

    /// The values.
    #[inline(always)]
    pub fn lanes(self) -> [f32; 2] {
        self.0
    }

    /// One lane in both.
    #[inline(always)]
    pub fn broadcast(self, lane: usize) -> Self {
        Self([self.0[lane]; 2])
    }

    /// With the lanes exchanged.
    #[inline(always)]
    pub fn swapped(self) -> Self {
        Self([self.0[1], self.0[0]])
    }

    /// The first lanes of both, and their second lanes.
    #[inline(always)]
    pub fn transposed([a, b]: [Self; 2]) -> [Self; 2] {
        [Self([a.0[0], b.0[0]]), Self([a.0[1], b.0[1]])]
    }

    /// The values of stored words.
    #[inline(always)]
    pub fn unpack<const N: usize>(words: &[u32; N]) -> [Self; N] {
        use half::slice::HalfFloatSliceExt;

        let mut values = [Self::ZERO; N];
        let halves: &[half::f16] = bytemuck::cast_slice(words);
        halves.convert_to_f32_slice(bytemuck::cast_slice_mut(&mut values));
        values
    }

    /// The words that store these values.
    #[inline(always)]
    pub fn pack<const N: usize>(values: &[Self; N]) -> [u32; N] {
        use half::slice::HalfFloatSliceExt;

        let mut words = [0; N];
        let halves: &mut [half::f16] = bytemuck::cast_slice_mut(&mut words);
        halves.convert_from_f32_slice(bytemuck::cast_slice(values));
        words
    }

    /// The reverse of [`to_bytes`].
    #[inline(always)]
    pub fn from_bytes(word: u32) -> [Self; 2] {
        let value = |k: u32| ((word >> (8 * k) & 0xFF) as f32 - BYTE_ZERO) / BYTE_ONE;
        [Self([value(0), value(1)]), Self([value(2), value(3)])]
    }
}

impl Half2 {
    /// The nearest to `value`, in both lanes.
    #[inline(always)]
    pub fn splat(value: f32) -> Self {
        Self::new([value; 2])
    }

    /// As [`Self::new`], with the largest finite number in place of any beyond it.
    #[inline(always)]
    pub fn saturating([first, second]: [f32; 2]) -> Self {
        Self::new([
            first.clamp(-LARGEST_HALF, LARGEST_HALF),
            second.clamp(-LARGEST_HALF, LARGEST_HALF),
        ])
    }
}

/// The lanes of two numbers from `-127 / 128` to 1, in 8 bits each.
#[inline(always)]
pub fn to_bytes(values: [[f32; 2]; 2]) -> u32 {
    let mut word = 0;
    for k in 0..4 {
        let code = (values[k / 2][k % 2] * BYTE_ONE + BYTE_ZERO).clamp(0.0, 255.0);
        word |= ((code + 0.5) as u32) << (8 * k);
    }
    word
}

impl Add for Half2 {
    type Output = Self;

    #[inline(always)]
    fn add(self, other: Self) -> Self {
        core::cfg_select! {
            target_arch = "nvptx64" => instruction!("add.rn.f16x2 {}, {}, {};", self.0, other.0),
            _ => Self([self.0[0] + other.0[0], self.0[1] + other.0[1]]),
        }
    }
}

impl Mul for Half2 {
    type Output = Self;

    #[inline(always)]
    fn mul(self, other: Self) -> Self {
        core::cfg_select! {
            target_arch = "nvptx64" => instruction!("mul.rn.f16x2 {}, {}, {};", self.0, other.0),
            _ => Self([self.0[0] * other.0[0], self.0[1] * other.0[1]]),
        }
    }
}

impl Neg for Half2 {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        core::cfg_select! {
            target_arch = "nvptx64" => instruction!("neg.f16x2 {}, {};", self.0),
            _ => Self([-self.0[0], -self.0[1]]),
        }
    }
}

impl Arithmetic for Half2 {
    const ZERO: Self = Self::constant([0.0; 2]);

    #[inline(always)]
    fn mul_add(self, b: Self, c: Self) -> Self {
        core::cfg_select! {
            target_arch = "nvptx64" => instruction!("fma.rn.f16x2 {}, {}, {}, {};", self.0, b.0, c.0),
            _ => Self([self.0[0].mul_add(b.0[0], c.0[0]), self.0[1].mul_add(b.0[1], c.0[1])]),
        }
    }
}
