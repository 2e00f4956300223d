//! The equations that a solver is given.

use std::ops::ControlFlow;

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, report::SourceReport},
    field::view::{View, ViewMut},
    operator::linear::NormalOperator,
};

/// A callback that gets each recomputed residual, and can break the solve off.
pub(crate) type Progress<'a> = &'a mut dyn FnMut(&SourceReport) -> ControlFlow<()>;

/// How large one source is.
#[derive(Clone, Copy)]
pub(crate) struct SourceSize {
    /// Every norm of this source's fields is taken of `scale` times the field, which keeps its square
    /// in range.
    pub(crate) scale: f64,
    /// The squared norm that a tolerance refers to.
    pub(crate) norm_squared: f64,
    pub(crate) is_zero: bool,
}

/// The squared norms of a residual.
#[derive(Clone, Copy)]
pub(crate) struct ResidualNorms {
    /// The norm for the caller's equation, which the tolerance is on.
    pub(crate) asked: f64,
    /// The norm for `S x = c`, which the iterations minimise.
    pub(crate) iterated: f64,
}

/// A caller's equation for each source of a batch, in `f64`, and the form `S x = c` in which it is
/// iterated.
pub(crate) trait Equation {
    /// Gets a source ready for the other calls.
    fn prepare(&mut self, source: usize) -> Result<SourceSize>;

    /// Writes `c - S x` to `residual`. An x that is not given is zero.
    fn residual(
        &mut self,
        source: usize,
        x: Option<View<'_>>,
        residual: &mut ViewMut<'_>,
    ) -> Result<ResidualNorms>;

    /// Writes `S† residual`, which is the residual that CG sees unless the system is Hermitian.
    fn normal_residual(&mut self, residual: View<'_>, r: &mut ViewMut<'_>) -> Result<()>;

    /// Whether it is `(S† S + shift) x = c` that is iterated, and not `S x = c`. Then no norm of the
    /// residual need fall from one step to the next.
    fn is_hermitian(&self) -> bool;

    /// Memory for one more x of this source, which lasts until [`Self::complete`].
    fn spare(&mut self, source: usize) -> Result<ViewMut<'_>>;

    /// Turns x into the whole of the caller's solution, and gives the squared norm of its residual. `asked`
    /// is what [`Self::residual`] has given for this x, if it has.
    fn complete(&mut self, source: usize, x: View<'_>, asked: Option<f64>) -> Result<f64>;
}

/// The matrix of CG on the whole batch, in each precision of the iterations.
pub(crate) trait InnerOperators {
    /// Allocates whatever the operator needs, and fails if `storage` cannot hold it.
    fn stored_as(&mut self, storage: Storage) -> Result<Box<dyn NormalOperator + '_>>;
}
