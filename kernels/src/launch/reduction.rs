//! What a thread returns to a reduction, and how such values combine.

use twisted_clover_primitives::functor::{BinaryOp, Maximum, Plus};

/// How the values of a reduction combine. Zero is neutral for both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(u32)]
pub enum Reduction {
    /// Their sum.
    #[default]
    Sum,
    /// The largest of values that are not negative.
    Largest,
}

impl BinaryOp<f64> for Reduction {
    #[inline(always)]
    fn apply(self, a: f64, b: f64) -> f64 {
        match self {
            Self::Sum => Plus.apply(a, b),
            Self::Largest => Maximum.apply(a, b),
        }
    }
}

/// The most values that one kernel reduces.
pub const MAX_VALUES: usize = 3;

pub(crate) trait Partial {
    const VALUES: usize;
    const REDUCTION: Reduction;
    /// What a thread returns that has no work.
    const NOTHING: Self;

    fn values(&self) -> &[f64];
}

impl Partial for () {
    const VALUES: usize = 0;
    const REDUCTION: Reduction = Reduction::Sum;
    const NOTHING: () = ();

    #[inline(always)]
    fn values(&self) -> &[f64] {
        &[]
    }
}

macro_rules! partials {
    ($($name:ident)*) => {$(
        pub(crate) struct $name<const N: usize>(pub(crate) [f64; N]);

        impl<const N: usize> Partial for $name<N> {
            const VALUES: usize = N;
            const REDUCTION: Reduction = Reduction::$name;
            const NOTHING: Self = Self([0.0; N]);

            #[inline(always)]
            fn values(&self) -> &[f64] {
                &self.0
            }
        }
    )*};
}

partials!(Sum Largest);
