/* The operators, the vector algebra and the solver. */

#include "check.h"

static double residual(const struct problem *p) {
    twc_spinor *found = new_spinor(p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->x, found));
    return distance(p->b, found);
}

static void one_handle_as_input_and_output(const struct problem *p) {
    for (twc_precision precision = TWC_F64; precision <= TWC_SOFT_F64; precision++)
        for (twc_site_action action = TWC_TWIST_INVERSE; action <= TWC_TWIST_STORED_INVERSE;
             action++) {
            twc_clover *clover;
            twc_site_operator *inverse;
            twc_spinor *field = new_spinor(p, precision, TWC_ALL, 1);
            REQUIRE(twc_clover_from_gauge(p->gauge, precision, KAPPA, CSW, &clover));
            REQUIRE(twc_site_operator_create(clover, action, MU, &inverse));
            REQUIRE(twc_site_operator_apply(p->twist, p->b, p->x));
            REQUIRE(twc_spinor_copy(p->x, field));
            REQUIRE(twc_site_operator_apply(inverse, field, field));
            CHECK(distance(p->b, field) < tolerance_of(precision));
            twc_site_operator_destroy(inverse);
            twc_clover_destroy(clover);
        }

    REQUIRE(twc_spinor_copy(p->b, p->x));
    REQUIRE(twc_spinor_copy(p->x, p->x));
    REQUIRE(twc_spinor_axpby((twc_complex){-2, 3}, p->x, (twc_complex){2, -2}, p->x));
    const twc_complex product = inner_product(p->b, p->x);
    CHECK(fabs(product.re) < 1e-12 && fabs(product.im / norm_squared(p->b) - 1) < 1e-14);
}

static void complex_coefficients(const struct problem *p) {
    REQUIRE(twc_spinor_copy(p->b, p->x));
    REQUIRE(twc_spinor_axpby((twc_complex){1, 2}, p->b, (twc_complex){3, -7}, p->x));
    twc_complex product = inner_product(p->b, p->x);
    const double squared = norm_squared(p->b);
    CHECK(fabs(product.re / squared - 4) < 1e-13 && fabs(product.im / squared + 5) < 1e-13);
    REQUIRE(twc_spinor_axpy((twc_complex){-3, 7}, p->b, p->x));
    product = inner_product(p->b, p->x);
    CHECK(fabs(product.re / squared - 1) < 1e-13 && fabs(product.im / squared - 2) < 1e-13);
}

static void a_field_like_another(const struct problem *p) {
    twc_spinor *model = new_spinor(p, TWC_F32, TWC_ODD, 2), *like;
    twc_complex products[2];
    REQUIRE(twc_spinor_set_random(model, 1));
    REQUIRE(twc_spinor_create_like(model, &like));
    /* This is refused unless the precision and the shape are the same. */
    REQUIRE(twc_spinor_inner_product(model, like, products, 2));
    CHECK(products[0].re == 0 && products[1].re == 0);
    twc_spinor_destroy(like);
}

static void in_another_precision(const struct problem *p) {
    twc_dirac *copy = NULL;
    CHECK(twc_dirac_convert(p->dirac, TWC_F16, &copy) == TWC_UNSUPPORTED && !copy);
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->b, p->x));
    for (twc_precision precision = TWC_F64; precision <= TWC_FIXED16; precision++) {
        twc_spinor *b = new_spinor(p, precision, TWC_ALL, 1);
        twc_spinor *found = new_spinor(p, precision, TWC_ALL, 1);
        REQUIRE(twc_spinor_copy(p->b, b));
        REQUIRE(twc_dirac_convert(p->dirac, precision, &copy));
        REQUIRE(twc_dirac_apply(copy, TWC_DIRAC, 0, b, found));
        CHECK(distance(p->x, found) < tolerance_of(precision));
        twc_dirac_destroy(copy);
    }
}

static void directly_on_arrays(const struct problem *p) {
    static double input[REALS], output[REALS];
    const twc_array in = HOST(input, REALS), out = HOST(output, REALS);
    REQUIRE(twc_spinor_export(p->b, &in, 1));
    REQUIRE(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, &in, &out));
    REQUIRE(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, &in, &in));
    CHECK(memcmp(input, output, sizeof input) == 0);
    REQUIRE(twc_site_operator_apply(p->twist, p->b, p->x));
    REQUIRE(twc_spinor_export(p->x, &out, 1));
    for (int i = 0; i < REALS; i++) CHECK(fabs(input[i] - output[i]) < 1e-15);
}

