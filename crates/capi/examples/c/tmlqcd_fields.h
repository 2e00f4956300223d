/* The fields and parameters that tmLQCD 6.1.0 was given, in its own arrays and units. */

#ifndef TMLQCD_FIELDS_H
#define TMLQCD_FIELDS_H

#include <complex.h>
#include <math.h>
#include <string.h>

#include "require.h"

enum { LX = 4, LY = 6, LZ = 8, LT = 10, VOLUME = LX * LY * LZ * LT };
static const double kappa = 0.125, csw = 1.5;
static const double g_mu = 2 * 0.125 * 0.1; /* tmLQCD's mu includes 2 kappa. */

/* tmLQCD's arrays: z is fastest, and the time link is first. */
static double complex links[VOLUME][4][3][3];
static double complex psi[VOLUME][12], chi[VOLUME][12];
static double complex psi_odd[VOLUME / 2][12], chi_odd[VOLUME / 2][12];
/* Noise in the shape of its derivative, which has an su3adj for each link. */
static double direction[VOLUME][4][8];

/* The first `reals` numbers of a host array. */
#define HOST(array, reals) (&(twc_array){array, reals, TWC_F64, TWC_HOST})

/* Output number `index` of SplitMix64 from the state `seed`, in [-1, 1). */
static double noise(uint64_t seed, uint64_t index) {
    uint64_t z = seed + (index + 1) * 0x9E3779B97F4A7C15u;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9u;
    z = (z ^ z >> 27) * 0x94D049BB133111EBu;
    return ldexp((double)((z ^ z >> 31) >> 11), -52) - 1;
}

static double complex complex_noise(uint64_t seed, int index) {
    return CMPLX(noise(seed, 2 * index), noise(seed, 2 * index + 1));
}

static double complex dot(const void *left, const void *right, int count) {
    const double complex *a = left, *b = right;
    double complex sum = 0;
    for (int i = 0; i < count; i++) sum += conj(a[i]) * b[i];
    return sum;
}

static void normalise(double complex row[3]) {
    const double length = sqrt(creal(dot(row, row, 3)));
    for (int i = 0; i < 3; i++) row[i] /= length;
}

/* Gram-Schmidt on two rows of 1 + 0.35 noise. */
static void make_link(double complex u[3][3], int number) {
    for (int i = 0; i < 6; i++)
        u[i / 3][i % 3] = (i / 3 == i % 3) + 0.35 * complex_noise(1, 6 * number + i);
    normalise(u[0]);
    const double complex overlap = dot(u[0], u[1], 3);
    for (int i = 0; i < 3; i++) u[1][i] -= overlap * u[0][i];
    normalise(u[1]);
    for (int i = 0; i < 3; i++) {
        const int j = (i + 1) % 3, k = (i + 2) % 3;
        u[2][i] = conj(u[0][j] * u[1][k] - u[0][k] * u[1][j]);
    }
}

/* The noise is numbered with x fastest, and the links of a site as x, y, z, t. */
static void make_fields(void) {
    for (int j = 0; j < VOLUME; j++) {
        const int x = j % LX, y = j / LX % LY, z = j / (LX * LY) % LZ, t = j / (LX * LY * LZ);
        const int k = z + LZ * (y + LY * (x + LX * t));
        for (int m = 0; m < 4; m++) {
            make_link(links[k][(m + 1) % 4], 4 * j + m);
            for (int i = 0; i < 8; i++) direction[k][(m + 1) % 4][i] = noise(6, 32 * j + 8 * m + i);
        }
        for (int i = 0; i < 12; i++) {
            psi[k][i] = complex_noise(2, 12 * j + i);
            chi[k][i] = complex_noise(3, 12 * j + i);
        }
        if ((x + y + z + t) % 2) {
            memcpy(psi_odd[k / 2], psi[k], sizeof psi[k]);
            memcpy(chi_odd[k / 2], chi[k], sizeof chi[k]);
        }
    }
}

static int failures;

static void judge(const char *name, double difference, double tolerance) {
    const int agrees = difference <= tolerance;
    printf("%-18s differs by %.1e%s\n", name, difference, agrees ? "" : "  FAILED");
    failures += !agrees;
}

static twc_lattice *open_lattice(const char *device_name) {
    twc_device *device;
    twc_convention convention;
    twc_lattice *lattice;
    REQUIRE(twc_device_open(device_name, &device));
    REQUIRE(twc_convention_init(&convention, sizeof convention, TWC_PRESET_TMLQCD));
    REQUIRE(twc_lattice_create(device, (twc_extents){LX, LY, LZ, LT}, &convention, &lattice));
    twc_device_destroy(device); /* The lattice keeps it alive. */
    return lattice;
}

#endif
