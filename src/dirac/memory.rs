//! What a Dirac operator keeps from one solve to the next.

use crate::{
    dirac::system::SystemMemory,
    krylov::{cg::iteration::CgMemory, solution::OuterMemory},
    operator::{rounded::RoundedTerms, schur::SchurMemory},
};

#[derive(Default)]
pub(super) struct SolverMemory {
    pub(super) system: SystemMemory,
    pub(super) outer: OuterMemory,
    /// For CG, or in 16 bits for a multigrid.
    pub(super) rounded: RoundedTerms,
    /// In `f32`, for a multigrid.
    pub(super) single: RoundedTerms,
    pub(super) inner: SchurMemory,
    pub(super) cg: CgMemory,
}
