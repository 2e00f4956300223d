/* Momenta, forces and the link update. examples/c/tmlqcd_hmc.c has the forces of whole monomials. */

#include "check.h"

enum { LINKS = 4 * VOLUME };
static const twc_gauge_action IWASAKI = {2.6, TWC_C1_IWASAKI};

struct dynamics {
    struct problem p;
    twc_evolving_gauge *links;
    twc_momentum *momenta;
    twc_fermion_force *force;
    twc_spinor *eta, *image;
};

static struct dynamics open_dynamics(twc_preset code) {
    const twc_convention convention = preset(code);
    struct dynamics d = {.p = open_problem(&convention)};
    REQUIRE(twc_evolving_gauge_create(d.p.gauge, &d.links));
    REQUIRE(twc_momentum_create(d.p.lattice, &d.momenta));
    REQUIRE(twc_momentum_set_gaussian(d.momenta, 1, 0));
    REQUIRE(twc_fermion_force_create(d.p.lattice, &d.force));
    d.eta = new_spinor(&d.p, TWC_F64, TWC_ODD, 1);
    d.image = new_spinor(&d.p, TWC_F64, TWC_ODD, 1);
    REQUIRE(twc_spinor_set_gaussian(d.eta, 1, 0));
    return d;
}

static void close_dynamics(struct dynamics *d) {
    twc_evolving_gauge_destroy(d->links);
    twc_momentum_destroy(d->momenta);
    twc_fermion_force_destroy(d->force);
    close_problem(&d->p);
}

static double kinetic_energy(const twc_momentum *momenta) {
    double energy;
    REQUIRE(twc_momentum_kinetic_energy(momenta, &energy));
    return energy;
}

static double plaquette(const struct dynamics *d) {
    double value;
    REQUIRE(twc_evolving_gauge_plaquette(d->links, &value));
    return value;
}

static void draws_and_formats(const struct dynamics *d) {
    const double energy = kinetic_energy(d->momenta);
    CHECK(fabs(energy / LINKS - 4) < 1 && fabs(norm_squared(d->eta) / (6 * VOLUME) - 1) < 0.3);

    static double values[18 * LINKS];
    const size_t reals[] = {18, 10, 8, 8, 8, 8};
    twc_momentum *copy;
    REQUIRE(twc_momentum_create(d->p.lattice, &copy));
    for (twc_momentum_format format = TWC_FORMAT_MATRIX; format <= TWC_FORMAT_OPENQCD_FORCE;
         format++) {
        const size_t part = reals[format - TWC_FORMAT_MATRIX] * VOLUME;
        twc_array directions[4];
        for (size_t m = 0; m < 4; m++) directions[m] = HOST(values + m * part, part);
        if (format % 2) {
            REQUIRE(twc_momentum_export(d->momenta, format, directions, 4));
            REQUIRE(twc_momentum_import(copy, format, &HOST(values, 4 * part), 1));
        } else {
            REQUIRE(twc_momentum_export(d->momenta, format, &HOST(values, 4 * part), 1));
            REQUIRE(twc_momentum_import(copy, format, directions, 4));
        }
        REQUIRE(twc_momentum_axpy(-1, d->momenta, copy));
        CHECK(kinetic_energy(copy) < 1e-30 * energy);
    }

    /* tmLQCD's kinetic energy is half the sum of its squares. */
    double sum = 0;
    REQUIRE(twc_momentum_export(d->momenta, TWC_FORMAT_TMLQCD_MOMENTUM, &HOST(values, 8 * LINKS), 1));
    for (size_t k = 0; k < 8 * LINKS; k++) sum += values[k] * values[k];
    CHECK(fabs(sum / 2 / energy - 1) < 1e-14);

    REQUIRE(twc_momentum_set_gaussian(copy, 1, 1));
    CHECK(kinetic_energy(copy) != energy);
    REQUIRE(twc_momentum_set_zero(copy));
    CHECK(kinetic_energy(copy) == 0);
    twc_momentum_destroy(copy);
}

/* Changes the momenta by a step, and gives the energy before it. The quarks' action has one term of
 * each kind: 0.3 |S eta|^2 + 0.7 Re <b, M b> - log det. */
