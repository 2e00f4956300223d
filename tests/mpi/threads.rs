//! Calls from other threads than the one that started MPI, under each of its thread levels.

use std::{env, fmt::Debug, fs, process, sync::mpsc, thread, time::Duration};

use twisted_clover::{
    Error, Operator, Result, Sites, SolveOptions, SpinorField,
    mpi::{
        Communicator,
        rsmpi::{Threading, topology::SimpleCommunicator},
    },
};
use twisted_clover_testkit::fields::rough;

use crate::{
    launch::{on_ranks_with, world},
    pair::{dirac, slabs},
};

fn on_another_thread<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    thread::scope(|scope| scope.spawn(work).join().unwrap())
}

#[track_caller]
fn assert_refused<T: Debug>(outcome: Result<T>, reason: &str) {
    assert_error!(outcome, Error::Unsupported(text) if text.contains(reason));
}

fn only_the_main_thread_may_call() {
    const REASON: &str = "a thread that did not start MPI";
    let lattice = slabs();
    let mut dirac = dirac::<f64>(&lattice);
    let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
    let mut x = b.zeros_like().unwrap();
    let norm = b.norm_squared().unwrap();
    let communicator = world();
    let rank = communicator.rank();

    on_another_thread(|| {
        assert_refused(Communicator::duplicate(&SimpleCommunicator::world()), REASON);
        assert_refused(communicator.open_gpu(), REASON);
        assert_refused(communicator.agree(Ok(())), REASON);
        assert_refused(communicator.try_gather(&[rank]), REASON);
        assert_eq!(communicator.gather(&[rank]), []);
        assert_eq!((communicator.rank(), communicator.size()), (rank, 2));

        assert_refused(b.zeros_like(), REASON);
        assert_refused(b.norm_squared(), REASON);
        assert_refused(dirac.apply(Operator::Dirac, &b, &mut x), REASON);
        assert_refused(dirac.solve(&b, &mut x, &SolveOptions::new(1e-2)), REASON);
    });
    assert_eq!(communicator.gather(&[rank]), [0, 1]);
    on_another_thread(move || drop(communicator));

    assert_eq!(b.norm_squared().unwrap(), norm);
    let report = dirac.solve(&b, &mut x, &SolveOptions::new(1e-2)).unwrap();
    assert!(report.residual <= 1e-2);
}

#[test]
fn single_refuses_other_threads_and_goes_on_afterwards() {
    on_ranks_with(Threading::Single, 2, only_the_main_thread_may_call);
}

#[test]
fn funneled_refuses_other_threads_and_goes_on_afterwards() {
    on_ranks_with(Threading::Funneled, 2, only_the_main_thread_may_call);
}

#[test]
fn serialized_allows_any_thread() {
    on_ranks_with(Threading::Serialized, 2, || {
        let plaquette = || {
            let lattice = slabs();
            rough::<f64>(&lattice).plaquette().unwrap()
        };
        assert_eq!(on_another_thread(plaquette), plaquette());
    });
}

/// The second rank joins a gather late, which holds a thread of the first inside MPI.
#[test]
fn serialized_refuses_a_call_while_another_communicator_is_in_one() {
    on_ranks_with(Threading::Serialized, 2, || {
        let both = world();
        let alone = Communicator::duplicate(&SimpleCommunicator::self_comm()).unwrap();
        // The first rank cannot use MPI to say that it has seen the refusal.
        let first_process = both.try_gather(&[process::id()]).unwrap()[0];
        let signal = env::temp_dir().join(format!("twisted-clover-refused-{first_process}"));
        if both.rank() == 1 {
            while fs::remove_file(&signal).is_err() {
                thread::sleep(Duration::from_millis(10));
            }
            assert_eq!(both.try_gather(&[1]).unwrap(), [0, 1]);
            return;
        }
        thread::scope(|scope| {
            // Either thread may find the other in a call, so both keep trying.
            scope.spawn(|| while both.try_gather(&[0]).is_err() {});
            while alone.try_gather(&[0]).is_ok() {
                thread::sleep(Duration::from_millis(10));
            }
            assert_refused(alone.try_gather(&[0]), "two threads at once");
            fs::write(&signal, "").unwrap();
        });
        assert_eq!(alone.try_gather(&[7]).unwrap(), [7]);
    });
}

#[test]
fn multiple_refuses_only_a_second_call_on_the_same_communicator() {
    on_ranks_with(Threading::Multiple, 2, || {
        let contested = world();
        let other = world();
        if other.rank() == 1 {
            assert_eq!(other.try_gather(&[1]).unwrap(), [0, 1]);
            assert_eq!(contested.try_gather(&[1]).unwrap(), [0, 1]);
            return;
        }
        let (sender, outcomes) = mpsc::channel();
        thread::scope(|scope| {
            for _ in 0..2 {
                scope.spawn(|| sender.send(contested.try_gather(&[0])).unwrap());
            }
            // The thread that came first stays in its gather until the second rank joins it.
            assert_refused(outcomes.recv().unwrap(), "one communicator on two threads");
            assert_eq!(other.try_gather(&[0]).unwrap(), [0, 1]);
            assert_eq!(outcomes.recv().unwrap(), Ok(vec![0, 1]));
        });
    });
}

#[test]
#[cfg(target_os = "linux")]
fn a_forked_child_is_no_rank() {
    crate::launch::on_ranks(2, || {
        let communicator = world();
        twisted_clover_testkit::fork::in_child(|| {
            assert!(matches!(communicator.try_gather(&[1]), Err(Error::Unsupported(_))));
        });
        assert_eq!(communicator.try_gather(&[1]).unwrap(), [1, 1]);
    });
}
