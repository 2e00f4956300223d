/* Tests of the C interface on the CPU. They print nothing unless one fails. */

#include "check.h"

struct problem open_problem(const twc_convention *convention) {
    struct problem p;
    REQUIRE(twc_device_open("cpu", &p.device));
    REQUIRE(twc_lattice_create(p.device, EXTENTS, convention, &p.lattice));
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
    twc_spinor_destroy(p->b);
    twc_spinor_destroy(p->x);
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
    twc_spinor *spinor;
    REQUIRE(twc_spinor_create(p->lattice, precision, sites, sources, &spinor));
    return spinor;
}

double tolerance_of(twc_precision precision) {
    const double by_value[] = {1e-14, 1e-6, 2e-4, 2e-3, 1e-14};
    return by_value[precision - TWC_F64];
}

double distance(const twc_spinor *expected, twc_spinor *found) {
    double difference, whole;
    REQUIRE(twc_spinor_axpby((twc_complex){1, 0}, expected, (twc_complex){-1, 0}, found));
    REQUIRE(twc_spinor_norm_squared(found, &difference, 1));
    REQUIRE(twc_spinor_norm_squared(expected, &whole, 1));
    return sqrt(difference / whole);
}

int main(void) {
    char version[32];
    snprintf(version, sizeof version, "%d.%d.%d", TWC_VERSION_MAJOR, TWC_VERSION_MINOR,
             TWC_VERSION_PATCH);
    CHECK(strcmp(version, PACKAGE_VERSION) == 0 && strcmp(twc_version(), PACKAGE_VERSION) == 0);
    CHECK(*twc_last_error() == '\0');
    test_transfers();
    test_operators();
    test_doublet();
    test_bad_input();
    test_heatbath();
    test_multigrid();
    test_threads();
    test_files();
    test_slices();
    test_systems();
    test_dynamics();
    test_measurements();
    test_pion();
    return EXIT_SUCCESS;
}
