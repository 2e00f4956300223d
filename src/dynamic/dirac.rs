//! Dirac operators of any precision.

use crate::{
    base::{convention::boundary::Boundary, error::Result, sites::Sites},
    dirac::{
        handle::{Dirac, Parameters},
        operator::Operator,
    },
    dynamic::{
        clover::AnyCloverField,
        dispatch::{any_precision, with_type, with_typed},
        error::DynamicError,
        gauge::AnyGaugeField,
        precision::PrecisionTag,
        spinor::AnySpinorField,
    },
    operator::schur::SchurForm,
};

any_precision! {
    LinkPrecision
    /// A [`Dirac`] in one of [`PrecisionTag::OF_LINKS`], for fields of that precision.
    AnyDirac = Dirac
}

impl AnyDirac {
    /// As [`Dirac::new`], in the precision of the links.
    pub fn new(gauge: &AnyGaugeField, parameters: Parameters) -> Result<Self> {
        with_typed!(LinkPrecision AnyGaugeField(gauge) = gauge => {
            Dirac::new(gauge, parameters).map(Self::from)
        })
    }

    /// As [`Dirac::with_clover`], for fields of one precision.
    pub fn with_clover(
        gauge: &AnyGaugeField,
        clover: &AnyCloverField,
        mu: f64,
    ) -> Result<Self, DynamicError> {
        with_typed!(LinkPrecision AnyGaugeField(gauge) = gauge => {
            Ok(Dirac::with_clover(gauge, clover.typed()?, mu)?.into())
        })
    }

    /// As [`Dirac::convert`].
    pub fn convert(&self, precision: PrecisionTag) -> Result<Self, DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            with_type!(LinkPrecision P = precision => Ok(dirac.convert::<P>()?.into()))
        })
    }

    /// As [`Dirac::set_mu`].
    pub fn set_mu(&mut self, mu: f64) -> Result<()> {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.set_mu(mu))
    }

    /// As [`Dirac::set_epsilon`].
    pub fn set_epsilon(&mut self, epsilon: Option<f64>) -> Result<()> {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.set_epsilon(epsilon))
    }

    /// As [`Dirac::epsilon`].
    pub fn epsilon(&self) -> Option<f64> {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.epsilon())
    }

    /// As [`Dirac::log_det`].
    pub fn log_det(&self, sites: Sites) -> Result<f64> {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.log_det(sites))
    }

    /// As [`Dirac::set_boundary`].
    pub fn set_boundary(&mut self, boundary: Boundary) -> Result<()> {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.set_boundary(boundary))
    }

    /// As [`Dirac::set_gauge`].
    pub fn set_gauge(&mut self, gauge: &AnyGaugeField) -> Result<(), DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => Ok(dirac.set_gauge(gauge.typed()?)?))
    }

    /// As [`Dirac::free_workspace`].
    pub fn free_workspace(&mut self) {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.free_workspace());
    }

    /// As [`Dirac::boundary`].
    pub fn boundary(&self) -> Boundary {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.boundary())
    }

    /// As [`Dirac::clover`].
    pub fn clover(&self) -> AnyCloverField {
        with_typed!(LinkPrecision Self(dirac) = self => dirac.clover().into())
    }

    /// As [`Dirac::apply`].
    pub fn apply(
        &mut self,
        operator: Operator,
        input: &AnySpinorField,
        output: &mut AnySpinorField,
    ) -> Result<(), DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            Ok(dirac.apply(operator, input.typed()?, output.typed_mut()?)?)
        })
    }

    /// As [`Dirac::apply_adjoint`].
    pub fn apply_adjoint(
        &mut self,
        operator: Operator,
        input: &AnySpinorField,
        output: &mut AnySpinorField,
    ) -> Result<(), DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            Ok(dirac.apply_adjoint(operator, input.typed()?, output.typed_mut()?)?)
        })
    }

    /// As [`Dirac::prepare_source`].
    pub fn prepare_source(
        &mut self,
        form: SchurForm,
        b: &AnySpinorField,
        prepared: &mut AnySpinorField,
    ) -> Result<(), DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            Ok(dirac.prepare_source(form, b.typed()?, prepared.typed_mut()?)?)
        })
    }

    /// As [`Dirac::reconstruct`].
    pub fn reconstruct(
        &mut self,
        b: &AnySpinorField,
        solution: &AnySpinorField,
        x: &mut AnySpinorField,
    ) -> Result<(), DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            Ok(dirac.reconstruct(b.typed()?, solution.typed()?, x.typed_mut()?)?)
        })
    }
}
