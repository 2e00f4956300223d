/* The pion, against sources that are solved and summed here. */

#include "check.h"

enum { SLICES = 4 };

static double correlator[SLICES], axial[SLICES];

/* Checks the two arrays against the solutions for `b`, which covers this many sites. */
static void compare(const struct problem *p, twc_spinor *b, size_t sources, double sites,
                    const twc_pion_smearing *ends) {
    twc_complex currents[12][SLICES];
    double norms[12][SLICES];
    twc_spinor *x = new_spinor(p, TWC_F64, TWC_ALL, sources);
    if (ends) REQUIRE(twc_gauge_smear(ends->links, b, ends->alpha, ends->source_steps, NULL, NULL));
    REQUIRE(twc_dirac_solve(p->dirac, NULL, b, x, NULL));
    if (ends) REQUIRE(twc_gauge_smear(ends->links, x, ends->alpha, ends->sink_steps, NULL, NULL));
    REQUIRE(twc_spinor_norm_squared_by_slice(x, *norms, sources * SLICES));
    REQUIRE(twc_spinor_inner_product_by_slice(x, TWC_GAMMA_T, x, *currents, sources * SLICES));
    for (int t = 0; t < SLICES; t++) {
        double norm = 0, current = 0;
        for (size_t k = 0; k < sources; k++) norm += norms[k][t], current += currents[k][t].re;
        CHECK(fabs(sites * correlator[t] - norm) < 1e-8 * norm);
        CHECK(fabs(sites * axial[t] - current) < 1e-8 * norm);
    }
}

static void from_a_point(const struct problem *p, twc_pion *pion) {
    const size_t site[4] = {1, 0, 1, 1};
    twc_solve_report report = blank_report();
    REQUIRE(twc_pion_measure_point(p->dirac, NULL, NULL, site, NULL, pion, &report));
    CHECK(pion->source_time == 1 && pion->kappa == KAPPA && pion->mu == MU && !pion->is_open);
    CHECK(report.converged && report.batch == 12 && report.slice_residual <= 30e-10);

    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ALL, 12);
    for (size_t k = 0; k < 12; k++) REQUIRE(twc_spinor_set_point_source(b, k, site, k / 3, k % 3));
    compare(p, b, 12, 1, NULL);

    twc_pion_smearing ends = {.links = p->gauge, .alpha = 0.5, .source_steps = 2, .sink_steps = 1};
    REQUIRE(twc_pion_measure_point(p->dirac, NULL, NULL, site, &ends, pion, NULL));
    compare(p, b, 12, 1, &ends);
    CHECK(pion->smearing_steps[0] == 2 && pion->smearing_steps[1] == 1);
    ends.links = NULL;
    REFUSED(TWC_INVALID_POINTER, "`links`",
            twc_pion_measure_point(p->dirac, NULL, NULL, site, &ends, pion, NULL));
}

static void from_a_wall(const struct problem *p, twc_pion *pion) {
    twc_multigrid *multigrid;
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    REQUIRE(twc_multigrid_create(p->dirac, &multigrid));
    options.batch = 3;
    options.slice_tolerance = INFINITY;
    REQUIRE(twc_pion_measure_wall(p->dirac, multigrid, &options, 2, 7, 5, NULL, pion, &report));
    CHECK(pion->source_time == 2 && report.batch == 3 && isinf(report.slice_residual));
    CHECK(pion->smearing_steps[0] == 0 && pion->smearing_steps[1] == 0);
    CHECK(report.fallback == TWC_FALLBACK_SMALL_LATTICE);

    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ALL, 4);
    for (int spin = 0; spin < 4; spin++) REQUIRE(twc_spinor_set_wall_source(b, spin, 2, spin, 7, 5));
    compare(p, b, 4, VOLUME / SLICES, NULL);

    options.max_iterations = 2;
    CHECK(twc_pion_measure_wall(p->dirac, NULL, &options, 3, 7, 5, NULL, pion, &report) ==
          TWC_NOT_CONVERGED);
    CHECK(report.stop_cause == TWC_STOP_ITERATION_LIMIT && pion->source_time == 3);
    twc_multigrid_destroy(multigrid);
}

static void bad_arguments_write_nothing(const struct problem *p, twc_pion pion) {
    const double before = correlator[0];
#define WALL(time, pion) twc_pion_measure_wall(p->dirac, NULL, NULL, time, 7, 0, NULL, pion, NULL)
    REFUSED(TWC_INVALID_ARGUMENT, "within", WALL(SLICES, &pion));
    REFUSED(TWC_INVALID_POINTER, "`pion`", WALL(0, NULL));
    REFUSED(TWC_INVALID_POINTER, "`site`",
            twc_pion_measure_point(p->dirac, NULL, NULL, NULL, NULL, &pion, NULL));
    pion.axial_correlator = NULL;
    REFUSED(TWC_INVALID_POINTER, "axial_correlator", WALL(0, &pion));
    REFUSED(TWC_INVALID_POINTER, "axial_correlator",
            twc_pion_derive(&pion, 0, correlator, NULL, NULL));
    pion.slices = pion.source_time;
    REFUSED(TWC_WRONG_LENGTH, "slices", WALL(0, &pion));
    REFUSED(TWC_INVALID_ARGUMENT, "source_time", twc_pion_derive(&pion, 0, correlator, NULL, NULL));
    CHECK(correlator[0] == before);
}

/* A single state of mass m, with <0|P|pi> = 1. */
static void derived_quantities(void) {
    const double m = 0.4, ca = -0.1;
    twc_pion pion = {SLICES, correlator, axial, 0, KAPPA, MU, 0, {0, 0}};
    for (int t = 0; t < SLICES; t++) {
        correlator[t] = (exp(-m * t) + exp(-m * (SLICES - t))) / (8 * m * KAPPA * KAPPA);
        axial[t] = -t;
    }
    double mass[SLICES], pcac[SLICES], decay[SLICES];
    REQUIRE(twc_pion_derive(&pion, ca, mass, NULL, decay));
    REQUIRE(twc_pion_derive(&pion, ca, NULL, pcac, NULL));
    CHECK(fabs(mass[1] - m) < 1e-12 && fabs(decay[1] - 2 * MU / (m * sinh(m))) < 1e-11);
    CHECK(isnan(pcac[0]) && fabs(pcac[1] - 0.5 / correlator[1] - ca * (cosh(m) - 1)) < 1e-12);

    pion.smearing_steps[0] = 1;
    REQUIRE(twc_pion_derive(&pion, ca, mass, pcac, decay));
    CHECK(!isnan(mass[1]) && !isnan(pcac[1]) && isnan(decay[1]));
    pion.smearing_steps[1] = 1;
    REQUIRE(twc_pion_derive(&pion, ca, mass, pcac, NULL));
    CHECK(!isnan(mass[1]) && isnan(pcac[1]));
}

void test_pion(void) {
    struct problem p = open_problem(NULL);
    twc_pion pion = {.slices = SLICES, .correlator = correlator, .axial_correlator = axial};
    from_a_point(&p, &pion);
    from_a_wall(&p, &pion);
    bad_arguments_write_nothing(&p, pion);
    derived_quantities();
    close_problem(&p);
}
