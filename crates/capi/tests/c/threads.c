/* A handle that one call is changing is refused to all others, and one that it reads is shared. */

#include <pthread.h>

#include "check.h"

struct meeting {
    struct problem *p;
    twc_dirac *own_dirac;
    twc_spinor *own_field;
    int visits;
};

/* Runs while a solve reads `b`, and changes `dirac` and `x`. */
static void *visit(void *argument) {
    struct meeting *m = argument;
    struct problem *p = m->p;
    double squared;
    REFUSED(TWC_IN_USE, "`dirac` is in use", twc_dirac_set_mu(p->dirac, 2 * MU));
    CHECK(twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->b, m->own_field) == TWC_IN_USE);
    CHECK(twc_spinor_norm_squared(p->x, &squared, 1) == TWC_IN_USE);
    CHECK(twc_spinor_set_random(p->b, 3) == TWC_IN_USE);
    twc_spinor_destroy(p->b);
    CHECK(strstr(twc_last_error(), "`handle` is in use"));

    REQUIRE(twc_dirac_apply(m->own_dirac, TWC_DIRAC, 0, p->b, m->own_field));
    m->visits++;
    return NULL;
}

static int visit_from_both_threads(size_t source, const twc_solve_report *report, void *meeting) {
    (void)source;
    (void)report;
    pthread_t other;
    CHECK(pthread_create(&other, NULL, visit, meeting) == 0 && pthread_join(other, NULL) == 0);
    visit(meeting);
    return 0;
}

void test_threads(void) {
    struct problem p = open_problem(NULL);
    struct meeting m = {&p, NULL, new_spinor(&p, TWC_F64, TWC_ALL, 1), 0};
    REQUIRE(twc_dirac_create(p.gauge, p.clover, MU, &m.own_dirac));

    twc_solve_options options = default_options();
    options.progress = visit_from_both_threads;
    options.user_data = &m;
    REQUIRE(twc_dirac_solve(p.dirac, &options, p.b, p.x, NULL));
    CHECK(m.visits >= 2);

    REQUIRE(twc_dirac_apply(p.dirac, TWC_DIRAC, 0, p.x, m.own_field));
    CHECK(distance(p.b, m.own_field) < 1e-10);
    twc_dirac_destroy(m.own_dirac);
    close_problem(&p);
}
