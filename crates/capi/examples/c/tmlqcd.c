/* Passes arrays in tmLQCD's layout and parameters in its units, and compares the results with what
 * tmLQCD 6.1.0 printed for the same fields. tmlqcd_hmc.c does so for the solves and forces.
 *
 *     tmlqcd [DEVICE] */

#include "tmlqcd_fields.h"

static double complex out[VOLUME][12];

/* tmLQCD's |out|^2 and <chi, out>. */
struct expected {
    const char *name;
    double norm_squared, re, im;
};

static void compare(const twc_spinor *result, int sites, double tolerance, struct expected e) {
    const void *probe = sites == VOLUME ? chi : chi_odd;
    REQUIRE(twc_spinor_export(result, HOST(out, 24 * sites), 1));
    const double scale = sqrt(creal(dot(probe, probe, 12 * sites)) * e.norm_squared);
    const double in_norm = fabs(creal(dot(out, out, 12 * sites)) / e.norm_squared - 1);
    const double in_product = cabs(dot(probe, out, 12 * sites) - CMPLX(e.re, e.im)) / scale;
    judge(e.name, in_norm + in_product, tolerance);
}

static void compare_site_operators(const twc_clover *clover, const twc_spinor *in,
                                   twc_spinor *result) {
    const struct {
        twc_site_action action;
        double mu;
        struct expected expected;
    } cases[] = {
        {TWC_TWIST, g_mu, {"T psi", 1.561141920865359e4, 30.56622618354097, -44.77763757030563}},
        {TWC_TWIST, -g_mu, {"T^H psi", 1.561141920865359e4, 25.78485692850995, -46.48097475534501}},
        {TWC_TWIST_INVERSE,
         g_mu,
         {"T^-1 psi", 1.618041160925550e4, 2.260260726523532, -22.68575393531201}},
        {TWC_TWIST_INVERSE,
         0,
         {"C^-1 psi", 1.619176271624492e4, 4.624174167789867, -21.68743160830248}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        twc_site_operator *site_operator;
        REQUIRE(twc_site_operator_create(clover, cases[i].action, cases[i].mu, &site_operator));
        REQUIRE(twc_site_operator_apply(site_operator, in, result));
        compare(result, VOLUME, 1e-13, cases[i].expected);
        twc_site_operator_destroy(site_operator);
    }

    const double log_dets[2][2] = {{-174.614711718599, -175.235527060034},
                                   {-182.167114535560, -182.789331656973}};
    for (int i = 0; i < 4; i++) {
        double sum;
        REQUIRE(twc_clover_log_det(clover, i < 2 ? g_mu : 0, i % 2 ? TWC_ODD : TWC_EVEN, &sum));
        judge("log det", fabs(sum / log_dets[i / 2][i % 2] - 1), 1e-13);
    }
}

static void compare_schur(const twc_lattice *lattice, twc_dirac *dirac) {
    twc_spinor *in, *result;
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ODD, 1, &in));
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ODD, 1, &result));
    REQUIRE(twc_spinor_import(in, HOST(psi_odd, 12 * VOLUME), 1));
    REQUIRE(twc_dirac_apply(dirac, TWC_SCHUR, 0, in, result));
    compare(
        result, VOLUME / 2, 1e-13,
        (struct expected){"odd Schur", 8541.715780830931, 47.69119098451591, -22.39528765694448});
    twc_spinor_destroy(result);
    twc_spinor_destroy(in);
}

static void compare_dirac(twc_dirac *dirac, const twc_spinor *in, twc_spinor *result) {
    REQUIRE(twc_dirac_apply(dirac, TWC_HOP, 0, in, result));
    REQUIRE(twc_spinor_scale((twc_complex){kappa, 0}, result));
    compare(
        result, VOLUME, 1e-13,
        (struct expected){"kappa H psi", 3886.737462860647, 45.78499166842283, 23.87804592093297});

    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, in, result));
    compare(result, VOLUME, 1e-13,
            (struct expected){"M psi", 19463.14113859311, -15.21876548488172, -68.65568349123851});

    twc_solve_options options;
    REQUIRE(twc_solve_options_init(&options, sizeof options));
    options.tolerance = 1e-12;
    options.inner_precision = TWC_F32;
    REQUIRE(twc_dirac_solve(dirac, &options, in, result, NULL));
    compare(
        result, VOLUME, 1e-10,
        (struct expected){"M^-1 psi", 24250.66292274431, -12.36217710339628, 6.430670743890452});

    const twc_boundary periodic = {{0}, {0}};
    REQUIRE(twc_dirac_set_boundary(dirac, &periodic));
    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, in, result));
    compare(result, VOLUME, 1e-13,
            (struct expected){"periodic M psi", 19462.29561125782, -20.86088770264440,
                              -65.93474128826816});
}

int main(int argc, char **argv) {
    make_fields();
    twc_lattice *lattice = open_lattice(argc > 1 ? argv[1] : "cpu");

    twc_gauge *gauge;
    twc_clover *clover;
    twc_dirac *dirac;
    REQUIRE(twc_gauge_import(lattice, TWC_F64, HOST(links, 72 * VOLUME), 1, &gauge));
    REQUIRE(twc_clover_from_gauge(gauge, TWC_F64, kappa, csw, &clover));
    REQUIRE(twc_dirac_create(gauge, clover, g_mu, &dirac));

    twc_spinor *in, *result;
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ALL, 1, &in));
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ALL, 1, &result));
    REQUIRE(twc_spinor_import(in, HOST(psi, 24 * VOLUME), 1));

    double plaquette;
    REQUIRE(twc_gauge_plaquette(gauge, &plaquette));
    judge("plaquette", fabs(plaquette - 0.6391979048794684), 1e-13);
    compare_site_operators(clover, in, result);
    compare_schur(lattice, dirac);
    compare_dirac(dirac, in, result);

    twc_spinor_destroy(result);
    twc_spinor_destroy(in);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
    twc_gauge_destroy(gauge);
    twc_lattice_destroy(lattice);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
