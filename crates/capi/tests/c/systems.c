/* The solves of an HMC, checked with the operators. */

#include <stddef.h>

#include "check.h"

static const double RHO = 0.3;

/* |b - (S^H S + shift) x| / |b|. */
static double normal_residual(const struct problem *p, double rho, double shift, const twc_spinor *b,
                              const twc_spinor *x, size_t spinors) {
    twc_spinor *between = new_spinor(p, TWC_F64, TWC_ODD, spinors);
    twc_spinor *image = new_spinor(p, TWC_F64, TWC_ODD, spinors);
    REQUIRE(twc_dirac_apply(p->dirac, TWC_SCHUR, rho, x, between));
    REQUIRE(twc_dirac_apply_adjoint(p->dirac, TWC_SCHUR, rho, between, image));
    REQUIRE(twc_spinor_axpby((twc_complex){shift, 0}, x, (twc_complex){1, 0}, image));
    return distance(b, image);
}

static void each_system_is_solved(const struct problem *p) {
    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ODD, 1), *y = new_spinor(p, TWC_F64, TWC_ODD, 1);
    twc_spinor *x = new_spinor(p, TWC_F64, TWC_ODD, 1);
    twc_multigrid *multigrid;
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    REQUIRE(twc_spinor_set_random(b, 2));
    REQUIRE(twc_multigrid_create(p->dirac, &multigrid));
    REQUIRE(twc_dirac_solve_system(p->dirac, TWC_SYSTEM_SCHUR_ADJOINT, RHO, NULL, b, y, NULL));
    REQUIRE(twc_multigrid_solve_system(multigrid, p->dirac, TWC_SYSTEM_SCHUR, RHO, NULL, y, x, NULL));
    CHECK(normal_residual(p, RHO, 0, b, x, 1) < 1e-9);

    options.tolerance = 1e-6;
    options.is_absolute = 1;
    REQUIRE(twc_dirac_solve_system(p->dirac, TWC_SYSTEM_NORMAL, RHO, &options, b, x, &report));
    const double absolute = normal_residual(p, RHO, 0, b, x, 1) * sqrt(norm_squared(b));
    CHECK(report.converged && absolute <= 1e-6 && fabs(report.residual - absolute) < 1e-12);

    /* The options of an older header end before that member. */
    options.size = offsetof(twc_solve_options, is_absolute);
    REQUIRE(twc_dirac_solve_system(p->dirac, TWC_SYSTEM_NORMAL, RHO, &options, b, x, &report));
    CHECK(fabs(report.residual - normal_residual(p, RHO, 0, b, x, 1)) < 1e-13);

    twc_spinor *whole = new_spinor(p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_dirac_solve(p->dirac, NULL, p->b, p->x, NULL));
    REQUIRE(twc_dirac_solve_system(p->dirac, TWC_SYSTEM_DIRAC, 0, NULL, p->b, whole, NULL));
    CHECK(distance(p->x, whole) == 0);
    twc_multigrid_destroy(multigrid);
}

static int judge_by_own_tolerance(size_t shift, const twc_solve_report *now, void *tolerances) {
    CHECK(now->converged == (now->residual <= ((const double *)tolerances)[shift]));
    return 0;
}

