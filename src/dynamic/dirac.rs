//! Dirac operators of any precision.

use crate::{
    base::{convention::boundary::Boundary, error::Result, precision::LinkPrecision, sites::Sites},
    dirac::{
        handle::{Dirac, Parameters},
        operator::Operator,
    },
    dynamic::{
        clover::AnyCloverField,
        dispatch::{any_precision, forward, with_type, with_typed},
        error::DynamicError,
        gauge::AnyGaugeField,
        precision::PrecisionTag,
        spinor::AnySpinorField,
    },
    lattice::handle::Lattice,
    operator::schur::SchurForm,
};

any_precision! {
    LinkPrecision
    /// A [`Dirac`] in one of [`PrecisionTag::OF_LINKS`], for fields of that precision.
    #[derive(Clone)]
    AnyDirac = Dirac
}

impl<P: LinkPrecision> Dirac<P> {
    fn refuse_call(&self) {
        self.lattice().refuse_comparison();
    }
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
            let clover = clover.typed().inspect_err(|_| gauge.lattice().refuse_comparison())?;
            Ok(Dirac::with_clover(gauge, clover, mu)?.into())
        })
    }

    /// As [`Dirac::convert`].
    pub fn convert(&self, precision: PrecisionTag) -> Result<Self, DynamicError> {
        with_typed!(LinkPrecision Self(dirac) = self => {
            with_type!(LinkPrecision P = precision => Ok(dirac.convert::<P>()?.into()))
        })
    }

    forward! {
        LinkPrecision Dirac:
        fn lattice(self: &Self) -> &Lattice;
        fn kappa(self: &Self) -> f64;
        fn csw(self: &Self) -> Option<f64>;
        fn epsilon(self: &Self) -> Option<f64>;
        fn boundary(self: &Self) -> Boundary;
        fn check_boundary(self: &Self) -> Result<()>;
        fn clover(self: &Self) -> AnyCloverField;
        fn log_det(self: &Self, sites: Sites) -> Result<f64>;
        fn set_kappa(self: &mut Self, kappa: f64) -> Result<()>;
        fn set_csw(self: &mut Self, csw: f64) -> Result<()>;
        fn set_mu(self: &mut Self, mu: f64) -> Result<()>;
        fn set_epsilon(self: &mut Self, epsilon: Option<f64>) -> Result<()>;
        fn set_boundary(self: &mut Self, boundary: Boundary) -> Result<()>;
        fn set_gauge(self: &mut Self, gauge: &AnyGaugeField => typed) -> Result<(), DynamicError>;
        fn free_workspace(self: &mut Self);
        fn apply(
            self: &mut Self, operator: Operator,
            input: &AnySpinorField => typed, output: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
        fn apply_adjoint(
            self: &mut Self, operator: Operator,
            input: &AnySpinorField => typed, output: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
        fn prepare_source(
            self: &mut Self, form: SchurForm,
            b: &AnySpinorField => typed, prepared: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
        fn reconstruct(
            self: &mut Self, b: &AnySpinorField => typed,
            solution: &AnySpinorField => typed, x: &mut AnySpinorField => typed_mut,
        ) -> Result<(), DynamicError>;
    }
}