/* With one site and no padding, QUDA's layout is the plain one. C = 1, and a = 0.5. */
static void in_quda_layout(const struct problem *p) {
    double half[72] = {0}, inverse[72] = {0}, spinor[24] = {1};
    int16_t short_half[72] = {0}, short_spinor[24] = {32767};
    float half_norms[] = {0.5f, 0.5f}, norm = 1;
    for (int i = 0; i < 12; i++) {
        const int diagonal = 36 * (i / 6) + i % 6;
        half[diagonal] = 0.5, inverse[diagonal] = 0.4, short_half[diagonal] = 32767;
    }
    const twc_quda_field c = {.values = HOST(half, 72), .stride = 1};
    const twc_quda_field d = {.values = HOST(inverse, 72), .stride = 1};
    const twc_quda_field psi = {.values = HOST(spinor, 24), .stride = 1};
    REQUIRE(twc_quda_twist_inverse(p->device, &c, &d, 1, 0.5, &psi, &psi));
    CHECK(fabs(spinor[0] - 0.8) < 1e-15 && fabs(spinor[13] + 0.4) < 1e-15);
    REQUIRE(twc_quda_twist(p->device, &c, 1, 0.5, &psi, &psi));
    CHECK(fabs(spinor[0] - 1) < 1e-15 && fabs(spinor[13]) < 1e-15);

    const twc_quda_field short_c = {
        {short_half, 72, TWC_FIXED16, TWC_DEVICE}, {half_norms, 2, TWC_F32, TWC_DEVICE}, 1};
    const twc_quda_field short_psi = {
        {short_spinor, 24, TWC_FIXED16, TWC_DEVICE}, {&norm, 1, TWC_F32, TWC_DEVICE}, 1};
    REQUIRE(twc_quda_twist(p->device, &short_c, 1, 0.5, &short_psi, &short_psi));
    CHECK(fabs(short_spinor[13] * norm / 32767 - 0.5) < 1e-4);
    CHECK(twc_quda_twist(p->device, &short_c, 1, 0.5, &psi, &psi) == TWC_MISMATCH);
    CHECK(twc_quda_twist(p->device, &c, 2, 0.5, &psi, &psi) == TWC_INVALID_ARGUMENT);
    CHECK(twc_quda_twist_inverse(p->device, &c, NULL, 1, 0.5, &psi, &psi) == TWC_INVALID_POINTER);
}

/* The odd sites of a solution solve the prepared system, and give the whole solution back.
 * examples/c/own_solver.c solves that system itself. */
static void a_schur_system(const struct problem *p, twc_operator schur) {
    twc_spinor *half = new_spinor(p, TWC_F64, TWC_ODD, 1), *image = new_spinor(p, TWC_F64, TWC_ODD, 1);
    twc_spinor *prepared = new_spinor(p, TWC_F64, TWC_ODD, 1);
    twc_solve_options options = default_options();
    options.tolerance = 1e-12;
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, NULL));
    REQUIRE(twc_spinor_copy(p->x, half));
    REQUIRE(twc_dirac_prepare_source(p->dirac, schur, p->b, prepared));
    REQUIRE(twc_dirac_apply(p->dirac, schur, 0, half, image));
    CHECK(distance(prepared, image) < 1e-11);
    REQUIRE(twc_dirac_apply_adjoint(p->dirac, schur, 0, prepared, image));
    CHECK(fabs(inner_product(half, image).re / norm_squared(prepared) - 1) < 1e-11);

    REQUIRE(twc_spinor_set_zero(p->x));
    REQUIRE(twc_dirac_reconstruct(p->dirac, p->b, half, p->x));
    REQUIRE(twc_spinor_copy(p->x, image));
    CHECK(residual(p) < 1e-10 && distance(half, image) == 0);
}

static int keep_last(size_t source, const twc_solve_report *now, void *last) {
    CHECK(source == 0 && now->size == sizeof *now && now->stop_cause == TWC_STOP_NONE);
    *(twc_solve_report *)last = *now;
    return 0;
}

static int cancel_below(size_t source, const twc_solve_report *now, void *threshold) {
    (void)source;
    return now->residual < *(double *)threshold ? -1 : 0;
}

