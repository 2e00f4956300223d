/* Smearing, the gradient flow and contractions. */

#include "check.h"

enum { T = 4, SLICE = VOLUME / T };

static int near(double found, double expected) {
    return fabs(found - expected) <= 1e-12 * fabs(expected);
}

/* It destroys the links. */
static double plaquette_of(twc_gauge *gauge) {
    double plaquette;
    REQUIRE(twc_gauge_plaquette(gauge, &plaquette));
    twc_gauge_destroy(gauge);
    return plaquette;
}

static void each_choice_smears_links_in_its_own_way(const struct problem *p) {
    twc_gauge *polar, *trace, *whole, *stout, *refused = NULL;
    REQUIRE(twc_gauge_ape(p->gauge, 0.5, TWC_SPACE, TWC_PROJECTION_POLAR, 1, &polar));
    REQUIRE(twc_gauge_ape(p->gauge, 0.5, TWC_SPACE, TWC_PROJECTION_LARGEST_TRACE, 1, &trace));
    REQUIRE(twc_gauge_ape(p->gauge, 0.5, TWC_SPACETIME, TWC_PROJECTION_POLAR, 1, &whole));
    REQUIRE(twc_gauge_stout(p->gauge, 0.1, TWC_SPACETIME, 5, &stout));
    const double in_space = plaquette_of(polar), apart = fabs(plaquette_of(trace) - in_space);
    CHECK(apart > 1e-7 && apart < 1e-2 && plaquette_of(whole) > in_space + 0.05);
    CHECK(plaquette_of(stout) > 0.98);
    REFUSED(TWC_INVALID_ARGUMENT, "rho", twc_gauge_stout(p->gauge, NAN, TWC_SPACE, 1, &refused));
    REFUSED(TWC_INVALID_ARGUMENT, "no twc_directions",
            twc_gauge_stout(p->gauge, 0.1, (twc_directions)3, 1, &refused));
    CHECK(refused == NULL);
}

/* With a momentum of half a turn, each shift enters with a minus. */
static void a_gaussian_step_is_the_sum_of_six_shifts(const struct problem *p) {
    const double momentum[3] = {1, 1, 1};
    const size_t slices[2] = {1, 3}, kept[2] = {2, 1};
    twc_spinor *sum = new_spinor(p, TWC_F64, TWC_ALL, 1);
    twc_spinor *found = new_spinor(p, TWC_F64, TWC_ALL, 1);
    REQUIRE(twc_spinor_axpy((twc_complex){1 / 13.0, 0}, p->b, sum));
    for (size_t hop = 0; hop < 6; hop++) {
        REQUIRE(twc_gauge_shift(p->gauge, hop / 2, hop % 2 ? 1 : -1, p->b, p->x));
        REQUIRE(twc_spinor_axpy((twc_complex){-2 / 13.0, 0}, p->x, sum));
    }
    REQUIRE(twc_spinor_copy(p->b, found));
    REQUIRE(twc_gauge_smear(p->gauge, found, 2, 1, momentum, NULL));
    CHECK(distance(sum, found) < 1e-14);

    double before[T], after[T];
    REQUIRE(twc_spinor_copy(p->b, found));
    REQUIRE(twc_gauge_smear(p->gauge, found, 2, 1, NULL, slices));
    REQUIRE(twc_spinor_norm_squared_by_slice(p->b, before, T));
    REQUIRE(twc_spinor_norm_squared_by_slice(found, after, T));
    CHECK(after[0] == before[0] && after[1] < before[1] && after[3] == before[3]);
    REQUIRE(twc_spinor_keep_slices(found, kept, 2));
    CHECK(near(norm_squared(found), after[1] + after[2]));
    REFUSED(TWC_OVERLAP, "in place", twc_gauge_shift(p->gauge, 0, 1, found, found));
}

static void a_flow_measures_its_links(const struct problem *p) {
    const double times[3] = {0, 1, 2}, energies[3] = {1, 0.2, 0.1};
    double by_slice[3][T], t0 = 0;
    twc_flow_observables now;
    twc_flow *flow;
    twc_gauge *links;
    REFUSED(TWC_INVALID_ARGUMENT, "unstable", twc_flow_create(p->gauge, 0.2, TWC_C1_WILSON, &flow));
    REQUIRE(twc_flow_create(p->gauge, 0.0625, TWC_C1_SYMANZIK, &flow));
    REQUIRE(twc_flow_advance(flow, 2));
    REQUIRE(twc_flow_measure(flow, &now, NULL, 0));
    REQUIRE(twc_flow_gauge(flow, &links));
    CHECK(now.time == 0.125 && near(now.plaquette_energy, 36 * (1 - plaquette_of(links))));
    REQUIRE(twc_flow_measure(flow, &now, by_slice[0], 3 * T));
    double energy = 0, charge = 0;
    for (int t = 0; t < T; t++) {
        energy += by_slice[1][t] / T;
        charge += by_slice[2][t];
    }
    CHECK(near(energy, now.clover_energy) && near(charge, now.charge));
    REFUSED(TWC_WRONG_LENGTH, "must be 12", twc_flow_measure(flow, &now, by_slice[0], T));
    twc_flow_destroy(flow);

    REFUSED(TWC_INVALID_ARGUMENT, "too short", twc_flow_find_scale(TWC_T0, times, energies, 2, &t0));
    CHECK(t0 == 0);
    REQUIRE(twc_flow_find_scale(TWC_T0, times, energies, 3, &t0));
    CHECK(near(t0, 1.5));
}

/* Every value of the noise has the modulus 1. */
static void contractions_of_noise_count_its_values(const struct problem *p) {
    const double list[2][3] = {{1, 0, 0}, {0, 0, 0}};
    const twc_slice_momenta momenta = {list[0], 2, {1, 0, 1}};
    const size_t pair[2] = {5, 5};
    twc_complex pion[2][T], bilinear[T][4][4], matrix[12] = {{0, 0}}, gram[12];
    twc_spinor *noise = new_spinor(p, TWC_F64, TWC_ALL, 12);
    REQUIRE(twc_spinor_set_z4_noise(noise, 1, 0));
    REQUIRE(twc_spinor_meson(noise, noise, TWC_GAMMA_5, TWC_GAMMA_5, &momenta, pion[0], 2 * T));
    CHECK(fabs(pion[0][2].re) < 1e-11 && near(pion[1][2].re, 144 * SLICE));
    REQUIRE(twc_spinor_bilinears(noise, noise, pair, 1, NULL, bilinear[0][0], 16 * T));
    CHECK(near(bilinear[3][2][2].re, 3 * SLICE) && fabs(bilinear[3][2][1].re) < 3 * SLICE - 1);
    REFUSED(TWC_MISMATCH, "12 are needed",
            twc_spinor_meson(noise, p->b, TWC_GAMMA_5, TWC_GAMMA_5, NULL, pion[0], T));

    matrix[7].im = 2;
    REQUIRE(twc_spinor_set_combinations(matrix, 12, noise, p->x));
    REQUIRE(twc_spinor_gram(noise, p->x, gram, 12));
    CHECK(near(gram[7].im, 2 * 12 * VOLUME));
    REFUSED(TWC_WRONG_LENGTH, "must be 12", twc_spinor_set_combinations(matrix, 11, noise, p->x));
}

void test_smearing(void) {
    struct problem p = open_problem(NULL);
    each_choice_smears_links_in_its_own_way(&p);
    a_gaussian_step_is_the_sum_of_six_shifts(&p);
    a_flow_measures_its_links(&p);
    contractions_of_noise_count_its_values(&p);
    close_problem(&p);
}
