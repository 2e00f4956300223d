//! Ranks that make different calls, or pass different arguments, all get an error.

use twisted_clover::{
    Boundary, CloverField, Complex, Dirac, Error, EvolvingGauge, FermionForce, Gamma, GaugeAction,
    GaugeField, Heatbath, Inverter, Lattice, MomentumField, Multigrid, Operator, Parity, Result,
    SchurForm, Sites, SolveOptions, SpinorField, System,
    dynamic::{AnyDirac, AnySpinorField, DynamicError},
};
use twisted_clover_testkit::{device::device, fields::random};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, dirac, slabs},
};

const OPTIONS: SolveOptions = SolveOptions::new(1e-6);
const WILSON: GaugeAction = GaugeAction::wilson(6.0);

/// A lattice with two of most things, of which each rank can take its own.
struct Job {
    rank: usize,
    lattice: Lattice,
    gauges: [GaugeField<f64>; 2],
    dirac: Dirac<f64>,
    b: SpinorField<f64>,
    x: SpinorField<f64>,
    /// One on the even sites, and one on the odd ones.
    halves: [SpinorField<f64>; 2],
    batch: SpinorField<f64>,
    /// On a lattice that is not split.
    foreign: SpinorField<f64>,
    momenta: [MomentumField; 2],
}

