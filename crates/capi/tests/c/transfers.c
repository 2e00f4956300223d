/* Fields go out to a caller's arrays and come back, in every precision, memory and preset. */

#include "check.h"

static double values[108 * VOLUME], other[108 * VOLUME];

/* How far M b with these fields, of any precision, is from the problem's own. It destroys them. */
static double operator_error(const struct problem *p, twc_gauge *gauge, twc_clover *clover) {
    twc_gauge *links;
    twc_clover *term;
    twc_dirac *dirac;
    twc_spinor *found;
    REQUIRE(twc_spinor_create_like(p->b, &found));
    REQUIRE(twc_gauge_convert(gauge ? gauge : p->gauge, TWC_F64, &links));
    REQUIRE(twc_clover_convert(clover ? clover : p->clover, TWC_F64, &term));
    REQUIRE(twc_dirac_create(links, term, MU, &dirac));
    REQUIRE(twc_dirac_apply(p->dirac, TWC_DIRAC, 0, p->b, p->x));
    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, p->b, found));
    const double error = distance(p->x, found);
    twc_spinor_destroy(found);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(term);
    twc_clover_destroy(clover);
    twc_gauge_destroy(links);
    twc_gauge_destroy(gauge);
    return error;
}

static void round_trip(const struct problem *p, twc_precision stored, twc_array array) {
    const double tolerance = tolerance_of(stored) + tolerance_of(array.precision);
    twc_array back = array;
    back.data = other;

    twc_spinor *spinor = new_spinor(p, stored, TWC_ALL, 1);
    array.length = back.length = REALS;
    REQUIRE(twc_spinor_export(p->b, &array, 1));
    REQUIRE(twc_spinor_import(spinor, &array, 1));
    REQUIRE(twc_spinor_export(spinor, &back, 1));
    REQUIRE(twc_spinor_import(p->x, &back, 1));
    CHECK(distance(p->b, p->x) < tolerance);

    twc_clover *clover;
    array.length = back.length = 72 * VOLUME;
    REQUIRE(twc_clover_export(p->clover, &array, 1));
    REQUIRE(twc_clover_import(p->lattice, stored, KAPPA, &array, 1, &clover));
    REQUIRE(twc_clover_export(clover, &back, 1));
    twc_clover_destroy(clover);
    REQUIRE(twc_clover_import(p->lattice, TWC_F64, KAPPA, &back, 1, &clover));
    CHECK(operator_error(p, NULL, clover) < tolerance);

    twc_gauge *gauge;
    REQUIRE(twc_gauge_export(p->gauge, &array, 1));
    const twc_status status = twc_gauge_import(p->lattice, stored, &array, 1, &gauge);
    CHECK(status == (stored <= TWC_FIXED16 ? TWC_OK : TWC_UNSUPPORTED));
    if (status != TWC_OK) return;
    REQUIRE(twc_gauge_export(gauge, &back, 1));
    twc_gauge_destroy(gauge);
    REQUIRE(twc_gauge_import(p->lattice, TWC_F64, &back, 1, &gauge));
    CHECK(operator_error(p, gauge, NULL) < tolerance);
}

static void a_source_in_each_array(const struct problem *p) {
    twc_spinor *batch = new_spinor(p, TWC_F64, TWC_ALL, 2);
    const twc_array swapped[] = {HOST(values + REALS, REALS), HOST(values, REALS)};
    double exchanged[2], each[2];
    REQUIRE(twc_spinor_set_random(batch, 2));
    REQUIRE(twc_spinor_export(batch, swapped, 2));
    REQUIRE(twc_spinor_export(p->b, &HOST(other, REALS), 1));
    CHECK(memcmp(values + REALS, other, REALS * sizeof *values) == 0);
    REQUIRE(twc_spinor_export(batch, &HOST(other, 2 * REALS), 1));
    CHECK(memcmp(values, other + REALS, REALS * sizeof *values) == 0);

    REQUIRE(twc_spinor_import(batch, &HOST(values, 2 * REALS), 1));
    REQUIRE(twc_spinor_norm_squared(batch, exchanged, 2));
    REQUIRE(twc_spinor_import(batch, swapped, 2));
    REQUIRE(twc_spinor_norm_squared(batch, each, 2));
    CHECK(each[0] == norm_squared(p->b) && each[1] != each[0]);
    CHECK(norm_squared(batch) == each[0] + each[1]);
    CHECK(exchanged[0] == each[1] && exchanged[1] == each[0]);

    CHECK(twc_spinor_export(batch, (twc_array[]){swapped[1], HOST(values + 2, REALS)}, 2) ==
          TWC_OVERLAP);
    values[0] = NAN;
    CHECK(twc_spinor_import(batch, swapped, 2) == TWC_NOT_FINITE);
    CHECK(norm_squared(batch) == 0);
}

/* Writes `values` as links. */
static void write_npy(const char *path) {
    FILE *file = fopen(path, "wb");
    CHECK(file);
    fprintf(file, "\x93NUMPY\1%c%c%c%-117s\n", 0, 118, 0,
            "{'descr': '<c16', 'fortran_order': False, 'shape': (4, 2, 2, 2, 4, 3, 3), }");
    CHECK(fwrite(values, sizeof *values, 72 * VOLUME, file) == 72 * VOLUME && fclose(file) == 0);
}

static void a_sign_in_a_file(const struct problem *p) {
    const char *path = "signed.npy";
    int had_sign;
    REQUIRE(twc_gauge_had_boundary_sign(p->gauge, &had_sign));
    CHECK(!had_sign);

    REQUIRE(twc_gauge_export(p->gauge, &HOST(values, 72 * VOLUME), 1));
    for (size_t site = VOLUME - VOLUME / EXTENTS.t; site < VOLUME; site++)
        for (int i = 54; i < 72; i++) values[72 * site + i] *= -1;
    write_npy(path);
    twc_gauge *gauge;
    REQUIRE(twc_gauge_read(p->lattice, TWC_F64, path, &gauge));
    REQUIRE(twc_gauge_had_boundary_sign(gauge, &had_sign));
    CHECK(had_sign && operator_error(p, gauge, NULL) < 1e-14 && remove(path) == 0);
}

