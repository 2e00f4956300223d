//! The memory that solves keep from one call to the next.

use crate::{
    field::tiled::Workspace,
    krylov::{
        cg::{iteration::CgMemory, shifts::ShiftMemory},
        solution::OuterMemory,
    },
    operator::normal::NormalMemory,
    solver::{equations::EquationMemory, sloppy::SloppyCopies},
};

#[derive(Default)]
pub(super) struct SolverMemory {
    pub(super) equation: EquationMemory,
    pub(super) methods: MethodMemory,
    pub(super) shifts: ShiftMemory,
    /// The solutions of a batch of shifts, side by side.
    pub(super) low_shifts: Workspace,
    /// A residual and its correction, for the time slices of one source.
    pub(super) slices: [Workspace; 2],
    /// The largest of the `Batches` that this memory has served.
    pub(super) largest_batch: usize,
}

#[derive(Default)]
pub(super) struct MethodMemory {
    pub(super) outer: OuterMemory,
    pub(super) sloppy: SloppyCopies,
    pub(super) normal: NormalMemory,
    pub(super) cg: CgMemory,
}
