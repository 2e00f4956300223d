/* What the tests of the C interface share. */

#include "check.h"

struct problem open_problem(const twc_convention *convention) {
    twc_device *device;
    twc_lattice *lattice;
    REQUIRE(twc_device_open("cpu", &device));
    REQUIRE(twc_lattice_create(device, EXTENTS, convention, &lattice));
    return problem_on(device, lattice);
}

struct problem problem_on(twc_device *device, twc_lattice *lattice) {
    struct problem p = {.device = device, .lattice = lattice};
    CHECK(p.spinors = calloc(MOST_SPINORS + 1, sizeof *p.spinors));
    REQUIRE(twc_gauge_random(p.lattice, TWC_F64, 1, 0.35, &p.gauge));
    REQUIRE(twc_clover_from_gauge(p.gauge, TWC_F64, KAPPA, CSW, &p.clover));
    REQUIRE(twc_site_operator_create(p.clover, TWC_TWIST, MU, &p.twist));
    REQUIRE(twc_dirac_create(p.gauge, p.clover, MU, &p.dirac));
    p.b = new_spinor(&p, TWC_F64, TWC_ALL, 1);
    p.x = new_spinor(&p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_spinor_set_random(p.b, 2));
    return p;
}

/* Each handle goes before those that were made from it. */
void close_problem(struct problem *p) {
    twc_lattice_destroy(p->lattice);
    twc_gauge_destroy(p->gauge);
    twc_clover_destroy(p->clover);
    twc_site_operator_destroy(p->twist);
    twc_dirac_destroy(p->dirac);
    for (twc_spinor **spinor = p->spinors; *spinor; spinor++) twc_spinor_destroy(*spinor);
    free(p->spinors);
    size_t bytes;
    REQUIRE(twc_device_bytes_in_use(p->device, &bytes));
    CHECK(bytes == 0);
    twc_device_destroy(p->device);
}

twc_convention preset(twc_preset code) {
    twc_convention convention;
    REQUIRE(twc_convention_init(&convention, sizeof convention, code));
    return convention;
}

twc_spinor *new_spinor(const struct problem *p, twc_precision precision, twc_sites sites,
                       size_t sources) {
    size_t slot = 0;
    while (p->spinors[slot]) slot++;
    CHECK(slot < MOST_SPINORS);
    REQUIRE(twc_spinor_create(p->lattice, precision, sites, sources, &p->spinors[slot]));
    return p->spinors[slot];
}

twc_solve_options default_options(void) {
    twc_solve_options options;
    REQUIRE(twc_solve_options_init(&options, sizeof options));
    return options;
}

twc_solve_report blank_report(void) {
    twc_solve_report report;
    REQUIRE(twc_solve_report_init(&report, sizeof report));
    return report;
}

double norm_squared(const twc_spinor *x) {
    double sum;
    REQUIRE(twc_spinor_norm_squared(x, &sum, 1));
    return sum;
}

twc_complex inner_product(const twc_spinor *x, const twc_spinor *y) {
    twc_complex sum;
    REQUIRE(twc_spinor_inner_product(x, y, &sum, 1));
    return sum;
}

double tolerance_of(twc_precision precision) {
    const double by_value[] = {1e-14, 1e-6, 2e-4, 2e-3, 1e-14};
    return by_value[precision - TWC_F64];
}

double distance(const twc_spinor *expected, twc_spinor *found) {
    REQUIRE(twc_spinor_axpby((twc_complex){1, 0}, expected, (twc_complex){-1, 0}, found));
    return sqrt(norm_squared(found) / norm_squared(expected));
}
