//! All that a Krylov solver knows of an operator.

use twisted_clover_kernels::layout::per_source::{ActiveMask, PerSource};

use crate::{
    base::error::Result,
    field::view::{Space, View, ViewMut},
    lattice::reduction::Sums,
};

/// A square operator S, applied to each source of a batch. It may add a shift to `S† S`, and then adds
/// `shift |p|²` to `|S p|²`.
pub(crate) trait LinearOperator {
    /// The fields that it acts on.
    fn space(&self) -> Space<'_>;

    /// The first half of a step on the normal equations: computes `S p`, keeps it, and leaves
    /// `|S p|²` in `sums`.
    fn start_normal_step(&mut self, p: View<'_>, active: ActiveMask, sums: &mut Sums)
    -> Result<()>;

    /// The second half: `r -= step S† S p` for the active sources, with `|r|²` left in `sums`.
    /// Only a shift needs p again.
    fn finish_normal_step(
        &mut self,
        p: Option<View<'_>>,
        steps: PerSource<f64>,
        r: &mut ViewMut<'_>,
        active: ActiveMask,
        sums: &mut Sums,
    ) -> Result<()>;
}
