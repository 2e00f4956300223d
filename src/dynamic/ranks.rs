//! Keeping the ranks of a lattice in step, in builds with and without MPI.

use std::fmt::Display;

use crate::{base::error::Error, lattice::handle::Lattice};

/// `outcome` if it is a success on every rank of `lattice`. Otherwise a rank that failed keeps its
/// error, and the others get [`Error::OtherRank`]. All ranks must call this.
pub fn agree<T, E: From<Error> + Display>(
    lattice: &Lattice,
    outcome: Result<T, E>,
) -> Result<T, E> {
    lattice.ranks().agree(outcome)
}