static void a_cancelled_solve(const struct problem *p) {
    double threshold = 1e-2;
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report();
    options.progress = cancel_below;
    options.user_data = &threshold;
    CHECK(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report) == TWC_NOT_CONVERGED);
    CHECK(!report.converged && report.stop_cause == TWC_STOP_CANCELLED);
    CHECK(report.residual < threshold && fabs(report.residual / residual(p) - 1) < 1e-6);
}

static void the_solver(const struct problem *p) {
    twc_solve_options options = default_options();
    twc_solve_report report = blank_report(), last = {0};
    CHECK(report.size == sizeof report && !report.converged && isinf(report.residual));
    options.progress = keep_last;
    options.user_data = &last;
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report));
    CHECK(report.converged && report.inner_precision == TWC_FIXED16 && residual(p) <= 1e-10);
    CHECK(last.size == sizeof last && last.solver == TWC_SOLVER_CG && !last.is_setting_up);
    CHECK(last.converged && last.iterations == report.iterations &&
          last.residual == report.residual);

    options.use_initial_guess = 1;
    REQUIRE(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report));
    CHECK(report.iterations == 0 && report.stop_cause == TWC_STOP_NONE);

    options.max_iterations = 2;
    options.inner_precision = TWC_F32;
    REQUIRE(twc_dirac_set_mu(p->dirac, -MU));
    CHECK(twc_dirac_solve(p->dirac, &options, p->b, p->x, &report) == TWC_NOT_CONVERGED);
    CHECK(!report.converged && report.iterations == 2 && report.inner_precision == TWC_F32);
    CHECK(report.stop_cause == TWC_STOP_ITERATION_LIMIT);
    CHECK(fabs(report.residual / residual(p) - 1) < 1e-6);
}

static void the_workspace_can_be_freed(const struct problem *p) {
    size_t held, left;
    REQUIRE(twc_dirac_solve(p->dirac, NULL, p->b, p->x, NULL));
    REQUIRE(twc_device_bytes_in_use(p->device, &held));
    REQUIRE(twc_dirac_free_workspace(p->dirac));
    REQUIRE(twc_device_bytes_in_use(p->device, &left));
    CHECK(left < held);
    REQUIRE(twc_dirac_solve(p->dirac, NULL, p->b, p->x, NULL));
    CHECK(residual(p) <= 1e-10);
    REFUSED(TWC_INVALID_POINTER, "`dirac` is null", twc_dirac_free_workspace(NULL));
}

/* The structs are on the heap, where valgrind sees any access beyond their end. */
static void older_and_newer_structs(const struct problem *p) {
    struct old_options {
        size_t size;
        double tolerance;
    } *old = malloc(sizeof *old);
    struct old_report {
        size_t size;
        uint64_t iterations;
    } *report = malloc(sizeof *report);
    CHECK(old && report);
    REQUIRE(twc_solve_options_init((void *)old, sizeof *old));
    CHECK(old->size == sizeof *old && old->tolerance == 1e-10);
    old->tolerance = 1e-3;
    REQUIRE(twc_solve_report_init((void *)report, sizeof *report));
    REQUIRE(twc_dirac_solve(p->dirac, (void *)old, p->b, p->x, (void *)report));
    CHECK(report->size == sizeof *report && report->iterations > 0);
    CHECK(residual(p) <= 1e-3 && residual(p) > 1e-10);
    free(old);
    free(report);

    struct {
        twc_solve_options known;
        uint64_t later;
    } newer = {.later = 7};
    REQUIRE(twc_solve_options_init((void *)&newer, sizeof newer));
    REQUIRE(twc_dirac_solve(p->dirac, (void *)&newer, p->b, p->x, NULL));
    newer.later = 1;
    CHECK(twc_dirac_solve(p->dirac, (void *)&newer, p->b, p->x, NULL) == TWC_UNSUPPORTED);
}

/* The sizeof of these structs in the header of release 0.2. */
enum { RELEASED_OPTIONS = 64, RELEASED_REPORT = 72 };

static int copy_released_report(size_t source, const twc_solve_report *now, void *copy) {
    (void)source;
    memcpy(copy, now, RELEASED_REPORT);
    return 0;
}