static void a_file(const struct problem *p) {
    const char *path = "links.npy";
    REQUIRE(twc_gauge_write(p->gauge, path, TWC_FILE_NPY, TWC_F64));

    twc_extents extents;
    REQUIRE(twc_gauge_file_extents(path, &extents));
    CHECK(memcmp(&extents, &EXTENTS, sizeof extents) == 0);

    /* A file has one order, whatever the lattice's. */
    const twc_convention tmlqcd = preset(TWC_PRESET_TMLQCD);
    struct problem reordered = open_problem(&tmlqcd);
    twc_gauge *gauge;
    REQUIRE(twc_gauge_read(reordered.lattice, TWC_F64, path, &gauge));
    CHECK(operator_error(&reordered, gauge, NULL) < 1e-14);
    close_problem(&reordered);

    twc_lattice *longer;
    REQUIRE(twc_lattice_create(p->device, (twc_extents){2, 2, 4, 2}, NULL, &longer));
    CHECK(twc_gauge_read(longer, TWC_F64, path, &gauge) == TWC_FILE_ERROR);
    twc_lattice_destroy(longer);
    CHECK(remove(path) == 0 && twc_gauge_read(p->lattice, TWC_F64, path, &gauge) == TWC_FILE_ERROR);
    CHECK(strstr(twc_last_error(), path));
}

/* At mu = 0 the exported term is C^-2, so it undoes C twice. */
static void squared_inverse(const struct problem *p, const twc_array *blocks, size_t count) {
    twc_clover *inverse;
    twc_site_operator *forward, *back;
    REQUIRE(twc_clover_export_squared_inverse(p->clover, 0, blocks, count));
    REQUIRE(twc_clover_import(p->lattice, TWC_F64, KAPPA, blocks, count, &inverse));
    REQUIRE(twc_site_operator_create(p->clover, TWC_TWIST, 0, &forward));
    REQUIRE(twc_site_operator_create(inverse, TWC_TWIST, 0, &back));
    REQUIRE(twc_site_operator_apply(forward, p->b, p->x));
    REQUIRE(twc_site_operator_apply(forward, p->x, p->x));
    REQUIRE(twc_site_operator_apply(back, p->x, p->x));
    CHECK(distance(p->b, p->x) < 1e-14);
    twc_site_operator_destroy(back);
    twc_site_operator_destroy(forward);
    twc_clover_destroy(inverse);
}

/* `directions` is the number of link arrays, and `reals` those of a site in each clover array. */
static void in_preset(twc_preset code, size_t directions, const size_t reals[2]) {
    int32_t table[VOLUME];
    for (int k = 0; k < VOLUME; k++)
        table[k] = (k + k / 2 + k / 4 + k / 8) % 2 * VOLUME / 2 + k / 2;
    twc_convention convention = preset(code);
    convention.site_table = table;
    convention.site_table_length = VOLUME;
    struct problem p = open_problem(&convention);

    /* The arrays are not in the order of their addresses. */
    twc_array links[4];
    const size_t length = 72 * VOLUME / directions;
    for (size_t m = 0; m < directions; m++)
        links[m] = HOST(values + (directions - 1 - m) * length, length);
    twc_gauge *gauge;
    size_t stored;
    REQUIRE(twc_gauge_export(p.gauge, links, directions));
    REQUIRE(twc_gauge_export(p.gauge, &HOST(other, 72 * VOLUME), 1));
    CHECK(memcmp(links[0].data, other, length * sizeof *other) == 0);
    REQUIRE(twc_gauge_import(p.lattice, TWC_F64, links, directions, &gauge));
    REQUIRE(twc_gauge_reals_per_link(gauge, &stored));
    CHECK(stored == 12);

    const twc_array blocks[] = {HOST(values, reals[0] * VOLUME), HOST(other, reals[1] * VOLUME)};
    const size_t count = reals[1] ? 2 : 1;
    twc_clover *clover;
    CHECK(twc_clover_export(p.clover, blocks, 3 - count) == TWC_WRONG_LENGTH);
    REQUIRE(twc_clover_export(p.clover, blocks, count));
    REQUIRE(twc_clover_import(p.lattice, TWC_F64, KAPPA, blocks, count, &clover));
    CHECK(operator_error(&p, gauge, clover) < 1e-14);
    squared_inverse(&p, blocks, count);
    close_problem(&p);
}

void test_transfers(void) {
    struct problem p = open_problem(NULL);
    for (twc_precision stored = TWC_F64; stored <= TWC_SOFT_F64; stored++)
        for (twc_precision real = TWC_F64; real <= TWC_F32; real++)
            for (twc_memory memory = TWC_HOST; memory <= TWC_DEVICE; memory++)
                round_trip(&p, stored, (twc_array){values, 0, real, memory});
    a_source_in_each_array(&p);
    a_file(&p);
    a_sign_in_a_file(&p);
    close_problem(&p);

    in_preset(TWC_PRESET_QUDA, 4, (size_t[]){72, 0});
    in_preset(TWC_PRESET_CHROMA, 4, (size_t[]){72, 0});
    in_preset(TWC_PRESET_TMLQCD, 1, (size_t[]){108, 0});
    in_preset(TWC_PRESET_GRID, 1, (size_t[]){24, 60});
    in_preset(TWC_PRESET_OPENQCD, 1, (size_t[]){72, 0});
}
