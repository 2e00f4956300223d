/* A multigrid on the smallest lattice that has a coarse level. It prints only if it fails. */

#include "c/check.h"

static int stop_once_started(size_t source, const twc_solve_report *now, void *calls) {
    CHECK(source == 0 && now->solver == TWC_SOLVER_MULTIGRID);
    ++*(int *)calls;
    return now->iterations > 0;
}

static int stop_after_one_pass(size_t passes_done, void *calls) {
    CHECK(passes_done == (size_t)(*(int *)calls)++);
    return passes_done == 1;
}

static int count_during_set_up(size_t source, const twc_solve_report *now, void *calls) {
    (void)source;
    *(int *)calls += now->is_setting_up;
    return 0;
}

/* CG takes about 500 iterations here, so a set-up pays for a few sources but not for one. */
static void a_loop_over_light_sources_gets_a_multigrid(const twc_lattice *lattice,
                                                       const twc_spinor *b, twc_spinor *x) {
    twc_gauge *gauge;
    twc_clover *clover;
    twc_dirac *dirac;
    REQUIRE(twc_gauge_random(lattice, TWC_F64, 1, 1.0, &gauge));
    REQUIRE(twc_clover_from_gauge(gauge, TWC_F64, 0.23, 0, &clover));
    REQUIRE(twc_dirac_create(gauge, clover, 0.001, &dirac));

    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    int solves = 0, calls = 0;
    options.progress = count_during_set_up;
    options.user_data = &calls;
    for (; solves < 8 && report.solver == TWC_SOLVER_CG; solves++)
        REQUIRE(twc_dirac_solve(dirac, &options, b, x, &report));
    CHECK(solves > 1 && report.solver == TWC_SOLVER_MULTIGRID && calls > 0);
    CHECK(report.setups == 1 && 0 < report.setup_seconds && report.setup_seconds < report.seconds);

    options.solver = TWC_SOLVER_AUTO;
    REQUIRE(twc_dirac_solve(dirac, &options, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_MULTIGRID && report.setups == 0);
    REQUIRE(twc_dirac_free_workspace(dirac));
    REQUIRE(twc_dirac_solve(dirac, &options, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_CG);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
    twc_gauge_destroy(gauge);
}

static void a_doublet_takes_the_levels_of_one_flavour(twc_multigrid *multigrid,
                                                      const struct problem *p) {
    const double epsilon = 0.02, values[] = {1e-3, 1.0};
    double residuals[2];
    const twc_shifts shifts = {.count = 2, .values = values, .residuals = residuals};
    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ODD, 2), *x = new_spinor(p, TWC_F64, TWC_ODD, 4);
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    options.solver = TWC_SOLVER_MULTIGRID;
    REQUIRE(twc_spinor_set_random(b, 3));
    REQUIRE(twc_dirac_set_epsilon(p->dirac, &epsilon));
    REQUIRE(twc_multigrid_solve_shifted(multigrid, p->dirac, 0, shifts, &options, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_MULTIGRID && report.setups == 0 && report.iterations <= 30);
    CHECK(residuals[0] <= 1e-10 && residuals[1] <= 1e-10);

    twc_spectrum ends, by_cg;
    options.tolerance = 0.1;
    REQUIRE(twc_multigrid_spectrum(multigrid, p->dirac, TWC_ODD, 0, &options, &ends));
    REQUIRE(twc_dirac_spectrum(p->dirac, TWC_ODD, 0, NULL, &by_cg));
    CHECK(ends.lowest > 0.99 * by_cg.lowest && ends.lowest < 1.1 * by_cg.lowest);
    REQUIRE(twc_dirac_set_epsilon(p->dirac, NULL));
}

int main(void) {
    twc_device *device;
    twc_lattice *lattice;
    REQUIRE(twc_device_open("cpu", &device));
    REQUIRE(twc_lattice_create(device, (twc_extents){4, 4, 4, 4}, NULL, &lattice));
    struct problem p = problem_on(device, lattice);
    twc_dirac *dirac = p.dirac;
    twc_spinor *b = p.b, *x = p.x;
    REQUIRE(twc_dirac_set_mu(dirac, 0.01));

    twc_multigrid *multigrid;
    twc_extents levels[2] = {{0}, {0}};
    size_t count;
    REQUIRE(twc_multigrid_create(dirac, &multigrid));
    REQUIRE(twc_multigrid_levels(multigrid, levels, 2, &count));
    CHECK(count == 1 && levels[0].x == 2 && levels[0].t == 2 && levels[1].x == 0);

    twc_solve_report report = blank_report();
    REQUIRE(twc_multigrid_solve(multigrid, dirac, NULL, b, x, &report));
    CHECK(report.converged && report.solver == TWC_SOLVER_MULTIGRID && report.iterations <= 12);
    CHECK(report.refreshes == 0 && report.setups == 0);

    a_doublet_takes_the_levels_of_one_flavour(multigrid, &p);

    size_t held, left;
    REQUIRE(twc_device_bytes_in_use(device, &held));
    REQUIRE(twc_multigrid_free_workspace(multigrid));
    REQUIRE(twc_device_bytes_in_use(device, &left));
    CHECK(left < held);

    /* A new boundary makes the next solve refresh, unless the caller has seen to it. */
    twc_convention convention = preset(TWC_PRESET_DEFAULT);
    twc_status (*const remedies[])(twc_multigrid *, twc_dirac *) = {NULL, twc_multigrid_refresh,
                                                                    twc_multigrid_set_up};
    for (int i = 0; i < 3; i++) {
        convention.boundary.theta[0] += 0.1;
        REQUIRE(twc_dirac_set_boundary(dirac, &convention.boundary));
        if (remedies[i]) REQUIRE(remedies[i](multigrid, dirac));
        REQUIRE(twc_multigrid_solve(multigrid, dirac, NULL, b, x, &report));
        CHECK(report.refreshes == (remedies[i] ? 0 : 1) && report.setups == 0);
    }

    /* A set-up that was stopped is left to the next solve. */
    int calls = 0;
    twc_multigrid_destroy(multigrid);
    REQUIRE(twc_multigrid_create_with_progress(dirac, stop_after_one_pass, &calls, &multigrid));
    CHECK(calls == 2);
    calls = 0;
    REQUIRE(twc_multigrid_set_up_with_progress(multigrid, dirac, stop_after_one_pass, &calls));
    REQUIRE(twc_multigrid_solve(multigrid, dirac, NULL, b, x, &report));
    CHECK(calls == 2 && report.converged && report.setups == 1);

    calls = 0;
    twc_solve_options options = default_options();
    options.progress = stop_once_started;
    options.user_data = &calls;
    CHECK(twc_multigrid_solve(multigrid, dirac, &options, b, x, &report) == TWC_NOT_CONVERGED);
    CHECK(calls == 2 && report.stop_cause == TWC_STOP_CANCELLED);

    options.progress = NULL;
    options.solver = TWC_SOLVER_CG;
    REQUIRE(twc_multigrid_solve(multigrid, dirac, &options, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_CG && report.iterations > 24);

    /* This quark is too heavy for a multigrid to pay. */
    REQUIRE(twc_dirac_solve(dirac, NULL, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_CG && report.setups == 0);
    options.solver = TWC_SOLVER_MULTIGRID;
    REQUIRE(twc_dirac_solve(dirac, &options, b, x, &report));
    CHECK(report.solver == TWC_SOLVER_MULTIGRID && report.setups == 1);
    a_loop_over_light_sources_gets_a_multigrid(lattice, b, x);

    twc_multigrid_destroy(multigrid);
    close_problem(&p);
    return EXIT_SUCCESS;
}
