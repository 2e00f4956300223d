//! A caller's systems in the forms that the solvers iterate, with their residuals in `f64`.

pub(super) mod dirac;
pub(super) mod parity;
mod sources;

use crate::field::tiled::Workspace;

/// The memory of an equation, kept from one solve to the next.
#[derive(Default)]
pub(super) struct EquationMemory {
    /// The right-hand sides on one parity, where they are not the caller's own.
    pub(super) prepared: [Workspace; 2],
    pub(super) scratch: Scratch,
}

#[derive(Default)]
pub(super) struct Scratch {
    /// A solution for each source, on one parity.
    spare: Workspace,
    /// One source each.
    between: Workspace,
    images: [Workspace; 2],
}
