/* What the tests of the C interface share. */

#ifndef CHECK_H
#define CHECK_H

#include <math.h>
#include <string.h>

#include "../../examples/c/require.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not so: %s (last error: %s)\n", __FILE__, __LINE__,            \
                    #condition, twc_last_error());                                                 \
            exit(EXIT_FAILURE);                                                                    \
        }                                                                                          \
    } while (0)

#define REFUSED(status, words, call) CHECK((call) == (status) && strstr(twc_last_error(), words))

#define HOST(data, reals) ((twc_array){data, reals, TWC_F64, TWC_HOST})

enum { VOLUME = 2 * 2 * 2 * 4, REALS = 24 * VOLUME, MOST_SPINORS = 64 };
static const twc_extents EXTENTS = {2, 2, 2, 4};
static const double KAPPA = 0.125, MU = 0.1, CSW = 1.5;

/* Random links and their operators in double precision, with a random `b` and a zero `x`. */
struct problem {
    twc_device *device;
    twc_lattice *lattice;
    twc_gauge *gauge;
    twc_clover *clover;
    twc_site_operator *twist;
    twc_dirac *dirac;
    twc_spinor *b, *x;
    /* All that new_spinor has made, for close_problem to destroy. It ends with NULL. */
    twc_spinor **spinors;
};

struct problem open_problem(const twc_convention *convention);
/* The same on a lattice that the problem takes over, with its device. */
struct problem problem_on(twc_device *device, twc_lattice *lattice);
void close_problem(struct problem *p);
twc_convention preset(twc_preset code);
twc_spinor *new_spinor(const struct problem *p, twc_precision precision, twc_sites sites,
                       size_t sources);
twc_solve_options default_options(void);
twc_solve_report blank_report(void);
double norm_squared(const twc_spinor *x);
twc_complex inner_product(const twc_spinor *x, const twc_spinor *y);
double tolerance_of(twc_precision precision);
/* |found - expected| / |expected|. It overwrites `found`. */
double distance(const twc_spinor *expected, twc_spinor *found);

void test_transfers(void);
void test_operators(void);
void test_doublet(void);
void test_bad_input(void);
void test_heatbath(void);
void test_multigrid(void);
void test_threads(void);
void test_files(void);
void test_slices(void);
void test_systems(void);
void test_dynamics(void);
void test_measurements(void);
void test_pion(void);
void test_smearing(void);

#endif
