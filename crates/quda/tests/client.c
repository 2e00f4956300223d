/* Makes the sequences of calls that tmLQCD makes.
 *
 * client ROUNDS cg|multigrid    repeats them on unchanged links, and checks every result
 * client 0 FAULT                makes one call that must be refused
 *
 * The expected numbers pin the signs and factors. They are those of this library at a commit at which
 * tmLQCD gave the same trajectories, propagators, eigenvalues and flow with it as without it.
 */

#include <math.h>
#include <mpi.h>
#include <quda.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            fprintf(stderr, "%s:%d: not so: %s\n", __FILE__, __LINE__, #condition);                \
            MPI_Abort(MPI_COMM_WORLD, 2);                                                          \
        }                                                                                          \
    } while (0)

#define EXPECT(value, expected) CHECK(is_close(value, expected))

enum { SHIFTS = 2, VALUES = 2 * 12 * MOST_SITES };
static const double KAPPA = 0.12, THETA[4] = {0.3, 0, 0, 1}, NO_THETA[4] = {0};

static double complex link_values[4][9 * MOST_SITES], b[VALUES], x[SHIFTS][VALUES], y[VALUES];
static double momentum_values[4][10 * MOST_SITES];
static double complex *links[4] = {link_values[0], link_values[1], link_values[2], link_values[3]};
static double *momenta[4] = {momentum_values[0], momentum_values[1], momentum_values[2], momentum_values[3]};
static void *solutions[SHIFTS] = {x[0], x[1]};
static int ranks;

static int is_close(double value, double expected) {
    const int agrees = fabs(value - expected) <= 1e-8 * fabs(expected);
    if (!agrees) fprintf(stderr, "%.11g is not %.11g\n", value, expected);
    return agrees;
}

/* The ranks lie backwards along z. */
static int rank_at(const int *coordinates, void *count) { return *(int *)count - 1 - coordinates[2]; }

static QudaGaugeParam gauge_param(void) {
    QudaGaugeParam param = newQudaGaugeParam();
    memcpy(param.X, local, sizeof local);
    param.anisotropy = 1;
    param.type = QUDA_WILSON_LINKS;
    param.gauge_order = QUDA_QDP_GAUGE_ORDER;
    param.cpu_prec = QUDA_DOUBLE_PRECISION;
    param.t_boundary = QUDA_PERIODIC_T;
    param.overwrite_mom = param.return_result_mom = QUDA_BOOLEAN_YES;
    return param;
}

/* S S^H on the odd sites, by CG. */
static QudaInvertParam monomial(int flavours) {
    QudaInvertParam param = newQudaInvertParam();
    param.dslash_type = QUDA_TWISTED_CLOVER_DSLASH;
    param.twist_flavor = flavours == 1 ? QUDA_TWIST_SINGLET : QUDA_TWIST_NONDEG_DOUBLET;
    param.kappa = KAPPA;
    param.clover_coeff = 1.5 * KAPPA;
    param.mu = -0.1;
    param.epsilon = 0.15;
    param.tm_rho = flavours == 1 ? -0.2 : 0;
    param.evmax = 2;
    param.mass_normalization = QUDA_KAPPA_NORMALIZATION;
    param.solution_type = QUDA_MATPCDAG_MATPC_SOLUTION;
    param.matpc_type = QUDA_MATPC_ODD_ODD_ASYMMETRIC;
    param.dagger = QUDA_DAG_YES;
    param.gamma_basis = QUDA_DEGRAND_ROSSI_GAMMA_BASIS;
    param.cpu_prec = QUDA_DOUBLE_PRECISION;
    param.dirac_order = QUDA_DIRAC_ORDER;
    param.inv_type = QUDA_CG_INVERTER;
    param.tol = 1e-12;
    param.maxiter = 1000;
    return param;
}

static QudaInvertParam propagator(int flavours) {
    QudaInvertParam param = monomial(flavours);
    param.solution_type = QUDA_MAT_SOLUTION;
    param.matpc_type = QUDA_MATPC_EVEN_EVEN;
    param.dagger = QUDA_DAG_NO;
    param.gamma_basis = QUDA_CHIRAL_GAMMA_BASIS;
    return param;
}

static void load(const double theta[4], int sign) {
    QudaGaugeParam param = gauge_param();
    param.t_boundary = sign < 0 ? QUDA_ANTI_PERIODIC_T : QUDA_PERIODIC_T;
    fill_links(links, 1, theta, sign);
    freeGaugeQuda();
    loadGaugeQuda(links, &param);
}

