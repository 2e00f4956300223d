//! The encoding of a binary format: classifying, unpacking, and rounding back into it.

use super::integer::{leading_zeros_u64, shift_right_sticky};

/// The result of an invalid operation, such as `0 / 0` or `inf - inf`.
pub const DEFAULT_NAN: u64 = 0x7FF8_0000_0000_0000;

/// The bit of an unpacked significand that holds its leading 1. The bit above takes a carry.
const LEADING_BIT: u32 = 62;

/// The value `significand * 2^exponent`, with its sign.
#[derive(Clone, Copy)]
pub(super) struct Unpacked {
    pub(super) negative: bool,
    pub(super) exponent: i32,
    pub(super) significand: u64,
}

impl Unpacked {
    /// The same non-zero value with its leading 1 at [`LEADING_BIT`].
    #[inline(always)]
    const fn normalised(self) -> Self {
        let zeros = leading_zeros_u64(self.significand);
        Self {
            negative: self.negative,
            exponent: self.exponent + 1 - zeros as i32,
            significand: shift_right_sticky(self.significand << zeros, 1),
        }
    }
}

/// An IEEE 754 binary format whose bits are held at the low end of a `u64`.
#[derive(Clone, Copy)]
pub(super) struct Format {
    exponent_bits: u32,
    fraction_bits: u32,
}

pub(super) const BINARY32: Format = Format { exponent_bits: 8, fraction_bits: 23 };
pub(super) const BINARY64: Format = Format { exponent_bits: 11, fraction_bits: 52 };

impl Format {
    #[inline(always)]
    const fn max_biased_exponent(self) -> i32 {
        (1 << self.exponent_bits) - 1
    }

    #[inline(always)]
    const fn bias(self) -> i32 {
        self.max_biased_exponent() >> 1
    }

    #[inline(always)]
    const fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    #[inline(always)]
    const fn fraction(self, bits: u64) -> u64 {
        bits & ((1 << self.fraction_bits) - 1)
    }

    #[inline(always)]
    pub(super) const fn zero(self, negative: bool) -> u64 {
        (negative as u64) << (self.exponent_bits + self.fraction_bits)
    }

    #[inline(always)]
    pub(super) const fn infinity(self, negative: bool) -> u64 {
        self.zero(negative) | (self.max_biased_exponent() as u64) << self.fraction_bits
    }

    #[inline(always)]
    pub(super) const fn negate(self, bits: u64) -> u64 {
        bits ^ self.zero(true)
    }

    /// The bits without the sign. As integers, these are ordered like the absolute values.
    #[inline(always)]
    pub(super) const fn magnitude(self, bits: u64) -> u64 {
        bits & !self.zero(true)
    }

    #[inline(always)]
    pub(super) const fn is_negative(self, bits: u64) -> bool {
        bits & self.zero(true) != 0
    }

    #[inline(always)]
    pub(super) const fn is_zero(self, bits: u64) -> bool {
        self.magnitude(bits) == 0
    }

    #[inline(always)]
    pub(super) const fn is_finite(self, bits: u64) -> bool {
        self.magnitude(bits) < self.infinity(false)
    }

    #[inline(always)]
    pub(super) const fn is_infinite(self, bits: u64) -> bool {
        self.magnitude(bits) == self.infinity(false)
    }

    #[inline(always)]
    pub(super) const fn is_nan(self, bits: u64) -> bool {
        self.magnitude(bits) > self.infinity(false)
    }

    /// A finite, non-zero value, normalised even if it is subnormal.
    #[inline(always)]
    pub(super) const fn unpack(self, bits: u64) -> Unpacked {
        let biased = (self.magnitude(bits) >> self.fraction_bits) as i32;
        let (biased, implicit_one) = if biased == 0 { (1, 0) } else { (biased, 1) };
        Unpacked {
            negative: self.is_negative(bits),
            exponent: biased - self.bias() - self.fraction_bits as i32,
            significand: implicit_one << self.fraction_bits | self.fraction(bits),
        }
        .normalised()
    }

    /// The nearest value of this format, ties to even. The significand need not be normalised.
    #[inline(always)]
    pub(super) const fn round(self, value: Unpacked) -> u64 {
        if value.significand == 0 {
            return self.zero(value.negative);
        }
        let Unpacked { negative, exponent, mut significand } = value.normalised();
        let mut biased = exponent + LEADING_BIT as i32 + self.bias();
        if biased >= self.max_biased_exponent() {
            return self.infinity(negative);
        }
        if biased < 1 {
            significand = shift_right_sticky(significand, (1 - biased) as u32);
            biased = 1;
        }
        // Adding just under a half rounds up all but ties; the last kept bit decides those.
        let spare_bits = LEADING_BIT - self.fraction_bits;
        let under_half = (1 << (spare_bits - 1)) - 1;
        let rounded = (significand + under_half + (significand >> spare_bits & 1)) >> spare_bits;
        // The leading 1 is added into the exponent field. So a subnormal, which has none, gets
        // exponent 0, and a carry reaches the smallest normal, the next binade or infinity.
        self.zero(negative) | ((((biased - 1) as u64) << self.fraction_bits) + rounded)
    }

    /// `bits`, a value of the format `source`, rounded to this format.
    #[inline(always)]
    pub(super) const fn convert(self, source: Self, bits: u64) -> u64 {
        let negative = source.is_negative(bits);
        if source.is_nan(bits) {
            let top_aligned = source.fraction(bits) << (u64::BITS - source.fraction_bits);
            let payload = top_aligned >> (u64::BITS - self.fraction_bits);
            self.infinity(negative) | self.quiet_bit() | payload
        } else if source.is_infinite(bits) {
            self.infinity(negative)
        } else if source.is_zero(bits) {
            self.zero(negative)
        } else {
            self.round(source.unpack(bits))
        }
    }
}

/// The binary64 value nearest to `significand * 2^(exponent - 1085)`, with the given sign.
///
/// If the leading 1 of `significand` is at bit 62, `exponent` is the biased exponent of the result
/// and the ten lowest bits decide the rounding. Any other significand is normalised first. Bit 0
/// may be [sticky](shift_right_sticky) provided that the significand has 55 bits or more.
///
/// ```
/// # use twisted_clover_primitives::soft::round_pack;
/// assert_eq!(round_pack(false, 1023, 1 << 62), 1.0_f64.to_bits());
/// ```
#[inline]
pub const fn round_pack(negative: bool, exponent: i32, significand: u64) -> u64 {
    // Beyond this every significand overflows or underflows; within it no sum of exponents can.
    const LIMIT: i32 = 1 << 12;
    let limited = match exponent {
        LIMIT.. => LIMIT,
        _ if exponent < -LIMIT => -LIMIT,
        _ => exponent,
    };
    let exponent = limited - BINARY64.bias() - LEADING_BIT as i32;
    BINARY64.round(Unpacked { negative, exponent, significand })
}

/// The NaN that an operation on `operands` returns; `None` if none of them is a NaN.
///
/// It is the first signalling NaN, or else the first quiet one, with its sign and payload kept and
/// its quiet bit set.
#[inline(always)]
pub const fn choose_nan<const N: usize>(operands: [u64; N]) -> Option<u64> {
    let mut first_quiet = None;
    let mut index = 0;
    while index < N {
        let operand = operands[index];
        if BINARY64.is_nan(operand) {
            if operand & BINARY64.quiet_bit() == 0 {
                return Some(operand | BINARY64.quiet_bit());
            }
            if first_quiet.is_none() {
                first_quiet = Some(operand);
            }
        }
        index += 1;
    }
    first_quiet
}