static double kick(const struct dynamics *d, double step) {
    const double rho = 0.2, of_norm = 0.3, of_bilinear = 0.7;
    twc_dirac *dirac = d->p.dirac;
    twc_gauge *now;
    REQUIRE(twc_evolving_gauge_gauge(d->links, &now));
    REQUIRE(twc_dirac_set_gauge(dirac, now));
    twc_gauge_destroy(now);

    double energy = kinetic_energy(d->momenta), gauge, log_det;
    REQUIRE(twc_evolving_gauge_action(d->links, IWASAKI, &gauge));
    REQUIRE(twc_dirac_apply(dirac, TWC_SCHUR, rho, d->eta, d->image));
    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, d->p.b, d->p.x));
    REQUIRE(twc_dirac_log_det(dirac, TWC_EVEN, &log_det));
    energy += gauge + of_norm * norm_squared(d->image) - log_det;
    energy += of_bilinear * inner_product(d->p.b, d->p.x).re;

    REQUIRE(twc_fermion_force_add_log_det(d->force, dirac, 100, TWC_ALL));
    REQUIRE(twc_fermion_force_clear(d->force));
    REQUIRE(twc_fermion_force_add_norm(d->force, dirac, rho, &of_norm, 1, d->eta));
    REQUIRE(twc_fermion_force_add_bilinear(d->force, dirac, &of_bilinear, 1, d->p.b, d->p.b));
    REQUIRE(twc_fermion_force_add_log_det(d->force, dirac, -1, TWC_EVEN));
    REQUIRE(twc_momentum_add_fermion_force(d->momenta, -step, d->force));
    REQUIRE(twc_momentum_add_gauge_force(d->momenta, -step, d->links, IWASAKI));
    return energy;
}

/* The change of the energy in one step. */
static double leapfrog(const struct dynamics *d, double step) {
    const double before = kick(d, step / 2);
    REQUIRE(twc_evolving_gauge_update(d->links, step, d->momenta));
    kick(d, step / 2);
    return kick(d, 0) - before;
}

static void a_step_keeps_the_energy_and_reverses(const struct dynamics *d) {
    const double start = plaquette(d);
    const double there = leapfrog(d, 1e-3);
    CHECK(fabs(there) < 1e-6 && fabs(plaquette(d) - start) > 1e-6);
    REQUIRE(twc_momentum_scale(-1, d->momenta));
    CHECK(fabs(there + leapfrog(d, 1e-3)) < 1e-11 && fabs(plaquette(d) - start) < 1e-14);

    REQUIRE(twc_evolving_gauge_update(d->links, 1, d->momenta));
    REQUIRE(twc_evolving_gauge_set_gauge(d->links, d->p.gauge));
    CHECK(plaquette(d) == start);
    REQUIRE(twc_evolving_gauge_reunitarise(d->links));
    CHECK(fabs(plaquette(d) - start) < 1e-14);
}

static void what_a_force_refuses(const struct dynamics *d) {
    const double weights[] = {1, NAN};
    twc_spinor *single = new_spinor(&d->p, TWC_F32, TWC_ODD, 1);
    twc_dirac *dirac = d->p.dirac;
#define ADD_NORM(weights, count, x) twc_fermion_force_add_norm(d->force, dirac, 0, weights, count, x)
    REFUSED(TWC_MISMATCH, "TWC_F32", ADD_NORM(weights, 1, single));
    REFUSED(TWC_MISMATCH, "parity", ADD_NORM(weights, 1, d->p.b));
    REFUSED(TWC_INVALID_ARGUMENT, "weight", ADD_NORM(weights + 1, 1, d->eta));
    REFUSED(TWC_INVALID_POINTER, "weights", ADD_NORM(NULL, 1, d->eta));
    CHECK(ADD_NORM(weights, 0, d->eta) == TWC_WRONG_LENGTH);
    CHECK(ADD_NORM(weights, SIZE_MAX, d->eta) == TWC_WRONG_LENGTH);
    CHECK(twc_fermion_force_add_bilinear(d->force, dirac, weights, 1, single, d->eta) == TWC_MISMATCH);
    REQUIRE(twc_dirac_set_open_boundary(dirac, 1));
    REFUSED(TWC_UNSUPPORTED, "open boundaries", ADD_NORM(weights, 1, d->eta));

    static double packed[108 * VOLUME];
    twc_clover *imported;
    REQUIRE(twc_clover_export(d->p.clover, &HOST(packed, 108 * VOLUME), 1));
    REQUIRE(twc_clover_import(d->p.lattice, TWC_F64, KAPPA, &HOST(packed, 108 * VOLUME), 1, &imported));
    REQUIRE(twc_dirac_create(d->p.gauge, imported, MU, &dirac));
    REFUSED(TWC_UNSUPPORTED, "imported", ADD_NORM(weights, 1, d->eta));

    const double energy = kinetic_energy(d->momenta);
    REQUIRE(twc_momentum_add_fermion_force(d->momenta, 1, d->force));
    CHECK(kinetic_energy(d->momenta) == energy);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(imported);
}

