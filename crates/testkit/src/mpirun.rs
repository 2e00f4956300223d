//! Starting ranks on this machine alone.

use std::{ffi::OsStr, process::Command};

/// So that a hang fails its test. The driver may first have to compile the kernels for each rank.
const TIME_LIMIT_SECONDS: &str = "240";

/// Open MPI's command for `ranks` copies of `program`, which may be more than there are cores.
pub fn mpirun(ranks: usize, program: impl AsRef<OsStr>) -> Command {
    let mut command = Command::new("mpirun");
    command
        .args(["--oversubscribe", "--allow-run-as-root", "--bind-to", "none", "--stdin", "none"])
        .args(["--mca", "pml", "ob1", "--mca", "btl", "self,vader"])
        // Containers seldom let one process read the memory of another.
        .args(["--mca", "btl_vader_single_copy_mechanism", "none"])
        .args(["--mca", "mpi_yield_when_idle", "1", "--mca", "odls_base_sigkill_timeout", "0"])
        .args(["--timeout", TIME_LIMIT_SECONDS, "-n", &ranks.to_string()])
        .arg(program)
        .env("RAYON_NUM_THREADS", "1");
    command
}
