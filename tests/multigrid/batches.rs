//! A source gets the same bits in a batch as alone.

use twisted_clover::{Complex, Extents, SolveOptions, SourceReport};
use twisted_clover_testkit::{
    fields::{Values, assert_same_bits, scaled},
    setup::Action,
};

use crate::{
    light::{ITERATIONS, LIGHT, THREE_LEVELS, thermalised},
    solving::Solving,
};

/// A point, zeros, and a source with so little of the low modes that it ends early.
fn unlike_sources(solving: &Solving) -> Vec<Values> {
    let setup = &solving.setup;
    let zero = vec![Complex::ZERO; setup.spinor_len()];
    let mut point = zero.clone();
    point[7] = Complex::ONE;
    let easy = setup.expected(Action::DIRAC, &setup.spinor(9));
    vec![point, zero, scaled(1e20, &easy), setup.spinor(2)]
}

fn assert_each_is_as_alone(solving: &mut Solving, sources: &[Values], iterations: u64) {
    let options = SolveOptions::default();
    let batch = solving.solve(&sources.concat(), options).within(iterations);
    for (source, x) in batch.x.chunks(solving.setup.spinor_len()).enumerate() {
        let alone = solving.solve_unchecked(&solving.upload(&sources[source]), options);
        assert_same_bits(x, &alone.x);
        let numbers = |report: SourceReport| (report.iterations, report.residual);
        assert_eq!(numbers(batch.report.sources[source]), numbers(alone.report.sources[0]));
    }
}

/// Twelve sources run together, and the zero is not one of them.
#[test]
fn with_more_sources_than_run_together() {
    let mut solving = Solving::new(thermalised(LIGHT));
    let mut sources = unlike_sources(&solving);
    sources.extend((10..21).map(|seed| solving.setup.spinor(seed)));
    assert_each_is_as_alone(&mut solving, &sources, ITERATIONS);
}

/// Here the sources also take their own steps on a coarse level.
#[test]
fn on_three_levels() {
    let mut solving = Solving::new(thermalised(THREE_LEVELS));
    assert_eq!(solving.multigrid.levels(), [[2, 2, 2, 6], [2; 4]].map(Extents::from));
    let sources = unlike_sources(&solving);
    assert_each_is_as_alone(&mut solving, &sources, 9);
    // Every level must follow the twist.
    solving.set_mu(-0.5);
    solving.solve_noise().within(9);
}
