/* Writing links, and writing and reading spinors. */

#include "check.h"

static double values[72 * VOLUME];

/* Through a file, which has one order of sites, onto a lattice with another. */
static void spinors(const struct problem *p) {
    const char *path = "spinors.lime";
    twc_convention convention = preset(TWC_PRESET_DEFAULT);
    convention.site_order = TWC_SITE_ORDER_Z_FASTEST;
    struct problem reordered = open_problem(&convention);
    twc_spinor *batch = new_spinor(&reordered, TWC_F64, TWC_ALL, 2);
    REQUIRE(twc_spinor_set_random(batch, 2));

    const twc_file_format formats[] = {TWC_FILE_NPY, TWC_FILE_QIO, TWC_FILE_SCIDAC};
    for (int k = 0; k < 3; k++) {
        size_t count;
        REQUIRE(twc_spinor_write(batch, path, formats[k], k ? TWC_F64 : TWC_F32));
        REQUIRE(twc_spinor_file_count(p->lattice, path, &count));
        REQUIRE(twc_spinor_read(p->x, path, 0));
        CHECK(count == 2 && distance(p->b, p->x) <= (k ? 0 : 1e-7));
        REQUIRE(twc_spinor_read(p->x, path, 1));
        CHECK(distance(p->b, p->x) > 1);
    }

    const double before = norm_squared(batch);
    CHECK(twc_spinor_read(batch, path, 1) == TWC_FILE_ERROR);
    CHECK(norm_squared(batch) == before);

    twc_spinor *even = new_spinor(p, TWC_F64, TWC_EVEN, 1);
    CHECK(twc_spinor_read(even, path, 0) == TWC_MISMATCH);
    CHECK(twc_spinor_write(even, path, TWC_FILE_NPY, TWC_F64) == TWC_MISMATCH);
    CHECK(twc_spinor_write(batch, path, TWC_FILE_NERSC, TWC_F64) == TWC_FILE_ERROR);
    CHECK(twc_spinor_write(batch, path, TWC_FILE_NPY, TWC_F16) == TWC_UNSUPPORTED);
    CHECK(twc_spinor_write(batch, NULL, TWC_FILE_NPY, TWC_F64) == TWC_INVALID_POINTER);
    REQUIRE(twc_spinor_read(batch, path, 0));
    CHECK(remove(path) == 0);
    close_problem(&reordered);
}

/* Whether these links come back from a file, with a warning that has this text. */
static int come_back(const struct problem *p, twc_file_format format, const char *warning) {
    static double read[72 * VOLUME];
    twc_gauge *gauge, *copy;
    REQUIRE(twc_gauge_import(p->lattice, TWC_F64, &HOST(values, 72 * VOLUME), 1, &gauge));
    REQUIRE(twc_gauge_write(gauge, "links", format, TWC_F64));
    REQUIRE(twc_gauge_read(p->lattice, TWC_F64, "links", &copy));
    REQUIRE(twc_gauge_export(copy, &HOST(read, 72 * VOLUME), 1));
    twc_gauge_destroy(gauge);
    twc_gauge_destroy(copy);
    CHECK(remove("links") == 0);
    for (int i = 0; i < 72 * VOLUME; i++)
        if (read[i] != values[i]) return 0;
    return *warning ? strstr(twc_last_warnings(), warning) != NULL : *twc_last_warnings() == '\0';
}

static void links(const struct problem *p) {
    REQUIRE(twc_gauge_export(p->gauge, &HOST(values, 72 * VOLUME), 1));
    CHECK(come_back(p, TWC_FILE_ILDG, "") && come_back(p, TWC_FILE_NERSC, ""));
    for (size_t site = VOLUME - VOLUME / EXTENTS.t; site < VOLUME; site++)
        memset(values + 72 * site + 54, 0, 18 * sizeof *values);
    CHECK(come_back(p, TWC_FILE_ILDG, "open boundaries"));
    values[0] = 3;
    CHECK(come_back(p, TWC_FILE_NPY, "from SU(3)"));
}

void test_files(void) {
    struct problem p = open_problem(NULL);
    spinors(&p);
    links(&p);
    close_problem(&p);
}
