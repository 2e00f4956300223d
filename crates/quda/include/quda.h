/* This is twisted-clover, and not QUDA.
 *
 * It declares the part of QUDA's C interface that tmLQCD uses, under QUDA's names. A program must be
 * compiled against this file: the structs and the values of the constants are not those of QUDA.
 *
 * No call returns an error. One that fails prints why, and ends the job. Start each struct from its
 * newQuda* function. A member without a comment only steers QUDA's methods, and changes nothing here.
 */

#ifndef TWISTED_CLOVER_QUDA_H
#define TWISTED_CLOVER_QUDA_H

/* Made by cbindgen: UPDATE_EXPECT=1 cargo test -p twisted-clover-quda --test header */

#include <stdio.h>

// The release of QUDA whose interface this follows.
#define QUDA_VERSION_MAJOR 1

#define QUDA_VERSION_MINOR 1

#define QUDA_VERSION_SUBMINOR 0

#define QUDA_MAX_DIM 6

#define QUDA_MAX_MG_LEVEL 5

#define QUDA_MAX_MULTI_SHIFT 32

// Whether the last time links carry a sign.
typedef enum {
  QUDA_PERIODIC_T = 1,
  QUDA_ANTI_PERIODIC_T,
} QudaTboundary;

// The bytes of a real.
typedef enum {
  QUDA_INVALID_PRECISION = 0,
  QUDA_HALF_PRECISION = 2,
  QUDA_SINGLE_PRECISION = 4,
  QUDA_DOUBLE_PRECISION = 8,
} QudaPrecision;

// An array of links for each direction, with the even sites first.
typedef enum {
  QUDA_QDP_GAUGE_ORDER = 1,
} QudaGaugeFieldOrder;

// The resident links, or those after smearing.
typedef enum {
  QUDA_WILSON_LINKS = 1,
  QUDA_SMEARED_LINKS,
} QudaLinkType;

// Where a caller's array lies.
typedef enum {
  QUDA_CPU_FIELD_LOCATION,
  QUDA_CUDA_FIELD_LOCATION,
} QudaFieldLocation;

typedef enum {
  QUDA_RECONSTRUCT_12 = 12,
  QUDA_RECONSTRUCT_NO = 18,
} QudaReconstructType;

typedef enum {
  QUDA_GAUGE_FIXED_NO,
} QudaGaugeFixed;

// Which of mu and the clover term the operator has.
typedef enum {
  QUDA_WILSON_DSLASH = 1,
  QUDA_CLOVER_WILSON_DSLASH,
  QUDA_TWISTED_MASS_DSLASH,
  QUDA_TWISTED_CLOVER_DSLASH,
} QudaDslashType;

// The flavours of a twisted operator.
typedef enum {
  QUDA_TWIST_NO,
  QUDA_TWIST_SINGLET,
  QUDA_TWIST_NONDEG_DOUBLET,
} QudaTwistFlavorType;

// The factor of the operator.
typedef enum {
  QUDA_KAPPA_NORMALIZATION = 1,
  QUDA_MASS_NORMALIZATION,
} QudaMassNormalization;

// M on all sites, or S or `S† S` on one parity.
typedef enum {
  QUDA_MAT_SOLUTION = 1,
  QUDA_MATPC_SOLUTION,
  QUDA_MATPCDAG_MATPC_SOLUTION,
} QudaSolutionType;

// The parity and the form of S.
typedef enum {
  QUDA_MATPC_INVALID,
  QUDA_MATPC_EVEN_EVEN,
  QUDA_MATPC_ODD_ODD,
  QUDA_MATPC_EVEN_EVEN_ASYMMETRIC,
  QUDA_MATPC_ODD_ODD_ASYMMETRIC,
} QudaMatPCType;

// Whether the operator is replaced by its adjoint.
typedef enum {
  QUDA_DAG_NO,
  QUDA_DAG_YES,
} QudaDagType;

