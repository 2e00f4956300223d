//! Site operators of any precision.

use crate::{
    dynamic::{
        dispatch::{any_precision, with_typed},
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
    /// As [`SiteOperator::adjoint`].
    #[must_use]
    pub fn adjoint(&self) -> Self {
        with_typed!(Precision Self(operator) = self => operator.adjoint().into())
    }

    /// As [`SiteOperator::apply`].
    pub fn apply(
        &self,
        input: &AnySpinorField,
        output: &mut AnySpinorField,
    ) -> Result<(), DynamicError> {
        with_typed!(Precision Self(operator) = self => {
            let output = output.typed_mut()?;
            Ok(operator.apply(input.typed()?, output)?)
        })
    }

    /// As [`SiteOperator::apply_in_place`].
    pub fn apply_in_place(&self, field: &mut AnySpinorField) -> Result<(), DynamicError> {
        with_typed!(Precision Self(operator) = self => {
            Ok(operator.apply_in_place(field.typed_mut()?)?)
        })
    }
}