static void what_momenta_and_links_refuse(const struct dynamics *d) {
    static double values[8 * LINKS];
    const twc_array array = HOST(values, 8 * LINKS);
    const double start = plaquette(d), energy = kinetic_energy(d->momenta);
    twc_momentum *momenta = d->momenta;
    twc_gauge *single;
    twc_evolving_gauge *links = NULL;
    REQUIRE(twc_gauge_random(d->p.lattice, TWC_F32, 1, 0.35, &single));
    REFUSED(TWC_MISMATCH, "TWC_F32", twc_evolving_gauge_create(single, &links));
    REFUSED(TWC_MISMATCH, "TWC_F32", twc_evolving_gauge_set_gauge(d->links, single));
    REFUSED(TWC_INVALID_ARGUMENT, "step", twc_evolving_gauge_update(d->links, NAN, momenta));
    REFUSED(TWC_INVALID_POINTER, "momenta", twc_evolving_gauge_update(d->links, 0.1, NULL));
    REFUSED(TWC_INVALID_ARGUMENT, "weight",
            twc_momentum_add_gauge_force(momenta, INFINITY, d->links, IWASAKI));
    REFUSED(TWC_INVALID_ARGUMENT, "beta",
            twc_momentum_add_gauge_force(momenta, 1, d->links, (twc_gauge_action){-1, 0}));
    REFUSED(TWC_INVALID_ARGUMENT, "twc_momentum_format", twc_momentum_import(momenta, 0, &array, 1));
    CHECK(twc_momentum_import(momenta, TWC_FORMAT_MILC, &array, 1) == TWC_WRONG_LENGTH);
    CHECK(twc_momentum_axpy(1, momenta, momenta) == TWC_OVERLAP);
    CHECK(!links && kinetic_energy(momenta) == energy);

    double unwritten = 7;
    REQUIRE(twc_momentum_scale(1e200, momenta));
    REFUSED(TWC_NOT_FINITE, "[0, 0, 0, 0]", twc_momentum_kinetic_energy(momenta, &unwritten));
    REFUSED(TWC_NOT_FINITE, "[0, 0, 0, 0]", twc_evolving_gauge_update(d->links, 0.1, momenta));
    values[8 * LINKS - 1] = NAN;
    REFUSED(TWC_NOT_FINITE, "[1, 1, 1, 3]",
            twc_momentum_import(momenta, TWC_FORMAT_TMLQCD_MOMENTUM, &array, 1));
    CHECK(unwritten == 7 && kinetic_energy(momenta) == 0 && plaquette(d) == start);
    twc_gauge_destroy(single);
}

void test_dynamics(void) {
    struct dynamics d = open_dynamics(TWC_PRESET_QUDA);
    draws_and_formats(&d);
    close_dynamics(&d);

    d = open_dynamics(TWC_PRESET_TMLQCD);
    a_step_keeps_the_energy_and_reverses(&d);
    what_a_force_refuses(&d);
    what_momenta_and_links_refuse(&d);
    close_dynamics(&d);
}
