//! Results that must not change by a bit.

use std::thread;

use twisted_clover::{Basis, Device, Fixed16, Sites, SoftF64};
use twisted_clover_oracle::{Complex64, Extents};
use twisted_clover_testkit::{
    device::{device, lattice},
    fields::{random, rough},
};

use crate::{
    problem::{COUPLINGS, Case, Clover, Kind, MU, Problem, Term, exported},
    support::{BASES, SMALL, Tested, assert_same_bits, lattice_in, random_batch},
};

/// Large enough for a reduction to take several blocks and tasks.
const EXTENTS: Extents = [6, 4, 10, 6];

/// Named outputs of the clover build, the site operators and the reductions.
pub(crate) type Results = Vec<(String, Vec<Complex64>)>;

pub(crate) fn results<P: Tested>(device: &Device) -> Results {
    let lattice = lattice_in(device, EXTENTS, Basis::Ukqcd);
    let mut results = Results::new();
    let mut keep = |name: &str, values| results.push((format!("{} {name}", P::NAME), values));
    let inputs = [Sites::All.batch(1), Sites::Odd.batch(2)]
        .map(|shape| (shape, random_batch(EXTENTS, shape, 2)));
    for term in Term::ALL {
        let clover = Problem::new(&lattice, term, 1).clover::<P>();
        keep(&format!("{term:?}"), exported(&clover));
        keep(&format!("{term:?} log det"), vec![clover.log_det(MU, Sites::All).unwrap().into()]);
        for kind in Kind::ALL {
            for (shape, input) in &inputs {
                let output = clover.apply(kind.at(MU), *shape, input).unwrap();
                keep(&format!("{term:?} {kind:?} {shape:?}"), output);
            }
        }
    }
    let gauge = rough::<f32>(&lattice);
    let clover = twisted_clover::CloverField::<P>::from_gauge(&gauge, COUPLINGS).unwrap();
    keep("clover from f32 links", exported(&clover));
    keep("f32 plaquette", vec![gauge.plaquette().unwrap().into()]);
    let gauge = rough::<f64>(&lattice);
    keep("f64 plaquette", vec![gauge.plaquette().unwrap().into()]);
    let [x, mut y] = [2, 20].map(|seed| random::<P>(&lattice, Sites::All.batch(3), seed));
    y.axpby(Complex64::new(0.3, -1.7), &x, 0.9).unwrap();
    keep("axpby", y.to_vec().unwrap());
    keep("norm", vec![y.norm_squared().unwrap().into()]);
    keep("inner products", x.inner_products(&y).unwrap());
    results
}

pub(crate) fn assert_same_results(left: &Results, right: &Results) {
    for ((name, left), (_, right)) in left.iter().zip(right) {
        assert_same_bits(left, right, name);
    }
}

#[test]
fn soft_f64_gives_the_bits_of_f64() {
    for (basis, term) in BASES.into_iter().zip(Term::ALL) {
        let problem = Problem::new(&lattice_in(&device(), SMALL, basis), term, 1);
        let (hard, soft) = (problem.clover::<f64>(), problem.clover::<SoftF64>());
        // A huge twist sends a definite term down the pivoted path too.
        for case in Case::all().chain([Kind::Inverse.at(1e12)]) {
            for shape in [Sites::All.batch(1), Sites::Even.batch(3)] {
                let input = random_batch(SMALL, shape, 2);
                let [hard, soft] = [&hard as &dyn Clover, &soft]
                    .map(|clover| clover.apply(case, shape, &input).unwrap());
                assert_same_bits(&soft, &hard, (term, case, shape));
            }
        }
    }
}

#[test]
fn the_number_of_host_threads_changes_nothing() {
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| results::<f32>(&device()))
    });
    assert_same_results(&one, &three);
}

#[test]
fn a_batch_gives_each_source_what_it_gets_alone() {
    let problem = Problem::new(&lattice(SMALL), Term::Compact, 1);
    let input = random_batch(SMALL, Sites::Odd.batch(3), 2);
    for clover in problem.clovers() {
        for case in Kind::ALL.map(|kind| kind.at(MU)) {
            let apply = |sources, input| clover.apply(case, Sites::Odd.batch(sources), input);
            let alone = input.chunks(input.len() / 3).flat_map(|source| apply(1, source).unwrap());
            let together = apply(3, &input).unwrap();
            assert_same_bits(&alone.collect::<Vec<_>>(), &together, (clover.name(), case));
        }
    }
}

#[test]
fn threads_that_share_a_clover_term_get_what_each_gets_alone() {
    fn work(clover: &dyn Clover, mu: f64) -> Vec<Complex64> {
        let shape = Sites::All.batch(2);
        let mut values = Vec::new();
        for kind in Kind::ALL {
            values
                .extend(clover.apply(kind.at(mu), shape, &random_batch(SMALL, shape, 2)).unwrap());
            values.push(clover.log_det(mu, Sites::Odd).unwrap().into());
        }
        values
    }
    let problem = Problem::new(&lattice(SMALL), Term::Indefinite, 1);
    let shared = &problem.clover::<Fixed16>();
    let twists = [0.0, MU, -MU, 2.0];
    let together = thread::scope(|scope| {
        twists.map(|mu| scope.spawn(move || work(shared, mu))).map(|thread| thread.join().unwrap())
    });
    for (mu, together) in twists.into_iter().zip(together) {
        assert_same_bits(&together, &work(&problem.clover::<Fixed16>(), mu), mu);
    }
}
