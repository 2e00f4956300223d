//! CG or the multigrid, for a doublet.
//!
//! No coupling tells how light a doublet is, so `Auto` learns that from CG even if it has a multigrid.
//! It remembers what has paid, and sends the same solve to the multigrid at once the next time.

use crate::{
    base::{
        error::Result,
        report::{Fallback, Solver},
        sites::Sites,
    },
    krylov::options::SolveOptions,
    operator::schur::Schur,
    solver::{context::Context, request::System},
};

/// The largest shift that the multigrid takes, in kappa normalisation. Its cycle treats the flavour twist
/// as small beside T, and CG needs under 200 iterations from here up.
const LARGEST_SHIFT: f64 = 0.015;

impl Context<'_> {
    /// [`LARGEST_SHIFT`] in the caller's normalisation.
    pub(super) fn largest_shift(&self) -> f64 {
        LARGEST_SHIFT * self.terms.clover.factor.powi(2)
    }

    /// Why a doublet cannot have the multigrid, as far as that is known before one is made.
    pub(super) fn doublet_obstacle(&mut self, schur: Schur<'_>) -> Result<Option<Fallback>> {
        let (Some(multigrid), memory) = self.multigrid_and_memory() else { return Ok(None) };
        match multigrid.operator_for(&mut memory.methods.sloppy, schur, Sites::Even) {
            Err(error) if error.may_be_lack_of_memory() => Ok(Some(Fallback::LackOfMemory)),
            operator => Ok(operator?.err()),
        }
    }

    /// The method for shifts or a spectrum, where only a doublet has a choice.
    pub(super) fn asked_for_doublet(&self, system: System, options: &SolveOptions) -> Solver {
        if self.terms.flavours() > 1 { self.asked(system, options) } else { Solver::Cg }
    }
}