// The gamma basis of host spinors.
typedef enum {
  QUDA_DEGRAND_ROSSI_GAMMA_BASIS = 1,
  QUDA_CHIRAL_GAMMA_BASIS,
} QudaGammaBasis;

// Spinors as `[parity][flavour][site][spin][colour]`.
typedef enum {
  QUDA_DIRAC_ORDER = 1,
} QudaDiracFieldOrder;

// What a tolerance bounds.
typedef enum {
  QUDA_L2_RELATIVE_RESIDUAL,
  QUDA_L2_ABSOLUTE_RESIDUAL,
} QudaResidualType;

// The method whose iterations `maxiter` counts.
typedef enum {
  QUDA_INVALID_INVERTER,
  QUDA_CG_INVERTER,
  QUDA_CGNE_INVERTER,
  QUDA_BICGSTAB_INVERTER,
  QUDA_GCR_INVERTER,
  QUDA_MR_INVERTER,
  QUDA_CA_CG_INVERTER,
  QUDA_CA_CGNE_INVERTER,
  QUDA_CA_CGNR_INVERTER,
  QUDA_CA_GCR_INVERTER,
  QUDA_MG_INVERTER,
} QudaInverterType;

// How much is printed, from the least up.
typedef enum {
  QUDA_SILENT,
  QUDA_SUMMARIZE,
  QUDA_VERBOSE,
  QUDA_DEBUG_VERBOSE,
} QudaVerbosity;

typedef enum {
  QUDA_DIRECT_SOLVE = 1,
  QUDA_DIRECT_PC_SOLVE,
  QUDA_NORMOP_SOLVE,
  QUDA_NORMOP_PC_SOLVE,
} QudaSolveType;

typedef enum {
  QUDA_DEFAULT_NORMALIZATION,
} QudaSolverNormalization;

typedef enum {
  QUDA_PRESERVE_SOURCE_YES = 1,
} QudaPreserveSource;

typedef enum {
  QUDA_PACKED_CLOVER_ORDER = 1,
} QudaCloverFieldOrder;

typedef enum {
  QUDA_INVALID_SCHWARZ,
  QUDA_ADDITIVE_SCHWARZ,
} QudaSchwarzType;

// The smallest or the largest real part, modulus or imaginary part.
typedef enum {
  QUDA_SPECTRUM_SR_EIG = 1,
  QUDA_SPECTRUM_LR_EIG,
  QUDA_SPECTRUM_SM_EIG,
  QUDA_SPECTRUM_LM_EIG,
  QUDA_SPECTRUM_SI_EIG,
  QUDA_SPECTRUM_LI_EIG,
} QudaEigSpectrumType;

typedef enum {
  QUDA_EIG_TR_LANCZOS,
  QUDA_EIG_BLK_TR_LANCZOS,
  QUDA_EIG_IR_ARNOLDI,
} QudaEigType;

typedef enum {
  QUDA_NULL_VECTOR_SETUP = 1,
} QudaSetupType;

typedef enum {
  QUDA_COMPUTE_NULL_VECTOR_YES = 1,
} QudaComputeNullVector;

typedef enum {
  QUDA_POWER_BASIS,
  QUDA_CHEBYSHEV_BASIS,
} QudaCABasis;

typedef enum {
  QUDA_MG_CYCLE_RECURSIVE = 1,
} QudaMultigridCycleType;

// The flow.
typedef enum {
  QUDA_GAUGE_SMEAR_WILSON_FLOW = 1,
} QudaGaugeSmearType;

typedef int QudaBoolean;

