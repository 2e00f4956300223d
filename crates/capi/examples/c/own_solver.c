/* Solves M x = b with a solver of one's own: CG on the normal equations of the even Schur system.
 *
 *     own_solver [DEVICE [GAUGE_FILE]]
 *
 * DEVICE is cpu, the default, or cuda. Without a file the links are random. */

#include <math.h>

#include "require.h"

static const double KAPPA = 0.125, MU = 0.1, CSW = 1.5, TOLERANCE = 1e-11;
enum { MAX_ITERATIONS = 1000 };

static twc_spinor *zeros_like(const twc_spinor *model) {
    twc_spinor *field;
    REQUIRE(twc_spinor_create_like(model, &field));
    return field;
}

static double norm_squared(const twc_spinor *x) {
    double sum;
    REQUIRE(twc_spinor_norm_squared(x, &sum, 1));
    return sum;
}

/* y = alpha x + beta y. CG needs only real coefficients. */
static void axpby(double alpha, const twc_spinor *x, double beta, twc_spinor *y) {
    REQUIRE(twc_spinor_axpby((twc_complex){alpha, 0}, x, (twc_complex){beta, 0}, y));
}

/* Solves A x = b, with A the asymmetric Schur operator and `x` zero at the start. Returns the
 * number of iterations. */
static int cg(twc_dirac *dirac, const twc_spinor *b, twc_spinor *x) {
    twc_spinor *r = zeros_like(b), *z = zeros_like(b), *p = zeros_like(b), *ap = zeros_like(b);
    const double target = TOLERANCE * TOLERANCE * norm_squared(b);
    REQUIRE(twc_spinor_copy(b, r));

    int iterations = 0;
    for (double old_zz = 0; norm_squared(r) > target && iterations < MAX_ITERATIONS; iterations++) {
        REQUIRE(twc_dirac_apply_adjoint(dirac, TWC_SCHUR, 0, r, z));
        const double zz = norm_squared(z);
        axpby(1, z, iterations ? zz / old_zz : 0, p);
        REQUIRE(twc_dirac_apply(dirac, TWC_SCHUR, 0, p, ap));
        const double alpha = zz / norm_squared(ap);
        axpby(alpha, p, 1, x);
        axpby(-alpha, ap, 1, r);
        old_zz = zz;
    }

    twc_spinor_destroy(ap);
    twc_spinor_destroy(p);
    twc_spinor_destroy(z);
    twc_spinor_destroy(r);
    return iterations;
}

int main(int argc, char **argv) {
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
    REQUIRE(twc_clover_from_gauge(gauge, TWC_F64, KAPPA, CSW, &clover));
    REQUIRE(twc_dirac_create(gauge, clover, MU, &dirac));

    twc_spinor *b, *b_even;
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_ALL, 1, &b));
    REQUIRE(twc_spinor_create(lattice, TWC_F64, TWC_EVEN, 1, &b_even));
    twc_spinor *x = zeros_like(b), *x_even = zeros_like(b_even), *r = zeros_like(b);
    REQUIRE(twc_spinor_set_random(b, 2));
    REQUIRE(twc_dirac_prepare_source(dirac, TWC_SCHUR, b, b_even));
    const int iterations = cg(dirac, b_even, x_even);
    REQUIRE(twc_dirac_reconstruct(dirac, b, x_even, x));

    REQUIRE(twc_dirac_apply(dirac, TWC_DIRAC, 0, x, r));
    axpby(-1, b, 1, r);
    const double residual = sqrt(norm_squared(r) / norm_squared(b));
    printf("|M x - b| / |b| = %.1e after %d iterations\n", residual, iterations);

    twc_spinor_destroy(r);
    twc_spinor_destroy(x_even);
    twc_spinor_destroy(x);
    twc_spinor_destroy(b_even);
    twc_spinor_destroy(b);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
    twc_gauge_destroy(gauge);
    twc_lattice_destroy(lattice);
    twc_device_destroy(device);
    return residual <= 1e-10 ? EXIT_SUCCESS : EXIT_FAILURE;
}
