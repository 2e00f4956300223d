//! Import, export and the site operator on a caller's device memory.

use std::ptr;

use twisted_clover::{CloverField, Complex, DeviceArray, Error, GaugeField, Sites, SpinorField};
use twisted_clover_oracle::{self as dense, Complex64, reference};
use twisted_clover_testkit::{
    device::{device, lattice},
    fields::{random, rough},
};

use crate::{
    caller_memory::{CallerMemory, unwritten},
    host_code::Code,
    presets::COUPLINGS,
    problem::{Case, Clover, Kind, MU, Problem, Term},
    support::{
        BASES, Number, SMALL, assert_close, assert_same_bits, lattice_in, narrowed, random_batch,
        widened,
    },
};

/// Values on either side of an output, a multiple of 16 bytes.
const GUARD: usize = 32;

/// What `write` leaves in an array of this length, having touched nothing around it.
fn written<R: Number, T: bytemuck::Pod>(
    len: usize,
    write: impl FnOnce(&mut DeviceArray<'_, T>) -> twisted_clover::Result<()>,
) -> Vec<Complex64> {
    let memory = CallerMemory::unwritten(&device(), len + 2 * GUARD);
    write(&mut memory.part(GUARD..GUARD + len)).unwrap();
    let values = memory.read();
    for guard in [&values[..GUARD], &values[GUARD + len..]] {
        assert_same_bits(guard, &unwritten(GUARD), "beside the array");
    }
    widened::<R>(&values[GUARD..GUARD + len])
}

fn uploaded<R: Number>(values: &[Complex64]) -> CallerMemory<Complex<R>> {
    CallerMemory::new(&device(), narrowed::<R, _>(values))
}

#[test]
fn fields_go_to_and_from_device_arrays() {
    fn check<R: Number>(code: Code) {
        let (lattice, context) = (code.lattice(), (code, R::NAME));
        let links = code.links(code.boundary());
        let gauge = GaugeField::<R>::import(&lattice, &uploaded::<R>(&links).array()).unwrap();
        let back = written::<R, Complex<R>>(links.len(), |array| gauge.export(array));
        for links_back in [back, gauge.to_vec().unwrap()] {
            assert_close(&links_back, &links, R::TOLERANCE, context);
        }

        let psi = code.spinors(&reference::psi(), Sites::Odd);
        let array = uploaded::<R>(&psi);
        let field = SpinorField::<R>::import(&lattice, Sites::Odd, &array.array()).unwrap();
        let back = written::<R, Complex<R>>(psi.len(), |array| field.export(array));
        let site = code.operator(0.0, code.boundary()).site().clone();
        assert_close(&back, &psi, R::TOLERANCE, context);

        let packed = code.clover(|x| site.clover_matrix(x) * code.factor()).concat();
        let memory = CallerMemory::new(&device(), narrowed::<R, R>(&packed));
        let clover = CloverField::<R>::import(&lattice, COUPLINGS.kappa, &memory.array()).unwrap();
        let back = written::<R, R>(packed.len(), |array| clover.export(array));
        assert_close(&back, &widened::<f64>(&packed), R::TOLERANCE, context);

        let case = Kind::Inverse.at(code.mu(MU));
        let output = written::<R, Complex<R>>(psi.len(), |output| {
            case.operator(&clover)?.apply_to_arrays(Sites::Odd, &array.array(), output)
        });
        let through_fields = clover.apply(case, Sites::Odd.into(), &psi).unwrap();
        assert_close(&output, &through_fields, R::TOLERANCE, context);
    }
    for code in [Code::Quda, Code::Tmlqcd, Code::OpenQcd] {
        check::<f64>(code);
        check::<f32>(code);
    }
}

#[test]
fn operators_work_directly_on_device_arrays() {
    fn check<R: Number>(problem: &Problem, cases: &[Case]) {
        let clover = problem.clover::<R>();
        for &case in cases {
            let operator = case.operator(&clover).unwrap();
            for shape in [Sites::Even.batch(1), Sites::Odd.batch(3), Sites::All.batch(2)] {
                let expected = problem.expected(case, shape, 2);
                let input = uploaded::<R>(&random_batch(problem.extents(), shape, 2));
                let output = written::<R, _>(expected.len(), |output| {
                    operator.apply_to_arrays(shape, &input.array(), output)
                });
                assert_close(&output, &expected, R::TOLERANCE, (R::NAME, case, shape));
                if case.adjoint {
                    operator.apply_to_array_in_place(shape, &mut input.array()).unwrap();
                } else {
                    operator.apply_to_arrays(shape, &input.array(), &mut input.array()).unwrap();
                }
                assert_same_bits(&widened::<R>(&input.read()), &output, ("in place", case, shape));
            }
        }
    }
    let cases: Vec<_> = Case::all().filter(|case| case.mu > 0.0).collect();
    for (extents, terms) in [(SMALL, Term::ALL), ([2; 4], [1, 2, 0].map(|k| Term::ALL[k]))] {
        for (basis, term) in BASES.into_iter().zip(terms) {
            let problem = Problem::new(&lattice_in(&device(), extents, basis), term, 1);
            check::<f64>(&problem, &cases);
            check::<f32>(&problem, &cases);
        }
    }
    // Such a coupling makes the blocks indefinite.
    let pivoted = Problem::from_links(&lattice(SMALL), &dense::gauge(SMALL, 1, 1.0), 12.0);
    check::<f64>(&pivoted, &[Kind::Inverse.at(10.0 * MU)]);
    check::<f32>(&pivoted, &[Kind::Inverse.at(10.0 * MU)]);
}

#[test]
fn bad_pointers_are_refused() {
    let memory = CallerMemory::<f64>::unwritten(&device(), 8);
    let start = memory.start();
    for (start, len) in [(ptr::null_mut(), 1), (start.wrapping_byte_add(4), 1), (start, usize::MAX)]
    {
        // SAFETY: no array that is made here is used.
        let array = unsafe { DeviceArray::new(&device(), start, len) };
        assert_error!(array, Error::InvalidPointer(_));
    }
}

#[test]
fn wrong_lengths_and_overlaps_are_refused_with_nothing_written() {
    let (lattice, len) = (lattice(SMALL), 12 * dense::volume(SMALL));
    let twist = Problem::new(&lattice, Term::Compact, 1).clover::<f64>().twist(MU).unwrap();
    let before = random_batch(SMALL, Sites::All.batch(2), 2);
    let memory = uploaded::<f64>(&before);
    let apply =
        |from, to| twist.apply_to_arrays(Sites::All, &memory.part(from), &mut memory.part(to));
    assert_error!(apply(0..len, 1..len + 1), Error::Overlap);
    assert_error!(apply(len - 1..2 * len - 1, 0..len), Error::Overlap);
    assert_error!(apply(0..len - 1, len..2 * len), Error::WrongLength { .. });
    assert_error!(apply(0..len, len..2 * len - 12), Error::WrongLength { .. });
    let field = random::<f64>(&lattice, Sites::All, 9);
    assert_error!(field.export(&mut memory.array()), Error::WrongLength { .. });
    assert_same_bits(&memory.read(), &before, "after refusals");
    apply(0..len, len..2 * len).unwrap();
}

#[test]
fn outputs_that_overlap_each_other_are_refused_with_nothing_written() {
    let volume = dense::volume(reference::EXTENTS);
    let [quda, grid] = [Code::Quda, Code::Grid].map(|code| rough::<f64>(&code.lattice()));
    let links = CallerMemory::<Complex64>::unwritten(&device(), 36 * volume);
    let mut directions = [0, 1, 2, 1].map(|m| links.part(9 * volume * m..9 * volume * (m + 1)));
    assert_error!(quda.export_directions(directions.each_mut()), Error::Overlap);
    assert_same_bits(&links.read(), &unwritten(36 * volume), "links");

    let clover = CloverField::<f64>::from_gauge(&grid, COUPLINGS).unwrap();
    let reals = CallerMemory::<f64>::unwritten(&device(), 60 * volume);
    let outcome = clover.export_split(&mut reals.part(0..24 * volume), &mut reals.array());
    assert_error!(outcome, Error::Overlap);
    assert_same_bits(&reals.read(), &unwritten(60 * volume), "clover");
}
