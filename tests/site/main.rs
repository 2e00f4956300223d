//! Fields, site operators and conventions through the public API, on the device that
//! `TWISTED_CLOVER_DEVICE` names. The tests that need a GPU run with `--include-ignored`.

#[macro_use(assert_error)]
extern crate twisted_clover_testkit;

#[macro_use]
mod support;

mod caller_memory;
#[cfg(feature = "cuda")]
mod driver;
mod host_code;
mod problem;

mod algebra;
mod bad_input;
mod conditioning;
mod device_arrays;
mod exact_sum;
mod gauge;
mod gauge_importer;
mod gpu;
mod link_order;
mod memory;
mod operators;
mod parities;
mod presets;
mod properties;
mod quda_layout;
mod reference;
mod repeatability;
mod storage;
