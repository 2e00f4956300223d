/* The doublet, and what a host code's HMC needs around it. */

#include "check.h"

static const double EPSILON = 0.3;
enum { HALF = REALS / 2 };

static void its_site_term(const struct problem *p) {
    twc_spinor *psi = new_spinor(p, TWC_F64, TWC_ALL, 2);
    twc_spinor *image = new_spinor(p, TWC_F64, TWC_ALL, 2);
    twc_spinor *back = new_spinor(p, TWC_F64, TWC_ALL, 2);
    REQUIRE(twc_spinor_set_random(psi, 2));
    REQUIRE(twc_dirac_set_epsilon(p->dirac, &EPSILON));
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC_TWIST, 0, psi, image));
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC_TWIST_INVERSE, 0, image, back));
    CHECK(distance(psi, back) < 1e-14);

    /* The up flavour is T up - 2 kappa epsilon down, with the T of one flavour. */
    static double flavours[2][REALS], found[2][REALS], alone[2][REALS];
    REQUIRE(twc_dirac_set_epsilon(p->dirac, NULL));
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC_TWIST, 0, psi, back));
    REQUIRE(twc_spinor_export(psi, &HOST(flavours, 2 * REALS), 1));
    REQUIRE(twc_spinor_export(image, &HOST(found, 2 * REALS), 1));
    REQUIRE(twc_spinor_export(back, &HOST(alone, 2 * REALS), 1));
    for (size_t k = 0; k < REALS; k++)
        CHECK(fabs(alone[0][k] - 2 * KAPPA * EPSILON * flavours[1][k] - found[0][k]) < 1e-14);
}

/* It depends on mu^2 - epsilon^2 alone. */
static void its_log_determinant(const struct problem *p) {
    const double epsilon = 0.6 * MU;
    double expected, found;
    REQUIRE(twc_clover_log_det(p->clover, 0.8 * MU, TWC_EVEN, &expected));
    REQUIRE(twc_dirac_set_epsilon(p->dirac, &epsilon));
    REQUIRE(twc_dirac_log_det(p->dirac, TWC_EVEN, &found));
    CHECK(fabs(found - expected) < 1e-12);
}

static void what_it_refuses(const struct problem *p) {
    twc_spinor *in = new_spinor(p, TWC_F64, TWC_ODD, 2), *out = new_spinor(p, TWC_F64, TWC_ODD, 2);
    const double bad = NAN;
    REQUIRE(twc_dirac_set_epsilon(p->dirac, &EPSILON));
    CHECK(twc_dirac_set_epsilon(p->dirac, &bad) == TWC_INVALID_ARGUMENT);
    REFUSED(TWC_INVALID_ARGUMENT, "even for a doublet", twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->b, p->x));
    CHECK(twc_dirac_apply(p->dirac, TWC_SCHUR, 0.1, in, out) == TWC_INVALID_ARGUMENT);
    CHECK(twc_dirac_log_det(p->dirac, TWC_ALL, NULL) == TWC_INVALID_POINTER);
    REQUIRE(twc_dirac_apply(p->dirac, TWC_SCHUR, 0, in, out));
}

static void separate_parities(const struct problem *p) {
    twc_spinor *psi = new_spinor(p, TWC_F64, TWC_ALL, 2);
    twc_spinor *copy = new_spinor(p, TWC_F64, TWC_ALL, 2);
    REQUIRE(twc_spinor_set_random(psi, 2));
    static double up[HALF], down[HALF], both[2 * HALF];
    const twc_array apart[] = {HOST(up, HALF), HOST(down, HALF)};
    for (twc_sites parity = TWC_EVEN; parity <= TWC_ODD; parity++) {
        twc_spinor *half = new_spinor(p, TWC_F64, parity, 2);
        REQUIRE(twc_spinor_copy(psi, half));
        REQUIRE(twc_spinor_export(half, &HOST(both, 2 * HALF), 1));
        REQUIRE(twc_spinor_export_parity(psi, parity, apart, 2));
        CHECK(memcmp(up, both, sizeof up) == 0 && memcmp(down, both + HALF, sizeof down) == 0);
        if (parity == TWC_EVEN)
            REQUIRE(twc_spinor_import_parity(copy, parity, apart, 2));
        else
            REQUIRE(twc_spinor_import_parity(copy, parity, &HOST(both, 2 * HALF), 1));
        const twc_sites other = parity == TWC_EVEN ? TWC_ODD : TWC_EVEN;
        CHECK(twc_spinor_import_parity(half, other, apart, 2) == TWC_MISMATCH);
    }
    CHECK(twc_spinor_import_parity(copy, TWC_ALL, apart, 2) == TWC_INVALID_ARGUMENT);
    CHECK(twc_spinor_import_parity(copy, TWC_ODD, apart, 1) == TWC_WRONG_LENGTH);
    CHECK(twc_spinor_import_parity(copy, TWC_ODD, apart, 0) == TWC_WRONG_LENGTH);
    CHECK(distance(psi, copy) == 0);
}

static void a_coefficient_for_each_source(const struct problem *p) {
    twc_spinor *x = new_spinor(p, TWC_F64, TWC_ODD, 2), *y = new_spinor(p, TWC_F64, TWC_ODD, 2);
    const twc_complex alpha[] = {{1, 2}, {-3, 0}}, beta[] = {{0, 1}, {2, 0}};
    const twc_complex bad[] = {{2, 0}, {NAN, 0}};
    REQUIRE(twc_spinor_set_random(x, 2));
    REQUIRE(twc_spinor_copy(x, y));
    REQUIRE(twc_spinor_scale_each(alpha, y, 2));          /* 1 + 2i, -3 */
    REQUIRE(twc_spinor_axpby_each(alpha, x, beta, y, 2)); /* -1 + 3i, -9 */
    REQUIRE(twc_spinor_axpby_each(alpha, y, beta, y, 2)); /* -10, 9 */
    CHECK(twc_spinor_scale_each(bad, y, 2) == TWC_INVALID_ARGUMENT);
    CHECK(twc_spinor_axpby_each(alpha, x, beta, y, 3) == TWC_WRONG_LENGTH);
    CHECK(twc_spinor_axpby_each(alpha, x, NULL, y, 2) == TWC_INVALID_POINTER);
    double norms[2];
    twc_complex products[2];
    REQUIRE(twc_spinor_norm_squared(x, norms, 2));
    REQUIRE(twc_spinor_inner_product(x, y, products, 2));
    CHECK(hypot(products[0].re / norms[0] + 10, products[0].im / norms[0]) < 1e-13);
    CHECK(hypot(products[1].re / norms[1] - 9, products[1].im / norms[1]) < 1e-13);
}

static void gamma5(const struct problem *p) {
    static double before[REALS], after[REALS];
    REQUIRE(twc_spinor_export(p->b, &HOST(before, REALS), 1));
    REQUIRE(twc_spinor_apply_gamma5(p->b));
    REQUIRE(twc_spinor_export(p->b, &HOST(after, REALS), 1));
    for (size_t k = 0; k < REALS; k++)
        CHECK(after[k] == (k % 24 < 12 ? before[k] : -before[k]));
}

void test_doublet(void) {
    struct problem p = open_problem(NULL);
    its_site_term(&p);
    its_log_determinant(&p);
    what_it_refuses(&p);
    a_coefficient_for_each_source(&p);
    close_problem(&p);

    const twc_convention tmlqcd = preset(TWC_PRESET_TMLQCD);
    p = open_problem(&tmlqcd);
    separate_parities(&p);
    gamma5(&p);
    close_problem(&p);
}
