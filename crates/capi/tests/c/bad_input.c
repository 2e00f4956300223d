/* Bad input gives its status and a text, and nothing is written. */

#include "check.h"

static double values[2 * REALS];

static void handles(const struct problem *p) {
    twc_device *device = NULL;
    twc_spinor *spinor = NULL;
    const twc_lattice *misaligned = (void *)((char *)p->lattice + 1);
    REFUSED(TWC_INVALID_POINTER, "`name` is null", twc_device_open(NULL, &device));
    REFUSED(TWC_INVALID_POINTER, "`device` is null", twc_device_open("cpu", NULL));
    REFUSED(TWC_INVALID_ARGUMENT, "abacus", twc_device_open("abacus", &device));
    REFUSED(TWC_INVALID_POINTER, "null", twc_spinor_create(NULL, TWC_F64, TWC_ALL, 1, &spinor));
    REFUSED(TWC_INVALID_POINTER, "misaligned",
            twc_spinor_create(misaligned, TWC_F64, TWC_ALL, 1, &spinor));
    REFUSED(TWC_INVALID_ARGUMENT, "0 is no twc_precision",
            twc_spinor_create(p->lattice, 0, TWC_ALL, 1, &spinor));
    REFUSED(TWC_INVALID_ARGUMENT, "-1 is no twc_sites",
            twc_spinor_create(p->lattice, TWC_F64, -1, 1, &spinor));
    REFUSED(TWC_INVALID_ARGUMENT, "sources",
            twc_spinor_create(p->lattice, TWC_F64, TWC_ALL, SIZE_MAX, &spinor));
    REFUSED(TWC_INVALID_POINTER, "null", twc_spinor_copy(NULL, NULL));

    uint32_t gpus;
    REQUIRE(twc_gpu_count(&gpus));
    CHECK(twc_device_open_on_stream(gpus, NULL, &device) == TWC_NO_DEVICE);
    /* Whether or not the library has MPI, it is not running. */
    REFUSED(TWC_UNSUPPORTED, "MPI", twc_device_open_by_rank(0, &device));
    CHECK(!device && !spinor);
    twc_device_destroy(device);
}

/* The casts are the conversions that C makes by itself, with at most a warning. */
static void values_of_another_enum(const struct problem *p) {
    size_t count = 0;
    REFUSED(TWC_INVALID_ARGUMENT, "is no twc_operator",
            twc_dirac_apply(p->dirac, (twc_operator)TWC_TWIST, 0, p->b, p->x));
    REFUSED(TWC_INVALID_ARGUMENT, "is no twc_sites",
            twc_lattice_local_sites(p->lattice, (twc_sites)TWC_SITE_ORDER_EVEN_ODD, &count));
    CHECK(count == 0);
    const twc_array unset = {.data = values, .length = REALS, .precision = TWC_F64};
    REFUSED(TWC_INVALID_ARGUMENT, "0 is no twc_memory", twc_spinor_import(p->x, &unset, 1));
}

static void conventions(const struct problem *p) {
    twc_lattice *lattice = NULL;
    twc_convention convention = preset(TWC_PRESET_OPENQCD);
    int32_t table[VOLUME] = {0};
#define CREATE twc_lattice_create(p->device, EXTENTS, &convention, &lattice)
    REFUSED(TWC_WRONG_LENGTH, "0 entries", CREATE);
    convention.site_table_length = VOLUME;
    REFUSED(TWC_INVALID_POINTER, "site_table", CREATE);
    convention.site_table = table;
    REFUSED(TWC_INVALID_ARGUMENT, "no permutation", CREATE);
    table[0] = -1;
    REFUSED(TWC_INVALID_ARGUMENT, "no permutation", CREATE);

    convention = (twc_convention){.size = sizeof convention};
    REFUSED(TWC_INVALID_ARGUMENT, "0 is no twc_site_order", CREATE);

    convention = preset(TWC_PRESET_GRID);
    convention.basis = 3;
    REFUSED(TWC_INVALID_ARGUMENT, "twc_basis", CREATE);
    REFUSED(TWC_INVALID_ARGUMENT, "twc_preset",
            twc_convention_init(&convention, sizeof convention, 99));
    CHECK(convention.basis == 3);

    twc_convention unknown = preset(TWC_PRESET_GRID);
    unknown.reserved = 1;
    REFUSED(TWC_UNSUPPORTED, "later version",
            twc_lattice_create(p->device, EXTENTS, &unknown, &lattice));

    const size_t sizes[] = {0, 12, SIZE_MAX - 7};
    for (int i = 0; i < 3; i++) {
        convention.size = sizes[i];
        REFUSED(TWC_INVALID_ARGUMENT, "sizeof", CREATE);
    }
    REFUSED(TWC_INVALID_ARGUMENT, "even",
            twc_lattice_create(p->device, (twc_extents){2, 3, 2, 2}, NULL, &lattice));
    CHECK(!lattice);
}

