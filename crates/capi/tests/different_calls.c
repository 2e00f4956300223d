/* Wrong usage on one of two ranks ends a call that communicates on both, and otherwise the next sum. */

#include <mpi.h>

#include "c/check.h"

static int rank;

static struct problem split_problem(void) {
    twc_device *device;
    twc_lattice *lattice;
    const twc_extents in_time = {1, 1, 1, 2};
    REQUIRE(twc_device_open("cpu", &device));
    REQUIRE(twc_lattice_create_split(device, EXTENTS, NULL, MPI_Comm_c2f(MPI_COMM_WORLD), in_time,
                                     NULL, TWC_THROUGH_HOST, &lattice));
    return problem_on(device, lattice);
}

/* The barrier shows that neither rank is still waiting in the call. */
#define ENDS_WITH(first, second, call)                                                             \
    do {                                                                                           \
        struct problem p = split_problem();                                                        \
        CHECK((call) == (rank ? (second) : (first)));                                              \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
        close_problem(&p);                                                                         \
    } while (0)

#define FOUND_BY_A_SUM(calls)                                                                      \
    do {                                                                                           \
        struct problem p = split_problem();                                                        \
        double norm;                                                                               \
        calls;                                                                                     \
        MPI_Barrier(MPI_COMM_WORLD);                                                               \
        CHECK(twc_spinor_norm_squared(p.b, &norm, 1) == TWC_MISMATCH);                             \
        close_problem(&p);                                                                         \
    } while (0)

int main(int argc, char **argv) {
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double result;
    twc_spinor *spinor;
    const twc_complex two = {2, 0}, own = {1 + rank, 0};

    ENDS_WITH(TWC_OTHER_RANK, TWC_INVALID_POINTER,
              twc_dirac_solve(rank ? NULL : p.dirac, NULL, p.b, p.x, NULL));
    ENDS_WITH(TWC_OTHER_RANK, TWC_OVERLAP,
              twc_dirac_solve(p.dirac, NULL, rank ? p.x : p.b, p.x, NULL));
    ENDS_WITH(TWC_OTHER_RANK, TWC_INVALID_POINTER,
              twc_spinor_norm_squared(p.b, rank ? NULL : &result, 1));
    ENDS_WITH(TWC_OTHER_RANK, TWC_INVALID_POINTER,
              twc_spinor_create_like(p.b, rank ? NULL : &spinor));
    ENDS_WITH(TWC_OTHER_RANK, TWC_INVALID_ARGUMENT,
              twc_dirac_log_det(p.dirac, rank ? 0 : TWC_EVEN, &result));
    ENDS_WITH(TWC_MISMATCH, TWC_MISMATCH,
              twc_dirac_log_det(p.dirac, rank ? TWC_ODD : TWC_EVEN, &result));
    ENDS_WITH(TWC_MISMATCH, TWC_MISMATCH, twc_spinor_norm_squared(rank ? p.x : p.b, &result, 1));

    FOUND_BY_A_SUM(REQUIRE(twc_spinor_scale(own, p.x)));
    FOUND_BY_A_SUM(REQUIRE(twc_site_operator_apply(p.twist, rank ? p.x : p.b, p.x)));
    FOUND_BY_A_SUM(if (twc_spinor_axpy(two, rank ? NULL : p.b, p.x) != TWC_OK)
                       REQUIRE(twc_spinor_axpy(two, p.b, p.x)));

    /* A refusal on both ranks, and a question on one, leave them in step. */
    struct problem p = split_problem();
    CHECK(twc_dirac_solve(p.dirac, NULL, NULL, p.x, NULL) == TWC_INVALID_POINTER);
    CHECK(twc_spinor_axpy(two, NULL, p.x) == TWC_INVALID_POINTER);
    if (rank) REQUIRE(twc_dirac_kappa(p.dirac, &result));
    REQUIRE(twc_dirac_solve(p.dirac, NULL, p.b, p.x, NULL));
    close_problem(&p);

    MPI_Finalize();
    return EXIT_SUCCESS;
}