static void a_doublet_is_solved_for_the_shifts_of_its_spectrum(const struct problem *p) {
    enum { DEGREE = 3 };
    twc_solve_options options = default_options();
    twc_spectrum ends;
    REQUIRE(twc_dirac_set_epsilon(p->dirac, &(double){0.15}));
    options.tolerance = 0.01;
    REQUIRE(twc_dirac_spectrum(p->dirac, TWC_ODD, 0, &options, &ends));
    CHECK(0 < ends.lowest && ends.lowest < ends.highest && ends.error <= 0.01);
    twc_spectrum by_default;
    REQUIRE(twc_dirac_spectrum(p->dirac, TWC_ODD, 0, NULL, &by_default));
    CHECK(by_default.lowest == ends.lowest && by_default.iterations == ends.iterations);

    double values[DEGREE], residues[DEGREE], normalisation, error, at_lowest = 1;
    twc_rational rational = {.count = DEGREE, .shifts = values, .residues = residues};
    REQUIRE(twc_zolotarev(DEGREE, ends.lowest, ends.highest, rational, &normalisation, &error));
    for (int k = 0; k < DEGREE; k++) {
        at_lowest += residues[k] / (ends.lowest + values[k]);
    }
    CHECK(fabs(normalisation * at_lowest * sqrt(ends.lowest) - (1 - error)) < 1e-13);

    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ODD, 2), *one = new_spinor(p, TWC_F64, TWC_ODD, 2);
    twc_spinor *x = new_spinor(p, TWC_F64, TWC_ODD, 2 * DEGREE);
    double tolerances[DEGREE] = {1e-6, 1e-30, 1e-9};
    double residuals[DEGREE];
    twc_shifts shifts = {DEGREE, values, tolerances, residuals};
    REQUIRE(twc_spinor_set_random(b, 2));
    twc_solve_report report = blank_report();
    options.progress = judge_by_own_tolerance;
    options.user_data = tolerances;
    CHECK(twc_dirac_solve_shifted(p->dirac, 0, shifts, &options, b, x, &report) == TWC_NOT_CONVERGED);
    CHECK(!report.converged && report.stop_cause == TWC_STOP_STAGNATION);
    CHECK(strstr(twc_last_error(), "shift 1") && !strstr(twc_last_error(), "shift 2"));
    for (size_t k = 0; k < DEGREE; k++) {
        REQUIRE(twc_spinor_copy_sources(x, 2 * k, 2, one, 0));
        CHECK(residuals[k] <= fmax(tolerances[k], 1e-14));
        CHECK(fabs(residuals[k] - normal_residual(p, 0, values[k], b, one, 2)) < 1e-14);
    }
    shifts = (twc_shifts){.count = DEGREE, .values = values};
    REQUIRE(twc_dirac_solve_shifted(p->dirac, 0, shifts, NULL, b, x, NULL));
    REFUSED(TWC_INVALID_ARGUMENT, "rho",
            twc_dirac_solve_shifted(p->dirac, RHO, shifts, NULL, b, x, NULL));
}

/* A run of one factor is (x + z) / (x + s). */
static void a_run_of_factors(void) {
    double all[3], zero, shift, residue, for_heatbath, normalisation, error;
    const twc_rational whole = {.count = 3, .shifts = all};
    twc_rational last = {2, 1, &zero, &shift, &residue, &for_heatbath};
    REQUIRE(twc_zolotarev(3, 0.01, 4.5, whole, NULL, NULL));
    REQUIRE(twc_zolotarev(3, 0.01, 4.5, last, &normalisation, &error));
    CHECK(shift == all[2] && residue == zero - shift && for_heatbath == sqrt(shift) - sqrt(zero));

    REFUSED(TWC_INVALID_ARGUMENT, "degree", twc_zolotarev(0, 0.1, 1, last, &normalisation, &error));
    REFUSED(TWC_INVALID_ARGUMENT, "range", twc_zolotarev(3, 1, NAN, last, &normalisation, &error));
    last.count = SIZE_MAX;
    REFUSED(TWC_INVALID_ARGUMENT, "run", twc_zolotarev(3, 0.1, 1, last, &normalisation, &error));
    CHECK(shift == all[2]);
}

