/* The solves and forces of tmLQCD's monomials, in its arrays and units. It compares each action and
 * derivative with what tmLQCD 6.1.0 printed for the same fields.
 *
 *     tmlqcd_hmc [DEVICE]
 *
 * Mind the signs: in its own basis, tmLQCD's monomials are ours at -mu and -rho, and at +epsilon. */

#include "tmlqcd_fields.h"

/* Like g_mu, these include 2 kappa. */
static const double rho = 2 * 0.125 * 0.3, rho2 = 2 * 0.125 * 0.9, epsbar = 2 * 0.125 * 0.05;

/* What a host code keeps from one call to the next. */
static twc_lattice *lattice;
static twc_evolving_gauge *gauge_field;
static twc_dirac *light, *doublet;
static twc_fermion_force *force;
static twc_momentum *total;
static twc_solve_options options;

static twc_spinor *odd_field(size_t sources) {
    twc_spinor *field;
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ODD, sources, &field));
    return field;
}

static double real_product(const twc_spinor *left, const twc_spinor *right) {
    twc_complex product;
    REQUIRE(twc_spinor_inner_product(left, right, &product, 1));
    return product.re;
}

/* Each of the next five functions adds the force of its monomial, and gives the action. */

static double gauge(void) {
    const twc_gauge_action iwasaki = {1.726, TWC_C1_IWASAKI};
    double action;
    REQUIRE(twc_momentum_add_gauge_force(total, 1, gauge_field, iwasaki));
    REQUIRE(twc_evolving_gauge_action(gauge_field, iwasaki, &action));
    return action;
}

static double trace_log(const twc_dirac *dirac) {
    double log_det;
    REQUIRE(twc_fermion_force_add_log_det(force, dirac, -1, TWC_EVEN));
    REQUIRE(twc_dirac_log_det(dirac, TWC_EVEN, &log_det));
    return -log_det;
}

/* <pf, (S^H S)^-1 pf>. tmLQCD adds the trace-log to its force, but not to its action. */
static double cloverdet(void) {
    twc_spinor *pf = odd_field(1), *x = odd_field(1);
    REQUIRE(twc_spinor_import(pf, HOST(psi_odd, 12 * VOLUME), 1));
    REQUIRE(twc_dirac_solve_system(light, TWC_SYSTEM_NORMAL, -rho, &options, pf, x, NULL));
    REQUIRE(twc_fermion_force_add_norm(force, light, -rho, &(double){-1}, 1, x));
    trace_log(light);
    const double action = real_product(pf, x);
    twc_spinor_destroy(x);
    twc_spinor_destroy(pf);
    return action;
}

/* <b, (S^H S)^-1 b>, where b = S(rho2)^H phi and phi = g5 pf. */
static double cloverdetratio(twc_multigrid *multigrid) {
    twc_spinor *phi = odd_field(1), *b = odd_field(1), *x = odd_field(1), *y = odd_field(1);
    REQUIRE(twc_spinor_import(phi, HOST(psi_odd, 12 * VOLUME), 1));
    REQUIRE(twc_spinor_apply_gamma5(phi));
    REQUIRE(twc_dirac_apply_adjoint(light, TWC_SCHUR, -rho2, phi, b));
    REQUIRE(
        twc_multigrid_solve_system(multigrid, light, TWC_SYSTEM_NORMAL, -rho, &options, b, x, NULL));
    REQUIRE(twc_dirac_apply(light, TWC_SCHUR, -rho, x, y));
    REQUIRE(twc_spinor_axpby((twc_complex){-1, 0}, phi, (twc_complex){1, 0}, y));
    REQUIRE(twc_fermion_force_add_bilinear(force, light, &(double){-2}, 1, y, x));
    const double action = real_product(b, x);
    twc_spinor_destroy(y);
    twc_spinor_destroy(x);
    twc_spinor_destroy(b);
    twc_spinor_destroy(phi);
    return action;
}

/* |pf|^2 + sum r <pf, (S^H S + s)^-1 pf>, with StildeMin = 0.01 and StildeMax = 4.5. */
static double ndcloverrat(void) {
    enum { DEGREE = 3 };
    double s[DEGREE], r[DEGREE], weights[DEGREE], normalisation, error;
    const twc_rational rational = {.count = DEGREE, .shifts = s, .residues = r};
    REQUIRE(twc_zolotarev(DEGREE, 0.01, 4.5, rational, &normalisation, &error));

    twc_spinor *pf = odd_field(2), *x = odd_field(2 * DEGREE), *one_shift = odd_field(2);
    const twc_array flavours[] = {*HOST(psi_odd, 12 * VOLUME), *HOST(chi_odd, 12 * VOLUME)};
    const twc_shifts shifts = {.count = DEGREE, .values = s};
    REQUIRE(twc_spinor_import(pf, flavours, 2));
    REQUIRE(twc_dirac_solve_shifted(doublet, 0, shifts, &options, pf, x, NULL));

    double action = real_product(pf, pf);
    for (size_t k = 0; k < DEGREE; k++) {
        REQUIRE(twc_spinor_copy_sources(x, 2 * k, 2, one_shift, 0));
        action += r[k] * real_product(pf, one_shift);
        weights[k] = -r[k];
    }
    REQUIRE(twc_fermion_force_add_norm(force, doublet, 0, weights, DEGREE, x));
    twc_spinor_destroy(one_shift);
    twc_spinor_destroy(x);
    twc_spinor_destroy(pf);
    return action;
}

