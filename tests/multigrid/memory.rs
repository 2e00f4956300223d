//! The memory that a set-up or a solve asks for. The CPU's allocator can be made to refuse it.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
};

use twisted_clover::{
    Boundary, Device, Dirac, Error, GaugeField, Multigrid, Shift, Sites, SolveOptions, SpinorField,
};
use twisted_clover_oracle as oracle;
use twisted_clover_testkit::setup::{Case, SMALL};

use crate::{gpu::open_gpu, light::THREE_LEVELS};

thread_local! {
    /// The largest allocation that this thread gets.
    static LARGEST: Cell<usize> = const { Cell::new(usize::MAX) };
}

struct Limited;

#[global_allocator]
static ALLOCATOR: Limited = Limited;

// SAFETY: it is the system's allocator, but for failing more often.
unsafe impl GlobalAlloc for Limited {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > LARGEST.get() {
            return std::ptr::null_mut();
        }
        // SAFETY: the trait's contract.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        // SAFETY: the trait's contract.
        unsafe { System.dealloc(memory, layout) }
    }
}

pub(crate) fn with_largest_allocation<T>(bytes: usize, work: impl FnOnce() -> T) -> T {
    LARGEST.set(bytes);
    let result = work();
    LARGEST.set(usize::MAX);
    result
}

/// On a device whose account no other test touches.
fn operator(case: Case, device: &Device) -> Dirac<f64> {
    let gauge = GaugeField::random(&case.lattice(device), 1, case.roughness).unwrap();
    Dirac::new(&gauge, case.parameters()).unwrap()
}

/// The bytes that a set-up names when the CPU lacks them, with those of the operator's rounded copies,
/// which it has made by then.
fn bytes_named(case: Case) -> usize {
    let device = Device::cpu();
    let mut dirac = operator(case, &device);
    let before = device.memory_use().bytes;
    // Enough for each of those copies.
    let refused = with_largest_allocation(dirac.gauge().bytes(), || Multigrid::new(&mut dirac));
    let Err(Error::OutOfMemory { bytes }) = refused else { panic!("{refused:?}") };
    let after = device.memory_use();
    assert!(after.peak_bytes < after.bytes + bytes / 10, "the set-up had begun: {after:?}");
    after.bytes - before + bytes
}

/// Through a set-up, and solves of one source with another twist and with a refresh.
fn assert_bytes_named_suffice(case: Case, device: &Device) {
    let named = bytes_named(case);
    let mut dirac = operator(case, device);
    let b = SpinorField::random(dirac.lattice(), Sites::All, 2).unwrap();
    let mut x = b.zeros_like().unwrap();
    let before = device.memory_use().bytes;

    let mut multigrid = Multigrid::new(&mut dirac).unwrap();
    let mut solve = |dirac: &mut _| multigrid.solve(dirac, &b, &mut x, &SolveOptions::new(1e-3));
    solve(&mut dirac).unwrap();
    dirac.set_mu(2.0 * case.mu).unwrap();
    solve(&mut dirac).unwrap();
    dirac.set_boundary(Boundary::theta([0.0, 0.0, 0.0, 0.9])).unwrap();
    assert_eq!(solve(&mut dirac).unwrap().refreshes, 1);

    let [kept, peak] =
        [device.memory_use().bytes, device.memory_use().peak_bytes].map(|it| it - before);
    // A GPU's sums and checks take a little of their own.
    let scratch = if device.is_gpu() { 1 << 20 } else { 0 };
    assert!(peak <= named + scratch, "it named {named} bytes, and took {peak}");
    assert!(named < 3 * kept, "it named {named} bytes, and keeps {kept}");
}

#[test]
fn a_workspace_can_be_freed_without_the_levels() {
    let device = Device::cpu();
    let mut dirac = operator(HEAVY, &device);
    let b = SpinorField::random(dirac.lattice(), Sites::All.batch(3), 2).unwrap();
    let mut x = b.zeros_like().unwrap();
    let mut multigrid = Multigrid::new(&mut dirac).unwrap();
    let before = device.memory_use().bytes;
    for _ in 0..2 {
        let report = multigrid.solve(&mut dirac, &b, &mut x, &SolveOptions::new(1e-3)).unwrap();
        assert!(report.setups == 0 && device.memory_use().bytes > before + 4 * b.bytes());
        multigrid.free_workspace();
        dirac.free_workspace();
        assert!(device.memory_use().bytes <= before);
    }
}

/// These shifts would begin in `f64`, whose eight search directions take twice what is allowed here.
#[test]
fn many_shifts_begin_in_f32_where_f64_does_not_fit() {
    let shifts = [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7].map(Shift::from);
    let peak_with = |most_spinors: usize| {
        let device = Device::cpu();
        let mut dirac = operator(HEAVY, &device);
        let b = SpinorField::random(dirac.lattice(), Sites::Odd, 2).unwrap();
        let mut x = SpinorField::zeros(dirac.lattice(), Sites::Odd.batch(shifts.len())).unwrap();
        let solve = || dirac.solve_shifted(0.0, &shifts, &b, &mut x, &SolveOptions::new(1e-12));
        let report = with_largest_allocation(most_spinors * b.bytes(), solve).unwrap();
        assert!(report.sources.iter().all(|shift| shift.residual <= 1e-12), "{report:?}");
        device.memory_use().peak_bytes
    };
    assert!(peak_with(4) < peak_with(8));
}

/// Memory does not depend on the mass, and these converge at once.
const HEAVY: Case = Case { extents: [4; 4], boundary: oracle::Boundary::Antiperiodic, ..SMALL };

#[test]
fn too_little_is_an_error_that_names_enough_for_small_blocks() {
    assert_bytes_named_suffice(HEAVY, &Device::cpu());
}

#[test]
fn for_blocks_of_the_usual_size() {
    assert_bytes_named_suffice(Case { extents: [8; 4], ..HEAVY }, &Device::cpu());
}

#[test]
fn for_three_levels() {
    assert_bytes_named_suffice(Case { extents: THREE_LEVELS.extents, ..HEAVY }, &Device::cpu());
}

/// Here the lattice's own vectors take most, and unequal blocks double their segments.
#[test]
#[ignore = "needs a GPU"]
fn for_large_lattices() {
    for extents in [[24; 4], [26; 4], [26, 26, 18, 18]] {
        assert_bytes_named_suffice(Case { extents, ..HEAVY }, &open_gpu());
    }
}