// Host links, and the momenta of a force.
typedef struct {
  // The extents of this rank's sites in x, y, z, t.
  int X[4];
  // If it is antiperiodic, the links must carry that sign. Phases in the links are found either way.
  QudaTboundary t_boundary;
  // It must be 1.
  double anisotropy;
  // It must be double.
  QudaPrecision cpu_prec;
  // It must be set.
  QudaGaugeFieldOrder gauge_order;
  // It must be the Wilson links.
  QudaLinkType type;
  // It must be the CPU.
  QudaFieldLocation location;
  // A force needs it set.
  QudaBoolean overwrite_mom;
  // A force needs it set.
  QudaBoolean return_result_mom;
  // The gauge force needs it clear.
  QudaBoolean use_resident_gauge;
  // A force needs it clear.
  QudaBoolean make_resident_gauge;
  // A force needs it clear.
  QudaBoolean use_resident_mom;
  // A force needs it clear.
  QudaBoolean make_resident_mom;
  QudaPrecision cuda_prec;
  QudaPrecision cuda_prec_sloppy;
  QudaPrecision cuda_prec_refinement_sloppy;
  QudaPrecision cuda_prec_precondition;
  QudaPrecision cuda_prec_eigensolver;
  QudaReconstructType reconstruct;
  QudaReconstructType reconstruct_sloppy;
  QudaReconstructType reconstruct_refinement_sloppy;
  QudaReconstructType reconstruct_precondition;
  QudaReconstructType reconstruct_eigensolver;
  int ga_pad;
  QudaGaugeFixed gauge_fix;
} QudaGaugeParam;

// An operator, its host spinors, and a solve.
typedef struct {
  // It says whether mu and the clover term count.
  QudaDslashType dslash_type;
  // It counts for a twisted operator.
  QudaTwistFlavorType twist_flavor;
  // The hopping parameter.
  double kappa;
  // The twisted mass, without the factor 2 kappa.
  double mu;
  // A doublet's, in the units of mu.
  double epsilon;
  // Hasenbusch's rho, in the units of mu. It counts for the twisted clover operator on one parity.
  double tm_rho;
  // kappa times csw.
  double clover_coeff;
  // csw, which counts if `clover_coeff` is 0.
  double clover_csw;
  // It must be 0.
  double clover_rho;
  // It must be kappa's.
  QudaMassNormalization mass_normalization;
  // The matrix.
  QudaSolutionType solution_type;
  // On one parity it must be an asymmetric form.
  QudaMatPCType matpc_type;
  // With it, `S† S` becomes `S S†`.
  QudaDagType dagger;
  // The basis of the spinors.
  QudaGammaBasis gamma_basis;
  // It must be double.
  QudaPrecision cpu_prec;
  // It must be set.
  QudaDiracFieldOrder dirac_order;
  // It must be the CPU.
  QudaFieldLocation input_location;
  // It must be the CPU.
  QudaFieldLocation output_location;
  // The tolerance of the true residual.
  double tol;
  // Whether that is relative.
  QudaResidualType residual_type;
  // The limit of iterations, if `inv_type` is CG. That for another method does not bind.
  int maxiter;
  // The method that `maxiter` is meant for.
  QudaInverterType inv_type;
  QudaInverterType inv_type_precondition;
  // The sources of invertMultiSrcQuda.
  int num_src;
  // The shifts of invertMultiShiftQuda.
  int num_offset;
  // What each adds to `S† S`.
  double offset[QUDA_MAX_MULTI_SHIFT];
  // The tolerance of each.
  double tol_offset[QUDA_MAX_MULTI_SHIFT];
  // What a doublet's force is divided by.
  double evmax;
  // Unless it is silent, each solve prints a line.
  QudaVerbosity verbosity;
  // A result: the iterations. It is `maxiter` if the solve failed, and otherwise less.
  int iter;
  // A result: the time of the call.
  double secs;
  // A result, which is 0.
  double gflops;
  void *preconditioner;
  int Ls;
  QudaSolveType solve_type;
  QudaSolverNormalization solver_normalization;
  QudaPreserveSource preserve_source;
  QudaPrecision cuda_prec;
  QudaPrecision cuda_prec_sloppy;
  QudaPrecision cuda_prec_refinement_sloppy;
  QudaPrecision cuda_prec_precondition;
  QudaPrecision cuda_prec_eigensolver;
  QudaPrecision clover_cuda_prec;
  QudaPrecision clover_cuda_prec_sloppy;
  QudaPrecision clover_cuda_prec_refinement_sloppy;
  QudaPrecision clover_cuda_prec_precondition;
  QudaPrecision clover_cuda_prec_eigensolver;
  QudaPrecision clover_cpu_prec;
  QudaPrecision chrono_precision;
  QudaFieldLocation clover_location;
  QudaCloverFieldOrder clover_order;
  QudaSchwarzType schwarz_type;
  QudaVerbosity verbosity_precondition;
  int compute_clover;
  int compute_clover_inverse;
  int return_clover;
  int return_clover_inverse;
  int gcrNkrylov;
  int max_res_increase;
  int max_res_increase_total;
  int maxiter_precondition;
  int pipeline;
  int precondition_cycle;
  int use_alternative_reliable;
  int use_sloppy_partial_accumulator;
  double tol_precondition;
  double tol_hq;
  double omega;
  double reliable_delta;
  double reliable_delta_refinement;
} QudaInvertParam;

