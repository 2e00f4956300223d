//! An operator that is kept: changed, used again, and used beside others.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    process::{self, Command},
    thread,
};

use twisted_clover::{Dirac, GaugeField, Sites, SolveOptions, SpinorField};
use twisted_clover_oracle::{self as oracle, Basis};
use twisted_clover_testkit::{
    device::open_device,
    fields::{Tested, Values, assert_same_bits},
    in_each_precision,
    setup::{Action, Case, SMALL, Setup, all_results, boundary},
};

use crate::{
    clovers::with_indefinite_clover,
    links::widened,
    solver::{PRECISIONS, each_precision, solve},
};

in_each_precision!(a_second_application_allocates_nothing_and_gives_the_same_bits);

/// The results of every operator, and of a solve that starts and ends in 16 bits.
fn behaviour(dirac: &mut Dirac<f64>) -> Values {
    let psi = oracle::spinor(dirac.lattice().extents().to_array(), 2);
    [all_results(dirac, &psi), solve(dirac, &psi, SolveOptions::default()).converged().x].concat()
}

#[test]
fn a_changed_operator_is_a_new_one() {
    let mut dirac = SMALL.setup().dirac();
    behaviour(&mut dirac);

    let case = Case { mu: -0.05, ..SMALL };
    dirac.set_mu(case.mu).unwrap();
    assert_same_bits(&behaviour(&mut dirac), &behaviour(&mut case.setup().dirac()));

    let case = Case { boundary: oracle::Boundary::Antiperiodic, ..case };
    dirac.set_boundary(boundary(case.boundary)).unwrap();
    assert_same_bits(&behaviour(&mut dirac), &behaviour(&mut case.setup().dirac()));

    // The first links are stored in 18 reals, and the second in 12 again.
    for links in [widened(&oracle::gauge(case.extents, 8, 0.5)), case.links()] {
        dirac.set_gauge(&GaugeField::import(dirac.lattice(), &links).unwrap()).unwrap();
        assert_same_bits(&behaviour(&mut dirac), &behaviour(&mut case.with_links(links).dirac()));
    }
}

#[test]
fn a_converted_operator_has_the_changed_parameters() {
    let case = Case { mu: -0.05, boundary: oracle::Boundary::Periodic, ..SMALL };
    let mut dirac = SMALL.setup().dirac::<f64>();
    dirac.set_mu(case.mu).unwrap();
    dirac.set_boundary(boundary(case.boundary)).unwrap();
    let mut single = dirac.convert::<f32>().unwrap();
    assert_eq!((single.kappa(), single.mu()), (case.kappa, case.mu));
    case.setup().check(&mut single, &[Action::DIRAC], 1);
}

#[test]
fn new_links_can_make_the_clover_term_indefinite() {
    let rough = Case { roughness: 0.6, csw: 6.0, mu: 4.0, ..SMALL }.setup();
    let mut dirac = Case { roughness: 0.0, ..rough.case }.setup().dirac();
    behaviour(&mut dirac);
    dirac.set_gauge(&rough.gauge()).unwrap();
    assert_same_bits(&behaviour(&mut dirac), &behaviour(&mut rough.dirac()));
}

#[test]
fn an_operator_that_shares_the_clover_term_keeps_the_old_one() {
    let setup = SMALL.setup();
    let mut first = setup.dirac::<f64>();
    let mut second = Dirac::with_clover(&setup.gauge(), &first.clover(), SMALL.mu).unwrap();
    first.set_gauge(&GaugeField::random(&setup.lattice, 8, 0.5).unwrap()).unwrap();
    first.set_mu(0.4).unwrap();
    assert_same_bits(&behaviour(&mut second), &behaviour(&mut setup.dirac()));
}

/// On a device of their own, where no other test allocates.
fn fused_and_unfused() -> [Setup; 2] {
    let device = open_device();
    [SMALL.setup(), with_indefinite_clover(SMALL)].map(|setup| setup.on_device(&device))
}

fn allocations(setup: &Setup) -> u64 {
    setup.lattice.device().memory_use().allocations
}