static void phases_come_off_and_go_back_on(void) {
    QudaGaugeParam param = gauge_param();
    for (int sign = -1; sign <= 1; sign += 2) {
        load(sign < 0 ? NO_THETA : THETA, sign);
        double plaquette[3];
        plaqQuda(plaquette);
        EXPECT(plaquette[0], 0.71521262961);
        memcpy(y, links[3], sizeof link_values[3]);
        memset(link_values, 0, sizeof link_values);
        saveGaugeQuda(links, &param);
        CHECK(distance(links[3], y, 9 * sites) < 1e-15);
    }
}

static void propagators(void) {
    const double expected[2] = {-17.625390177, -20.493486135};
    for (int flavours = 1; flavours <= 2; flavours++) {
        QudaInvertParam param = propagator(flavours);
        loadCloverQuda(NULL, NULL, &param);
        fill_spinors(b, 2, 2, flavours);
        invertQuda(x[0], b, &param);
        CHECK(0 < param.iter && param.iter < param.maxiter);
        EXPECT(project_spinors(x[0], 2, flavours), expected[flavours - 1]);
        MatQuda(y, x[0], &param);
        CHECK(distance(y, b, 12 * sites * flavours) < 1.01 * param.tol);
    }

    QudaInvertParam param = propagator(1);
    param.num_src = SHIFTS;
    fill_spinors(y, 3, 2, 1);
    invertMultiSrcQuda(solutions, (void *[]){b, y}, &param);
    MatQuda(b, x[1], &param);
    CHECK(distance(b, y, 12 * sites) < 1.01 * param.tol);
}

static void apply_gamma5(double complex *spinors) {
    for (int k = 0; k < 6 * sites; k++) spinors[k] *= k % 12 < 6 ? 1 : -1;
}

/* By the multigrid, S S^H is two solves of S, of which the second is in place. */
static void multigrid_gives_the_same(void) {
    QudaInvertParam param = monomial(1);
    param.solution_type = QUDA_MATPC_SOLUTION;
    param.dagger = QUDA_DAG_NO;
    param.inv_type = QUDA_GCR_INVERTER;
    param.inv_type_precondition = QUDA_MG_INVERTER;
    param.maxiter = 4;
    QudaMultigridParam levels = newQudaMultigridParam();
    levels.invert_param = &param;
    param.preconditioner = newMultigridQuda(&levels);
    CHECK(param.preconditioner);
    invertQuda(y, b, &param);
    const int first_iterations = param.iter;
    apply_gamma5(y);
    param.mu = -param.mu;
    param.tm_rho = -param.tm_rho;
    updateMultigridQuda(param.preconditioner, &levels);
    invertQuda(y, y, &param);
    apply_gamma5(y);
    CHECK(first_iterations + param.iter < param.maxiter);
    CHECK(distance(y, x[0], 6 * sites) < 1e-10);
    destroyMultigridQuda(param.preconditioner);
}

static void light_quark(int has_multigrid) {
    QudaInvertParam by_cg = monomial(1);
    fill_spinors(b, 4, 1, 1);
    invertQuda(x[0], b, &by_cg);
    EXPECT(project_spinors(x[0], 1, 1), -49.004266397);
    if (has_multigrid) multigrid_gives_the_same();

    QudaGaugeParam gauge = gauge_param();
    double coefficient = 4 * KAPPA * KAPPA;
    computeTMCloverForceQuda(momenta, solutions, NULL, &coefficient, 1, &gauge, &by_cg, 0);
    EXPECT(project_momenta(momenta), 17.149054954);
    computeTMCloverForceQuda(momenta, solutions, (void *[]){b}, &coefficient, 1, &gauge, &by_cg, 1);
    EXPECT(project_momenta(momenta), 14.16699892);
}

static void doublet(void) {
    QudaInvertParam param = monomial(2);
    param.num_offset = SHIFTS;
    memcpy(param.offset, (double[]){0.001, 0.3}, SHIFTS * sizeof(double));
    param.tol_offset[0] = param.tol_offset[1] = param.tol;
    fill_spinors(b, 5, 1, 2);
    invertMultiShiftQuda(solutions, b, &param);
    EXPECT(project_spinors(x[0], 1, 2), -29.579787609);
    EXPECT(project_spinors(x[1], 1, 2), -6.4941200965);

    QudaGaugeParam gauge = gauge_param();
    computeTMCloverForceQuda(momenta, solutions, NULL, (double[]){0.01, 0.2}, SHIFTS, &gauge, &param, 1);
    EXPECT(project_momenta(momenta), -65.673279933);

    QudaEigParam search = newQudaEigParam();
    search.invert_param = &param;
    search.use_pc = search.use_norm_op = QUDA_BOOLEAN_TRUE;
    search.n_conv = 1;
    search.tol = 1e-9;
    const double ends[2] = {0.1105016534, 1.8946147247};
    for (int end = 0; end < 2; end++) {
        double complex value;
        search.spectrum = end ? QUDA_SPECTRUM_LR_EIG : QUDA_SPECTRUM_SR_EIG;
        eigensolveQuda(NULL, &value, &search);
        EXPECT(creal(value), ends[end]);
    }
}

