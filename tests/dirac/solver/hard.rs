//! Ill-conditioned systems, against textbook CG in `f64`.

use twisted_clover::{
    Complex, Fixed16, InnerPrecision, Operator, SchurForm, Sites, SolveOptions, SpinorField,
};
use twisted_clover_oracle::{Boundary, GaugeTransformation};
use twisted_clover_testkit::{
    device::open_device,
    fields::{assert_same_bits, download, upload},
    setup::{Action, Case, SMALL, Setup},
};

use super::{each_precision, solve, solve_checked};
use crate::{
    clovers::{ODD_SITE, with_one_eigenvalue},
    reference::QUDA,
};

pub(crate) const ILL_CONDITIONED: Case =
    Case { roughness: 0.6, kappa: 0.16, mu: 0.00072, csw: 1.69, ..QUDA };

/// Massless free quarks: M is zero on constant fields, and with a twist its condition is 8 / mu.
pub(super) const FREE: Case = Case {
    extents: [4; 4],
    roughness: 0.0,
    kappa: 0.125,
    mu: 0.0,
    boundary: Boundary::Periodic,
    ..SMALL
};

/// The iterations of CG on the normal equations of the symmetric even Schur system, if it
/// reaches `tolerance` in the true residual.
pub(super) fn plain_cg(setup: &Setup, source: &[Complex<f64>], tolerance: f64) -> Option<u64> {
    const SCHUR: Operator = Operator::SymmetricSchur { rho: 0.0 };
    let lattice = &setup.lattice;
    let mut dirac = setup.dirac::<f64>();
    let zeros = |sites| SpinorField::<f64>::zeros(lattice, sites).unwrap();
    let [mut even, mut residual, mut direction, mut product] = [Sites::Even; 4].map(zeros);
    let b = upload(lattice, Sites::All, source);
    let mut x = zeros(Sites::All);
    dirac.prepare_source(SchurForm::Symmetric, &b, &mut residual).unwrap();
    let mut goal = tolerance.powi(2) * b.norm_squared().unwrap();
    let mut last_z_squared = f64::INFINITY;
    let hopeless = 1e-6 * goal;
    for iteration in 0..2000 {
        if residual.norm_squared().unwrap() <= goal {
            dirac.reconstruct(&b, &even, &mut x).unwrap();
            if setup.residual(source, &download(&x)) <= tolerance {
                return Some(iteration);
            }
            goal /= 2.0;
            if goal < hopeless {
                break;
            }
        }
        // `product` is first z = S† r, and then S p.
        dirac.apply_adjoint(SCHUR, &residual, &mut product).unwrap();
        let z_squared = product.norm_squared().unwrap();
        let beta = z_squared / last_z_squared;
        direction.axpby(1.0, &product, beta).unwrap();
        dirac.apply(SCHUR, &direction, &mut product).unwrap();
        let alpha = z_squared / product.norm_squared().unwrap();
        even.axpy(alpha, &direction).unwrap();
        residual.axpy(-alpha, &product).unwrap();
        last_z_squared = z_squared;
    }
    None
}

/// The iterations for 1e-10 in each precision. `expected` is about what CG needs in `f64`.
pub(crate) fn iteration_counts(setup: &Setup, expected: u64) -> [u64; 3] {
    let counts = each_precision(1e-10).map(|options| {
        let report = solve_checked(setup, &setup.spinor(2), options).converged().report;
        assert_eq!(report.inner_precision, options.inner_precision);
        report.iterations
    });
    println!("iterations in f64, f32 and fixed16: {counts:?}");
    assert!(counts[0].abs_diff(expected) <= expected / 10, "{counts:?}");
    counts
}

pub(crate) fn assert_low_precision_costs_little(counts: [u64; 3]) {
    assert!(counts.iter().all(|count| 10 * count <= 13 * counts[0]), "{counts:?}");
}

#[test]
fn low_precision_costs_little_on_a_rough_field() {
    assert_low_precision_costs_little(iteration_counts(&ILL_CONDITIONED.setup(), 260));
}

/// Beyond the critical kappa this field has isolated low modes. If rounding is left to bring them
/// back, f32 takes 1.3 times the iterations of `f64`, and 16 bits 1.7 times.
const WITH_LOW_MODES: Case = Case { extents: [4; 4], kappa: 0.21, ..ILL_CONDITIONED };

#[test]
fn low_modes_are_resolved_only_once() {
    let counts = iteration_counts(&WITH_LOW_MODES.setup(), 610);
    assert!(counts.iter().all(|count| 5 * count <= 6 * counts[0]), "{counts:?}");
}

#[test]
fn only_a_slow_solve_takes_memory_for_low_modes() {
    let extra_fields = |case: Case| {
        let setup = case.setup().on_device(&open_device());
        let mut dirac = setup.dirac();
        let b = setup.spinor(2);
        let used = || setup.lattice.device().memory_use().bytes;
        solve(&mut dirac, &b, SolveOptions::default().with_max_iterations(20));
        let before = used();
        solve(&mut dirac, &b, SolveOptions::default()).converged();
        (used() - before)
            / SpinorField::<Fixed16>::zeros(&setup.lattice, Sites::Even).unwrap().bytes()
    };
    assert_eq!([SMALL, WITH_LOW_MODES].map(extra_fields), [0, 8]);
}