fn a_second_application_allocates_nothing_and_gives_the_same_bits<P: Tested>() {
    for setup in fused_and_unfused() {
        let mut dirac = setup.dirac::<P>();
        for action in Action::all() {
            let input = SpinorField::random(&setup.lattice, action.from.batch(2), 2).unwrap();
            let mut output = SpinorField::zeros(&setup.lattice, action.to().batch(2)).unwrap();
            action.apply(&mut dirac, &input, &mut output).unwrap();
            let first = output.to_vec().unwrap();
            let before = allocations(&setup);
            action.apply(&mut dirac, &input, &mut output).unwrap();
            assert_eq!(allocations(&setup), before, "{action:?}");
            assert_same_bits(&output.to_vec().unwrap(), &first);
        }
    }
}

#[test]
fn later_solves_allocate_and_rebuild_nothing() {
    for setup in fused_and_unfused() {
        let mut dirac = setup.dirac();
        // While the term is shared, building it again would have to allocate.
        let _shared = dirac.clover();
        let mut fields = [3, 1].map(|sources| {
            [2, 9].map(|seed| {
                SpinorField::random(&setup.lattice, Sites::All.batch(sources), seed).unwrap()
            })
        });
        for options in each_precision(1e-4) {
            let mut before = None;
            for (batch, mu) in [(0, 0.5), (0, 0.5), (1, -0.6), (0, 0.7)] {
                let [b, x] = &mut fields[batch];
                dirac.set_mu(mu).unwrap();
                dirac.set_boundary(twisted_clover::Boundary::theta([mu; 4])).unwrap();
                dirac.solve(b, x, &options).unwrap();
                assert_eq!(allocations(&setup), *before.get_or_insert(allocations(&setup)));
            }
        }
    }
}

#[test]
fn a_solve_leaves_nothing_behind_for_the_next() {
    let setup = SMALL.setup();
    let mut dirac = setup.dirac();
    for options in each_precision(1e-10) {
        let first = solve(&mut setup.dirac(), &setup.spinor(2), options);
        for other in PRECISIONS {
            let cut_short = options.with_inner_precision(other).with_max_iterations(7);
            assert!(solve(&mut dirac, &setup.batch(2), cut_short).cause.is_some());
            let again = solve(&mut dirac, &setup.spinor(2), options);
            assert_same_bits(&again.x, &first.x);
            assert_eq!(again.report.sources, first.report.sources);
        }
    }
}

#[test]
fn operators_work_side_by_side_on_several_threads() {
    let setup = SMALL.setup();
    let other_basis = Case { basis: Basis::Tmlqcd, ..SMALL }.setup();
    let gauge = setup.gauge::<f64>();
    let clover = setup.dirac().clover();
    let run = |mu: f64| {
        let mut sharing = Dirac::with_clover(&gauge, &clover, mu).unwrap();
        [behaviour(&mut sharing), behaviour(&mut other_basis.dirac())].concat()
    };
    let masses = [0.1, -0.2, 0.3, 0.1];
    let together = thread::scope(|scope| {
        masses.map(|mu| scope.spawn(move || run(mu))).map(|thread| thread.join().unwrap())
    });
    for (mu, values) in masses.into_iter().zip(together) {
        assert_same_bits(&values, &run(mu));
    }
}

/// The test runs itself again, in an empty folder and with another number of threads.
#[test]
fn another_process_gives_the_same_bits_and_writes_no_file() {
    const DIGEST: &str = "TWISTED_CLOVER_EXPECTED_DIGEST";
    let mut hasher = DefaultHasher::new();
    bytemuck::cast_slice::<_, u64>(&behaviour(&mut SMALL.setup().dirac())).hash(&mut hasher);
    let digest = hasher.finish().to_string();
    if let Ok(expected) = env::var(DIGEST) {
        return assert_eq!(digest, expected);
    }

    let folder = env::temp_dir().join(format!("twisted-clover-empty-{}", process::id()));
    fs::create_dir(&folder).unwrap();
    let output = Command::new(env::current_exe().unwrap())
        .arg("another_process_gives_the_same_bits")
        .envs([(DIGEST, digest.as_str()), ("RAYON_NUM_THREADS", "3")])
        .current_dir(&folder)
        .output()
        .unwrap();
    fs::remove_dir(&folder).expect("the folder should still be empty");
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(text.contains("ok. 1 passed"), "{text}");
}
