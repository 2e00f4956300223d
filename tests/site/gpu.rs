//! What only a GPU can show. Each test fails without one. Those that take gigabytes take turns with the
//! one that watches free memory.

use twisted_clover::{
    Basis, CloverField, Convention, Device, DeviceArray, Error, GaugeField, Lattice, Sites,
    SpinorField,
};
use twisted_clover_oracle::{self as dense, Complex64, Links};
use twisted_clover_testkit::{
    device::open_gpu,
    fields::{random, rough},
    take_turn,
};

use crate::{
    bad_input::meetings,
    caller_memory::CallerMemory,
    problem::{COUPLINGS, Kind, MU},
    repeatability::{assert_same_results, results},
    support::{SMALL, Tested, assert_close, assert_same_bits, lattice_in},
};

fn lattice_on(device: &Device, extents: dense::Extents) -> Lattice {
    lattice_in(device, extents, Basis::DeGrandRossi)
}

#[test]
#[ignore = "needs a GPU"]
fn cpu_and_gpu_give_the_same_bits() {
    let (cpu, gpu) = (Device::cpu(), open_gpu());
    assert_same_results(&results::<f64>(&cpu), &results::<f64>(&gpu));
    assert_same_results(&results::<f32>(&cpu), &results::<f32>(&gpu));
}