// A search for one end of the spectrum of `S† S`.
typedef struct {
  // The operator.
  QudaInvertParam *invert_param;
  // The end.
  QudaEigSpectrumType spectrum;
  // The relative error.
  double tol;
  // It must be 1.
  int n_conv;
  // It must be set.
  QudaBoolean use_pc;
  // It must be set.
  QudaBoolean use_norm_op;
  // It must be clear.
  QudaBoolean compute_svd;
  // It must be clear.
  QudaBoolean compute_gamma5;
  QudaEigType eig_type;
  QudaPrecision cuda_prec_ritz;
  int n_ev;
  int n_kr;
  int n_ev_deflate;
  int poly_deg;
  int block_size;
  int check_interval;
  int max_restarts;
  double a_min;
  double a_max;
  double qr_tol;
  QudaBoolean use_poly_acc;
  QudaBoolean use_dagger;
  QudaBoolean use_eigen_qr;
  QudaBoolean require_convergence;
  char vec_infile[256];
  char vec_outfile[256];
  char QUDA_logfile[512];
} QudaEigParam;

// A multigrid. Ours has nothing to tune.
typedef struct {
  // The operator that it is first set up for.
  QudaInvertParam *invert_param;
  int n_level;
  QudaSetupType setup_type;
  QudaComputeNullVector compute_null_vector;
  QudaBoolean coarse_guess;
  QudaBoolean preserve_deflation;
  QudaBoolean generate_all_levels;
  QudaBoolean run_verify;
  QudaBoolean run_low_mode_check;
  QudaBoolean run_oblique_proj_check;
  int geo_block_size[QUDA_MAX_MG_LEVEL][QUDA_MAX_DIM];
  QudaEigParam *eig_param[QUDA_MAX_MG_LEVEL];
  char vec_infile[QUDA_MAX_MG_LEVEL][256];
  char vec_outfile[QUDA_MAX_MG_LEVEL][256];
  int spin_block_size[QUDA_MAX_MG_LEVEL];
  int n_vec[QUDA_MAX_MG_LEVEL];
  int n_vec_batch[QUDA_MAX_MG_LEVEL];
  int nu_pre[QUDA_MAX_MG_LEVEL];
  int nu_post[QUDA_MAX_MG_LEVEL];
  int num_setup_iter[QUDA_MAX_MG_LEVEL];
  int setup_maxiter[QUDA_MAX_MG_LEVEL];
  int setup_maxiter_refresh[QUDA_MAX_MG_LEVEL];
  int coarse_solver_maxiter[QUDA_MAX_MG_LEVEL];
  int setup_ca_basis_size[QUDA_MAX_MG_LEVEL];
  int coarse_solver_ca_basis_size[QUDA_MAX_MG_LEVEL];
  int smoother_schwarz_cycle[QUDA_MAX_MG_LEVEL];
  double mu_factor[QUDA_MAX_MG_LEVEL];
  double omega[QUDA_MAX_MG_LEVEL];
  double setup_tol[QUDA_MAX_MG_LEVEL];
  double coarse_solver_tol[QUDA_MAX_MG_LEVEL];
  double smoother_tol[QUDA_MAX_MG_LEVEL];
  double setup_ca_lambda_min[QUDA_MAX_MG_LEVEL];
  double setup_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  double coarse_solver_ca_lambda_min[QUDA_MAX_MG_LEVEL];
  double coarse_solver_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  double smoother_solver_ca_lambda_min[QUDA_MAX_MG_LEVEL];
  double smoother_solver_ca_lambda_max[QUDA_MAX_MG_LEVEL];
  QudaBoolean global_reduction[QUDA_MAX_MG_LEVEL];
  QudaBoolean use_eig_solver[QUDA_MAX_MG_LEVEL];
  QudaPrecision precision_null[QUDA_MAX_MG_LEVEL];
  QudaPrecision smoother_halo_precision[QUDA_MAX_MG_LEVEL];
  QudaFieldLocation location[QUDA_MAX_MG_LEVEL];
  QudaFieldLocation setup_location[QUDA_MAX_MG_LEVEL];
  QudaInverterType setup_inv_type[QUDA_MAX_MG_LEVEL];
  QudaInverterType coarse_solver[QUDA_MAX_MG_LEVEL];
  QudaInverterType smoother[QUDA_MAX_MG_LEVEL];
  QudaCABasis setup_ca_basis[QUDA_MAX_MG_LEVEL];
  QudaCABasis coarse_solver_ca_basis[QUDA_MAX_MG_LEVEL];
  QudaCABasis smoother_solver_ca_basis[QUDA_MAX_MG_LEVEL];
  QudaVerbosity verbosity[QUDA_MAX_MG_LEVEL];
  QudaMultigridCycleType cycle_type[QUDA_MAX_MG_LEVEL];
  QudaSolutionType coarse_grid_solution_type[QUDA_MAX_MG_LEVEL];
  QudaSolveType smoother_solve_type[QUDA_MAX_MG_LEVEL];
  QudaSchwarzType smoother_schwarz_type[QUDA_MAX_MG_LEVEL];
} QudaMultigridParam;

