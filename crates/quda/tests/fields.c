#include "fields.h"

#include <math.h>
#include <mpi.h>
#include <stdint.h>

enum { PROJECTION_SEED = 99 };

int local[4], sites, first_z;

/* The lexicographic place in the whole lattice of the site at `index`, with the even sites first. */
static int global_site(int index) {
    const int parity = index / (sites / 2), pair = 2 * (index % (sites / 2));
    const int y = pair / EXTENT % EXTENT, z = pair / (EXTENT * EXTENT) % local[2] + first_z;
    const int t = pair / (EXTENT * EXTENT * local[2]), x = pair % EXTENT + (y + z + t + parity) % 2;
    return x + EXTENT * (y + EXTENT * (z + EXTENT * t));
}

/* From -1 to 1. */
static double noise(int seed, int site, int component) {
    uint64_t state = ((uint64_t)seed * MOST_SITES + site) * 256 + component;
    for (int round = 0; round < 3; round++) state = (state ^ state >> 29) * 0x9E3779B97F4A7C15u + 1;
    return (double)(state >> 11) * 0x1p-52 - 1;
}

static double complex complex_noise(int seed, int site, int component) {
    return noise(seed, site, 2 * component) + I * noise(seed, site, 2 * component + 1);
}

static double complex row_product(const double complex *a, const double complex *b) {
    return conj(a[0]) * b[0] + conj(a[1]) * b[1] + conj(a[2]) * b[2];
}

static void normalise(double complex *row) {
    const double norm = sqrt(creal(row_product(row, row)));
    for (int k = 0; k < 3; k++) row[k] /= norm;
}

static void complete_to_su3(double complex *u) {
    normalise(u);
    const double complex overlap = row_product(u, u + 3);
    for (int k = 0; k < 3; k++) u[3 + k] -= overlap * u[k];
    normalise(u + 3);
    for (int k = 0; k < 3; k++) {
        const int next = (k + 1) % 3, last = (k + 2) % 3;
        u[6 + k] = conj(u[next] * u[3 + last] - u[last] * u[3 + next]);
    }
}

void fill_links(double complex *links[4], int seed, const double theta[4], int sign) {
    for (int d = 0; d < 4; d++) {
        for (int index = 0; index < sites; index++) {
            const int site = global_site(index), leaves = d == 3 && site >= MOST_SITES - MOST_SITES / EXTENT;
            double complex *u = links[d] + 9 * index;
            for (int k = 0; k < 6; k++) u[k] = (k % 4 == 0) + 0.3 * complex_noise(seed, site, 6 * d + k);
            complete_to_su3(u);
            for (int k = 0; k < 9; k++) u[k] *= (leaves ? sign : 1) * cexp(I * acos(-1) * theta[d] / EXTENT);
        }
    }
}

void fill_spinors(double complex *spinors, int seed, int parities, int flavours) {
    for (int parity = 2 - parities; parity < 2; parity++)
        for (int flavour = 0; flavour < flavours; flavour++)
            for (int index = parity * sites / 2; index < (parity + 1) * sites / 2; index++)
                for (int k = 0; k < 12; k++)
                    *spinors++ = complex_noise(seed, global_site(index), 12 * flavour + k);
}

static double over_ranks(double sum) {
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return sum;
}

double project_spinors(const double complex *spinors, int parities, int flavours) {
    static double complex other[2 * 12 * MOST_SITES];
    fill_spinors(other, PROJECTION_SEED, parities, flavours);
    double sum = 0;
    for (int k = 0; k < 6 * sites * parities * flavours; k++) sum += creal(conj(other[k]) * spinors[k]);
    return over_ranks(sum);
}

double project_momenta(double *momenta[4]) {
    double sum = 0;
    for (int d = 0; d < 4; d++)
        for (int k = 0; k < 10 * sites; k++)
            sum += noise(PROJECTION_SEED, global_site(k / 10), 10 * d + k % 10) * momenta[d][k];
    return over_ranks(sum);
}

double distance(const double complex *a, const double complex *b, int count) {
    double difference = 0, norm = 0;
    for (int k = 0; k < count; k++) {
        difference += pow(cabs(a[k] - b[k]), 2);
        norm += pow(cabs(b[k]), 2);
    }
    return sqrt(over_ranks(difference) / over_ranks(norm));
}
