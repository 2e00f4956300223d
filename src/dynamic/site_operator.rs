//! Site operators of any precision.

use crate::{
    dynamic::{
        dispatch::{any_precision, forward, with_typed},
        error::DynamicError,
        spinor::AnySpinorField,
    },
    operator::site::SiteOperator,
};

any_precision! {
    Precision
    /// A [`SiteOperator`] of any precision, for fields of that precision.
    AnySiteOperator = SiteOperator
}

impl AnySiteOperator {
    forward! {
        Precision SiteOperator:
        #[must_use]
        fn adjoint(self: &Self) -> Self;
        fn apply(
            self: &Self, input: &AnySpinorField => typed, output: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
        fn apply_in_place(
            self: &Self, field: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
    }
}