/* The plaquettes come first, and then the rectangles. */
static double gauge_force(int count, double first_coefficient) {
    int steps[4][24][5], *rows[4][24], **paths[4], lengths[24];
    double coefficients[24];
    for (int link = 0; link < 4; link++) {
        for (int out = 0, side = 0; out < 8; out++) {
            const int back = 7 - link, home = 7 - out;
            if (out == link || out == back) continue;
            const int loops[4][5] = {{out, back, home},
                                     {out, out, back, home, home},
                                     {link, out, back, back, home},
                                     {out, back, back, home, link}};
            for (int kind = 0; kind < 4; kind++) {
                const int k = 6 * kind + side;
                rows[link][k] = memcpy(steps[link][k], loops[kind], sizeof loops[kind]);
                lengths[k] = kind ? 5 : 3;
                coefficients[k] = kind ? 0.4 : -4;
            }
            side++;
        }
        paths[link] = rows[link];
    }
    coefficients[0] = first_coefficient;
    QudaGaugeParam param = gauge_param();
    computeGaugeForceQuda(momenta, links, paths, lengths, coefficients, count, 5, 0.5, &param);
    return project_momenta(momenta);
}

static void flow(void) {
    QudaGaugeSmearParam param = newQudaGaugeSmearParam();
    param.smear_type = QUDA_GAUGE_SMEAR_WILSON_FLOW;
    param.epsilon = 0.02;
    param.n_steps = 2;
    QudaGaugeObservableParam history[3];
    for (int k = 0; k < 3; k++) history[k] = newQudaGaugeObservableParam();
    performWFlowQuda(&param, history);
    EXPECT(history[2].plaquette[0], 0.83114097822);
    EXPECT(history[2].energy[0], 0.79139732872);
    EXPECT(history[2].qcharge, 0.001765207013);
}

static void a_limit_is_a_failure_and_rounding_is_none(void) {
    QudaInvertParam param = monomial(1);
    fill_spinors(b, 4, 1, 1);
    param.tol = 1e-18;
    invertQuda(x[0], b, &param);
    CHECK(param.iter < param.maxiter);
    param.maxiter = 3;
    invertQuda(x[0], b, &param);
    CHECK(param.iter == param.maxiter);
}

static void make_fault(const char *fault) {
    QudaGaugeParam gauge = gauge_param();
    QudaInvertParam param = monomial(2);
    if (!strcmp(fault, "anisotropy")) gauge.anisotropy = 2;
    if (!strcmp(fault, "t_boundary")) gauge.t_boundary = QUDA_ANTI_PERIODIC_T;
    if (!strcmp(fault, "dslash_type")) param.dslash_type = (QudaDslashType)77;
    if (!strcmp(fault, "matpc_type")) param.matpc_type = QUDA_MATPC_ODD_ODD;
    if (!strcmp(fault, "mass_normalization")) param.mass_normalization = QUDA_MASS_NORMALIZATION;
    if (!strcmp(fault, "kappa")) param.kappa = newQudaInvertParam().kappa;
    fill_links(links, 1, THETA, 1);
    if (strcmp(fault, "order")) loadGaugeQuda(links, &gauge);
    loadCloverQuda(strcmp(fault, "h_clover") ? NULL : y, NULL, &param);
    invertQuda(x[0], b, &param);
    gauge_force(24, strcmp(fault, "loop_coeff") ? -4 : 1);
}

int main(int argc, char **argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    memcpy(local, (int[]){EXTENT, EXTENT, EXTENT / ranks, EXTENT}, sizeof local);
    sites = MOST_SITES / ranks;
    first_z = (ranks - 1 - rank) * local[2];
    setVerbosityQuda(QUDA_SUMMARIZE, "# ", stdout);
    initCommsGridQuda(4, (int[]){1, 1, ranks, 1}, rank_at, &ranks);
    initQuda(-1);

    CHECK(argc == 3);
    const int rounds = atoi(argv[1]);
    if (rounds == 0) {
        make_fault(argv[2]);
    } else {
        phases_come_off_and_go_back_on();
        a_limit_is_a_failure_and_rounding_is_none();
    }
    for (int round = 0; round < rounds; round++) {
        load(THETA, 1);
        light_quark(!strcmp(argv[2], "multigrid"));
        propagators();
        doublet();
        EXPECT(gauge_force(6, -4), 77.047479197);
        EXPECT(gauge_force(24, -4), 91.333935221);
        flow();
    }
    endQuda();
    return MPI_Finalize();
}
