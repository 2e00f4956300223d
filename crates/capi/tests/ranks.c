/* Bad input on one of two ranks is an error on both, and they write files together. The arguments
 * are a gauge file on 4x4x4x8, and a path to write to. */

#include <glob.h>
#include <mpi.h>

#include "c/check.h"

/* The library chooses a grid and a transport, and says which. */
static void check_choices(const twc_device *cpu, MPI_Fint world) {
    const twc_extents whole = {4, 4, 12, 6}, any = {0, 0, 0, 0};
    twc_lattice *lattice;
    twc_extents ranks;
    twc_transport transport;
    REQUIRE(
        twc_lattice_create_split(cpu, whole, NULL, world, any, NULL, TWC_TRANSPORT_AUTO, &lattice));
    REQUIRE(twc_lattice_rank_counts(lattice, &ranks));
    REQUIRE(twc_lattice_transport(lattice, &transport));
    CHECK(ranks.x == 1 && ranks.y == 1 && ranks.z == 2 && ranks.t == 1);
    CHECK(transport == TWC_THROUGH_HOST);
    twc_lattice_destroy(lattice);
    CHECK(twc_lattice_create_split(cpu, whole, NULL, world, any, NULL, TWC_TRANSPORT_NCCL,
                                   &lattice) == TWC_UNSUPPORTED);

    REQUIRE(twc_lattice_create(cpu, whole, NULL, &lattice));
    REQUIRE(twc_lattice_rank_counts(lattice, &ranks));
    CHECK(ranks.x * ranks.y * ranks.z * ranks.t == 1);
    CHECK(twc_lattice_transport(lattice, &transport) == TWC_INVALID_ARGUMENT);
    twc_lattice_destroy(lattice);
}

/* Whether a write has left its temporary file in the folder of `path`. */
static int has_temporary_file(const char *path) {
    char pattern[4096];
    snprintf(pattern, sizeof pattern, "%.*s/.*.partial", (int)(strrchr(path, '/') - path), path);
    glob_t found;
    const int status = glob(pattern, 0, NULL, &found);
    globfree(&found);
    return status != GLOB_NOMATCH;
}

