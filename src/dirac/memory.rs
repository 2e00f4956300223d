//! What a Dirac operator keeps from one solve to the next.

use crate::{
    dirac::{equations::EquationMemory, inner::InnerMemory},
    krylov::{cg::iteration::CgMemory, solution::OuterMemory},
    operator::sloppy::SloppyTerms,
};

#[derive(Default)]
pub(super) struct SolverMemory {
    pub(super) equation: EquationMemory,
    pub(super) outer: OuterMemory,
    /// For CG, or in 16 bits for a multigrid.
    pub(super) rounded: SloppyTerms,
    /// In `f32`, for a multigrid or many shifts.
    pub(super) single: SloppyTerms,
    pub(super) inner: InnerMemory,
    pub(super) cg: CgMemory,
}
