//! What a rank allocates, and what happens if it cannot.

use twisted_clover::{
    Device, Error, Lattice, Multigrid, Operator, Sites, SolveOptions, SpinorField,
    mpi::Communicator, mpi::Transport, mpi::rsmpi::topology::SimpleCommunicator,
};
use twisted_clover_testkit::{device::open_device, fields::rough};

use crate::{
    bad_input::assert_fails_on,
    launch::{on_ranks, world},
    pair::{dirac, grid, slabs, split},
};

#[test]
fn a_rank_holds_its_share_and_halos() {
    on_ranks(4, || {
        let part = split(&open_device(), [4, 4, 16, 16], grid([1, 1, 2, 2])).unwrap();
        let share = Lattice::new(&open_device(), part.local_extents()).unwrap();
        let [part_use, share_use] = [&part, &share].map(|lattice| {
            let mut dirac = dirac::<f64>(lattice);
            let input = SpinorField::random(lattice, Sites::All, 2).unwrap();
            let mut output = SpinorField::zeros(lattice, Sites::All).unwrap();
            dirac.apply(Operator::Dirac, &input, &mut output).unwrap();
            let before = lattice.device().memory_use();
            dirac.apply(Operator::Dirac, &input, &mut output).unwrap();
            assert_eq!(lattice.device().memory_use(), before, "a second call allocates");
            before
        });

        let (frame_sites, face_sites) = (4 * 4 * (10 * 10 - 8 * 8), 4 * (4 * 4 * 8) / 2);
        let links = frame_sites * 4 * 12 * size_of::<f64>();
        assert_eq!(rough::<f64>(&part).bytes(), rough::<f64>(&share).bytes() + links);
        // Outgoing and incoming. From a GPU they pass through pinned memory of a fixed size.
        let spinors = 2 * face_sites * 12 * size_of::<f64>();
        let is_staged = part.device().is_gpu() && part.transport() == Some(Transport::Host);
        let pinned = if is_staged { 32 << 20 } else { 0 };
        let lists = 4096;
        let extra = part_use.bytes - share_use.bytes - pinned;
        assert!((links + spinors..links + spinors + lists).contains(&extra), "{extra}");
        let peak = part_use.peak_bytes - pinned;
        assert!(peak < 2 * share_use.peak_bytes, "{part_use:?} {share_use:?}");
    });
}

/// On the CPU, where a limit on the process can starve one rank and leave the others alone.
#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
#[test]
fn no_memory_on_one_rank_is_an_error_on_all() {
    unsafe extern "C" {
        safe fn setrlimit(resource: i32, soft_and_hard: &[u64; 2]) -> i32;
    }
    const RLIMIT_DATA: i32 = 2;

    on_ranks(2, || {
        let lattice = split(&Device::cpu(), [4, 4, 8, 16], grid([1, 1, 1, 2])).unwrap();
        if world().rank() == 1 {
            assert_eq!(setrlimit(RLIMIT_DATA, &[128 << 20; 2]), 0);
        }
        let large = SpinorField::<f64>::zeros(&lattice, Sites::All.batch(1024));
        assert_fails_on(1, large, &Error::OutOfMemory { bytes: 192 << 20 }.to_string());
        assert!(rough::<f64>(&lattice).plaquette().unwrap() > 0.5);

        // A set-up needs 200 MB here, and asks for them before it starts.
        let lattice = split(&Device::cpu(), [8, 16, 16, 16], grid([1, 1, 1, 2])).unwrap();
        assert_fails_on(1, Multigrid::new(&mut dirac(&lattice)), "too little memory");
    });
}

#[test]
fn handles_may_outlive_mpi() {
    struct RefusedOnceFinalised;

    impl Drop for RefusedOnceFinalised {
        fn drop(&mut self) {
            let late = Communicator::duplicate(&SimpleCommunicator::world());
            assert!(matches!(late, Err(Error::Unsupported(_))), "{late:?}");
        }
    }

    on_ranks(2, || {
        let lattice = slabs();
        let (mut dirac, b) =
            (dirac(&lattice), SpinorField::random(&lattice, Sites::All, 2).unwrap());
        let mut x = SpinorField::zeros(&lattice, Sites::All).unwrap();
        dirac.solve(&b, &mut x, &SolveOptions::new(1e-2)).unwrap();
        (dirac, x, lattice, world(), RefusedOnceFinalised)
    });
}
