//! A GPU against the CPU, and on a lattice that only it has the time for.

use twisted_clover::{Device, Error, SolveOptions};
use twisted_clover_testkit::{device::open_device, fields::assert_same_bits, setup::Case};

use crate::{
    bad_input::refusals,
    light::{LIGHT, THREE_LEVELS, heatbath_links, thermalised},
    solving::Solving,
};

/// A new handle to the suite's device, which must be a GPU.
pub(crate) fn open_gpu() -> Device {
    let device = open_device();
    assert!(device.is_gpu(), "TWISTED_CLOVER_DEVICE names no GPU");
    device
}

/// Its tensor cores round the coarse levels otherwise than the CPU does.
#[test]
#[ignore = "needs a GPU"]
fn a_gpu_repeats_its_bits_and_takes_the_iterations_of_the_cpu() {
    for case in [LIGHT, THREE_LEVELS] {
        let [on_gpu, again, on_cpu] = [open_gpu(), open_gpu(), Device::cpu()].map(|device| {
            let mut solving = Solving::new(thermalised(case).on_device(&device));
            solving.solve(&solving.setup.batch(3), SolveOptions::default())
        });
        assert_same_bits(&again.x, &on_gpu.x);
        let counts = [on_gpu.report.iterations, on_cpu.report.iterations];
        assert!(counts[0].abs_diff(counts[1]) <= 1, "{counts:?}");
    }
}

#[test]
#[ignore = "needs a GPU"]
fn an_operator_on_the_cpu_is_refused() {
    let mut solving = Solving::new(thermalised(LIGHT).on_device(&open_gpu()));
    for error in refusals(&mut solving.multigrid, &LIGHT.setup().on_device(&Device::cpu())) {
        assert_eq!(error, Error::DeviceMismatch);
    }
}

#[test]
#[ignore = "needs a GPU"]
fn three_levels_take_15_iterations_on_a_quenched_field() {
    let gpu = open_gpu();
    let case = Case { extents: [16; 4], kappa: 0.1352, ..LIGHT };
    let mut solving =
        Solving::new(case.with_links(heatbath_links(case, 6.0, 130, 1)).on_device(&gpu));
    assert_eq!(solving.multigrid.levels().len(), 2);
    let first = solving.solve_noise().within(15).report.iterations;
    for mu in [0.0, -0.001, 0.004, 0.05] {
        solving.set_mu(mu);
        solving.solve_noise().within(first + 1);
    }
}
