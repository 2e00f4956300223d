/* Chains of gauge fields. */

#include "check.h"

static const twc_gauge_action WILSON = {6.0, TWC_C1_WILSON};

static int stop_at(uint32_t sweeps_done, void *last) { return sweeps_done == *(uint32_t *)last; }

static double plaquette_of(const twc_heatbath *chain) {
    double plaquette;
    REQUIRE(twc_heatbath_plaquette(chain, &plaquette));
    return plaquette;
}

static void a_stopped_chain_goes_on_from_its_links(const struct problem *p) {
    twc_heatbath *chain, *later;
    twc_gauge *saved;
    uint32_t last = 2, sweeps_done;
    REQUIRE(twc_heatbath_create_cold(p->lattice, WILSON, 7, &chain));
    CHECK(plaquette_of(chain) == 1);
    REQUIRE(twc_heatbath_run(chain, 100, stop_at, &last));
    REQUIRE(twc_heatbath_sweeps_done(chain, &sweeps_done));
    CHECK(sweeps_done == last);

    /* The count travels with the links, through a file too. */
    REQUIRE(twc_heatbath_gauge(chain, &saved));
    REQUIRE(twc_gauge_write(saved, "chain", TWC_FILE_NERSC, TWC_F64));
    twc_gauge_destroy(saved);
    REQUIRE(twc_gauge_read(p->lattice, TWC_F64, "chain", &saved));
    CHECK(remove("chain") == 0);
    REQUIRE(twc_heatbath_create(saved, WILSON, 7, &later));
    REQUIRE(twc_heatbath_sweeps_done(later, &sweeps_done));
    CHECK(sweeps_done == last);
    REQUIRE(twc_heatbath_set_sweeps_done(later, sweeps_done));
    REQUIRE(twc_heatbath_run(chain, 1, NULL, NULL));
    REQUIRE(twc_heatbath_run(later, 1, NULL, NULL));
    CHECK(plaquette_of(later) == plaquette_of(chain) && fabs(plaquette_of(chain) - 0.62) < 0.08);

    REQUIRE(twc_heatbath_overrelax(later));
    CHECK(fabs(plaquette_of(later) - plaquette_of(chain)) < 1e-14);
    twc_gauge_destroy(saved);
    twc_heatbath_destroy(chain);
    twc_heatbath_destroy(later);
}

static void bad_starts_are_refused(const struct problem *p) {
    const twc_gauge_action negative = {-1, TWC_C1_WILSON}, iwasaki = {2.6, TWC_C1_IWASAKI};
    twc_heatbath *chain = NULL;
    twc_gauge *single;
    REFUSED(TWC_INVALID_ARGUMENT, "beta", twc_heatbath_create_cold(p->lattice, negative, 1, &chain));
    REFUSED(TWC_INVALID_ARGUMENT, "multiples of 4", twc_heatbath_create(p->gauge, iwasaki, 1, &chain));
    REQUIRE(twc_gauge_convert(p->gauge, TWC_F32, &single));
    CHECK(twc_heatbath_create(single, WILSON, 1, &chain) == TWC_MISMATCH);
    CHECK(chain == NULL && twc_heatbath_run(chain, 1, NULL, NULL) == TWC_INVALID_POINTER);
    twc_gauge_destroy(single);
}

void test_heatbath(void) {
    struct problem p = open_problem(NULL);
    a_stopped_chain_goes_on_from_its_links(&p);
    bad_starts_are_refused(&p);
    close_problem(&p);
}
