//! What the library allocates. Each test opens its own device, whose account no other test touches.

use twisted_clover::{Basis, CloverField, Fixed16, GaugeField, Lattice, Sites, f16};
use twisted_clover_testkit::{
    device::open_device,
    fields::{random, rough},
};

use crate::{
    problem::{COUPLINGS, Kind, MU, Problem, Term},
    support::{SMALL, Tested, lattice_in},
};

fn own_lattice(extents: [usize; 4]) -> Lattice {
    lattice_in(&open_device(), extents, Basis::DeGrandRossi)
}

#[test]
fn the_device_holds_little_more_than_the_numbers_of_its_fields() {
    fn check<P: Tested>(real_bytes: usize, scale_bytes: usize) {
        let lattice = own_lattice([8, 8, 8, 16]);
        let device = lattice.device().clone();
        let volume = lattice.local_sites(Sites::All);
        let gauge = rough::<f64>(&lattice);
        assert_eq!(gauge.bytes(), volume * 4 * 12 * 8);
        let clover = CloverField::<P>::from_gauge(&gauge, COUPLINGS).unwrap();
        drop(gauge);
        let mut field = random::<P>(&lattice, Sites::All, 2);
        clover.twist_inverse(MU).unwrap().apply_in_place(&mut field).unwrap();
        field.norm_squared().unwrap();

        let own = [54, 24].map(|reals| volume * (reals * real_bytes + scale_bytes));
        assert_eq!([clover.bytes(), field.bytes()], own, "{}", P::NAME);
        let ratio = device.memory_use().bytes as f64 / (own[0] + own[1]) as f64;
        assert!((1.0..1.02).contains(&ratio), "{} takes {ratio} times its bytes", P::NAME);
        drop((lattice, clover, field));
        assert_eq!(device.memory_use().bytes, 0);
    }
    check::<f64>(8, 0);
    check::<f32>(4, 0);
    check::<Fixed16>(2, 4);
    check::<f16>(2, 4);
}

#[test]
fn applying_an_operator_allocates_nothing() {
    fn check<P: Tested>(problem: &Problem) {
        let lattice = &problem.lattice;
        let clover = problem.clover::<P>();
        for kind in Kind::ALL {
            let operator = kind.at(MU).operator(&clover).unwrap();
            for shape in [Sites::Odd.batch(1), Sites::All.batch(3)] {
                let [input, mut output] = [2, 3].map(|seed| random::<P>(lattice, shape, seed));
                let before = lattice.device().memory_use();
                operator.apply(&input, &mut output).unwrap();
                operator.adjoint().apply_in_place(&mut output).unwrap();
                output.axpy(2.0, &input).unwrap();
                assert_eq!(lattice.device().memory_use(), before, "{} {kind:?}", P::NAME);
            }
        }
    }
    for term in Term::ALL {
        let problem = Problem::new(&own_lattice(SMALL), term, 1);
        each_precision!(check(&problem));
    }
}

#[test]
fn rebuilding_a_clover_term_reuses_its_memory() {
    let lattice = own_lattice(SMALL);
    let [old, new] = [1, 2].map(|seed| GaugeField::<f64>::random(&lattice, seed, 0.35).unwrap());
    let mut clover = CloverField::<f64>::from_gauge(&old, COUPLINGS).unwrap();
    let before = lattice.device().memory_use();
    clover.rebuild(&new).unwrap();
    assert_eq!(lattice.device().memory_use(), before);
}
