//! A source gets the same bits in any batch. Alone it gets them too, but on a GPU's large levels.

use std::ops::Range;

use twisted_clover::{
    Complex, Dirac, Error, Extents, GaugeField, Inverter, Multigrid, Sites, SolveOptions,
    SourceReport, SpinorField, System,
};
use twisted_clover_testkit::{
    device::open_gpu,
    fields::{Values, assert_same_bits, download, scaled, upload},
    setup::{Action, Case},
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
    assert_eq!(solving.multigrid.levels(), [[2, 2, 2, 6], [2, 2, 2, 4]].map(Extents::from));
    let sources = unlike_sources(&solving);
    assert_each_is_as_alone(&mut solving, &sources, 9);
    // Every level must follow the twist.
    solving.set_mu(-0.5);
    solving.solve_noise().within(9);
}

/// A lone source takes one pass over the first coarse level. The last of three, which is left over from
/// a batch of two, must not.
#[test]
#[ignore = "needs a GPU"]
fn on_a_large_level_a_source_has_the_same_bits_however_its_batch_is_cut() {
    let lattice = Case { extents: [16, 16, 32, 32], ..LIGHT }.lattice(&open_gpu());
    let gauge = GaugeField::<f64>::random(&lattice, 1, LIGHT.roughness).unwrap();
    let mut dirac = Dirac::new(&gauge, Case { kappa: 0.125, ..LIGHT }.parameters()).unwrap();
    let mut multigrid = Multigrid::new(&mut dirac).unwrap();
    let sources = Sites::All.batch(3);
    let b = SpinorField::<f64>::random(&lattice, sources, 2).unwrap();
    let values = download(&b);
    let length = values.len() / sources.sources;
    let fill = |spinors: Range<usize>, part: &mut SpinorField<f64>| {
        *part = upload(&lattice, Sites::All, &values[spinors.start * length..spinors.end * length]);
        Ok::<_, Error>(())
    };
    let solve = |batch: usize| {
        let options = SolveOptions::default().with_batch(Some(batch));
        let mut x = SpinorField::zeros(&lattice, sources).unwrap();
        let report = multigrid.solve(&mut dirac, &b, &mut x, &options).unwrap();

        let inverter = Inverter::new(&mut dirac, &options).with_multigrid(&mut multigrid);
        let mut batches = inverter.batches(System::Dirac, sources).unwrap();
        let mut parts = Values::new();
        while let Some(part) = batches.solve_next(fill).unwrap() {
            parts.extend(download(&part));
        }
        assert_same_bits(&parts, &download(&x));
        (parts, report.iterations)
    };
    let [(alone, iterations_alone), (in_pairs, _), (together, iterations)] = [1, 2, 3].map(solve);
    assert_same_bits(&in_pairs, &together);
    assert!(alone != together, "no source took one pass");
    assert!(iterations_alone <= iterations + 1, "{iterations_alone} against {iterations}");
}
