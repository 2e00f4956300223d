/* Sources, gamma matrices and sums over time slices. */

#include "check.h"

enum { SLICES = 4, SLICE_SITES = VOLUME / SLICES };

static double values[2 * REALS];

static void sources(const struct problem *p) {
    const size_t site[4] = {1, 0, 1, 2}, outside[4] = {2, 0, 0, 0};
    twc_spinor *pair = new_spinor(p, TWC_F64, TWC_ALL, 2);
    REQUIRE(twc_spinor_set_point_source(pair, 0, site, 3, 1));
    REQUIRE(twc_spinor_set_wall_source(pair, 1, 3, 2, 7, 0));
    REFUSED(TWC_INVALID_ARGUMENT, "within", twc_spinor_set_point_source(pair, 0, outside, 0, 0));
    REFUSED(TWC_INVALID_POINTER, "site", twc_spinor_set_point_source(pair, 0, NULL, 0, 0));
    REFUSED(TWC_INVALID_ARGUMENT, "spin", twc_spinor_set_wall_source(pair, 1, 0, -2, 7, 0));

    REQUIRE(twc_spinor_export(pair, &HOST(values, 2 * REALS), 1));
    const int unit = 24 * (1 + 2 * (0 + 2 * (1 + 2 * 2))) + 2 * (3 * 3 + 1);
    for (int i = 0; i < REALS; i++) {
        const int has_noise = i / 24 / SLICE_SITES == 3 && i % 24 / 6 == 2;
        CHECK(values[i] == (i == unit));
        CHECK(fabs(fabs(values[REALS + i]) - has_noise * sqrt(0.5)) < 1e-15);
    }

    double norms[2][SLICES];
    REQUIRE(twc_spinor_set_wall_source(pair, 1, 1, TWC_ALL_SPINS, 7, 0));
    REFUSED(TWC_WRONG_LENGTH, "must be 8", twc_spinor_norm_squared_by_slice(pair, *norms, SLICES));
    REQUIRE(twc_spinor_norm_squared_by_slice(pair, *norms, 2 * SLICES));
    for (int t = 0; t < SLICES; t++) {
        CHECK(norms[0][t] == (t == 2));
        CHECK(fabs(norms[1][t] - 12 * SLICE_SITES * (t == 1)) < 1e-12);
    }
}

/* Each of the sixteen is the product that its name says. */
static void gamma_matrices(const struct problem *p) {
    const char *const names[] = {"",   "x",  "y",  "z",  "t",  "xy", "xz", "xt",
                                 "yz", "yt", "zt", "x5", "y5", "z5", "t5", "5"};
    twc_spinor *other = new_spinor(p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_spinor_set_random(other, 3));
    for (int k = 0; k < 16; k++) {
        REQUIRE(twc_spinor_copy(other, p->x));
        for (size_t place = strlen(names[k]); place > 0; place--) {
            const char factor = names[k][place - 1];
            const twc_gamma along = factor == 't' ? TWC_GAMMA_T : TWC_GAMMA_X + (factor - 'x');
            REQUIRE(factor == '5' ? twc_spinor_apply_gamma5(p->x)
                                  : twc_spinor_apply_gamma(along, p->x));
        }
        twc_complex whole = inner_product(p->b, p->x), parts[SLICES];
        REQUIRE(twc_spinor_inner_product_by_slice(p->b, TWC_GAMMA_IDENTITY + k, other, parts, SLICES));
        for (int t = 0; t < SLICES; t++) whole.re -= parts[t].re, whole.im -= parts[t].im;
        CHECK(hypot(whole.re, whole.im) < 1e-12);
    }
    REFUSED(TWC_INVALID_ARGUMENT, "twc_gamma", twc_spinor_apply_gamma((twc_gamma)5, p->x));
}

void test_measurements(void) {
    struct problem p = open_problem(NULL);
    sources(&p);
    gamma_matrices(&p);
    close_problem(&p);
}