#[test]
fn each_source_of_a_batch_keeps_its_own_low_modes() {
    let setup = WITH_LOW_MODES.setup();
    let mut dirac = setup.dirac();
    let options = SolveOptions::new(1e-10);
    // The second source is M times noise, which has little of the low modes.
    let easy = setup.expected(Action::DIRAC, &setup.spinor(3));
    let sources = [setup.spinor(2), easy, setup.spinor(4)];
    let batch = solve(&mut dirac, &sources.concat(), options).converged();
    assert_same_bits(&batch.x, &sources.map(|b| solve(&mut dirac, &b, options).x).concat());
}

/// Free quarks with a tiny twist, in a gauge where the links do not round exactly.
fn nearly_singular(mu: f64) -> Setup {
    let case = Case { mu, extents: [4, 2, 2, 4], ..FREE };
    case.with_links(GaugeTransformation::random(case.extents, 3).links(&case.links()))
}

#[test]
fn a_precision_that_stalls_hands_over_to_the_next_and_says_so() {
    use InnerPrecision::{F32, F64, Fixed16};
    let rough = Case { mu: 1e-6, roughness: 0.01, ..FREE }.setup();
    for (setup, tolerance, expected) in
        [(rough, 1e-8, &[Fixed16, F32][..]), (nearly_singular(1e-8), 1e-5, &[Fixed16, F32, F64])]
    {
        let solved = solve_checked(&setup, &setup.spinor(2), SolveOptions::new(tolerance));
        let solved = solved.converged();
        let mut used: Vec<_> = solved.progress.iter().map(|step| step.inner_precision).collect();
        used.dedup();
        assert_eq!(used, expected);
        assert_eq!(Some(&solved.report.inner_precision), expected.last());
    }
}

#[test]
fn only_the_source_that_stalls_changes_precision() {
    let setup = nearly_singular(1e-8);
    let mut dirac = setup.dirac();
    let options = SolveOptions::new(1e-5);
    // The first source is M times noise, which has little of the low modes.
    let sources = [setup.expected(Action::DIRAC, &setup.spinor(3)), setup.spinor(2)];
    let batch = solve(&mut dirac, &sources.concat(), options).converged();
    let used: Vec<_> = batch.report.sources.iter().map(|it| it.inner_precision).collect();
    assert_eq!(used, [InnerPrecision::Fixed16, InnerPrecision::F64]);
    assert_same_bits(&batch.x, &sources.map(|b| solve(&mut dirac, &b, options).x).concat());
}

#[test]
fn what_plain_cg_solves_is_solved_from_every_precision() {
    let noisy = |setup: Setup, tolerance| (setup.spinor(2), setup, tolerance);
    // The low modes of such a source are tiny, and so is their gradient.
    let of_noise = |setup: Setup| (setup.expected(Action::DIRAC, &setup.spinor(2)), setup, 1e-13);
    let indefinite = Case { extents: [4, 2, 2, 4], roughness: 0.6, csw: 4.0, mu: 1e-5, ..SMALL };
    for (b, setup, tolerance) in [
        noisy(nearly_singular(1e-4), 1e-9),
        noisy(nearly_singular(1e-6), 1e-7),
        of_noise(nearly_singular(1e-5)),
        of_noise(nearly_singular(1e-9)),
        noisy(indefinite.setup(), 1e-10),
        // The twist is too large for f32.
        noisy(Case { mu: 1e40, ..SMALL }.setup(), 1e-10),
    ] {
        assert!(plain_cg(&setup, &b, tolerance).is_some(), "{:?}", setup.case);
        for options in each_precision(tolerance) {
            let solved = solve(&mut setup.dirac(), &b, options.with_max_iterations(3000));
            assert!(setup.residual(&b, &solved.converged().x) < 1.1 * tolerance);
        }
    }
}

/// T has an eigenvalue of 1e-6, which gives `S† S` one of 1e11.
fn solve_with_nearly_singular_site(precision: InnerPrecision) -> InnerPrecision {
    let setup = with_one_eigenvalue(ODD_SITE, 1e-6);
    let b = setup.spinor(2);
    let options = SolveOptions::new(1e-7).with_max_iterations(1000);
    assert!(plain_cg(&setup, &b, options.tolerance).is_some());
    let solved = solve(&mut setup.dirac(), &b, options.with_inner_precision(precision)).converged();
    assert!(setup.residual(&b, &solved.x) < 1.1 * options.tolerance);
    solved.progress[0].inner_precision
}

#[test]
fn a_site_that_is_singular_in_16_bits_starts_the_solve_in_f32() {
    assert_eq!(solve_with_nearly_singular_site(InnerPrecision::Fixed16), InnerPrecision::F32);
}

#[test]
fn a_nearly_singular_site_does_not_jam_f64() {
    assert_eq!(solve_with_nearly_singular_site(InnerPrecision::F64), InnerPrecision::F64);
}

#[test]
fn a_site_with_an_eigenvalue_of_1e_8_is_solved_from_every_precision() {
    let setup = with_one_eigenvalue(ODD_SITE, 1e-8);
    let b = setup.spinor(2);
    for options in each_precision(1e-7) {
        solve(&mut setup.dirac(), &b, options.with_max_iterations(1000)).converged();
    }
}