static double link_product(const void *left, const void *right) {
    const double *a = left, *b = right;
    double sum = 0;
    for (int i = 0; i < 32 * VOLUME; i++) sum += a[i] * b[i];
    return sum;
}

/* tmLQCD's action, the sum of the squares of its derivative, and that times `direction`. */
struct expected {
    double action, norm_squared, overlap;
};

/* Takes the forces so far, as what tmLQCD adds to hf->derivative. */
static void compare(const char *name, double action, struct expected e) {
    static double derivative[VOLUME][4][8];
    REQUIRE(twc_momentum_add_fermion_force(total, 1, force));
    REQUIRE(twc_momentum_export(total, TWC_FORMAT_TMLQCD_FORCE, HOST(derivative, 32 * VOLUME), 1));
    REQUIRE(twc_momentum_set_zero(total));

    const double scale = sqrt(link_product(direction, direction) * e.norm_squared);
    const double in_norm = fabs(link_product(derivative, derivative) / e.norm_squared - 1);
    const double in_overlap = fabs(link_product(direction, derivative) - e.overlap) / scale;
    judge(name, fabs(action / e.action - 1) + in_norm + in_overlap, 1e-11);
}

static void compare_spectrum(void) {
    twc_solve_options to_a_millionth = options;
    to_a_millionth.tolerance = 1e-6;
    twc_spectrum ends;
    REQUIRE(twc_dirac_spectrum(doublet, TWC_ODD, 0, &to_a_millionth, &ends));
    judge("lowest eigenvalue", fabs(ends.lowest / 0.026022130251589 - 1), 1e-6);
    judge("highest eigenvalue", fabs(ends.highest / 1.995041444171963 - 1), 1e-6);
}

int main(int argc, char **argv) {
    make_fields();
    lattice = open_lattice(argc > 1 ? argv[1] : "cpu");

    twc_gauge *start;
    twc_clover *clover;
    twc_multigrid *multigrid;
    REQUIRE(twc_gauge_import(lattice, TWC_F64, HOST(links, 72 * VOLUME), 1, &start));
    REQUIRE(twc_evolving_gauge_create(start, &gauge_field));
    REQUIRE(twc_clover_from_gauge(start, TWC_F64, kappa, csw, &clover));
    REQUIRE(twc_dirac_create(start, clover, -g_mu, &light));
    REQUIRE(twc_dirac_create(start, clover, -g_mu, &doublet));
    REQUIRE(twc_dirac_set_epsilon(doublet, &epsbar));
    twc_clover_destroy(clover);
    twc_gauge_destroy(start);
    REQUIRE(twc_multigrid_create(light, &multigrid));
    REQUIRE(twc_fermion_force_create(lattice, &force));
    REQUIRE(twc_momentum_create(lattice, &total));

    /* tmLQCD's precisions are squared, and by default absolute. */
    REQUIRE(twc_solve_options_init(&options, sizeof options));
    options.tolerance = sqrt(1e-22);
    options.is_absolute = 1;

    compare("GAUGE", gauge(),
            (struct expected){19749.62944822352, 813484.9213677128, 489.0975808394662});
    compare("CLOVERDET", cloverdet(),
            (struct expected){8830.626853023625, 76418.81094642222, -127.7145463427015});
    compare("CLOVERDETRATIO", cloverdetratio(multigrid),
            (struct expected){8236.831035005809, 248.9486110510139, -7.571928359605910});
    compare("NDCLOVERRAT", ndcloverrat(),
            (struct expected){83633.44150874109, 463460.2435233267, -50.95391708371832});
    compare("its trace-log", trace_log(doublet),
            (struct expected){176.5023172079945, 141.8501212645853, -5.430455790283712});
    compare_spectrum();

    twc_momentum_destroy(total);
    twc_fermion_force_destroy(force);
    twc_multigrid_destroy(multigrid);
    twc_dirac_destroy(doublet);
    twc_dirac_destroy(light);
    twc_evolving_gauge_destroy(gauge_field);
    twc_lattice_destroy(lattice);
    return failures ? EXIT_FAILURE : EXIT_SUCCESS;
}
