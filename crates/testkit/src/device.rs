//! The device that a suite runs on.

use std::{env, sync::LazyLock};

use twisted_clover::{Convention, Device, Lattice};

/// A new handle to the device that `TWISTED_CLOVER_DEVICE` names; the CPU if it is not set.
pub fn open_device() -> Device {
    let name = env::var("TWISTED_CLOVER_DEVICE").unwrap_or_else(|_| "cpu".to_owned());
    name.parse().unwrap_or_else(|error| panic!("cannot open the device `{name}`: {error}"))
}

/// One handle to that device, shared by all tests so that each kernel is compiled once.
pub fn device() -> Device {
    static DEVICE: LazyLock<Device> = LazyLock::new(open_device);
    DEVICE.clone()
}

/// As [`open_device`], for a test that needs a GPU.
pub fn open_gpu() -> Device {
    let device = open_device();
    assert!(device.is_gpu(), "TWISTED_CLOVER_DEVICE names no GPU");
    device
}

pub fn lattice(extents: [usize; 4]) -> Lattice {
    lattice_with(extents, Convention::default())
}

pub fn lattice_with(extents: [usize; 4], convention: Convention) -> Lattice {
    Lattice::with_convention(&device(), extents.into(), convention).unwrap()
}
