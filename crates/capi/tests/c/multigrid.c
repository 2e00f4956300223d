/* The multigrid. Under valgrind a set-up would take many minutes, so these tests are on a lattice
 * that is too small to coarsen; `coarse_levels.c` has the others. */

#include "check.h"

static void a_lattice_without_coarse_levels_is_solved_by_cg(const struct problem *p) {
    twc_multigrid *multigrid;
    twc_solve_report report = blank_report();
    size_t count = 1;
    REQUIRE(twc_multigrid_create(p->dirac, &multigrid));
    REQUIRE(twc_multigrid_levels(multigrid, NULL, 0, &count));
    CHECK(count == 0);
    REQUIRE(twc_multigrid_refresh(multigrid, p->dirac));
    REQUIRE(twc_multigrid_set_up(multigrid, p->dirac));

    REQUIRE(twc_multigrid_solve(multigrid, p->dirac, NULL, p->b, p->x, &report));
    CHECK(report.solver == TWC_SOLVER_CG && report.refreshes == 0 && report.setups == 0);
    CHECK(report.fallback == TWC_FALLBACK_SMALL_LATTICE);
    twc_spinor *image = new_spinor(p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->x, image));
    CHECK(distance(p->b, image) <= 1e-10);

    /* Nothing is written beyond the size that a report states. */
    REQUIRE(twc_solve_report_init(&report, offsetof(twc_solve_report, solver)));
    report.setups = 7;
    REQUIRE(twc_multigrid_solve(multigrid, p->dirac, NULL, p->b, p->x, &report));
    CHECK(report.size == 48 && report.converged && report.setups == 7);
    twc_multigrid_destroy(multigrid);
}

static void the_options_name_a_method_and_a_batch(const struct problem *p) {
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ALL, 3), *x = new_spinor(p, TWC_F64, TWC_ALL, 3);
    REQUIRE(twc_spinor_set_random(b, 3));
    CHECK(options.solver == 0 && options.batch == 0);
    options.tolerance = 1e-3;
    REQUIRE(twc_dirac_solve(p->dirac, &options, b, x, &report));
    CHECK(report.batch == 3 && report.fallback == TWC_FALLBACK_NONE && report.setup_seconds == 0);

    options.batch = 2;
    options.solver = TWC_SOLVER_MULTIGRID;
    REQUIRE(twc_dirac_solve(p->dirac, &options, b, x, &report));
    CHECK(report.batch == 2 && report.solver == TWC_SOLVER_CG);
    CHECK(report.fallback == TWC_FALLBACK_SMALL_LATTICE);

    options.batch = 1025;
    REFUSED(TWC_INVALID_ARGUMENT, "batch", twc_dirac_solve(p->dirac, &options, b, x, NULL));
    options.batch = 0;
    options.solver = (twc_solver)TWC_F64;
    REFUSED(TWC_INVALID_ARGUMENT, "twc_solver", twc_dirac_solve(p->dirac, &options, b, x, NULL));
    options.solver = TWC_SOLVER_AUTO;
    options.reserved_too = 1;
    REFUSED(TWC_UNSUPPORTED, "later version", twc_dirac_solve(p->dirac, &options, b, x, NULL));
}

static void bad_arguments_are_refused(const struct problem *p) {
    twc_multigrid *multigrid = NULL;
    twc_dirac *single;
    size_t count;
    REQUIRE(twc_dirac_convert(p->dirac, TWC_F32, &single));
    CHECK(twc_multigrid_create(single, &multigrid) == TWC_MISMATCH && multigrid == NULL);
    CHECK(twc_multigrid_create(NULL, &multigrid) == TWC_INVALID_POINTER);
    CHECK(twc_multigrid_solve(NULL, p->dirac, NULL, p->b, p->x, NULL) == TWC_INVALID_POINTER);

    REQUIRE(twc_multigrid_create(p->dirac, &multigrid));
    CHECK(twc_multigrid_refresh(multigrid, single) == TWC_MISMATCH);
    CHECK(twc_multigrid_set_up(multigrid, NULL) == TWC_INVALID_POINTER);
    CHECK(twc_multigrid_levels(multigrid, NULL, 1, &count) == TWC_INVALID_POINTER);
    CHECK(twc_multigrid_solve(multigrid, p->dirac, NULL, p->x, p->x, NULL) == TWC_OVERLAP);

    const twc_convention tmlqcd = preset(TWC_PRESET_TMLQCD);
    struct problem other = open_problem(&tmlqcd);
    CHECK(twc_multigrid_solve(multigrid, other.dirac, NULL, other.b, other.x, NULL) ==
          TWC_MISMATCH);
    close_problem(&other);
    twc_multigrid_destroy(multigrid);
    twc_multigrid_destroy(NULL);
    twc_dirac_destroy(single);
}

void test_multigrid(void) {
    struct problem p = open_problem(NULL);
    a_lattice_without_coarse_levels_is_solved_by_cg(&p);
    the_options_name_a_method_and_a_batch(&p);
    bad_arguments_are_refused(&p);
    close_problem(&p);
}
