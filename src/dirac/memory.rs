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
    pub(super) rounded: RoundedTerms,
    pub(super) inner: SchurMemory,
    pub(super) cg: CgMemory,
}