// A gradient flow.
typedef struct {
  // It must be set.
  QudaGaugeSmearType smear_type;
  // The step.
  double epsilon;
  // The number of steps.
  int n_steps;
  // The steps from one measurement to the next.
  int meas_interval;
} QudaGaugeSmearParam;

// One measurement during a flow. All its results are always given.
typedef struct {
  // A result: the mean plaquette, and NaN for its parts in space and in time.
  double plaquette[3];
  // A result: the clover's E, and NaN for its parts.
  double energy[3];
  // A result: the topological charge.
  double qcharge;
  QudaBoolean compute_plaquette;
  QudaBoolean compute_qcharge;
  QudaBoolean su_project;
} QudaGaugeObservableParam;

// The rank in `MPI_COMM_WORLD` at these coordinates of the grid.
typedef int (*QudaCommsMap)(const int *coordinates, void *data);

#define QUDA_BOOLEAN_FALSE 0

#define QUDA_BOOLEAN_TRUE 1

#define QUDA_BOOLEAN_NO 0

#define QUDA_BOOLEAN_YES 1

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

QudaGaugeParam newQudaGaugeParam(void);

// Its kappa, tol and evmax are NaN until they are set.
QudaInvertParam newQudaInvertParam(void);

QudaEigParam newQudaEigParam(void);

QudaMultigridParam newQudaMultigridParam(void);

QudaGaugeSmearParam newQudaGaugeSmearParam(void);

QudaGaugeObservableParam newQudaGaugeObservableParam(void);

// It prints nothing.
void printQudaGaugeParam(QudaGaugeParam *_param);

// It prints nothing.
void printQudaInvertParam(QudaInvertParam *_param);

// It prints nothing.
void printQudaMultigridParam(QudaMultigridParam *_param);

// It prints nothing.
void printQudaEigParam(QudaEigParam *_param);

// Sets whether summaries are printed, what starts each line, and where it goes. A null `prefix` or
// `stream` stays as it was.
void setVerbosityQuda(QudaVerbosity verbosity, const char *prefix, FILE *stream);

