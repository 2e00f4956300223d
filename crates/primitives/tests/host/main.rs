//! The primitives on the host, through the public API.

mod functor;
mod lanes;
mod magic;
mod reduce;
mod report;
mod soft_cases;
mod soft_examples;
mod soft_oracles;

use proptest::test_runner::{Config, RngSeed};

/// Runs the same `cases` every time.
fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}
