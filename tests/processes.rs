//! Forked children, and processes that cannot start threads. The tests take turns, since a child would
//! inherit the locks that another holds.

#![cfg(target_os = "linux")]

use std::{env, process::Command, thread};

use twisted_clover::{Complex, Device, Error, Extents, GaugeField, Lattice, Sites, SpinorField};
use twisted_clover_io::{Format, GaugeFile, write_gauge};
use twisted_clover_testkit::{fork::in_child, take_turn};

/// Large enough for kernels and copies to be shared among threads.
fn lattice(device: &Device) -> Lattice {
    Lattice::new(device, Extents::new(8, 8, 8, 4)).unwrap()
}

fn results(lattice: &Lattice) -> (f64, Vec<Complex<f64>>) {
    let gauge = GaugeField::<f64>::random(lattice, 1, 0.35).unwrap();
    let spinor = SpinorField::<f64>::random(lattice, Sites::All, 2).unwrap();
    (gauge.plaquette().unwrap(), spinor.to_vec().unwrap())
}

#[test]
fn a_child_and_its_child_work_on_the_cpu() {
    let _turn = take_turn();
    let inherited = lattice(&Device::cpu());
    let expected = results(&inherited);
    let check = || {
        assert!(results(&inherited) == expected);
        assert!(results(&lattice(&Device::cpu())) == expected);
    };
    in_child(|| {
        check();
        in_child(check);
        check();
    });
    check();
}

#[test]
fn a_child_reads_and_writes_files() {
    let _turn = take_turn();
    let lattice = lattice(&Device::cpu());
    let links = GaugeField::<f64>::random(&lattice, 1, 0.35).unwrap().to_vec().unwrap();
    let path = env::temp_dir().join(format!("twisted-clover-{}.nersc", std::process::id()));
    let check = || {
        write_gauge(&path, Format::Nersc, lattice.extents(), &links, &Default::default()).unwrap();
        let file = GaugeFile::open(&path).unwrap();
        assert!(file.read().unwrap().values == links && file.info().unwrap().warnings.is_empty());
    };
    check();
    in_child(check);
    std::fs::remove_file(path).unwrap();
}

#[test]
fn the_calling_thread_works_if_no_other_can_start() {
    const HUGE_STACK: &str = "1152921504606846976";
    let _turn = take_turn();
    if env::var("RUST_MIN_STACK").as_deref() != Ok(HUGE_STACK) {
        // No system has room for such a stack. The harness then runs the test on its main thread.
        let output = Command::new(env::current_exe().unwrap())
            .args(["--exact", "the_calling_thread_works_if_no_other_can_start", "--nocapture"])
            .env("RUST_MIN_STACK", HUGE_STACK)
            .output()
            .unwrap();
        let printed = String::from_utf8_lossy(&output.stdout);
        assert!(printed.contains("1 passed"), "{output:?}");
        let (plaquette, _) = results(&lattice(&Device::cpu()));
        return assert!(printed.contains(&format!("plaquette {plaquette}")), "{printed}");
    }
    assert!(thread::Builder::new().spawn(|| ()).is_err());
    let device = Device::cpu();
    assert_eq!(device.name(), "CPU (1 threads)");
    let expected = results(&lattice(&device));
    in_child(|| assert!(results(&lattice(&device)) == expected));
    println!("plaquette {}", expected.0);
}

#[test]
#[ignore = "needs a GPU"]
fn a_child_is_refused_an_inherited_gpu_and_leaves_it_whole() {
    let _turn = take_turn();
    let mut held = Some(lattice(&Device::cuda(0).unwrap()));
    let expected = results(held.as_ref().unwrap());
    in_child(|| {
        // The last handle, so that the child also drops the buffers and the device.
        let inherited = held.take().unwrap();
        assert!(matches!(inherited.device().synchronize(), Err(Error::Unsupported(_))));
        let field = SpinorField::<f64>::zeros(&inherited, Sites::All);
        assert!(matches!(field, Err(Error::Unsupported(_))));
        assert!(results(&lattice(&Device::cpu())).1 == expected.1);
    });
    assert!(results(&held.unwrap()) == expected);
}