static void what_is_refused(const struct problem *p) {
    twc_spinor *b = new_spinor(p, TWC_F64, TWC_ODD, 1), *x = new_spinor(p, TWC_F64, TWC_ODD, 2);
    twc_spinor *single = new_spinor(p, TWC_F32, TWC_ODD, 2);
    twc_spinor *before = new_spinor(p, TWC_F64, TWC_ODD, 2);
    twc_solve_options options = default_options();
    REQUIRE(twc_spinor_set_random(x, 2));
    REQUIRE(twc_spinor_copy(x, before));

#define SOLVE(system, rho, b, x) twc_dirac_solve_system(p->dirac, system, rho, &options, b, x, NULL)
    REFUSED(TWC_INVALID_ARGUMENT, "no rho", SOLVE(TWC_SYSTEM_DIRAC, RHO, p->b, p->x));
    REFUSED(TWC_INVALID_ARGUMENT, "rho", SOLVE(TWC_SYSTEM_SCHUR, NAN, before, x));
    REFUSED(TWC_INVALID_ARGUMENT, "is no twc_system", SOLVE((twc_system)TWC_SCHUR, 0, before, x));
    REFUSED(TWC_MISMATCH, "parity", SOLVE(TWC_SYSTEM_SCHUR, 0, p->b, p->x));
    REFUSED(TWC_MISMATCH, "TWC_F32", SOLVE(TWC_SYSTEM_NORMAL, 0, single, x));
    CHECK(SOLVE(TWC_SYSTEM_NORMAL, 0, x, x) == TWC_OVERLAP);
    options.reserved = 1;
    REFUSED(TWC_UNSUPPORTED, "later version", SOLVE(TWC_SYSTEM_NORMAL, 0, before, x));

    const double good[] = {0.1, 0.2}, negative[] = {0.1, -0.2}, nan[] = {NAN, 0.2};
    double residuals[] = {7, 7};
    const struct {
        twc_status status;
        twc_shifts shifts;
    } cases[] = {
        {TWC_INVALID_ARGUMENT, {0, good, NULL, residuals}},
        {TWC_INVALID_ARGUMENT, {SIZE_MAX, good, NULL, residuals}},
        {TWC_INVALID_ARGUMENT, {2, negative, NULL, residuals}},
        {TWC_INVALID_ARGUMENT, {2, nan, NULL, residuals}},
        {TWC_INVALID_ARGUMENT, {2, good, negative, residuals}},
        {TWC_INVALID_POINTER, {2, NULL, NULL, residuals}},
        {TWC_INVALID_POINTER, {2, good, NULL, (double *)((char *)residuals + 1)}},
        {TWC_MISMATCH, {1, good, NULL, residuals}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        CHECK(twc_dirac_solve_shifted(p->dirac, 0, cases[i].shifts, NULL, b, x, NULL) ==
              cases[i].status);
    CHECK(residuals[0] == 7 && residuals[1] == 7);

    twc_spectrum ends;
    CHECK(twc_dirac_spectrum(p->dirac, TWC_ALL, 0, NULL, &ends) == TWC_MISMATCH);
    CHECK(twc_dirac_spectrum(p->dirac, TWC_ODD, 0, NULL, NULL) == TWC_INVALID_POINTER);

    CHECK(twc_spinor_copy_sources(b, 1, 1, x, 0) == TWC_INVALID_ARGUMENT);
    CHECK(twc_spinor_copy_sources(b, 0, 1, x, SIZE_MAX) == TWC_INVALID_ARGUMENT);
    CHECK(twc_spinor_copy_sources(single, 1, SIZE_MAX, x, 0) == TWC_INVALID_ARGUMENT);
    CHECK(twc_spinor_copy_sources(p->b, 0, 1, x, 0) == TWC_MISMATCH);
    CHECK(twc_spinor_copy_sources(x, 0, 1, x, 1) == TWC_OVERLAP);
    CHECK(distance(before, x) == 0);
}

void test_systems(void) {
    struct problem p = open_problem(NULL);
    each_system_is_solved(&p);
    a_run_of_factors();
    what_is_refused(&p);
    a_doublet_is_solved_for_the_shifts_of_its_spectrum(&p);
    close_problem(&p);
}