// Splits the lattice over a grid of `dims` ranks in x, y, z, t. Without a `map`, ranks fill it with t
// fastest.
void initCommsGridQuda(int nDim,
                       const int *dims,
                       QudaCommsMap map,
                       void *data);

// Opens the GPU `ordinal`, or if that is negative the one with this rank's number on its node. The
// variable TWISTED_CLOVER_DEVICE can name `cpu` or `cuda:N` instead. A build without CUDA takes the CPU.
void initQuda(int ordinal);

// Frees everything, and prints what the calls have cost.
void endQuda(void);

// Flows a copy of the resident links, and fills `n_steps / meas_interval + 1` observables, from t = 0 on.
void performWFlowQuda(QudaGaugeSmearParam *param,
                      QudaGaugeObservableParam *observables);

// Writes `dt` times the force of the paths on the host links `links`, which do not become resident.
// `paths[d][k]` are the `path_length[k]` steps of a path of the direction d. They must be all plaquettes,
// with or without all rectangles. It returns 0.
int computeGaugeForceQuda(void *momenta,
                          void *links,
                          int ***paths,
                          int *path_length,
                          double *loop_coeff,
                          int num_paths,
                          int _max_length,
                          double dt,
                          QudaGaugeParam *param);

// Writes the force of `nvector` solutions `x` of `S S†`, on the odd sites of the resident links.
//
// It is twice the force of `-coeff |S† x|² / (4 kappa²)` at fixed x, which a doublet divides by `evmax`. With
// `detratio`, one flavour has the force of a ratio with the pseudofermions `x0`. Without it, the force of the
// even sites' determinant is added, and `x0` is not read.
void computeTMCloverForceQuda(void *momenta,
                              void **x,
                              void **x0,
                              double *coeff,
                              int nvector,
                              QudaGaugeParam *gauge_param,
                              QudaInvertParam *param,
                              int detratio);

// Makes the four arrays at `links` resident. A θ in each direction and a sign on the last time links are
// found and taken off. Links that come back unchanged cost no copy, and rebuild nothing.
void loadGaugeQuda(void *links,
                   QudaGaugeParam *param);

// Writes the resident links, with the phases that they came with.
void saveGaugeQuda(void *links, QudaGaugeParam *param);

// The links stay until endQuda, because the next ones are often the same.
void freeGaugeQuda(void);

// Writes the mean plaquette of the resident links, and NaN for its parts in space and in time.
void plaqQuda(double *plaquette);

// Both pointers must be null. The clover term is built from the links when a call needs it.
void loadCloverQuda(void *h_clover, void *h_clovinv, QudaInvertParam *_param);

// The clover term stays until endQuda, as the links do.
void freeCloverQuda(void);

// Sets up the multigrid, unless there is one. From then on every solve uses it where that pays. The
// result is not null, and means nothing else.
void *newMultigridQuda(QudaMultigridParam *param);

// The next solve updates the multigrid as far as that pays.
void updateMultigridQuda(void *_multigrid, QudaMultigridParam *_param);

// The multigrid stays until endQuda, because callers destroy it whenever their links move.
void destroyMultigridQuda(void *_multigrid);

// Solves for one source, which may be the same array as `x`.
void invertQuda(void *x, void *b, QudaInvertParam *param);

// Solves for `num_src` sources together.
void invertMultiSrcQuda(void **x, void **b, QudaInvertParam *param);

// Solves for `S† S` plus each of `num_offset` shifts.
void invertMultiShiftQuda(void **x, void *b, QudaInvertParam *param);

// Applies M, or on one parity S.
void MatQuda(void *output, void *input, QudaInvertParam *param);

// Writes the lowest or the highest eigenvalue, as a `double _Complex`. `vectors` must be null. One search
// finds both ends, so a call for the other costs nothing.
void eigensolveQuda(void **vectors,
                    void *value,
                    QudaEigParam *param);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TWISTED_CLOVER_QUDA_H */
