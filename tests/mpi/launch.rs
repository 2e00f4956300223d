//! Running the body of a test on several ranks.

use std::{env, panic, process, thread};

use twisted_clover::mpi::{Communicator, rsmpi};
use twisted_clover_testkit::{mpirun::mpirun, take_turn};

const IS_RANK: &str = "TWISTED_CLOVER_TEST_IS_RANK";
const PASSED: &str = "this rank has passed";

/// Runs `body` on `ranks` ranks, and drops what it returns after `MPI_Finalize`. A test calls this once.
pub(crate) fn on_ranks<T>(ranks: usize, body: impl FnOnce() -> T) {
    on_ranks_with(rsmpi::Threading::Funneled, ranks, body);
}

/// The same at this thread level.
pub(crate) fn on_ranks_with<T>(level: rsmpi::Threading, ranks: usize, body: impl FnOnce() -> T) {
    if env::var_os(IS_RANK).is_none() {
        return start(ranks);
    }
    // Unwinding would finalise MPI, which waits for the other ranks.
    panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        process::exit(1);
    }));
    let (universe, provided) = rsmpi::initialize_with_threading(level).unwrap();
    assert_eq!(provided, level);
    let kept = body();
    drop(universe);
    drop(kept);
    println!("{PASSED}");
}

fn start(ranks: usize) {
    // Ranks spin while they wait, so jobs side by side would only slow each other.
    let _turn = take_turn();
    let output = mpirun(ranks, env::current_exe().unwrap())
        .args(["--exact", "--nocapture", "--include-ignored", thread::current().name().unwrap()])
        .env(IS_RANK, "1")
        .output()
        .expect("mpirun is installed");
    let [stdout, stderr] = [&output.stdout, &output.stderr].map(|it| String::from_utf8_lossy(it));
    assert!(output.status.success(), "{}\n{stdout}\n{stderr}", output.status);
    assert_eq!(stdout.matches(PASSED).count(), ranks, "{stdout}\n{stderr}");
}

/// A new duplicate of `MPI_COMM_WORLD`.
pub(crate) fn world() -> Communicator {
    Communicator::duplicate(&rsmpi::topology::SimpleCommunicator::world()).unwrap()
}