type Case = (&'static str, fn(&mut Job) -> Result<()>);

impl Job {
    fn new() -> Self {
        let lattice = slabs();
        Self {
            rank: world().rank(),
            gauges: [1, 2].map(|seed| GaugeField::random(&lattice, seed, 0.35).unwrap()),
            dirac: dirac(&lattice),
            b: random(&lattice, Sites::All, 1),
            x: random(&lattice, Sites::All, 2),
            halves: [Sites::Even, Sites::Odd].map(|sites| random(&lattice, sites, 3)),
            batch: random(&lattice, Sites::All.batch(2), 4),
            foreign: random(&Lattice::new(&device(), lattice.extents()).unwrap(), Sites::All, 5),
            momenta: [(); 2].map(|()| MomentumField::zeros(&lattice).unwrap()),
            lattice,
        }
    }

    /// The value of this rank.
    fn own<T: Copy>(&self, values: [T; 2]) -> T {
        values[self.rank]
    }

    fn array(&self) -> Vec<Complex<f64>> {
        vec![Complex::ONE; 12 * self.lattice.local_sites(Sites::All)]
    }
}

#[track_caller]
fn assert_differs<T>(outcome: Result<T>, case: &str) {
    let error = outcome.err();
    assert!(matches!(error, Some(Error::DiffersBetweenRanks(_))), "{case}: {error:?}");
}

#[test]
fn a_call_that_communicates_ends_on_all_ranks_and_changes_nothing() {
    let cases: [Case; _] = [
        ("the operator", |it| {
            it.dirac.apply(it.own([Operator::Dirac, Operator::Hop]), &it.b, &mut it.x)
        }),
        ("the adjoint", |it| {
            let apply = it.own([Dirac::apply, Dirac::apply_adjoint]);
            apply(&mut it.dirac, Operator::Dirac, &it.b, &mut it.x)
        }),
        ("an input of another lattice", |it| {
            it.dirac.apply(Operator::Dirac, [&it.b, &it.foreign][it.rank], &mut it.x)
        }),
        ("the input for the output", |it| {
            let (input, output) =
                if it.rank == 0 { (&it.b, &mut it.x) } else { (&it.x, &mut it.b) };
            it.dirac.apply(Operator::Dirac, input, output)
        }),
        ("operators at two masses", |it| {
            let mut diracs = [it.dirac.clone(), it.dirac.clone()];
            diracs[1].set_mu(0.5)?;
            diracs[it.rank].apply(Operator::Dirac, &it.b, &mut it.x)
        }),
        ("an application and a solve", |it| match it.rank {
            0 => it.dirac.apply(Operator::Dirac, &it.b, &mut it.x),
            _ => it.dirac.solve(&it.b, &mut it.x, &OPTIONS).map(drop),
        }),
        ("the parity of a source", |it| {
            it.dirac.prepare_source(SchurForm::Asymmetric, &it.b, &mut it.halves[it.rank])
        }),
        ("the parity of a solution", |it| {
            it.dirac.reconstruct(&it.b, &it.halves[it.rank], &mut it.x)
        }),
        ("the batch of a solve", |it| {
            it.dirac.solve([&it.b, &it.batch][it.rank], &mut it.x, &OPTIONS).map(drop)
        }),
        ("the parity of a spectrum", |it| {
            it.dirac.spectrum(it.own(Parity::BOTH), 0.0, &OPTIONS).map(drop)
        }),
        ("the sites of a trace-log", |it| it.dirac.log_det(it.own(Parity::BOTH)).map(drop)),
        ("new links", |it| it.dirac.set_gauge(&it.gauges[it.rank])),
        ("a set-up and a refresh", |it| {
            let rebuild = it.own([Multigrid::set_up, Multigrid::refresh]);
            rebuild(&mut Multigrid::new(&mut it.dirac)?, &mut it.dirac)
        }),
        ("a workspace that one rank has freed", |it| {
            let (mut dirac, mut x) = (it.dirac.clone(), it.b.zeros_like()?);
            dirac.solve(&it.b, &mut x, &OPTIONS)?;
            if it.rank == 1 {
                dirac.free_workspace();
            }
            dirac.solve(&it.b, &mut x, &OPTIONS).map(drop)
        }),
        ("the number of sources", |it| {
            SpinorField::<f64>::zeros(&it.lattice, Sites::All.batch(it.rank)).map(drop)
        }),
        ("the precision", |it| match it.rank {
            0 => SpinorField::<f64>::zeros(&it.lattice, Sites::All).map(drop),
            _ => SpinorField::<f32>::zeros(&it.lattice, Sites::All).map(drop),
        }),
        ("the source of an import", |it| it.batch.overwrite_source(2 * it.rank, &it.array())),
        ("an inner product", |it| it.b.inner_product([&it.x, &it.batch][it.rank]).map(drop)),
        ("the seed of links", |it| {
            GaugeField::<f64>::random(&it.lattice, it.own([1, 2]), 0.35).map(drop)
        }),
        ("the momenta of an update", |it| {
            EvolvingGauge::new(&it.gauges[0])?.update(0.1, &it.momenta[it.rank])
        }),
        ("the spinors of a force", |it| {
            FermionForce::new(&it.lattice)?.add_norm(
                &it.dirac,
                0.0,
                &[1.0],
                [&it.halves[0], &it.b][it.rank],
            )
        }),
        ("the chain", |it| {
            let cold = || Heatbath::cold(&it.lattice, WILSON, 1);
            [cold()?, cold()?][it.rank].run(1)
        }),
    ];
    on_ranks(2, || {
        let mut job = Job::new();
        let before = job.x.to_vec();
        for (name, case) in cases {
            assert_differs(case(&mut job), name);
        }
        assert!(job.x.to_vec() == before);
        job.dirac.solve(&job.b, &mut job.x, &OPTIONS).unwrap();
    });
}

#[test]
fn any_other_call_is_found_by_the_next_sum() {
    let cases: [Case; _] = [
        ("a coefficient", |it| it.x.scale(it.own([1.0, 2.0]))),
        ("a coefficient that is refused, and then the right one", |it| {
            it.x.axpy(it.own([1.0, f64::NAN]), &it.b).or_else(|_| it.x.axpy(1.0, &it.b))
        }),
        ("a field that is refused, and then the right one", |it| {
            it.x.copy_from([&it.b, &it.foreign][it.rank]).or_else(|_| it.x.copy_from(&it.b))
        }),
        ("a list of coefficients", |it| it.batch.scale_each(&[1.0, 1.0][it.rank..])),
        ("the field that is scaled", |it| [&mut it.b, &mut it.x][it.rank].scale(2.0)),
        ("two calls", |it| it.own([SpinorField::set_zero, SpinorField::apply_gamma5])(&mut it.x)),
        ("a call on one rank", |it| if it.rank == 0 { it.x.set_zero() } else { Ok(()) }),
        ("a gamma matrix", |it| it.x.apply_gamma(it.own([Gamma::Five, Gamma::T]))),
        ("a seed", |it| it.x.set_random(it.own([1, 2]))),
        ("the parity of a copy", |it| it.x.copy_parity_from(it.own(Parity::BOTH), &it.b)),
        ("the source of a copy", |it| it.x.copy_sources_from(0, &it.batch, it.rank..it.rank + 1)),
        ("the ends", |it| it.x.confine(it.own([Boundary::PERIODIC, Boundary::open(1.0)]))),
        ("the adjoint of a site operator", |it| {
            let twist = it.dirac.clover().twist(0.1)?;
            [twist.adjoint(), twist][it.rank].apply_in_place(&mut it.x)
        }),
        ("the momenta that are zeroed", |it| it.momenta[it.rank].set_zero()),
    ];
    on_ranks(2, || {
        for (name, case) in cases {
            let mut job = Job::new();
            // One of the ranks may refuse the call itself.
            let _ = case(&mut job);
            assert_differs(job.b.norm_squared(), name);
        }
    });
}

#[test]
fn a_sum_or_a_copy_of_different_fields_gives_no_result() {
    let cases: [Case; _] = [
        ("a norm", |it| [&it.b, &it.x][it.rank].norm_squared().map(drop)),
        ("a plaquette", |it| it.gauges[it.rank].plaquette().map(drop)),
        ("a kinetic energy", |it| it.momenta[it.rank].kinetic_energy().map(drop)),
        ("an export", |it| it.gauges[it.rank].to_vec().map(drop)),
        ("an operator", |it| Dirac::new(&it.gauges[it.rank], PARAMETERS).map(drop)),
        ("a chain", |it| Heatbath::new(&it.gauges[it.rank], WILSON, 1).map(drop)),
        ("the precision of links", |it| match it.rank {
            0 => it.gauges[0].convert::<f64>().map(drop),
            _ => it.gauges[0].convert::<f32>().map(drop),
        }),
        ("the sites of a determinant", |it| {
            it.dirac.clover().log_det(0.1, it.own(Parity::BOTH)).map(drop)
        }),
    ];
    on_ranks(2, || {
        cases.iter().for_each(|(name, case)| assert_differs(case(&mut Job::new()), name))
    });
}

#[test]
fn a_failure_on_one_rank_ends_the_call_on_all() {
    on_ranks(2, || {
        let mut job = Job::new();
        let is_wrong = job.rank == 1;

        let inverter = Inverter::new(&mut job.dirac, &OPTIONS);
        let mut batches = inverter.batches(System::Dirac, Sites::All.batch(2)).unwrap();
        let next = batches.solve_next(|_, _| if is_wrong { Err(Error::Underflow) } else { Ok(()) });
        match next.unwrap_err() {
            Error::OtherRank { rank, .. } => assert!(rank == 1 && !is_wrong),
            own => assert!(own == Error::Underflow && is_wrong),
        }
        drop(batches);

        let packed = vec![1.0; 72 * job.lattice.local_sites(Sites::All)];
        let imported = match is_wrong {
            true => CloverField::<f64>::import_split(&job.lattice, 0.1, &packed, &packed),
            false => CloverField::import(&job.lattice, 0.1, &packed),
        };
        crate::bad_input::assert_fails_on(1, imported, "this number of arrays");

        let mut dirac = AnyDirac::from(job.dirac);
        let inputs: [AnySpinorField; 2] =
            [job.b.try_clone().unwrap().into(), job.b.convert::<f32>().unwrap().into()];
        match dirac.apply(Operator::Dirac, &inputs[job.rank], &mut job.x.into()).unwrap_err() {
            DynamicError::Typed(Error::DiffersBetweenRanks(_)) => assert!(!is_wrong),
            own => assert!(matches!(own, DynamicError::PrecisionMismatch(_)) && is_wrong),
        }
        job.b.norm_squared().unwrap();
    });
}

#[test]
fn what_is_a_rank_s_own_affair_may_differ() {
    on_ranks(2, || {
        let mut job = Job::new();
        if job.rank == 1 {
            let copies = (job.dirac.clone(), job.dirac.gauge(), job.dirac.clover());
            let queries = format!("{copies:?} {:?} {:?} {}", job.b, job.b.shape(), job.b.bytes());
            assert!(queries.contains("SpinorField"));
        }
        let array = job.array();
        match job.rank {
            0 => job.x.overwrite(&array),
            _ => job.x.overwrite(&vec![Complex::<f32>::ONE; array.len()]),
        }
        .unwrap();
        job.x.scale(job.own([Complex::new(2.0, 0.0), Complex::new(2.0, -0.0)])).unwrap();
        assert_eq!(job.x.norm_squared(), Ok(4.0 * 2.0 * array.len() as f64));
    });
}

#[test]
fn the_arguments_of_a_call_take_one_handshake() {
    on_ranks(2, || {
        let mut job = Job::new();
        let mut handshakes = |case: fn(&mut Job) -> Result<()>| {
            let before = job.lattice.traffic();
            case(&mut job).unwrap();
            (job.lattice.traffic() - before).handshakes
        };
        assert_eq!(handshakes(|it| it.dirac.apply(Operator::Twist, &it.b, &mut it.x)), 1);
        assert_eq!(handshakes(|it| it.x.axpby(2.0, &it.b, 3.0)), 0);
    });
}