int main(int argc, char **argv) {
    twc_device *device, *gpu;
    twc_lattice *lattice;
    REQUIRE(twc_device_open("cpu", &device));
    CHECK(twc_device_open_by_rank(0, &gpu) == TWC_UNSUPPORTED);

    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const MPI_Fint world = MPI_Comm_c2f(MPI_COMM_WORLD);
    uint32_t gpus;
    REQUIRE(twc_gpu_count(&gpus));
    CHECK(twc_device_open_by_rank(world, &gpu) == (gpus ? TWC_OK : TWC_NO_DEVICE));
    check_choices(device, world);

    const twc_extents whole = {4, 4, 4, 8}, two = {1, 1, 1, 2}, three = {1, 1, 3, 1};
    const size_t reversed[4] = {0, 0, 0, 1 - (size_t)rank};
#define SPLIT(on, comm, ranks)                                                                     \
    twc_lattice_create_split(on, whole, NULL, comm, ranks, reversed, TWC_THROUGH_HOST, &lattice)
#define ON_SECOND(status, call) CHECK((call) == (rank ? (status) : TWC_OTHER_RANK))
    CHECK(SPLIT(device, MPI_Comm_c2f(MPI_COMM_NULL), two) == TWC_INVALID_ARGUMENT);
    CHECK(SPLIT(device, world, three) == TWC_INVALID_ARGUMENT);
    ON_SECOND(TWC_INVALID_POINTER, SPLIT(rank ? NULL : device, world, two));
    REQUIRE(SPLIT(device, world, two));

    size_t origin[4];
    twc_extents local;
    REQUIRE(twc_lattice_local_box(lattice, origin, &local));
    CHECK(local.t == 4 && origin[3] == 4 * reversed[3]);

    enum { SITES = 4 * 4 * 4 * 4 };
    static double values[72 * SITES];
    struct problem p = problem_on(device, lattice);
    twc_spinor *psi = p.x;
    twc_gauge *gauge;
    twc_clover *clover;
    const twc_array spinor = HOST(values, 24 * SITES), large = HOST(values, 72 * SITES);
    ON_SECOND(TWC_WRONG_LENGTH, twc_spinor_import(psi, rank ? &large : &spinor, 1));
    ON_SECOND(TWC_INVALID_POINTER,
              twc_spinor_export(psi, &HOST(rank ? NULL : values, 24 * SITES), 1));
    ON_SECOND(TWC_WRONG_LENGTH, twc_gauge_import(lattice, TWC_F64, &large, 1 + rank, &gauge));
    ON_SECOND(TWC_WRONG_LENGTH,
              twc_clover_import(lattice, TWC_F64, KAPPA, &large, 1 + rank, &clover));
    ON_SECOND(TWC_FILE_ERROR, twc_gauge_read(lattice, TWC_F64, rank ? "" : argv[1], &gauge));
    REQUIRE(twc_gauge_read(lattice, TWC_F32, argv[1], &gauge));

    /* The ranks hold their parts in reverse order, and write files that give them the same back. */
    twc_gauge *copy;
    static double again[72 * SITES];
    REQUIRE(twc_gauge_write(gauge, argv[2], TWC_FILE_NERSC, TWC_F64));
    REQUIRE(twc_gauge_read(lattice, TWC_F32, argv[2], &copy));
    REQUIRE(twc_gauge_export(gauge, &large, 1));
    REQUIRE(twc_gauge_export(copy, &HOST(again, 72 * SITES), 1));
    CHECK(memcmp(values, again, sizeof again) == 0);
    twc_gauge_destroy(copy);
    REQUIRE(twc_spinor_import(psi, &spinor, 1));
    REQUIRE(twc_spinor_write(psi, argv[2], TWC_FILE_SCIDAC, TWC_F64));
    REQUIRE(twc_spinor_set_zero(psi));
    REQUIRE(twc_spinor_read(psi, argv[2], 0));
    REQUIRE(twc_spinor_export(psi, &HOST(again, 24 * SITES), 1));
    CHECK(memcmp(values, again, 24 * SITES * sizeof *again) == 0);

    /* Writes that fail on one rank, for a value that overflows a float, leave that file. */
    if (rank) values[0] = 1e100;
    REQUIRE(twc_spinor_import(psi, &spinor, 1));
    REQUIRE(twc_gauge_import(lattice, TWC_F64, &large, 1, &copy));
    ON_SECOND(TWC_FILE_ERROR, twc_spinor_write(psi, argv[2], TWC_FILE_NPY, TWC_F32));
    ON_SECOND(TWC_FILE_ERROR, twc_gauge_write(copy, argv[2], TWC_FILE_ILDG, TWC_F32));
    ON_SECOND(TWC_INVALID_ARGUMENT,
              twc_gauge_write(gauge, argv[2], rank ? 0 : TWC_FILE_ILDG, TWC_F64));
    CHECK(!has_temporary_file(argv[2]));
    REQUIRE(twc_spinor_read(psi, argv[2], 0));
    REQUIRE(twc_spinor_export(psi, &spinor, 1));
    CHECK(memcmp(values, again, 24 * SITES * sizeof *again) == 0);
    twc_gauge_destroy(copy);

    /* The lists of an HMC's calls. */
    twc_gauge_destroy(gauge);
    twc_momentum *momenta;
    twc_fermion_force *force;
    twc_spinor *b = new_spinor(&p, TWC_F64, TWC_ODD, 1), *x = new_spinor(&p, TWC_F64, TWC_ODD, 1);
    const double one = 1, *list = rank ? NULL : &one;
    REQUIRE(twc_momentum_create(lattice, &momenta));
    REQUIRE(twc_fermion_force_create(lattice, &force));
    const twc_shifts shifts = {.count = 1, .values = list};
    ON_SECOND(TWC_INVALID_POINTER, twc_dirac_solve_shifted(p.dirac, 0, shifts, NULL, b, x, NULL));
    ON_SECOND(TWC_INVALID_POINTER, twc_fermion_force_add_norm(force, p.dirac, 0, list, 1, x));
    ON_SECOND(TWC_WRONG_LENGTH,
              twc_momentum_export(momenta, TWC_FORMAT_MATRIX, rank ? &spinor : &large, 1));

    MPI_Finalize();
    twc_fermion_force_destroy(force);
    twc_momentum_destroy(momenta);
    close_problem(&p);
    return EXIT_SUCCESS;
}
