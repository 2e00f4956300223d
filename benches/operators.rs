//! The benchmark cases under criterion, timed by the device's own clock.
//!
//! `TWISTED_CLOVER_DEVICE` picks the device; by default it is the GPU in a build that has one.

use std::{env, time::Duration};

use criterion::{Criterion, SamplingMode};
use twisted_clover::{Device, Extents};
use twisted_clover_bench::{Workbench, cases};

fn operators(criterion: &mut Criterion) {
    let default = if cfg!(feature = "cuda") { "cuda" } else { "cpu" };
    let name = env::var("TWISTED_CLOVER_DEVICE").unwrap_or_else(|_| default.to_owned());
    let device: Device = name.parse().unwrap_or_else(|error| panic!("{error}"));
    // `cargo test --benches` runs each case once, to see that it works.
    let is_timed = env::args().any(|argument| argument == "--bench");
    let extents = (!is_timed).then_some(Extents::new(4, 4, 4, 4));

    let mut workbench = Workbench::new(&device);
    let mut group = criterion.benchmark_group(name);
    group.sampling_mode(SamplingMode::Flat);
    for case in cases(&device, None, extents) {
        // Made on first use, so that a case that criterion filters out costs nothing.
        let mut prepared = None;
        group.bench_function(case.to_string(), |bencher| {
            let prepared = prepared.get_or_insert_with(|| workbench.prepare(case).unwrap());
            bencher.iter_custom(|calls| prepared.time(calls).unwrap());
        });
        if let Some(Err(failure)) = prepared.map(|mut prepared| workbench.check(&mut prepared)) {
            panic!("{case}: {failure}");
        }
    }
    group.finish();
}

fn main() {
    let mut criterion = Criterion::default()
        .sample_size(10)
        .warm_up_time(Duration::from_millis(100))
        .measurement_time(Duration::from_millis(500))
        .configure_from_args();
    operators(&mut criterion);
    criterion.final_summary();
}