#[test]
#[ignore = "needs a GPU"]
fn fields_and_arrays_of_different_devices_do_not_meet() {
    let (cpu, gpu, other_stream) = (Device::cpu(), open_gpu(), open_gpu());
    for (own, other) in [(&cpu, &gpu), (&gpu, &cpu), (&gpu, &other_stream)] {
        let lattice = lattice_on(own, SMALL);
        for outcome in meetings(&lattice, &random(&lattice_on(other, SMALL), Sites::Even, 3)) {
            assert_error!(outcome, Error::DeviceMismatch);
        }
        let memory = CallerMemory::new(other, dense::spinor(SMALL, 2));
        let mut field = random::<f64>(&lattice, Sites::All, 3);
        assert_error!(field.overwrite(&memory.array()), Error::DeviceMismatch);
        assert_error!(field.export(&mut memory.array()), Error::DeviceMismatch);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn a_gpu_beyond_the_last_is_refused() {
    let present = Device::gpu_count().unwrap();
    assert!(present > 0);
    assert_error!(Device::cuda(present), Error::NoSuchGpu { ordinal, count, .. } if [ordinal, count] == [present; 2]);
}

#[test]
#[ignore = "needs a GPU"]
fn too_little_memory_is_an_error_that_the_device_survives() {
    let (_turn, gpu) = (take_turn(), open_gpu());
    let field = SpinorField::<f64>::zeros(&lattice_on(&gpu, [128; 4]), Sites::All.batch(32));
    assert_error!(field, Error::OutOfMemory { bytes } if bytes == 128_usize.pow(4) * 32 * 192);
    assert_eq!(gpu.memory_use().bytes, 0);
    let field = random::<f64>(&lattice_on(&gpu, SMALL), Sites::All, 2);
    assert_same_bits(&field.to_vec().unwrap(), &dense::spinor(SMALL, 2), "afterwards");
}

#[test]
#[ignore = "needs a GPU"]
fn host_memory_and_ill_fitting_gpu_memory_are_no_device_arrays() {
    let (gpu, mut host) = (open_gpu(), vec![0.0_f64; 64]);
    let memory = CallerMemory::<f64>::unwritten(&gpu, 64);
    for (start, len, fault) in [
        (host.as_mut_ptr(), 64, "not to GPU memory"),
        (memory.start().wrapping_add(1), 8, "16 bytes"),
        (memory.start(), 1 << 30, "shorter"),
    ] {
        // SAFETY: no array that is made here is used.
        let array = unsafe { DeviceArray::new(&gpu, start, len) };
        assert_error!(array, Error::InvalidPointer(text) if text.contains(fault));
    }
}

/// The orders make a window end inside a warp's sites. The CPU, which has no windows, is the judge.
#[test]
#[ignore = "needs a GPU"]
fn host_arrays_longer_than_a_staging_window_make_the_round_trip() {
    let (_turn, gpu) = (take_turn(), open_gpu());
    let is_long = |values: &[Complex64]| size_of_val(values) > 256 << 20;
    for convention in [Convention::quda(), Convention::tmlqcd()] {
        let [on_cpu, on_gpu] = [&Device::cpu(), &gpu].map(|device| {
            Lattice::with_convention(device, [24, 26, 28, 30].into(), convention.clone()).unwrap()
        });
        let shape = Sites::All.batch(3);
        let spinors = random::<f64>(&on_cpu, shape, 2).to_vec().unwrap();
        let mut field = SpinorField::<f64>::import(&on_gpu, shape, &spinors).unwrap();
        assert!(is_long(&spinors) && field.to_vec().unwrap() == spinors);
        field.axpy(-1.0, &random::<f64>(&on_gpu, shape, 2)).unwrap();
        assert_eq!(field.norm_squared().unwrap(), 0.0);

        let original = rough::<f64>(&on_cpu);
        let links = original.to_vec().unwrap();
        let gauge = GaugeField::<f64>::import(&on_gpu, &links).unwrap();
        assert!(is_long(&links));
        assert_close(&gauge.to_vec().unwrap(), &links, f64::TOLERANCE, "links");
        assert!((gauge.plaquette().unwrap() - original.plaquette().unwrap()).abs() < 1e-14);
    }
}

/// It takes 25 GB of GPU memory, and 5 GB of the host's.
#[test]
#[ignore = "needs a GPU"]
fn fields_beyond_four_gigabytes_are_right_at_their_last_sites() {
    let (_turn, extents) = (take_turn(), [64, 64, 64, 96]);
    let lattice = lattice_on(&open_gpu(), extents);
    let gauge = rough::<f64>(&lattice);
    let clover = CloverField::<f64>::from_gauge(&gauge, COUPLINGS).unwrap();
    drop(gauge);
    let mut field = random::<f64>(&lattice, Sites::All, 2);
    assert!(field.bytes() > 1 << 32);
    clover.twist_inverse(MU).unwrap().apply_in_place(&mut field).unwrap();
    let values = field.to_vec().unwrap();

    let (links, basis) = (Links::formula(extents, 1, 0.35), dense::Basis::DeGrandRossi);
    let clover =
        dense::SiteOperator::from_links(links, basis, COUPLINGS.kappa * COUPLINGS.csw, 0.0);
    let inverse = Kind::Inverse.at(MU).dense(&clover, COUPLINGS.kappa);
    for site in [[0; 4], [63, 63, 63, 47], [62, 63, 63, 95], [63, 63, 63, 95]] {
        let expected = inverse.at(site, &dense::spinor_formula(extents, 2));
        assert_close(
            &dense::spinor_stored(extents, &values)(site),
            &expected,
            f64::TOLERANCE,
            site,
        );
    }
}

#[test]
#[ignore = "needs a GPU"]
fn ten_thousand_cycles_leak_nothing() {
    // A leaked field would cost 15 GB in all; the tests that run meanwhile take far less than this.
    const SLACK: usize = 4 << 30;
    let (_turn, gpu, extents) = (take_turn(), open_gpu(), [8, 8, 8, 16]);
    let gauge = GaugeField::<f64>::random(&lattice_on(&gpu, extents), 1, 0.35).unwrap();
    let cycle = || {
        let clover = CloverField::<f64>::from_gauge(&gauge, COUPLINGS).unwrap();
        let mut field = random::<f64>(&lattice_on(&gpu, extents), Sites::All, 2);
        clover.twist_inverse(MU).unwrap().apply_in_place(&mut field).unwrap();
        field.norm_squared().unwrap()
    };
    let first = cycle();
    let (held, free) = (gpu.memory_use().bytes, gpu.free_bytes().unwrap().unwrap());
    for _ in 0..10_000 {
        assert_eq!(cycle(), first);
    }
    assert_eq!(gpu.memory_use().bytes, held);
    assert!(gpu.free_bytes().unwrap().unwrap() + SLACK > free);
}

#[cfg(feature = "cuda")]
mod beside_the_caller {
    use super::*;
    use crate::{
        driver::{self, Allocation, Stream},
        problem::{Problem, Term},
    };

    /// Applies T⁻¹ to the caller's memory, calling `between` after each use of the library.
    fn work_on(gpu: Device, between: &dyn Fn()) {
        between();
        let problem = Problem::new(&lattice_on(&gpu, SMALL), Term::Compact, 1);
        let case = Kind::Inverse.at(MU);
        let inverse = case.operator(&problem.clover::<f64>()).unwrap();
        between();
        let memory = CallerMemory::new(&gpu, dense::spinor(SMALL, 2));
        gpu.time(|| inverse.apply_to_array_in_place(Sites::All, &mut memory.array())).unwrap();
        between();
        let expected = problem.expected(case, Sites::All.into(), 2);
        assert_close(&memory.read(), &expected, f64::TOLERANCE, case);
        drop((gpu, problem, inverse, memory));
        between();
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn managed_memory_is_the_hosts_and_the_gpus() {
        let gpu = open_gpu();
        let lattice = lattice_on(&gpu, SMALL);
        let values = dense::spinor(SMALL, 2);
        let plain = Allocation::holding(bytemuck::cast_slice(&values));
        assert!(matches!(gpu.check_host_address(plain.start), Err(Error::InvalidPointer(_))));
        gpu.check_host_address(values.as_ptr()).unwrap();

        let managed = Allocation::managed(bytemuck::cast_slice(&values));
        gpu.check_host_address(managed.start).unwrap();
        let start = managed.start.cast::<Complex64>();
        // SAFETY: the allocation holds these values, outlives both views, and is only read.
        let (on_host, on_gpu) = unsafe {
            let on_gpu = DeviceArray::new(&gpu, start, values.len()).unwrap();
            (std::slice::from_raw_parts(start, values.len()), on_gpu)
        };
        for field in [
            SpinorField::<f64>::import(&lattice, Sites::All, on_host),
            SpinorField::<f64>::import(&lattice, Sites::All, &on_gpu),
        ] {
            assert_eq!(field.unwrap().to_vec().unwrap(), values);
        }
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_threads_context_is_left_as_it_was() {
        let check = || {
            let before = driver::current_context();
            work_on(open_gpu(), &|| assert_eq!(driver::current_context(), before));
        };
        let _turn = take_turn();
        check();
        driver::in_own_context(check);
    }

    #[test]
    #[ignore = "needs a GPU"]
    fn the_per_thread_stream_is_refused() {
        // SAFETY: this handle is always a stream.
        let gpu = unsafe {
            Device::cuda_on_stream(driver::ordinal() as u32, std::ptr::without_provenance_mut(2))
        };
        assert!(matches!(gpu, Err(twisted_clover::Error::InvalidPointer(_))));
    }

    /// The caller writes the input late and takes the output at once, both on its stream. A kernel
    /// on any other stream would run before the input is there, and its output be overwritten.
    #[test]
    #[ignore = "needs a GPU"]
    fn work_runs_on_the_callers_stream() {
        // The test that frees memory without end would wait for the pause, and hold up our calls.
        let _turn = take_turn();
        let stream = Stream::non_blocking();
        // SAFETY: the stream is dropped after the device and its fields.
        let gpu = unsafe { Device::cuda_on_stream(driver::ordinal() as u32, stream.raw.cast()) };
        let gpu = gpu.unwrap();
        work_on(gpu.clone(), &|| ());

        let problem = Problem::new(&lattice_on(&gpu, SMALL), Term::Compact, 1);
        let case = Kind::Inverse.at(MU);
        let inverse = case.operator(&problem.clover::<f64>()).unwrap();
        let [input, memory, output] = [2, 3, 4]
            .map(|seed| Allocation::holding(bytemuck::cast_slice(&dense::spinor(SMALL, seed))));
        let mut values = vec![Complex64::default(); 12 * dense::volume(SMALL)];
        // SAFETY: the memory outlives the array, and the stream orders every access to it.
        let array = unsafe { DeviceArray::new(&gpu, memory.start.cast(), values.len()) };
        let mut array = array.unwrap();
        // Loading the kernel may wait for the whole device, which must not happen below.
        inverse.apply_to_array_in_place(Sites::All, &mut array).unwrap();
        gpu.synchronize().unwrap();

        stream.queue_pause();
        stream.queue_copy(&input, &memory);
        inverse.apply_to_array_in_place(Sites::All, &mut array).unwrap();
        stream.queue_copy(&memory, &output);
        stream.synchronize();
        output.read(bytemuck::cast_slice_mut(&mut values));
        let expected = problem.expected(case, Sites::All.into(), 2);
        assert_close(&values, &expected, f64::TOLERANCE, case);
    }

    /// The larger field goes through pinned buffers, and the smaller does not.
    #[test]
    #[ignore = "needs a GPU"]
    fn copies_on_the_callers_stream_make_the_round_trip() {
        let stream = Stream::non_blocking();
        // SAFETY: the stream is dropped after the device and its fields.
        let gpu = unsafe { Device::cuda_on_stream(driver::ordinal() as u32, stream.raw.cast()) };
        let gpu = gpu.unwrap();
        for extents in [SMALL, [16; 4]] {
            let lattice = lattice_on(&gpu, extents);
            let values = dense::spinor(extents, 2);
            let field = SpinorField::<f64>::import(&lattice, Sites::All, &values).unwrap();
            let mut copy = field.zeros_like().unwrap();
            assert_eq!(copy.norm_squared().unwrap(), 0.0);
            copy.copy_from(&field).unwrap();
            assert_same_bits(&copy.to_vec().unwrap(), &values, extents);
        }
    }
}
