/* Solves M x = b for a point source on a lattice that is split over all ranks.
 *
 *     mpirun -n 2 split [DEVICE [GAUGE_FILE]]
 *
 * DEVICE is cpu, the default, or cuda for a GPU by rank. Without a file the links are random. */

#include <mpi.h>
#include <string.h>

#include "require.h"

static twc_lattice *split(const char *device_name, twc_extents extents) {
    const MPI_Fint world = MPI_Comm_c2f(MPI_COMM_WORLD);
    /* Counts of 0 leave the grid to the library. */
    const twc_extents ranks = {0, 0, 0, 0};

    twc_device *device;
    twc_lattice *part;
    REQUIRE(strcmp(device_name, "cuda") ? twc_device_open(device_name, &device)
                                        : twc_device_open_by_rank(world, &device));
    REQUIRE(twc_lattice_create_split(device, extents, NULL, world, ranks, NULL, TWC_TRANSPORT_AUTO,
                                     &part));
    twc_device_destroy(device);
    return part;
}

int main(int argc, char **argv) {
    int threads;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threads);
    twc_extents whole = {4, 4, 4, 8}, local;
    if (argc > 2) REQUIRE(twc_gauge_file_extents(argv[2], &whole));
    twc_lattice *part = split(argc > 1 ? argv[1] : "cpu", whole);

    twc_gauge *links;
    twc_clover *clover;
    twc_dirac *dirac;
    REQUIRE(argc > 2 ? twc_gauge_read(part, TWC_F64, argv[2], &links)
                     : twc_gauge_random(part, TWC_F64, 1, 0.35, &links));
    REQUIRE(twc_clover_from_gauge(links, TWC_F64, 0.125, 1.5, &clover));
    REQUIRE(twc_dirac_create(links, clover, 0.1, &dirac));

    /* An array holds this rank's sites, and the source lies on the rank that has the origin. */
    size_t origin[4];
    REQUIRE(twc_lattice_local_box(part, origin, &local));
    const int has_origin = !(origin[0] || origin[1] || origin[2] || origin[3]);
    const size_t reals = 24 * local.x * local.y * local.z * local.t;
    double *own = calloc(reals, sizeof *own), squared;
    if (own && has_origin) own[0] = 1;

    twc_extents ranks;
    REQUIRE(twc_lattice_rank_counts(part, &ranks));
    if (has_origin) fprintf(stderr, "Ranks: %zux%zux%zux%zu\n", ranks.x, ranks.y, ranks.z, ranks.t);

    twc_spinor *b, *x;
    REQUIRE(twc_spinor_create(part, TWC_F64, TWC_ALL, 1, &b));
    REQUIRE(twc_spinor_create(part, TWC_F64, TWC_ALL, 1, &x));
    REQUIRE(twc_spinor_import(b, &(twc_array){own, reals, TWC_F64, TWC_HOST}, 1));
    REQUIRE(twc_dirac_solve(dirac, NULL, b, x, NULL));
    REQUIRE(twc_spinor_norm_squared(x, &squared, 1));
    if (has_origin) printf("|x|^2 = %.7f\n", squared);

    free(own);
    twc_spinor_destroy(x);
    twc_spinor_destroy(b);
    twc_dirac_destroy(dirac);
    twc_clover_destroy(clover);
    twc_gauge_destroy(links);
    twc_lattice_destroy(part);
    return MPI_Finalize();
}
