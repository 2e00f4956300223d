//! IEEE 754 binary64 arithmetic on integers alone, after ALICE O2's `binary64_detail`.
//!
//! [`SoftF64`] is the number type. The `const fn`s beneath it take and return the bits of an `f64`.
//!
//! Every result is correctly rounded, to nearest with ties to even. Subnormals and signed zeros are
//! kept. There are no other rounding modes and no exception flags. NaNs follow ARM64: an invalid
//! operation gives [`DEFAULT_NAN`], and a NaN operand is passed on by [`choose_nan`]. Other hardware
//! chooses differently, so compare NaN results by class and all others by bits.
//!
//! ```
//! use twisted_clover_primitives::soft;
//!
//! const THIRD: u64 = soft::div(soft::from_u32(1), soft::from_u32(3));
//! assert_eq!(THIRD, 0x3FD5_5555_5555_5555);
//! ```

mod arithmetic;
mod convert;
mod format;
mod integer;
mod number;

pub use arithmetic::{add, compare, div, mul, mul_add, sqrt, sub};
pub use convert::{from_f32, from_i32, from_u32, to_f32};
pub use format::{DEFAULT_NAN, choose_nan, round_pack};
pub use integer::{
    leading_zeros_u32, leading_zeros_u64, mul_high_i64, mul_high_u64, shift_right_sticky,
};
pub use number::SoftF64;