static void arrays(const struct problem *p) {
    const twc_array good = HOST(values, REALS);
    const struct {
        twc_status status;
        twc_array array;
    } cases[] = {
        {TWC_INVALID_POINTER, HOST(NULL, REALS)},
        {TWC_INVALID_POINTER, HOST((char *)values + 4, REALS)},
        {TWC_INVALID_POINTER, {(char *)values + 4, REALS, TWC_F64, TWC_DEVICE}},
        {TWC_WRONG_LENGTH, HOST(values, REALS - 1)},
        {TWC_WRONG_LENGTH, HOST(values, REALS + 1)},
        {TWC_WRONG_LENGTH, HOST(values, SIZE_MAX)},
        {TWC_INVALID_ARGUMENT, {values, REALS, 0, TWC_HOST}},
        {TWC_INVALID_ARGUMENT, {values, REALS, TWC_F64, 2}},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        const twc_array *bad = &cases[i].array;
        CHECK(twc_spinor_import(p->x, bad, 1) == cases[i].status);
        CHECK(twc_spinor_export(p->b, bad, 1) == cases[i].status);
        CHECK(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, bad, &good) ==
              cases[i].status);
        CHECK(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, &good, bad) ==
              cases[i].status);
    }
    const twc_array shifted = HOST(values + 24, REALS),
                    shorts = {values, REALS, TWC_FIXED16, TWC_HOST};
    CHECK(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, &good, &shifted) == TWC_OVERLAP);
    CHECK(twc_site_operator_apply_to_arrays(p->twist, TWC_ALL, 1, &good, &shorts) == TWC_MISMATCH);
    CHECK(twc_spinor_export(p->b, &shorts, 1) == TWC_UNSUPPORTED);
    CHECK(twc_spinor_export(p->b, NULL, 1) == TWC_INVALID_POINTER);
    CHECK(twc_spinor_export(p->b, &good, 0) == TWC_WRONG_LENGTH);
    CHECK(twc_spinor_norm_squared(p->b, values, 2) == TWC_WRONG_LENGTH);
}

static void operators(const struct problem *p) {
    twc_spinor *single = new_spinor(p, TWC_F32, TWC_ALL, 1),
               *even = new_spinor(p, TWC_F64, TWC_EVEN, 1);
    CHECK(twc_dirac_apply(p->dirac, TWC_HOP, 0, p->x, p->x) == TWC_OVERLAP);
    CHECK(twc_dirac_apply_adjoint(p->dirac, TWC_DIRAC, 0, p->x, p->x) == TWC_OVERLAP);
    CHECK(twc_dirac_solve(p->dirac, NULL, p->x, p->x, NULL) == TWC_OVERLAP);
    CHECK(twc_dirac_reconstruct(p->dirac, p->x, even, p->x) == TWC_OVERLAP);
    REFUSED(TWC_MISMATCH, "TWC_F32", twc_dirac_apply(p->dirac, TWC_DIRAC, 0, single, p->x));
    REFUSED(TWC_MISMATCH, "even sites", twc_site_operator_apply(p->twist, even, p->x));
    REFUSED(TWC_INVALID_ARGUMENT, "twc_operator",
            twc_dirac_apply(p->dirac, TWC_DIRAC_TWIST_INVERSE + 1, 0, p->b, p->x));
    REFUSED(TWC_INVALID_ARGUMENT, "rho", twc_dirac_apply(p->dirac, TWC_DIRAC, 0.1, p->b, p->x));
    REFUSED(TWC_INVALID_ARGUMENT, "mu", twc_dirac_set_mu(p->dirac, NAN));
    REFUSED(TWC_INVALID_ARGUMENT, "report",
            twc_dirac_solve(p->dirac, NULL, p->b, p->x, &(twc_solve_report){0}));

    static double zeros[72 * VOLUME];
    twc_clover *singular;
    twc_site_operator *inverse;
    REQUIRE(twc_clover_import(p->lattice, TWC_F64, KAPPA, &HOST(zeros, 72 * VOLUME), 1, &singular));
    REQUIRE(twc_site_operator_create(singular, TWC_TWIST_INVERSE, 0, &inverse));
    REFUSED(TWC_SINGULAR, "[0, 0, 0, 0]", twc_site_operator_apply(inverse, p->b, p->x));
    twc_site_operator_destroy(inverse);
    twc_clover_destroy(singular);
}

void test_bad_input(void) {
    struct problem p = open_problem(NULL);
    for (int i = 0; i < 2 * REALS; i++) values[i] = i;
    REQUIRE(twc_spinor_copy(p.b, p.x));
    handles(&p);
    values_of_another_enum(&p);
    conventions(&p);
    arrays(&p);
    operators(&p);
    for (int i = 0; i < 2 * REALS; i++) CHECK(values[i] == i);
    CHECK(distance(p.b, p.x) == 0);
    close_problem(&p);
}
