/* Open boundaries, the tolerance on every time slice, and values that underflow. */

#include "check.h"

static double values[REALS];

static void open_ends(void) {
    twc_convention convention = preset(TWC_PRESET_DEFAULT);
    convention.is_open = 1;
    convention.cf = 1.5;
    struct problem open = open_problem(&convention), later = open_problem(NULL);
    CHECK(twc_dirac_set_open_boundary(later.dirac, NAN) == TWC_INVALID_ARGUMENT);
    REQUIRE(twc_dirac_set_open_boundary(later.dirac, 1.5));
    REQUIRE(twc_dirac_solve(open.dirac, NULL, open.b, open.x, NULL));
    REQUIRE(twc_spinor_export(open.x, &HOST(values, REALS), 1));
    for (int i = 0; i < REALS; i++) CHECK((values[i] == 0) == (i < REALS / 4 || i >= REALS * 3 / 4));

    twc_spinor *expected = new_spinor(&later, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_spinor_import(expected, &HOST(values, REALS), 1));
    REQUIRE(twc_dirac_solve(later.dirac, NULL, later.b, later.x, NULL));
    CHECK(distance(expected, later.x) == 0);

    /* A convention that ends before `cf` is open all the same, with the default cF. */
    convention.size = offsetof(twc_convention, cf);
    struct problem shorter = open_problem(&convention);
    REQUIRE(twc_dirac_apply(shorter.dirac, TWC_DIRAC, 0, shorter.b, shorter.x));
    REQUIRE(twc_spinor_export(shorter.x, &HOST(values, REALS), 1));
    REQUIRE(twc_spinor_import(expected, &HOST(values, REALS), 1));
    REQUIRE(twc_dirac_set_open_boundary(later.dirac, 1));
    REQUIRE(twc_dirac_apply(later.dirac, TWC_DIRAC, 0, later.b, later.x));
    CHECK(distance(expected, later.x) == 0);
    close_problem(&shorter);
    close_problem(&open);
    close_problem(&later);
}

static void every_slice(const struct problem *p) {
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    options.tolerance = 1e-2;
    REQUIRE(twc_dirac_set_kappa(p->dirac, 0.01));
    REQUIRE(twc_spinor_set_wall_source(p->b, 0, 1, TWC_ALL_SPINS, 7, 0));
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report));
    CHECK(report.slice_residual <= 30 * options.tolerance);

    options.slice_tolerance = INFINITY;
    REQUIRE(twc_dirac_set_kappa(p->dirac, KAPPA));
    REQUIRE(twc_spinor_set_random(p->b, 2));
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report));
    CHECK(report.residual > 1e-4 && isinf(report.slice_residual));

    options.slice_tolerance = 1e-6;
    options.max_iterations = report.iterations + 1;
    CHECK(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report) == TWC_NOT_CONVERGED);
    CHECK(!report.converged && report.residual <= 1e-2 && report.slice_residual > 1e-6);
    options.max_iterations = 1000;
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report));
    CHECK(report.converged && report.residual < 1e-5 && report.slice_residual <= 1e-6);
    options.slice_tolerance = -1;
    CHECK(twc_dirac_solve(p->dirac, &options, p->b, p->x, NULL) == TWC_INVALID_ARGUMENT);
}

static void underflow(const struct problem *p) {
    twc_spinor *narrow = new_spinor(p, TWC_F32, TWC_ALL, 1);
    for (int i = 0; i < REALS; i++) values[i] = 1e-50;
    CHECK(twc_spinor_import(narrow, &HOST(values, REALS), 1) == TWC_NOT_FINITE);
    static float singles[REALS];
    REQUIRE(twc_spinor_import(p->x, &HOST(values, REALS), 1));
    CHECK(twc_spinor_export(p->x, &(twc_array){singles, REALS, TWC_F32, TWC_HOST}, 1) ==
          TWC_NOT_FINITE);
    values[0] = 1;
    REQUIRE(twc_spinor_import(narrow, &HOST(values, REALS), 1));
}

void test_slices(void) {
    open_ends();
    struct problem p = open_problem(NULL);
    every_slice(&p);
    underflow(&p);
    close_problem(&p);
}
