//! What each precision keeps of a value, and conversion between precisions.

use twisted_clover::{CloverField, Complex, Fixed16, Lattice, Shape, Sites, SpinorField};
use twisted_clover_oracle::{self as dense, Complex64};
use twisted_clover_testkit::{
    device::{device, lattice},
    fields::{random, scaled},
};

use crate::{
    problem::{COUPLINGS, Kind, MU, Problem, Term, exported},
    support::{
        BASES, SITES, SMALL, Tested, assert_close, assert_same_bits, lattice_in, narrowed,
        random_batch, widened,
    },
};

/// The name and tolerance of `P`, and `values` after a stay in it.
pub(crate) fn round_trip<P: Tested>(
    lattice: &Lattice,
    shape: Shape,
    values: &[Complex64],
) -> (&'static str, f64, Vec<Complex64>) {
    let field = SpinorField::<P>::import(lattice, shape, values).unwrap();
    (P::NAME, P::TOLERANCE, field.to_vec().unwrap())
}

#[test]
fn random_spinors_follow_the_formula() {
    fn check<P: Tested>(lattice: &Lattice, shape: Shape, expected: &[Complex64]) {
        let values = random::<P>(lattice, shape, 7).to_vec().unwrap();
        assert_close(&values, expected, P::TOLERANCE, (P::NAME, shape, lattice.convention()));
    }
    for shape in SITES.map(|sites| sites.batch(3)) {
        let expected = random_batch(SMALL, shape, 7);
        for basis in BASES {
            each_precision!(check(&lattice_in(&device(), SMALL, basis), shape, &expected));
        }
        let exact = random::<f64>(&lattice(SMALL), shape, 7).to_vec().unwrap();
        assert_same_bits(&exact, &expected, shape);
    }
}

#[test]
fn every_precision_takes_and_gives_f32_arrays() {
    fn check<P: Tested>(lattice: &Lattice, values: &[Complex<f32>]) {
        let mut back = vec![Complex::<f32>::ZERO; values.len()];
        SpinorField::<P>::import(lattice, Sites::All, values).unwrap().export(&mut back).unwrap();
        assert_close(&widened::<f32>(&back), &widened::<f32>(values), P::TOLERANCE, P::NAME);
    }
    let values = narrowed::<f32, _>(&dense::spinor(SMALL, 2));
    each_precision!(check(&lattice(SMALL), &values));
}

#[test]
fn every_clover_term_takes_and_gives_f32_arrays() {
    fn check<P: Tested>(problem: &Problem) {
        let packed = problem.packed();
        let narrow = narrowed::<f32, f32>(&packed);
        let imported = CloverField::<P>::import(&problem.lattice, COUPLINGS.kappa, &narrow);
        for clover in [problem.clover::<P>(), imported.unwrap()] {
            let mut back = vec![0.0_f32; narrow.len()];
            clover.export(&mut back).unwrap();
            let tolerance = P::TOLERANCE.max(f32::TOLERANCE);
            assert_close(&widened::<f32>(&back), &packed, tolerance, P::NAME);
        }
    }
    let problem = Problem::new(&lattice(SMALL), Term::Compact, 1);
    each_precision!(check(&problem));
}

#[test]
fn fields_convert_between_all_precisions() {
    fn from<P: Tested>(problem: &Problem) {
        let shape = Sites::Odd.batch(2);
        let packed = problem.packed();
        let spinors = random::<P>(&problem.lattice, shape, 2);
        let clover = problem.clover::<P>();
        fn to<Q: Tested>(
            spinors: &SpinorField<impl Tested>,
            clover: &CloverField<impl Tested>,
        ) -> (&'static str, f64, [Vec<Complex64>; 2]) {
            let spinors = spinors.convert::<Q>().unwrap();
            let copy = clover.convert::<Q>().unwrap();
            assert_eq!(copy.reals_per_site(), clover.reals_per_site());
            (Q::NAME, Q::TOLERANCE, [spinors.to_vec().unwrap(), exported(&copy)])
        }
        let copies = each_precision!(to(&spinors, &clover));
        for (name, tolerance, [spinors, clover]) in copies {
            let tolerance = tolerance.max(P::TOLERANCE);
            let names = (P::NAME, name);
            assert_close(&spinors, &random_batch(SMALL, shape, 2), tolerance, names);
            assert_close(&clover, &packed, tolerance, names);
        }
    }
    for (term, reals) in [(Term::Compact, 54), (Term::General, 72)] {
        let problem = Problem::new(&lattice(SMALL), term, 1);
        assert_eq!(problem.clover::<f64>().reals_per_site(), reals);
        each_precision!(from(&problem));
    }
}

#[test]
fn zero_tiny_and_huge_sites_survive_side_by_side() {
    let problem = Problem::new(&lattice(SMALL), Term::Compact, 1);
    let shape = Sites::All.into();
    let sized = |field: &[Complex64]| -> Vec<_> {
        let sizes = [0.0, 1e-25, 1e25, 1.0, -1e25].into_iter().cycle();
        field.chunks(12).zip(sizes).flat_map(|(site, size)| scaled(size, site)).collect()
    };
    let assert_sites_close = |actual: &[_], expected: &[_], tolerance, name| {
        for (k, (actual, expected)) in actual.chunks(12).zip(expected.chunks(12)).enumerate() {
            assert_close(actual, expected, tolerance, (name, k));
        }
    };
    let input = sized(&dense::spinor(SMALL, 2));
    for (name, tolerance, back) in each_precision!(round_trip(&problem.lattice, shape, &input)) {
        assert_sites_close(&back, &input, tolerance, name);
    }
    for clover in problem.clovers() {
        for case in Kind::ALL.map(|kind| kind.at(MU)) {
            let output = clover.apply(case, shape, &input).unwrap();
            let expected = sized(&problem.expected(case, shape, 2));
            assert_sites_close(&output, &expected, clover.tolerance(), clover.name());
        }
    }
}

#[test]
fn fixed_point_rounds_to_the_nearest_step() {
    let values = dense::spinor(SMALL, 2);
    let (_, _, back) = round_trip::<Fixed16>(&lattice(SMALL), Sites::All.into(), &values);
    let [values, back] = [&values, &back].map(|field| bytemuck::cast_slice::<_, [f64; 24]>(field));
    for (values, back) in values.iter().zip(back) {
        let step = values.iter().fold(0.0, |peak, value| value.abs().max(peak)) / 32767.0;
        // The slack is for the `f32` arithmetic, whose epsilon is 0.004 steps.
        assert!(values.iter().zip(back).all(|(value, back)| (value - back).abs() < 0.51 * step));
    }
}

#[test]
fn one_source_of_a_batch_is_read_and_written_alone() {
    let shape = Sites::All.batch(3);
    let new = dense::spinor(SMALL, 9);
    let mut field = random::<f64>(&lattice(SMALL), shape, 2);
    field.overwrite_source(1, &new).unwrap();
    let mut values = vec![Complex64::ZERO; new.len()];
    for (source, seed) in [2, 9, dense::source_seed(SMALL, 2, 2)].into_iter().enumerate() {
        field.export_source(source, &mut values).unwrap();
        assert_same_bits(&values, &dense::spinor(SMALL, seed), source);
    }
}
