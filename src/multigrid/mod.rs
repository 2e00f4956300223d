//! Adaptive aggregation multigrid for the symmetric Schur operator.
//!
//! Cut into blocks, 32 approximate low modes of M span nearly all the others. P is an orthonormal
//! basis of the pieces, one for each block and chirality, and `P† M P` is again an operator between
//! nearest neighbours, on a lattice of blocks. That is coarsened in the same way, until a level is
//! small enough to invert outright.

pub(crate) mod aggregation;
pub(crate) mod coarse;
pub(crate) mod cycle;
pub(crate) mod dense;
pub(crate) mod fine;
pub(crate) mod gathered;
pub(crate) mod ghosts;
pub(crate) mod grid;
pub(crate) mod hierarchy;
pub(crate) mod last;
pub(crate) mod level;
pub(crate) mod patches;
pub(crate) mod prolongator;
pub(crate) mod select;
pub(crate) mod setup;
pub(crate) mod share;
pub(crate) mod smoother;
pub(crate) mod sparse;

#[cfg(test)]
mod tests;
