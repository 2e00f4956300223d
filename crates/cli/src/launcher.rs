//! Noticing that a launcher has started several processes of a command that runs on one.

use std::env;

use crate::console;

/// Where Open MPI, MVAPICH, MPICH with its relatives, Cray's PALS and Slurm's `srun` give the number
/// of processes. The script of a batch job has none of them.
const SIZE_VARIABLES: [&str; 5] = [
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "PMI_SIZE",
    "PALS_LOCAL_SIZE",
    "SLURM_STEP_NUM_TASKS",
];

pub(crate) fn is_one_of_several() -> bool {
    let size = SIZE_VARIABLES.iter().find_map(|name| env::var(name).ok()?.parse::<u32>().ok());
    size.is_some_and(|size| size > 1)
}

/// It is no error, since a task farm runs that way.
pub(crate) fn note_if_one_of_several(remedy: &str) {
    if is_one_of_several() {
        console::note(format_args!(
            "this process is one of several, and does the whole job alone: {remedy}"
        ));
    }
}
