/* Solves M x = b for a point source, and checks the residual.
 *
 *     solve [DEVICE [GAUGE_FILE]]
 *
 * DEVICE is cpu, the default, or cuda. Without a file the links are random. */

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "require.h"

/* Returning anything but 0 would cancel the solve. */
static int show(size_t source, const twc_solve_report *now, void *stream) {
    fprintf(stream, "source %zu: %5llu iterations, residual %.2e\n", source,
            (unsigned long long)now->iterations, now->residual);
    return 0;
}

int main(int argc, char **argv) {
    const double kappa = 0.125, mu = 0.01, csw = 1.5;
    const char *file = argc > 2 ? argv[2] : NULL;

    twc_device *device;
    twc_lattice *lattice;
    twc_extents extents = {4, 4, 4, 8};
    REQUIRE(twc_device_open(argc > 1 ? argv[1] : "cpu", &device));
    if (file) REQUIRE(twc_gauge_file_extents(file, &extents));
    REQUIRE(twc_lattice_create(device, extents, NULL, &lattice));

    twc_gauge *gauge;
    twc_clover *clover;
    twc_dirac *dirac;
    REQUIRE(file ? twc_gauge_read(lattice, TWC_F64, file, &gauge)
                 : twc_gauge_random(lattice, TWC_F64, 1, 0.35, &gauge));
    REQUIRE(twc_clover_from_gauge(gauge, TWC_F64, kappa, csw, &clover));
    REQUIRE(twc_dirac_create(gauge, clover, mu, &dirac));

    size_t sites;
    REQUIRE(twc_lattice_local_sites(lattice, TWC_ALL, &sites));
    double *values = calloc(24 * sites, sizeof *values);
    if (!values) return EXIT_FAILURE;
    values[0] = 1;
    const twc_array array = {values, 24 * sites, TWC_F64, TWC_HOST};

    twc_spinor *b, *x, *r;
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ALL, 1, &b));
    REQUIRE(twc_spinor_create_like(b, &x));
    REQUIRE(twc_spinor_create_like(b, &r));
    REQUIRE(twc_spinor_import(b, &array, 1));

    twc_solve_options options;
    REQUIRE(twc_solve_options_init(&options, sizeof options));
    options.progress = show;
    options.user_data = stderr;
    /* It picks CG or a multigrid, which the operator keeps for later sources. */
    REQUIRE(twc_dirac_solve(dirac, &options, b, x, NULL));
    REQUIRE(twc_spinor_export(x, &array, 1));

    double squared;
    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, x, r));
    REQUIRE(twc_spinor_axpby((twc_complex){-1, 0}, b, (twc_complex){1, 0}, r));
    REQUIRE(twc_spinor_norm_squared(r, &squared, 1));
    printf("x begins %.12f %+.12f i, and |M x - b| = %.2e\n", values[0], values[1], sqrt(squared));

    free(values);
    twc_spinor_destroy(r);
    twc_spinor_destroy(x);
    twc_spinor_destroy(b);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
    twc_gauge_destroy(gauge);
    twc_lattice_destroy(lattice);
    twc_device_destroy(device);
    return sqrt(squared) <= options.tolerance ? EXIT_SUCCESS : EXIT_FAILURE;
}
