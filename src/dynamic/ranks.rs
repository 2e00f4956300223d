//! Keeping the ranks of a lattice in step, in builds with and without MPI.

use std::fmt::Display;

use crate::{base::error::Error, lattice::handle::Lattice};

/// `outcome` if it is a success on every rank of `lattice`. Otherwise a rank that failed keeps its
/// error, and the others get [`Error::OtherRank`]. All ranks must call this.
#[cfg_attr(not(feature = "mpi"), expect(unused_variables, reason = "there is one rank"))]
pub fn agree<T, E: From<Error> + Display>(
    lattice: &Lattice,
    outcome: Result<T, E>,
) -> Result<T, E> {
    #[cfg(feature = "mpi")]
    if let Some(communicator) = lattice.communicator() {
        return communicator.agree(outcome);
    }
    outcome
}
