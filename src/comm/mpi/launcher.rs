//! What the program that started the ranks tells each in its environment.

use std::env;

/// The variables of Open MPI, MVAPICH, Hydra (MPICH and Intel MPI), Cray's PALS and Slurm. Slurm's is
/// last: under another launcher, it numbers that launcher's daemons.
const RANK_ON_NODE: [&str; 5] = [
    "OMPI_COMM_WORLD_LOCAL_RANK",
    "MV2_COMM_WORLD_LOCAL_RANK",
    "MPI_LOCALRANKID",
    "PALS_LOCAL_RANKID",
    "SLURM_LOCALID",
];

pub(super) fn rank_on_node() -> Option<usize> {
    RANK_ON_NODE.iter().find_map(|name| env::var(name).ok()?.parse().ok())
}
