//! All that a Krylov solver knows of an operator.

use crate::{
    base::error::Result,
    comm::exchange::Writer,
    field::view::{Space, View, ViewMut},
    lattice::reduction::Sums,
    operator::{
        halo::Meanwhile,
        source_values::{ActiveSources, SourceValues},
    },
};

/// A square matrix, applied to each source of a batch.
pub(crate) trait LinearOperator {
    fn apply(&mut self, input: View<'_>, output: &mut ViewMut<'_>) -> Result<()>;
}

/// A matrix `A = S† S + shift` that can also take a step of CG, with the vector work fused into its
/// stencils. The step comes in two halves, because its length depends on the first.
pub(crate) trait NormalOperator: LinearOperator {
    /// The fields that it acts on.
    fn space(&self) -> Space<'_>;

    /// Computes `S p`, keeps it, and collects `p† A p` in `sums`, which it does not finish. `writer` has
    /// written the edges of p.
    fn start_step(
        &mut self,
        p: View<'_>,
        writer: Writer,
        active: ActiveSources<'_>,
        sums: &mut Sums,
    ) -> Result<()>;

    /// `r -= length A p` for the active sources, with `|r|²` collected in `sums`. Only a shift needs p again.
    /// `find_lengths` is called before the lengths are read: on a split lattice, beside a stencil.
    fn finish_step(
        &mut self,
        p: Option<View<'_>>,
        find_lengths: Meanwhile<'_>,
        lengths: SourceValues<'_, f64>,
        r: &mut ViewMut<'_>,
        active: ActiveSources<'_>,
        sums: &mut Sums,
    ) -> Result<()>;
}
