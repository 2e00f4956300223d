//! Operations as zero-sized types, and compile-time helpers, after rocPRIM's `functional`.
//!
//! ```
//! use twisted_clover_primitives::functor::{BinaryOp, Comparison, Less, Maximum, Plus};
//!
//! fn fold(values: [i32; 3], op: impl BinaryOp<i32>) -> i32 {
//!     op.apply(op.apply(values[0], values[1]), values[2])
//! }
//! assert_eq!(fold([3, 9, 4], Plus), 16);
//! assert_eq!(fold([3, 9, 4], Maximum), 9);
//! assert!(Less.holds(&1.0, &2.0));
//! ```

use core::num::NonZeroU32;
use core::ops::{Add, Mul, Sub};

/// Maps one value to another of its type.
pub trait UnaryOp<T>: Copy {
    /// The image of `value`.
    fn apply(self, value: T) -> T;
}

/// Combines two values into one of the same type.
pub trait BinaryOp<T>: Copy {
    /// The combination of `a` and `b`, in that order.
    fn apply(self, a: T, b: T) -> T;
}

/// A relation between two values.
pub trait Comparison<A: ?Sized, B: ?Sized = A>: Copy {
    /// Whether `a` stands in this relation to `b`.
    fn holds(self, a: &A, b: &B) -> bool;
}

/// Returns its argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Identity;

impl<T> UnaryOp<T> for Identity {
    #[inline(always)]
    fn apply(self, value: T) -> T {
        value
    }
}

macro_rules! binary_ops {
    ($($(#[$doc:meta])* $name:ident: $bound:path = $function:path;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl<T: $bound> BinaryOp<T> for $name {
            #[inline(always)]
            fn apply(self, a: T, b: T) -> T {
                $function(a, b)
            }
        }
    )*};
}

binary_ops! {
    /// The type's own `a + b`. For integers that may overflow, use [`core::num::Wrapping`].
    Plus: Add<Output = T> = Add::add;
    /// The type's own `a - b`.
    Minus: Sub<Output = T> = Sub::sub;
    /// The type's own `a * b`.
    Multiplies: Mul<Output = T> = Mul::mul;
    /// [`max`]: the first argument on a tie or a NaN.
    Maximum: PartialOrd = max;
    /// [`min`]: the second argument on a tie or a NaN.
    Minimum: PartialOrd = min;
}

macro_rules! comparisons {
    ($($(#[$doc:meta])* $name:ident: $bound:ident::$method:ident;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name;

        impl<A: $bound<B> + ?Sized, B: ?Sized> Comparison<A, B> for $name {
            #[inline(always)]
            fn holds(self, a: &A, b: &B) -> bool {
                a.$method(b)
            }
        }
    )*};
}

comparisons! {
    /// `a < b`; false with a NaN.
    Less: PartialOrd::lt;
    /// `a <= b`; false with a NaN.
    LessEqual: PartialOrd::le;
    /// `a > b`; false with a NaN.
    Greater: PartialOrd::gt;
    /// `a >= b`; false with a NaN.
    GreaterEqual: PartialOrd::ge;
    /// `a == b`; false with a NaN.
    EqualTo: PartialEq::eq;
    /// `a != b`; true with a NaN.
    NotEqualTo: PartialEq::ne;
}

/// `b` if `a < b`, else `a`: the first argument on a tie or a NaN.
///
/// Unlike [`f64::max`] it does not skip a NaN, and [`min`] always returns the other argument.
///
/// ```
/// use twisted_clover_primitives::functor::{max, min};
///
/// assert!(max(f64::NAN, 1.0).is_nan());
/// assert_eq!(min(f64::NAN, 1.0), 1.0);
/// ```
#[inline(always)]
pub fn max<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { b } else { a }
}

/// `a` if `a < b`, else `b`: the second argument on a tie or a NaN.
#[inline(always)]
pub fn min<T: PartialOrd>(a: T, b: T) -> T {
    if a < b { a } else { b }
}

/// The smallest `k` with `2^k >= n`.
#[inline]
pub const fn ceil_log2(n: NonZeroU32) -> u32 {
    u32::BITS - (n.get() - 1).leading_zeros()
}

/// [`ceil_log2`] of a const parameter.
///
/// ```
/// # use twisted_clover_primitives::functor::Log2;
/// assert_eq!(Log2::<9>::VALUE, 4);
/// ```
///
/// Zero does not compile:
///
/// ```compile_fail,E0080
/// # use twisted_clover_primitives::functor::Log2;
/// assert_eq!(Log2::<0>::VALUE, 0);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Log2<const N: u32>;

impl<const N: u32> Log2<N> {
    /// `ceil(log2 N)`.
    pub const VALUE: u32 = ceil_log2(NonZeroU32::new(N).expect("zero has no logarithm"));
}

/// An integer as a type, for choosing between trait implementations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Int<const N: i32>;

impl<const N: i32> Int<N> {
    /// The integer `N`.
    pub const VALUE: i32 = N;
}

/// Type equality as a bound: `A: SameAs<B>` holds only where `A` is `B`.
///
/// ```
/// # use twisted_clover_primitives::functor::SameAs;
/// fn double_only<T: SameAs<f64>>(_: T) {}
/// double_only(1.0_f64);
/// ```
///
/// ```compile_fail,E0277
/// # use twisted_clover_primitives::functor::SameAs;
/// fn double_only<T: SameAs<f64>>(_: T) {}
/// double_only(1.0_f32);
/// ```
pub trait SameAs<T: ?Sized>: sealed::Reflexive<T> {}

impl<T: ?Sized> SameAs<T> for T {}

mod sealed {
    pub trait Reflexive<T: ?Sized> {}

    impl<T: ?Sized> Reflexive<T> for T {}
}

/// Type equality as a constant `bool`.
///
/// ```
/// use twisted_clover_primitives::same_type;
///
/// type Real = f64;
/// const WORDS: usize = if same_type!(Real, f64) { 2 } else { 1 };
/// assert_eq!(WORDS, 2);
/// ```
///
/// A type parameter does not compile, since Rust would decide before the type is known. In generic
/// code compare [`TypeId`](core::any::TypeId)s, which the optimiser folds.
///
/// ```compile_fail,E0401
/// # use twisted_clover_primitives::same_type;
/// fn is_double<T>() -> bool {
///     same_type!(T, f64)
/// }
/// ```
#[macro_export]
macro_rules! same_type {
    ($a:ty, $b:ty $(,)?) => {{
        // An inherent constant wins over a trait's, but exists only when the two types agree.
        struct __Pair<A: ?Sized, B: ?Sized>(*const A, *const B);
        #[allow(dead_code)]
        impl<A: ?Sized> __Pair<A, A> {
            const SAME: bool = true;
        }
        #[allow(dead_code)]
        trait __Different {
            const SAME: bool = false;
        }
        impl<A: ?Sized, B: ?Sized> __Different for __Pair<A, B> {}
        const __SAME: bool = __Pair::<$a, $b>::SAME;
        __SAME
    }};
}