/* A program of that release sets its last option, and solves into its callback's copy of a report. */
static void structs_of_release_0_2(const struct problem *p) {
    twc_solve_options options;
    twc_solve_report report;
    void *released = malloc(RELEASED_OPTIONS), *copy = malloc(RELEASED_REPORT);
    CHECK(released && copy);
    REQUIRE(twc_solve_options_init(&options, RELEASED_OPTIONS));
    options.tolerance = 1e-3;
    options.is_absolute = 1;
    options.progress = copy_released_report;
    options.user_data = copy;
    memcpy(released, &options, RELEASED_OPTIONS);
    REQUIRE(twc_dirac_solve(p->dirac, released, p->b, p->x, NULL));
    memcpy(&report, copy, RELEASED_REPORT);
    CHECK(report.size == RELEASED_REPORT && report.residual > 10 * residual(p));

    REQUIRE(twc_dirac_solve(p->dirac, NULL, p->b, p->x, copy));
    memcpy(&report, copy, RELEASED_REPORT);
    CHECK(report.size == RELEASED_REPORT && report.converged && report.residual <= 1e-10);
    free(released);
    free(copy);
}

static void new_couplings(const struct problem *p) {
    static double packed[72 * VOLUME];
    const twc_array array = HOST(packed, 72 * VOLUME);
    twc_clover *clover;
    twc_dirac *dirac;
    double kappa, csw;
    REQUIRE(twc_clover_from_gauge(p->gauge, TWC_F64, 0.1, 0.7, &clover));
    REQUIRE(twc_dirac_create(p->gauge, clover, MU, &dirac));
    REQUIRE(twc_dirac_set_kappa(dirac, KAPPA));
    REQUIRE(twc_dirac_set_csw(dirac, CSW));
    REFUSED(TWC_INVALID_ARGUMENT, "csw", twc_dirac_set_csw(dirac, NAN));
    REQUIRE(twc_dirac_kappa(dirac, &kappa));
    REQUIRE(twc_dirac_csw(dirac, &csw));
    REQUIRE(twc_dirac_solve(dirac, NULL, p->b, p->x, NULL));
    CHECK(kappa == KAPPA && csw == CSW && residual(p) <= 1e-10);
    twc_dirac_destroy(dirac);

    REQUIRE(twc_clover_export(clover, &array, 1));
    twc_clover_destroy(clover);
    REQUIRE(twc_clover_import(p->lattice, TWC_F64, KAPPA, &array, 1, &clover));
    REQUIRE(twc_dirac_create(p->gauge, clover, MU, &dirac));
    REFUSED(TWC_UNSUPPORTED, "imported", twc_dirac_set_kappa(dirac, 0.1));
    REFUSED(TWC_UNSUPPORTED, "imported", twc_dirac_csw(dirac, &csw));
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
}

static void new_links(const struct problem *p) {
    twc_gauge *unit;
    twc_clover *clover;
    double sum, a = 2 * KAPPA * MU;
    REQUIRE(twc_gauge_random(p->lattice, TWC_F64, 0, 0, &unit));
    REQUIRE(twc_dirac_set_gauge(p->dirac, unit));
    REQUIRE(twc_dirac_clover(p->dirac, &clover));
    REQUIRE(twc_clover_log_det(clover, MU, TWC_ALL, &sum));
    CHECK(fabs(sum - 12 * VOLUME * log1p(a * a)) < 1e-12);

    static double inverse[72 * VOLUME];
    REQUIRE(twc_clover_export_squared_inverse(clover, MU, &HOST(inverse, 72 * VOLUME), 1));
    CHECK(fabs(inverse[0] * (1 + a * a) - 1) < 1e-15);
    twc_clover_destroy(clover);
    twc_gauge_destroy(unit);
}

void test_operators(void) {
    struct problem p = open_problem(NULL);
    one_handle_as_input_and_output(&p);
    complex_coefficients(&p);
    a_field_like_another(&p);
    in_another_precision(&p);
    directly_on_arrays(&p);
    in_quda_layout(&p);
    a_schur_system(&p, TWC_SCHUR);
    a_schur_system(&p, TWC_SYMMETRIC_SCHUR);
    new_couplings(&p);
    a_cancelled_solve(&p);
    the_solver(&p);
    the_workspace_can_be_freed(&p);
    older_and_newer_structs(&p);
    structs_of_release_0_2(&p);
    new_links(&p);
    close_problem(&p);
}
