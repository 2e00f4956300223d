/* twisted-clover: the twisted-mass clover operator of lattice QCD and its solver.
 *
 * These rules hold for every function.
 *
 * Errors   A function returns TWC_OK, or another status and a text in twc_last_error(). After an
 *          error nothing has been written, unless the function says otherwise. The library never
 *          prints or exits.
 * Pointers A null or misaligned pointer is an error, unless the function gives null a meaning. Any
 *          other must point to what its type says. No pointer is kept after a call, but a stream,
 *          and device arrays until the work on them is done.
 * Handles  Each comes through the last argument of a function, and goes with its twc_*_destroy,
 *          which ignores null. A handle keeps alive what it was made from, so they may be
 *          destroyed in any order.
 * Enums    Each has its own hundred of values, so one of another enum is an error. So is 0, which
 *          is TWC_OK alone, unless a member gives it a meaning: set every member of a struct, or
 *          start from its twc_*_init.
 * Threads  Calls may run at once on any threads, if they share only handles that they take as
 *          const. Otherwise the later call returns TWC_IN_USE, and a twc_*_destroy leaves the
 *          handle as it is.
 * Streams  On a GPU, a call queues its work on the device's stream and returns. It waits only to
 *          give the host a value, to check imported values, or to free memory. The library works
 *          in the primary context, and leaves the thread's current context as it was.
 * Growth   A struct that starts with `size` may gain members at its end, and `size` is the sizeof
 *          that the caller was compiled with. Members that it lacks take their defaults, and those
 *          that the library lacks must be zero. Enums may gain values.
 */

#ifndef TWISTED_CLOVER_H
#define TWISTED_CLOVER_H

/* Made by cbindgen: UPDATE_EXPECT=1 cargo test -p twisted-clover-capi --test header */

#include <stddef.h>
#include <stdint.h>

// The version of this header. Any later library with the same major number serves it.
#define TWC_VERSION_MAJOR 0

// Its second number.
#define TWC_VERSION_MINOR 3

// Its third number.
#define TWC_VERSION_PATCH 0

// For twc_spinor_set_wall_source: noise of its own in each spin.
#define TWC_ALL_SPINS -1

// The c1 of Wilson's gauge action, which has no rectangles.
#define TWC_C1_WILSON 0.0

// The c1 of Symanzik's action at tree level.
#define TWC_C1_SYMANZIK (-1.0 / 12.0)

// The c1 of Iwasaki's action.
#define TWC_C1_IWASAKI -0.331

// How a call ended.
typedef enum {
  // It succeeded.
  TWC_OK = 0,
  // A number, enum value, struct size, device name, site table or grid of ranks is out of range,
  // or a link that must be in SU(3) is not.
  TWC_INVALID_ARGUMENT = 1,
  // A pointer is null, misaligned, or not in the memory that it was said to be in.
  TWC_INVALID_POINTER = 2,
  // An array has the wrong length, or there is a wrong number of arrays.
  TWC_WRONG_LENGTH = 3,
  // An output overlaps an input or another output.
  TWC_OVERLAP = 4,
  // Arguments differ in device, lattice, precision, sites or number of sources, or a setting
  // differs between ranks.
  TWC_MISMATCH = 5,
  // A value is NaN, infinite, or too large for its precision, and the text names the site. Or
  // a whole spinor is too small for its precision.
  TWC_NOT_FINITE = 6,
  // The site operator has no inverse, or a smeared link no projection. The text names the site.
  TWC_SINGULAR = 7,
  // A solve ended above its tolerance.
  TWC_NOT_CONVERGED = 8,
  // The library does not offer this combination.
  TWC_UNSUPPORTED = 9,
  // There is no such GPU, or the library was built without GPU support.
  TWC_NO_DEVICE = 10,
  // The device has too little memory.
  TWC_OUT_OF_MEMORY = 11,
  // The CUDA driver is too old, or failed.
  TWC_DRIVER_ERROR = 12,
  // A file cannot be read or written, is damaged, or holds another lattice.
  TWC_FILE_ERROR = 13,
  // The same call failed on another rank.
  TWC_OTHER_RANK = 14,
  // A fault in the library. The call's outputs may hold anything.
  TWC_INTERNAL_ERROR = 15,
  // Another call that has not returned is using a handle, and one of the two would change it.
  TWC_IN_USE = 16,
} twc_status;

// The order of sites, with j = x + X (y + Y (z + Z t)) and k = z + Z (y + Y (x + X t)). An array
// of one parity holds its sites in the same order.
typedef enum {
  // j.
  TWC_SITE_ORDER_LEXICOGRAPHIC = 500,
  // parity V / 2 + j / 2.
  TWC_SITE_ORDER_EVEN_ODD = 501,
  // k.
  TWC_SITE_ORDER_Z_FASTEST = 502,
  // `site_table[k]`.
  TWC_SITE_ORDER_BY_TABLE = 503,
} twc_site_order;

// The order of links. Each is a row-major 3 x 3 complex matrix that points from x to x + mu.
typedef enum {
  // `[site][x, y, z, t]`.
  TWC_LINKS_TIME_LAST = 600,
  // `[site][t, x, y, z]`.
  TWC_LINKS_TIME_FIRST = 601,
  // `[x, y, z, t][site]`.
  TWC_LINKS_DIRECTION_MAJOR = 602,
  // `[odd site][t, x, y, z][leaving, arriving]`.
  TWC_LINKS_AROUND_ODD_SITES = 603,
} twc_link_order;

// The gamma basis, and so the sign of mu.
typedef enum {
  // The basis of Chroma, Grid and QUDA's host fields.
  TWC_BASIS_DEGRAND_ROSSI = 700,
  // The basis of tmLQCD and openQCD.
  TWC_BASIS_TMLQCD = 701,
  // The basis of QUDA's device fields. Clover blocks stay in the DeGrand-Rossi basis.
  TWC_BASIS_UKQCD = 702,
} twc_basis;

// The order within a site's two Hermitian 6 x 6 clover blocks.
typedef enum {
  // 72 reals. For each block, the diagonal, then the lower triangle by columns.
  TWC_CLOVER_QUDA = 800,
  // 72 reals. Both diagonals, then for each block the lower triangle by rows.
  TWC_CLOVER_CHROMA = 801,
  // Two arrays: 24 reals of complex diagonals, and 60 of upper triangles by rows.
  TWC_CLOVER_GRID = 802,
  // 72 reals. For each block, the diagonal, then the upper triangle by rows.
  TWC_CLOVER_OPENQCD = 803,
  // 108 reals. The upper left, upper right and lower right 3 x 3 matrices, each for both blocks.
  TWC_CLOVER_TMLQCD = 804,
} twc_clover_packing;

// The factor of the operator, and the units of mu and rho.
typedef enum {
  // M = C + 2 i kappa mu g5 - kappa H.
  TWC_NORMALISATION_KAPPA = 900,
  // The same M, with a mu and a rho that already include 2 kappa.
  TWC_NORMALISATION_KAPPA_SCALED_MU = 901,
  // M, C, T and the asymmetric Schur operator are divided by 2 kappa.
  TWC_NORMALISATION_MASS = 902,
} twc_normalisation;

// A lattice code. With its preset, a caller passes that code's arrays and parameters, and gets
// what that code's operator gives. All are antiperiodic in time.
typedef enum {
  // The order of files, the DeGrand-Rossi basis and kappa normalisation.
  TWC_PRESET_DEFAULT = 400,
  // QUDA's host fields in QDP link order and QUDA_DIRAC_ORDER, with the sign in the links.
  TWC_PRESET_QUDA = 401,
  // Chroma's default checkerboarded build, with the sign in the links.
  TWC_PRESET_CHROMA = 402,
  // tmLQCD, with theta = 1 in time. mu and rho include 2 kappa.
  TWC_PRESET_TMLQCD = 403,
  // Grid's lexicographic arrays.
  TWC_PRESET_GRID = 404,
  // openQCD, with the sign in the links. The caller must add `site_table`.
  TWC_PRESET_OPENQCD = 405,
} twc_preset;

// The sites that a spinor field covers.
typedef enum {
  // The sites where x + y + z + t is even.
  TWC_EVEN = 300,
  // The sites where it is odd.
  TWC_ODD = 301,
  // Both.
  TWC_ALL = 302,
} twc_sites;

// How halos and sums get from one GPU to another. All give the same bits.
typedef enum {
  // Through pinned host memory, which works with any MPI.
  TWC_THROUGH_HOST = 1000,
  // Straight from GPU memory, which needs a CUDA-aware MPI.
  TWC_CUDA_AWARE = 1001,
  // Through NCCL, which is loaded at run time as libnccl.so.2.
  TWC_TRANSPORT_NCCL = 1002,
  // The best that works of NCCL, a CUDA-aware MPI and the host.
  TWC_TRANSPORT_AUTO = 1003,
} twc_transport;

// How numbers are stored. Gauge fields and Dirac operators take the first three.
typedef enum {
  // `double`.
  TWC_F64 = 100,
  // `float`.
  TWC_F32 = 101,
  // 16-bit integers with a scale for each site, and `float` arithmetic: QUDA's "half".
  TWC_FIXED16 = 102,
  // IEEE binary16 with a scale for each site, and `float` arithmetic.
  TWC_F16 = 103,
  // `double`, on which the site operators use integer instructions only.
  TWC_SOFT_F64 = 104,
} twc_precision;

// Where an array is. On the CPU the two are the same, and managed memory may be called either.
typedef enum {
  // In the host's memory, pinned or not. The call is done with the array when it returns.
  TWC_HOST = 200,
  // In the GPU's memory, aligned to 16 bytes. It is read or written in the order of the
  // device's stream, with no copy over PCIe, and must stay allocated until then.
  TWC_DEVICE = 201,
} twc_memory;

// The format of a file that is written.
typedef enum {
  // ILDG with a SciDAC checksum, for links.
  TWC_FILE_ILDG = 2100,
  // The NERSC archive format, for links.
  TWC_FILE_NERSC = 2101,
  // A NumPy array, for links or spinors.
  TWC_FILE_NPY = 2102,
  // LIME as tmLQCD writes it, for spinors.
  TWC_FILE_SCIDAC = 2103,
  // LIME as QIO reads it, for spinors.
  TWC_FILE_QIO = 2104,
} twc_file_format;

// A product of gamma matrices of the lattice's basis, in the order of its name: TWC_GAMMA_T5 is
// `g_t g5`.
typedef enum {
  TWC_GAMMA_IDENTITY = 2600,
  TWC_GAMMA_X = 2601,
  TWC_GAMMA_Y = 2602,
  TWC_GAMMA_Z = 2603,
  TWC_GAMMA_T = 2604,
  TWC_GAMMA_XY = 2605,
  TWC_GAMMA_XZ = 2606,
  TWC_GAMMA_XT = 2607,
  TWC_GAMMA_YZ = 2608,
  TWC_GAMMA_YT = 2609,
  TWC_GAMMA_ZT = 2610,
  TWC_GAMMA_X5 = 2611,
  TWC_GAMMA_Y5 = 2612,
  TWC_GAMMA_Z5 = 2613,
  TWC_GAMMA_T5 = 2614,
  TWC_GAMMA_5 = 2615,
} twc_gamma;

// Which function of C a site operator is, with a = 2 kappa mu. The adjoint of each is the same at
// -mu.
typedef enum {
  // T = C + i a g5.
  TWC_TWIST = 1100,
  // T^-1, solved at each site as it is applied.
  TWC_TWIST_INVERSE = 1101,
  // T^-1 as (C^2 + a^2)^-1 (C - i a g5), with the first factor stored in the operator.
  TWC_TWIST_STORED_INVERSE = 1102,
  // (1 + i a g5) C.
  TWC_TWIST_PRODUCT = 1103,
} twc_site_action;

// What a Dirac operator can apply, with T = C + 2 i kappa mu g5, or for a doublet
// T = C + 2 i kappa mu g5 tau3 - 2 kappa epsilon tau1.
typedef enum {
  // H psi(x) = sum_m (1 - g_m) U_m(x) psi(x + m) + (1 + g_m) U_m(x - m)^H psi(x - m), without
  // kappa. From all sites to all, or from one parity to the other.
  TWC_HOP = 1200,
  // T^-1 H, on the same sites as TWC_HOP.
  TWC_HOP_INVERSE = 1201,
  // M = T - kappa H, on all sites.
  TWC_DIRAC = 1202,
  // g5 M, on all sites.
  TWC_GAMMA5_DIRAC = 1203,
  // T + 2 i kappa rho g5 - kappa^2 H T^-1 H, on one parity.
  TWC_SCHUR = 1204,
  // (T + 2 i kappa rho g5)^-1 times TWC_SCHUR.
  TWC_SYMMETRIC_SCHUR = 1205,
  // The operator's own T, on one parity or on all sites.
  TWC_DIRAC_TWIST = 1210,
  // T^-1, on the same sites.
  TWC_DIRAC_TWIST_INVERSE = 1211,
} twc_operator;

// Why a solve ended above its tolerance. Of a batch, it is that of the first such source.
typedef enum {
  // It has not: it converged, or this is a report of progress.
  TWC_STOP_NONE = 1300,
  // It used all the iterations that it was allowed.
  TWC_STOP_ITERATION_LIMIT = 1301,
  // The residual stopped falling.
  TWC_STOP_STAGNATION = 1302,
  // A NaN or an infinity appeared.
  TWC_STOP_NOT_FINITE = 1303,
  // The progress callback asked for it.
  TWC_STOP_CANCELLED = 1304,
} twc_stop_cause;

// The method of a solve.
typedef enum {
  // Conjugate gradients on the normal equations.
  TWC_SOLVER_CG = 1400,
  // GCR, preconditioned by a multigrid: the caller's, or else one that the operator keeps.
  TWC_SOLVER_MULTIGRID = 1401,
  // CG, and the multigrid once its set-up costs less than it saves. No report names it.
  TWC_SOLVER_AUTO = 1402,
} twc_solver;

// Why CG did the work where a multigrid was asked for, or would have paid.
typedef enum {
  // It did not, or this is a report of progress.
  TWC_FALLBACK_NONE = 2700,
  // The lattice has no coarse level.
  TWC_FALLBACK_SMALL_LATTICE = 2701,
  // One flavour has shifts, `float` cannot hold the operator, or it is a doublet's whose links are not
  // in SU(3) or whose C is nearly singular.
  TWC_FALLBACK_UNSUPPORTED_SYSTEM = 2702,
  // The device has too little memory for a multigrid.
  TWC_FALLBACK_LACK_OF_MEMORY = 2703,
  // The multigrid stopped converging, also after a new set-up.
  TWC_FALLBACK_STAGNATION = 2704,
} twc_fallback;

// The matrix of a solve. S is TWC_SCHUR, on the parity of the source.
typedef enum {
  // M, on all sites. It takes no rho.
  TWC_SYSTEM_DIRAC = 2500,
  // S.
  TWC_SYSTEM_SCHUR = 2501,
  // The adjoint of S.
  TWC_SYSTEM_SCHUR_ADJOINT = 2502,
  // The adjoint of S, times S.
  TWC_SYSTEM_NORMAL = 2503,
} twc_system;

// The links that are smeared, and the directions in which their staples lie.
typedef enum {
  // x, y and z. The time links stay.
  TWC_SPACE = 2800,
  // All four.
  TWC_SPACETIME = 2801,
} twc_directions;

// How APE smearing returns to SU(3) from the sum M of a link and its staples.
typedef enum {
  // M (M^H M)^-1/2, over the principal cube root of its determinant, as in QUDA.
  TWC_PROJECTION_POLAR = 2900,
  // The V with the largest Re tr(V^H M), as in Chroma, MILC and tmLQCD.
  TWC_PROJECTION_LARGEST_TRACE = 2901,
} twc_projection;

// A scale of the flow, in lattice units.
typedef enum {
  // The flow time at which t^2 E = 0.3.
  TWC_T0 = 3000,
  // The root of the flow time at which t d/dt (t^2 E) = 0.3.
  TWC_W0 = 3001,
} twc_flow_scale;

// The reals that a caller keeps for the matrix X of each link. A trajectory of length 1 has the
// length sqrt(2) here if it is tmLQCD's, and 1 / sqrt(2) if it is openQCD's.
typedef enum {
  // 18 reals: the whole matrix, row by row.
  TWC_FORMAT_MATRIX = 1800,
  // 10 reals, as in MILC and QUDA: X01, X02, X12; Im X00, Im X11, Im X22; 0.
  TWC_FORMAT_MILC = 1801,
  // 8 reals, tmLQCD's su3adj of a momentum: the c in sqrt(2) P = i sum c_a lambda_a, with
  // Gell-Mann's matrices.
  TWC_FORMAT_TMLQCD_MOMENTUM = 1802,
  // The same of 2 F, which is what tmLQCD adds to its derivative.
  TWC_FORMAT_TMLQCD_FORCE = 1803,
  // 8 reals, openQCD's su3_alg_dble of X = P / sqrt(2): Im(X00 - X11) / 3, Im(X00 - X22) / 3; X01,
  // X02, X12.
  TWC_FORMAT_OPENQCD_MOMENTUM = 1804,
  // The same of X = F / 2.
  TWC_FORMAT_OPENQCD_FORCE = 1805,
} twc_momentum_format;

// The Hermitian clover matrix C of each site, identity included, with its kappa. It never changes.
typedef struct twc_clover twc_clover;

// The CPU, or one GPU with one stream.
typedef struct twc_device twc_device;

// The twisted-clover Dirac operator on a gauge field, with its workspace and its solver.
typedef struct twc_dirac twc_dirac;

// SU(3) links in TWC_F64 that change in place. A trajectory takes the memory of three gauge fields,
// and allocates nothing once it has them.
typedef struct twc_evolving_gauge twc_evolving_gauge;

// A sum of fermion forces on one set of links, with the workspace that they take.
//
// Each `add` call names a term of the action, at fixed spinors; operators and spinors must be in
// TWC_F64. The costly pass over the links comes once for all terms, in
// twc_momentum_add_fermion_force. An operator gives TWC_UNSUPPORTED if its boundary is open, if its
// C was imported or built from other links than its own, or if its links are not those of the terms
// before it. A call that refuses its arguments leaves the sum as it was.
typedef struct twc_fermion_force twc_fermion_force;

// Links under the gradient flow, by the Runge-Kutta scheme of third order.
typedef struct twc_flow twc_flow;

// A 3 x 3 matrix on each link. It never changes.
typedef struct twc_gauge twc_gauge;

// A chain of gauge fields that tend to the weight exp(-S), without quarks. A sweep is one heatbath
// of every link and four overrelaxations. Every device and grid of ranks gives the same bits.
typedef struct twc_heatbath twc_heatbath;

// The sites, the device that holds their fields, and the convention of the caller's arrays.
typedef struct twc_lattice twc_lattice;

// A traceless anti-Hermitian matrix on each link, in TWC_F64: momenta P, or a force F. The energy is
// -sum tr P^2 / 2 + S, and the equations of motion are dU/dt = P U and dP/dt = -F.
//
// No call that changes momenta waits to see whether they are still finite. Once one is not, or is
// over 1e100, every call that would hand it on gives TWC_NOT_FINITE with the first such site, until
// the whole field is set anew.
typedef struct twc_momentum twc_momentum;

// A preconditioner for light quarks, with nothing to tune. twc_dirac_solve makes its own; this one can
// be shared among operators, and set up when the caller chooses.
//
// One set-up serves every mu, of either sign, and any TWC_F64 operator of its lattice. When the
// links move it goes on with what it has, and refreshes itself once that pays; a new kappa, csw or
// boundary refreshes it at once. The same calls give the same bits on every run.
typedef struct twc_multigrid twc_multigrid;

// A function of C that acts within each site. Applying it allocates no device memory.
typedef struct twc_site_operator twc_site_operator;

// A spinor on each site of one parity or both, for one source or a batch of them.
typedef struct twc_spinor twc_spinor;

// A fermion boundary condition: angles in units of pi, for x, y, z, t. All zero is periodic.
typedef struct {
  // exp(i pi theta / L) on every forward hop.
  double theta[4];
  // exp(i pi last_slice) on the hop that leaves the last slice.
  double last_slice[4];
} twc_boundary;

// Everything that differs between lattice codes. Start from twc_convention_init.
typedef struct {
  // The struct's sizeof.
  size_t size;
  // The order of sites.
  twc_site_order site_order;
  // The order of links.
  twc_link_order link_order;
  // The gamma basis.
  twc_basis basis;
  // The order within a clover term.
  twc_clover_packing clover_packing;
  // The factor of the operator.
  twc_normalisation normalisation;
  // Non-zero if the caller's links include the phases of `boundary`. Import then takes them
  // off, and export puts them back.
  int links_carry_boundary;
  // The boundary condition that a new Dirac operator starts with.
  twc_boundary boundary;
  // For TWC_SITE_ORDER_BY_TABLE, openQCD's `ipt` in host memory: a permutation that puts the
  // even sites first. A lattice copies it.
  const int32_t *site_table;
  // Its number of entries: one for each site.
  size_t site_table_length;
  // Non-zero if a new Dirac operator starts open in time: see twc_dirac_set_open_boundary.
  int is_open;
  // Zero. It stands where the struct would have padding.
  int reserved;
  // The cF of an open boundary, by default 1.
  double cf;
} twc_convention;

// The lengths of a lattice.
typedef struct {
  // In x.
  size_t x;
  // In y.
  size_t y;
  // In z.
  size_t z;
  // In time.
  size_t t;
} twc_extents;

// A caller's array of real numbers; a complex number is two, the real part first. The arrays of
// one field must agree in precision and memory.
typedef struct {
  // The first number. It is const so that one struct serves both ways: an input is never
  // written, and an output must be writable all the same.
  const void *data;
  // How many reals there are, which must be exactly what the call needs.
  size_t length;
  // TWC_F64 or TWC_F32, whatever the precision of the field.
  twc_precision precision;
  // Where it is.
  twc_memory memory;
} twc_array;

// A complex number.
typedef struct {
  // The real part.
  double re;
  // The imaginary part.
  double im;
} twc_complex;

// One parity of a field in device memory, laid out as QUDA's original kernels have it.
//
// Real k of site x is element `((k / w) stride + x) w + k % w`, with w = 2 for TWC_F64 and
// otherwise 4. A spinor has k = 6 spin + 2 colour + part, in the UKQCD basis. A clover term has
// k = 36 block + position, packed as TWC_CLOVER_QUDA in the DeGrand-Rossi basis, and is halved.
// Padding beyond the sites is neither read nor written.
typedef struct {
  // 24 `stride` numbers for a spinor, or 72 `stride` for a clover term. Here the precision may
  // also be TWC_FIXED16, for an `int16_t` that stands for value / 32767 * norm.
  twc_array values;
  // Used with TWC_FIXED16 only: a TWC_F32 norm for each spinor at x, or for each block at
  // `x + block stride`. That is `stride` or 2 `stride` numbers.
  twc_array norms;
  // The number of sites plus the padding.
  size_t stride;
} twc_quda_field;

// How far a solve has come. Start from twc_solve_report_init.
typedef struct {
  // The struct's sizeof.
  size_t size;
  // The iterations so far.
  uint64_t iterations;
  // The true |M x - b| / |b|, computed in `double`; |M x - b| for an absolute tolerance.
  double residual;
  // The seconds since the solve began.
  double seconds;
  // The precision of the last iterations: wider than the one asked for if that stalled.
  twc_precision inner_precision;
  // Non-zero if the residual meets the tolerance, and at the end every time slice its own.
  int converged;
  // Why the solve gave TWC_NOT_CONVERGED.
  twc_stop_cause stop_cause;
  // Zero. It stands where the struct would have padding.
  int reserved;
  // The method that finished; in a report of progress, the one that is at work.
  twc_solver solver;
  // How often the multigrid refreshed itself during the call. Zero in a report of progress.
  uint32_t refreshes;
  // How often a multigrid was set up during the call. Zero in a report of progress.
  uint32_t setups;
  // Zero, as `reserved`.
  int reserved_too;
  // The largest true |(M x - b)(t)| / |x(t)| of any time slice. It is measured once `residual`
  // meets its tolerance. It stays infinite if `slice_tolerance` is, or if that is 0 and no slice
  // is in doubt.
  double slice_residual;
  // The part of `seconds` that went into setting up a multigrid. Zero in a report of progress.
  double setup_seconds;
  // The most sources that were solved together. Zero in a report of progress.
  size_t batch;
  // Why `solver` is CG, if a multigrid was asked for or would have paid.
  twc_fallback fallback;
  // Non-zero in a report of progress that comes during a set-up, and repeats the last one.
  int is_setting_up;
} twc_solve_report;

// Called on the solving thread whenever the residual of a source is recomputed: about once for
// each factor of thirty. It is also called a few times while the solve sets up a multigrid. It must
// return normally, and not use the solve's operator or fields.
//
// It returns 0 to go on. Anything else, on any rank, stops the sources that are still running:
// those above the tolerance end with TWC_STOP_CANCELLED.
typedef int (*twc_progress)(size_t source, const twc_solve_report *report, void *user_data);

// The settings of a solve. Start from twc_solve_options_init.
typedef struct {
  // The struct's sizeof.
  size_t size;
  // The largest true |M x - b| / |b| that counts as converged. By default 1e-10.
  double tolerance;
  // The most iterations for each source. By default 100000.
  uint64_t max_iterations;
  // The precision of CG's iterations: TWC_F64, TWC_F32, or by default TWC_FIXED16.
  twc_precision inner_precision;
  // Non-zero to start from the even sites of x. By default a solve starts from zero.
  int use_initial_guess;
  // By default null, for no reports.
  twc_progress progress;
  // Passed on to `progress`.
  void *user_data;
  // The largest true |(M x - b)(t)| / |x(t)| that counts as converged on any time slice, without
  // which a heavy quark's tail is wrong. A residual that is no more than the rounding or the
  // underflow of `double` counts too. Infinity turns it off.
  //
  // By default 0: the relative tolerance times min(1000 / T, 30) in kappa normalisation. On one
  // parity that applies only to a source that leaves a time slice empty, or nearly so.
  double slice_tolerance;
  // Non-zero if `tolerance`, and every residual that is reported, is |M x - b| itself. By default
  // they are relative to |b|.
  int is_absolute;
  // Zero. It stands where the struct would have padding.
  int reserved;
  // How many sources are solved together, up to 1024. By default 0: as many as fit a GPU, and 12 on
  // the CPU.
  size_t batch;
  // The method. By default 0, which means TWC_SOLVER_AUTO for M. On one parity it means CG, unless
  // the call has a twc_multigrid: CG remembers nothing of earlier solves, which keeps an HMC with
  // rough forces reversible.
  twc_solver solver;
  // Zero, as `reserved`.
  int reserved_too;
} twc_solve_options;

// Called before each of the three to five passes of a set-up, with the number of those that are done.
// It must return normally, and not use the multigrid or the operator. It returns 0 to go on. Anything
// else, on any rank, stops the set-up with TWC_OK, and the next solve sets up afresh.
typedef int (*twc_set_up_progress)(size_t passes_done, void *user_data);

// The shifts of twc_dirac_solve_shifted, as arrays of `count` numbers.
typedef struct {
  // How many there are.
  size_t count;
  // Each is finite and not negative. They may repeat, and come in any order.
  const double *values;
  // One tolerance for each, or null for that of the options.
  const double *tolerances;
  // Unless it is null, it gets the true residual of each: the largest of any source.
  double *residuals;
} twc_shifts;

// The ends of a spectrum.
typedef struct {
  // It is approached from above, so leave a margin below it.
  double lowest;
  // It is approached from below.
  double highest;
  // A bound on the relative errors of both, which fails for about one operator in ten thousand.
  double error;
  // The applications of the matrix, and the iterations of any multigrid.
  uint64_t iterations;
} twc_spectrum;

// Gaussian smearing of a pion's source and sink, as by twc_gauge_smear.
typedef struct {
  // The links to smear on, such as those from twc_gauge_ape.
  const twc_gauge *links;
  // The weight of a shift.
  double alpha;
  // The steps at the source.
  uint32_t source_steps;
  // The steps at the sink.
  uint32_t sink_steps;
} twc_pion_smearing;

// The correlators of the charged pion, for each time slice from 0 and for one site of the source. They
// are those of x = M^-1 b in kappa normalisation, whatever the lattice's is.
//
// The caller sets the first three members and zeroes the others, which a measurement fills in.
typedef struct {
  // The length of both arrays: the extent in time of the whole lattice.
  size_t slices;
  // C(t) = sum x^H x.
  double *correlator;
  // A(t) = sum x^H g_t x.
  double *axial_correlator;
  // The time slice of the source.
  size_t source_time;
  // The hopping parameter.
  double kappa;
  // The twisted mass, without any factor of 2 kappa.
  double mu;
  // Non-zero if time has open boundaries.
  int is_open;
  // The Gaussian steps at the source and at the sink.
  uint32_t smearing_steps[2];
} twc_pion;

// The momenta p of a correlator, which sums over each time slice with exp(-i p (x - origin)). A null
// pointer to this stands for the one momentum 0.
typedef struct {
  // `momenta[count][3]`: each as x, y, z, in units of 2 pi / L.
  const double *momenta;
  // How many there are.
  size_t count;
  // The x, y, z of the source.
  size_t origin[3];
} twc_slice_momenta;

// What a flow measures. G is the traceless field strength of the four plaquettes around a site. With
// open boundaries the two end slices are left out.
typedef struct {
  // The flow time t.
  double time;
  // E = 36 (1 - plaquette).
  double plaquette_energy;
  // The mean of E = -sum tr G^2, over the six planes.
  double clover_energy;
  // Q = -sum tr(G_xy G_zt + G_yz G_xt + G_zx G_yt) / (4 pi^2).
  double charge;
} twc_flow_observables;

// Where twc_zolotarev puts a run of the factors of R(x), the product of (x + z_k) / (x + s_k), which
// count from the largest shift down. Each array is null or has room for `count` numbers.
typedef struct {
  // The first factor of the run.
  size_t first;
  // How many it has.
  size_t count;
  // The z_k.
  double *zeros;
  // The s_k.
  double *shifts;
  // The r_k, with which the product of the run is 1 plus the sum of r_k / (x + s_k).
  double *residues;
  // The t_k of its heatbath: eta plus the sum of t_k (i Q + sqrt(z_k)) (Q^2 + z_k)^-1 eta.
  double *heatbath_residues;
} twc_rational;

// S = beta sum c (1 - Re tr(loop) / 3), over the 6 plaquettes of each site with c = 1 - 8 c1, and
// its 12 rectangles of 2 x 1 with c = c1.
typedef struct {
  // The coupling 6 / g^2, from 0 to 1e9.
  double beta;
  // The weight of a rectangle, from -1000 to 1000.
  double c1;
} twc_gauge_action;

// Called on the running thread after each sweep, with the chain's count of them. It must return
// normally, and not use the chain.
//
// It returns 0 to go on. Anything else, on any rank, ends the run there with TWC_OK.
typedef int (*twc_heatbath_progress)(uint32_t sweeps_done, void *user_data);

#ifdef __cplusplus
extern "C" {
#endif // __cplusplus

// The library's version, such as "0.3.0". The text is static.
const char *twc_version(void);

// Why the last call that failed on this thread did, or "" if none has. The text stays until the
// thread's next failure.
const char *twc_last_error(void);

// The number of GPUs: 0 if the library was built without GPU support, or the CUDA toolkit's stub stands
// in for the driver.
twc_status twc_gpu_count(uint32_t *count);

// Opens "cpu", "cuda" or "cuda:N". A GPU gets a stream of its own, which is ordered with the
// legacy default stream. The CPU uses every core, or RAYON_NUM_THREADS of them.
twc_status twc_device_open(const char *name, twc_device **device);

// Opens a GPU that queues all its work on the caller's `cudaStream_t` or `CUstream`; null is the
// legacy default stream. The stream must belong to the GPU's primary context, and outlive the
// device and everything made on it.
twc_status twc_device_open_on_stream(uint32_t ordinal, void *stream, twc_device **device);

// The model of the GPU, or the CPU's number of threads. The text lasts as long as the handle.
twc_status twc_device_name(const twc_device *device, const char **name);

// The memory that fields, operators and workspaces now hold on the device.
twc_status twc_device_bytes_in_use(const twc_device *device, size_t *bytes);

// Waits for all queued work, and reports any fault in it.
twc_status twc_device_synchronize(const twc_device *device);

// Releases the handle. The device closes once everything made on it is destroyed too.
void twc_device_destroy(twc_device *device);

// Fills in `convention`, whose sizeof is `size`, for a lattice code. Any member may then be
// changed.
twc_status twc_convention_init(twc_convention *convention, size_t size, twc_preset preset);

// A lattice with even extents and at most 2^31 sites. A null `convention` is TWC_PRESET_DEFAULT.
twc_status twc_lattice_create(const twc_device *device,
                              twc_extents extents,
                              const twc_convention *convention,
                              twc_lattice **lattice);

// How many of these sites a caller's array holds.
twc_status twc_lattice_local_sites(const twc_lattice *lattice, twc_sites sites, size_t *count);

// The sites of this rank: the x, y, z, t of the first, into `origin[4]`, and their extents.
twc_status twc_lattice_local_box(const twc_lattice *lattice, size_t *origin, twc_extents *extents);

// Releases the handle.
void twc_lattice_destroy(twc_lattice *lattice);

// Opens, on each rank of `communicator`, the GPU with the number of that rank on its node. Ranks
// share GPUs if there are too few. `communicator` is an `MPI_Fint`, as from `MPI_Comm_c2f`, and
// all its ranks must call this. A library built without MPI returns TWC_UNSUPPORTED.
twc_status twc_device_open_by_rank(int communicator, twc_device **device);

// This rank's part of a lattice of the global `extents`, split over a grid of `ranks` into even
// extents. `communicator` is as in twc_device_open_by_rank, and is duplicated. `coordinates` are
// this rank's x, y, z, t in the grid; if null, ranks fill it in order with x fastest.
//
// Counts of 0 in `ranks` are left to the library, which takes a grid with few halos and gives the ranks
// of a node a compact box of it. A site table needs all four counts. A `transport` that is named and
// missing is an error on all ranks.
//
// Arrays and site tables then hold this rank's sites, and sums are global. All ranks must make the
// same calls with the same parameters, in the same order, from a thread that may call MPI. Ranks
// that do not, or of which one fails, all get an error: from that call if it communicates, and
// otherwise from the next sum. Only a call without any valid handle cannot tell the other ranks.
twc_status twc_lattice_create_split(const twc_device *device,
                                    twc_extents extents,
                                    const twc_convention *convention,
                                    int communicator,
                                    twc_extents ranks,
                                    const size_t *coordinates,
                                    twc_transport transport,
                                    twc_lattice **lattice);

// The number of ranks in each direction, which is 1 for a lattice that is not split.
twc_status twc_lattice_rank_counts(const twc_lattice *lattice, twc_extents *ranks);

// The transport in use, which is never TWC_TRANSPORT_AUTO. A lattice that is not split has none, and
// gives TWC_INVALID_ARGUMENT.
twc_status twc_lattice_transport(const twc_lattice *lattice,
                                 twc_transport *transport);

// What was doubtful in the file that this thread last read, a line for each, or "": such as links
// far from SU(3), in another order of axes, or with open boundaries. Each rank judges its own part.
// The text stays until the thread's next read.
const char *twc_last_warnings(void);

// A gauge field with a caller's links, in the lattice's convention. `count` is 1, for an array of
// 72 reals a site, or with TWC_LINKS_DIRECTION_MAJOR also 4, for an array of 18 for each of x, y,
// z, t. A sign on all the last time links that the convention does not declare is taken off: see
// twc_gauge_had_boundary_sign.
twc_status twc_gauge_import(const twc_lattice *lattice,
                            twc_precision precision,
                            const twc_array *arrays,
                            size_t count,
                            twc_gauge **gauge);

// Writes the links to arrays like those of twc_gauge_import.
twc_status twc_gauge_export(const twc_gauge *gauge, const twc_array *arrays, size_t count);

// Seeded SU(3) links, the same on every device. A roughness of 0 gives the unit field, and 0.35 a
// plaquette near 0.64.
twc_status twc_gauge_random(const twc_lattice *lattice,
                            twc_precision precision,
                            uint64_t seed,
                            double roughness,
                            twc_gauge **gauge);

// A copy in another precision, converted on the device.
twc_status twc_gauge_convert(const twc_gauge *gauge, twc_precision precision, twc_gauge **copy);

// The mean of Re tr / 3 over all plaquettes.
twc_status twc_gauge_plaquette(const twc_gauge *gauge, double *plaquette);

// 12 if the links are in SU(3) and so are stored as two rows, and otherwise 18. It is 18, and
// slower, if they carry phases that the convention does not declare.
twc_status twc_gauge_reals_per_link(const twc_gauge *gauge, size_t *reals);

// Non-zero if the last time links all had determinant -1 when they were imported or read, beyond
// what the convention declares. That sign has been taken off for good, so that only the operator's
// boundary condition applies one.
twc_status twc_gauge_had_boundary_sign(const twc_gauge *gauge, int *had_sign);

// Releases the handle.
void twc_gauge_destroy(twc_gauge *gauge);

// The extents that a gauge file states; TWC_FILE_ERROR if it states none.
twc_status twc_gauge_file_extents(const char *path, twc_extents *extents);

// Reads an ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG or NumPy file, in any convention of the
// lattice. The checksum and the plaquette are verified where the file has them. Each rank reads
// its own part. A boundary sign in the links is taken off: see twc_gauge_had_boundary_sign.
// Show twc_last_warnings to the user.
twc_status twc_gauge_read(const twc_lattice *lattice,
                          twc_precision precision,
                          const char *path,
                          twc_gauge **gauge);

// Writes the links, without any boundary phases, with numbers in TWC_F64 or TWC_F32. Each rank writes
// its own part. The file takes its name only when it is whole.
// Links that were read from a file or made by a heatbath keep their provenance.
twc_status twc_gauge_write(const twc_gauge *gauge,
                           const char *path,
                           twc_file_format format,
                           twc_precision precision);

// A field of zeros, for 1 to 1024 sources.
twc_status twc_spinor_create(const twc_lattice *lattice,
                             twc_precision precision,
                             twc_sites sites,
                             size_t sources,
                             twc_spinor **spinor);

// A field of zeros with the lattice, precision, sites and number of sources of `model`.
twc_status twc_spinor_create_like(const twc_spinor *model, twc_spinor **spinor);

// Takes a caller's values, `[source][site][spin][colour]` in the lattice's convention: 24 reals a
// site. `count` is 1, or the number of sources for an array each. After TWC_NOT_FINITE the field
// is zero.
twc_status twc_spinor_import(twc_spinor *spinor, const twc_array *arrays, size_t count);

// Writes the field to arrays like those of twc_spinor_import. From `double` to `float` it waits for
// the device, and gives TWC_NOT_FINITE for a source that would overflow, or underflow throughout.
twc_status twc_spinor_export(const twc_spinor *spinor, const twc_array *arrays, size_t count);

// Sets every value to zero.
twc_status twc_spinor_set_zero(twc_spinor *spinor);

// Sets every real to seeded noise in [-1, 1), the same on every device. The sources of a batch
// follow one another in one stream, so the first is the same alone.
twc_status twc_spinor_set_random(twc_spinor *spinor, uint64_t seed);

// Draws spinors with the weight exp(-|eta|^2). Give each pseudofermion of each trajectory a `draw`
// of its own. They share no numbers with momenta.
twc_status twc_spinor_set_gaussian(twc_spinor *spinor, uint64_t seed, uint32_t draw);

// `output = input`, in any two precisions. If one field covers all sites and the other one
// parity, that parity is copied and the rest stays.
twc_status twc_spinor_copy(const twc_spinor *input, twc_spinor *output);

// Copies `count` sources of `input`, from its source `from` on, to those of `output` from `to` on:
// one shift's solution out of a batch, say. They are different fields on the same sites, in any two
// precisions.
twc_status twc_spinor_copy_sources(const twc_spinor *input,
                                   size_t from,
                                   size_t count,
                                   twc_spinor *output,
                                   size_t to);

// Releases the handle.
void twc_spinor_destroy(twc_spinor *spinor);

// How many spinors a file holds, which must be on this lattice. A 12 x 12 propagator counts as twelve.
twc_status twc_spinor_file_count(const twc_lattice *lattice,
                                 const char *path,
                                 size_t *count);

// Fills a field on all sites from a LIME or NumPy file: its sources with the spinors from `first` on,
// counting from 0. Checksums are verified, and each rank reads its own part. The values are taken as
// they are, in the lattice's gamma basis. After a failure the field is as it was.
twc_status twc_spinor_read(twc_spinor *spinor,
                           const char *path,
                           size_t first);

// Writes every source of a field on all sites, as it is in the lattice's gamma basis, with numbers in
// TWC_F64 or TWC_F32. Each rank writes its own part. The file takes its name only when it is whole.
twc_status twc_spinor_write(const twc_spinor *spinor,
                            const char *path,
                            twc_file_format format,
                            twc_precision precision);

// As twc_spinor_import, for one parity of the field, from arrays like those of a field on that
// parity. The other parity stays. After a refused value, what its array was for is zero, and the
// arrays before it have been taken.
twc_status twc_spinor_import_parity(twc_spinor *spinor,
                                    twc_sites parity,
                                    const twc_array *arrays,
                                    size_t count);

// Writes one parity of the field to arrays like those of twc_spinor_import_parity.
twc_status twc_spinor_export_parity(const twc_spinor *spinor,
                                    twc_sites parity,
                                    const twc_array *arrays,
                                    size_t count);

// `y = alpha y`. `alpha` must be finite, and serves every source.
twc_status twc_spinor_scale(twc_complex alpha, twc_spinor *y);

// `y = alpha x + beta y`, for fields in any two precisions with the same sites and number of
// sources. They may be the same field.
twc_status twc_spinor_axpby(twc_complex alpha,
                            const twc_spinor *x,
                            twc_complex beta,
                            twc_spinor *y);

// `y = alpha x + y`, with the rules of twc_spinor_axpby.
twc_status twc_spinor_axpy(twc_complex alpha, const twc_spinor *x, twc_spinor *y);

// As twc_spinor_scale, with `count` coefficients: one for each source, or 1 for all.
twc_status twc_spinor_scale_each(const twc_complex *alpha, twc_spinor *y, size_t count);

// As twc_spinor_axpby, with `count` of each coefficient: one for each source, or 1 for all.
twc_status twc_spinor_axpby_each(const twc_complex *alpha,
                                 const twc_spinor *x,
                                 const twc_complex *beta,
                                 twc_spinor *y,
                                 size_t count);

// `y = g5 y`, with the g5 of the lattice's basis.
twc_status twc_spinor_apply_gamma5(twc_spinor *y);

// The sum of `|x|^2`, in `double` and with the same bits on every run. `count` is 1 for the sum
// over all sources, or their number for a result each.
twc_status twc_spinor_norm_squared(const twc_spinor *x, double *results, size_t count);

// The sum of `conj(x) y`, for fields of one precision; otherwise as twc_spinor_norm_squared.
twc_status twc_spinor_inner_product(const twc_spinor *x,
                                    const twc_spinor *y,
                                    twc_complex *results,
                                    size_t count);

// Makes one source of a batch 1 in one spin and colour of a site, and 0 everywhere else. `site[4]`
// is the x, y, z, t in the whole lattice.
twc_status twc_spinor_set_point_source(twc_spinor *spinor,
                                       size_t source,
                                       const size_t *site,
                                       size_t spin,
                                       size_t colour);

// Makes one source of a batch Z2 x Z2 noise, `(+-1 +- i) / sqrt(2)`, on one time slice of the whole
// lattice, and 0 on the others. `spin` is TWC_ALL_SPINS, or the one spin that gets noise, which is
// then the same whichever it is. The noise of a site depends on `seed` and `draw` alone.
twc_status twc_spinor_set_wall_source(twc_spinor *spinor,
                                      size_t source,
                                      size_t time,
                                      int spin,
                                      uint64_t seed,
                                      uint32_t draw);

// Makes every value of every source Z4 noise, `(+-1 +- i) / sqrt(2)`. The noise of a site and source
// depends on `seed` and `draw` alone.
twc_status twc_spinor_set_z4_noise(twc_spinor *spinor,
                                   uint64_t seed,
                                   uint32_t draw);

// Zeroes every source on all time slices of the whole lattice but the `count` in `times`.
twc_status twc_spinor_keep_slices(twc_spinor *spinor, const size_t *times, size_t count);

// `y = gamma y`.
twc_status twc_spinor_apply_gamma(twc_gamma gamma, twc_spinor *y);

// The sum of `|x|^2` over each time slice of the whole lattice, into `results[source][t]`. `length`
// is the number of those.
twc_status twc_spinor_norm_squared_by_slice(const twc_spinor *x, double *results, size_t length);

// The same for `conj(x) gamma y`, with fields of one precision.
twc_status twc_spinor_inner_product_by_slice(const twc_spinor *x,
                                             twc_gamma gamma,
                                             const twc_spinor *y,
                                             twc_complex *results,
                                             size_t length);

// Builds `C = 1 - kappa csw sum_{m<n} g_m g_n F_mn` on the device. For a bare mass m, kappa is
// 1 / (8 + 2 m).
twc_status twc_clover_from_gauge(const twc_gauge *gauge,
                                 twc_precision precision,
                                 double kappa,
                                 double csw,
                                 twc_clover **clover);

// Any Hermitian blocks, on all sites, in the lattice's convention. `count` is 1, or 2 for Grid's
// diagonal and triangle; twc_clover_packing gives the lengths.
twc_status twc_clover_import(const twc_lattice *lattice,
                             twc_precision precision,
                             double kappa,
                             const twc_array *arrays,
                             size_t count,
                             twc_clover **clover);

// Writes C to arrays like those of twc_clover_import.
twc_status twc_clover_export(const twc_clover *clover, const twc_array *arrays, size_t count);

// Computes `(C^2 + a^2)^-1` with a = 2 kappa mu, which is QUDA's second clover field, and writes
// it to arrays like those of twc_clover_import.
twc_status twc_clover_export_squared_inverse(const twc_clover *clover,
                                             double mu,
                                             const twc_array *arrays,
                                             size_t count);

// A copy in another precision, converted on the device.
twc_status twc_clover_convert(const twc_clover *clover, twc_precision precision, twc_clover **copy);

// The sum of `ln det(C^2 + a^2)` over `sites`, with C and a = 2 kappa mu in kappa normalisation.
// For one flavour, halve it.
twc_status twc_clover_log_det(const twc_clover *clover, double mu, twc_sites sites, double *sum);

// Releases the handle.
void twc_clover_destroy(twc_clover *clover);

// A site operator in the precision of `clover`, whose memory it shares.
twc_status twc_site_operator_create(const twc_clover *clover,
                                    twc_site_action action,
                                    double mu,
                                    twc_site_operator **site_operator);

// `output = site_operator input`, for fields of the operator's precision with the same sites and
// number of sources. They may be the same field.
twc_status twc_site_operator_apply(const twc_site_operator *site_operator,
                                   const twc_spinor *input,
                                   twc_spinor *output);

// The same with no copy, directly on device arrays like those of twc_spinor_import. They must have
// the operator's precision, TWC_F64 or TWC_F32, and be apart or exactly the same. Their values are
// not checked.
twc_status twc_site_operator_apply_to_arrays(const twc_site_operator *site_operator,
                                             twc_sites sites,
                                             size_t sources,
                                             const twc_array *input,
                                             const twc_array *output);

// Releases the handle.
void twc_site_operator_destroy(twc_site_operator *site_operator);

// `output = (C + i a g5) input` on `sites` sites, where `clover` holds C / 2. For the adjoint,
// negate `a`. The fields must have one precision, and the spinors be apart or exactly the same.
// Values are not checked.
twc_status twc_quda_twist(const twc_device *device,
                          const twc_quda_field *clover,
                          size_t sites,
                          double a,
                          const twc_quda_field *input,
                          const twc_quda_field *output);

// The inverse of twc_quda_twist with the same `a`, where QUDA's kernel takes -a. `inverse` holds
// `(C^2 + a^2)^-1 / 2` for this `a`.
twc_status twc_quda_twist_inverse(const twc_device *device,
                                  const twc_quda_field *clover,
                                  const twc_quda_field *inverse,
                                  size_t sites,
                                  double a,
                                  const twc_quda_field *input,
                                  const twc_quda_field *output);

// An operator on fields of one precision, whose memory it shares. kappa is that of `clover`, and
// the boundary condition that of the lattice's convention. A clover term from
// twc_clover_from_gauge is faster than an imported one.
//
// On links with open boundaries, an operator with the antiperiodic boundary of a preset refuses all
// work until twc_dirac_set_open_boundary or twc_dirac_set_boundary has been called.
twc_status twc_dirac_create(const twc_gauge *gauge,
                            const twc_clover *clover,
                            double mu,
                            twc_dirac **dirac);

// The same operator in another precision, converted on the device, for the inner iterations of a
// caller's own solver. Later changes to one do not reach the other.
twc_status twc_dirac_convert(const twc_dirac *dirac, twc_precision precision, twc_dirac **copy);

// Changes kappa, and builds C again. It is then as a new operator with the same mu, epsilon and
// boundary, and has no workspace. A C that was imported, or built from other links, gives
// TWC_UNSUPPORTED.
twc_status twc_dirac_set_kappa(twc_dirac *dirac, double kappa);

// Changes csw, as twc_dirac_set_kappa does kappa.
twc_status twc_dirac_set_csw(twc_dirac *dirac, double csw);

// The hopping parameter.
twc_status twc_dirac_kappa(const twc_dirac *dirac, double *kappa);

// The Sheikholeslami-Wohlert coefficient. An imported C gives TWC_UNSUPPORTED.
twc_status twc_dirac_csw(const twc_dirac *dirac, double *csw);

// Changes mu. Nothing is rebuilt.
twc_status twc_dirac_set_mu(twc_dirac *dirac, double mu);

// Makes it the operator of a non-degenerate doublet with `*epsilon`, in the units of mu; or, with
// NULL, that of one flavour again. Nothing is rebuilt. The sources 2k and 2k + 1 of a field are then
// the up and the down flavour, so their number must be even, and rho must be 0.
twc_status twc_dirac_set_epsilon(twc_dirac *dirac,
                                 const double *epsilon);

// The sum over `sites` of ln |det(C^2 + a^2 - e^2)|, with a = 2 kappa mu and e = 2 kappa epsilon in
// kappa normalisation. It always counts two flavours: it is ln |det T| for a doublet, and otherwise
// what twc_clover_log_det gives.
twc_status twc_dirac_log_det(const twc_dirac *dirac, twc_sites sites, double *sum);

// Changes the boundary condition to these angles, with a time that is not open. Nothing is rebuilt.
twc_status twc_dirac_set_boundary(twc_dirac *dirac, const twc_boundary *boundary);

// Opens the boundary in time, as in openQCD, and keeps the angles. Fields vanish on the slices 0 and
// T - 1: there an operator or a solve ignores its input, and its output is zero. C gains
// 2 kappa (cf - 1) on the slices 1 and T - 2, so give 1 for an imported C that has that term.
//
// The operator then holds a second copy of the links. Unless `cf` is 1 it also holds a C of its own,
// which is as slow as an imported one.
twc_status twc_dirac_set_open_boundary(twc_dirac *dirac,
                                       double cf);

// Replaces the links with others of the same precision, and builds C from them with the same kappa
// and csw. Other handles keep the old C; if there are none, its memory is reused. An imported C
// gives TWC_UNSUPPORTED.
twc_status twc_dirac_set_gauge(twc_dirac *dirac, const twc_gauge *gauge);

// A new handle to the operator's present C.
twc_status twc_dirac_clover(const twc_dirac *dirac, twc_clover **clover);

// `output = which input`, for two different fields of the operator's precision. `rho` is
// Hasenbusch's twisted mass of a Schur operator, in the units of mu, and must otherwise be 0.
twc_status twc_dirac_apply(twc_dirac *dirac,
                           twc_operator which,
                           double rho,
                           const twc_spinor *input,
                           twc_spinor *output);

// As twc_dirac_apply, with the adjoint of `which`.
twc_status twc_dirac_apply_adjoint(twc_dirac *dirac,
                                   twc_operator which,
                                   double rho,
                                   const twc_spinor *input,
                                   twc_spinor *output);

// For a caller's own solver: turns the source `b` of M x = b, on all sites, into the source of
// TWC_SCHUR or TWC_SYMMETRIC_SCHUR with rho = 0, on the parity p of `prepared`.
//
// With q the other parity, `prepared = b_p + kappa H T^-1 b_q`, times T^-1 for the symmetric form.
// The residual of the asymmetric system is that of M x = b; the symmetric one's is T^-1 times it.
twc_status twc_dirac_prepare_source(twc_dirac *dirac,
                                    twc_operator which,
                                    const twc_spinor *b,
                                    twc_spinor *prepared);

// Completes `solution`, of either Schur system, to the solution `x` of M x = b on all sites:
// `x_p = solution`, and in kappa normalisation `x_q = T^-1 (b_q + kappa H x_p)`. `x` must be a
// third field.
twc_status twc_dirac_reconstruct(twc_dirac *dirac,
                                 const twc_spinor *b,
                                 const twc_spinor *solution,
                                 twc_spinor *x);

// Frees the memory that it keeps from one call to the next, with any multigrid that its solves have
// set up. A later call allocates what it needs. A twc_multigrid has twc_multigrid_free_workspace.
twc_status twc_dirac_free_workspace(twc_dirac *dirac);

// Releases the handle.
void twc_dirac_destroy(twc_dirac *dirac);

// Fills in `options`, whose sizeof is `size`, with the defaults.
twc_status twc_solve_options_init(twc_solve_options *options, size_t size);

// Fills in `report`, whose sizeof is `size`, as before any solve: no iterations, and an infinite
// residual.
twc_status twc_solve_report_init(twc_solve_report *report, size_t size);

// Solves M x = b on all sites, for each source of a batch. The operator and the two different fields
// must be in TWC_F64. Null `options` are the defaults.
//
// Unless the options name a method, it begins with mixed-precision CG, and sets up a multigrid once that
// costs less than it saves on these links, in this call and the earlier ones together. Without the memory
// for one it stays with CG. The operator keeps the multigrid until twc_dirac_free_workspace.
//
// `report` may be null, and otherwise comes from twc_solve_report_init. It gets the most
// iterations and the largest residual of any source. After TWC_NOT_CONVERGED it is filled in too,
// with the cause, and `x` holds the best solution found.
twc_status twc_dirac_solve(twc_dirac *dirac,
                           const twc_solve_options *options,
                           const twc_spinor *b,
                           twc_spinor *x,
                           twc_solve_report *report);

// As twc_dirac_solve, for any `system`. A Schur system is solved on the parity of `b`, with
// Hasenbusch's `rho` in the units of mu, and its tolerance is on its own true residual. Its method is
// CG unless the options name another.
twc_status twc_dirac_solve_system(twc_dirac *dirac,
                                  twc_system system,
                                  double rho,
                                  const twc_solve_options *options,
                                  const twc_spinor *b,
                                  twc_spinor *x,
                                  twc_solve_report *report);

// Sets up a preconditioner for `dirac`, which is best at the smallest mu that it will serve. It
// does not keep the operator. Too little memory gives TWC_OUT_OF_MEMORY before the work starts.
twc_status twc_multigrid_create(twc_dirac *dirac, twc_multigrid **multigrid);

// As twc_multigrid_create. `progress` may be null, and otherwise gets `user_data`.
twc_status twc_multigrid_create_with_progress(twc_dirac *dirac,
                                              twc_set_up_progress progress,
                                              void *user_data,
                                              twc_multigrid **multigrid);

// Sets it up afresh, from noise. If that fails midway, the next solve sets it up.
twc_status twc_multigrid_set_up(twc_multigrid *multigrid, twc_dirac *dirac);

// As twc_multigrid_set_up. `progress` may be null, and otherwise gets `user_data`.
twc_status twc_multigrid_set_up_with_progress(twc_multigrid *multigrid,
                                              twc_dirac *dirac,
                                              twc_set_up_progress progress,
                                              void *user_data);

// Adapts it to `dirac` from what it has, at a fraction of the cost of a set-up. If that fails
// midway, the next solve sets it up.
twc_status twc_multigrid_refresh(twc_multigrid *multigrid, twc_dirac *dirac);

// Gives the number of coarse levels in `count`, and the extents of the first `capacity` of them in
// `extents`, which may be null if `capacity` is 0. A lattice that is too small to coarsen has
// none, and its solves use CG.
twc_status twc_multigrid_levels(const twc_multigrid *multigrid,
                                twc_extents *extents,
                                size_t capacity,
                                size_t *count);

// As twc_dirac_solve, by GCR with this preconditioner, which the progress callback must not use.
// If the solve stops converging it refreshes the multigrid, then sets it up afresh, and then hands
// over to CG, in the inner precision of `options`. The report says so. TWC_SOLVER_CG in the
// options leaves the multigrid unused.
twc_status twc_multigrid_solve(twc_multigrid *multigrid,
                               twc_dirac *dirac,
                               const twc_solve_options *options,
                               const twc_spinor *b,
                               twc_spinor *x,
                               twc_solve_report *report);

// As twc_dirac_solve_system, with a multigrid as in twc_multigrid_solve. TWC_SYSTEM_NORMAL takes two
// solves. Unless the options name TWC_SOLVER_MULTIGRID, CG takes a heavy rho, and a doublet for which it
// is the cheaper.
twc_status twc_multigrid_solve_system(twc_multigrid *multigrid,
                                      twc_dirac *dirac,
                                      twc_system system,
                                      double rho,
                                      const twc_solve_options *options,
                                      const twc_spinor *b,
                                      twc_spinor *x,
                                      twc_solve_report *report);

// As twc_dirac_solve_shifted. For a doublet, multi-shift CG stops once the multigrid is the cheaper for
// all shifts that are left, and those go through it as one batch. With TWC_SOLVER_MULTIGRID it takes
// every shift up to 0.015 in kappa normalisation. One flavour is left to CG.
twc_status twc_multigrid_solve_shifted(twc_multigrid *multigrid,
                                       twc_dirac *dirac,
                                       double rho,
                                       twc_shifts shifts,
                                       const twc_solve_options *options,
                                       const twc_spinor *b,
                                       twc_spinor *x,
                                       twc_solve_report *report);

// As twc_dirac_spectrum. Where a doublet's ends are far enough apart for that to pay, or with
// TWC_SOLVER_MULTIGRID, the lowest comes from rough solves with the multigrid. The error allows for those.
twc_status twc_multigrid_spectrum(twc_multigrid *multigrid,
                                  twc_dirac *dirac,
                                  twc_sites parity,
                                  double rho,
                                  const twc_solve_options *options,
                                  twc_spectrum *spectrum);

// Frees the workspace that it keeps from one solve to the next, which for a batch is most of its
// memory. The coarse levels stay.
twc_status twc_multigrid_free_workspace(twc_multigrid *multigrid);

// Releases the handle.
void twc_multigrid_destroy(twc_multigrid *multigrid);

// Measures the pion from twelve point sources at `site[4]`, the x, y, z, t in the whole lattice. The
// sources are solved as by twc_dirac_solve, or by twc_multigrid_solve unless `multigrid` is null, and
// only a batch of them is in memory at a time. `smearing` may be null.
//
// After TWC_NOT_CONVERGED, `pion` is that of the best solutions found.
twc_status twc_pion_measure_point(twc_dirac *dirac,
                                  twc_multigrid *multigrid,
                                  const twc_solve_options *options,
                                  const size_t *site,
                                  const twc_pion_smearing *smearing,
                                  twc_pion *pion,
                                  twc_solve_report *report);

// As twc_pion_measure_point, from the four spins of twc_spinor_set_wall_source. Give each gauge field a
// `draw` of its own.
twc_status twc_pion_measure_wall(twc_dirac *dirac,
                                 twc_multigrid *multigrid,
                                 const twc_solve_options *options,
                                 size_t time,
                                 uint64_t seed,
                                 uint32_t draw,
                                 const twc_pion_smearing *smearing,
                                 twc_pion *pion,
                                 twc_solve_report *report);

// What follows from a pion, which may be the mean of an ensemble. Each array is null, or gets a value for
// each time slice: NaN where there is none.
//
// The effective mass m is that of the cosh through C(t) and C(t + 1), or if time is open of the
// exponential. The PCAC mass is (A(t - 1) - A(t + 1)) / (4 C(t)), improved with the coefficient `ca`.
// The decay constant is 2 |mu| <0|P|pi> / (m sinh m). A smeared sink leaves no PCAC mass, and any
// smearing no decay constant.
twc_status twc_pion_derive(const twc_pion *pion,
                           double ca,
                           double *effective_mass,
                           double *pcac_mass,
                           double *decay_constant);

// The links after steps of U = project(U + alpha staples). `gauge` must be in TWC_F64, and in SU(3) to
// 1e-5 but for the zeros of an open boundary. A sum that has no projection gives TWC_SINGULAR.
twc_status twc_gauge_ape(const twc_gauge *gauge,
                         double alpha,
                         twc_directions directions,
                         twc_projection projection,
                         uint32_t steps,
                         twc_gauge **smeared);

// The same for stout smearing, U = exp(rho A(staples U^H)) U, where A is the traceless anti-Hermitian
// part.
twc_status twc_gauge_stout(const twc_gauge *gauge,
                           double rho,
                           twc_directions directions,
                           uint32_t steps,
                           twc_gauge **smeared);

// Smears `psi` in place by Gaussian steps, psi = (psi + alpha (six shifts in space)) / (1 + 6 alpha).
// Both fields must be in TWC_F64, and `psi` on all sites.
//
// `momentum[3]` is favoured, in units of 2 pi / L; null means none. Only the time slices from
// `slices[0]` to `slices[1] - 1` are smeared; with null, all on which a source is not zero.
twc_status twc_gauge_smear(const twc_gauge *gauge,
                           twc_spinor *psi,
                           double alpha,
                           uint32_t steps,
                           const double *momentum,
                           const size_t *slices);

// output(x) = U_m(x) input(x + m) for the `sign` 1, and U_m(x - m)^H input(x - m) for -1. The
// `direction` m is 0 to 3 for x, y, z, t. No boundary phase is applied. The fields are as for
// twc_gauge_smear, and it cannot work in place.
twc_status twc_gauge_shift(const twc_gauge *gauge,
                           size_t direction,
                           int sign,
                           const twc_spinor *input,
                           twc_spinor *output);

// The sums of tr(sink quark source g5 other^H g5), into `results[momentum][t]`. `length` is the number of
// those. Both fields are in TWC_F64 and on all sites, with twelve solutions in the order 3 spin + colour.
// The antiquark has the opposite mu of `other`, so one field for both gives the charged pion.
twc_status twc_spinor_meson(const twc_spinor *quark,
                            const twc_spinor *other,
                            twc_gamma sink,
                            twc_gamma source,
                            const twc_slice_momenta *momenta,
                            twc_complex *results,
                            size_t length);

// For each of `pairs[count][2]`, a source i of `left` and a source j of `right`, the sums over colour
// and each time slice of `conj(left_i[r]) right_j[s]`, into `results[pair][momentum][t][r][s]`. Otherwise
// as twc_spinor_meson, with any number of sources.
twc_status twc_spinor_bilinears(const twc_spinor *left,
                                const twc_spinor *right,
                                const size_t *pairs,
                                size_t count,
                                const twc_slice_momenta *momenta,
                                twc_complex *results,
                                size_t length);

// `output_i = sum_j matrix[i][j] input_j`, over the sources of fields of one precision. `length` is the
// number of coefficients. It cannot work in place.
twc_status twc_spinor_set_combinations(const twc_complex *matrix,
                                       size_t length,
                                       const twc_spinor *input,
                                       twc_spinor *output);

// The sum of `conj(x_i) y_j` for all sources of fields of one precision, into `results[i][j]`. `length`
// is the number of those.
twc_status twc_spinor_gram(const twc_spinor *x,
                           const twc_spinor *y,
                           twc_complex *results,
                           size_t length);

// A flow that starts at t = 0 from a copy of `gauge`, which must be as for twc_gauge_ape. `c1` is
// TWC_C1_WILSON, TWC_C1_SYMANZIK, or any weight of rectangles up to 1/8; with open boundaries it must be
// 0. A stable `step` is at most 5/32, and for a negative c1 that over 1 - 8 c1.
twc_status twc_flow_create(const twc_gauge *gauge,
                           double step,
                           double c1,
                           twc_flow **flow);

// Takes this many steps.
twc_status twc_flow_advance(twc_flow *flow, uint32_t steps);

// Measures the links as they are now. Unless it is null, `by_slice[3][t]` gets the plaquette's E, the
// clover's E and Q on each time slice of the whole lattice, and `length` is the number of those.
twc_status twc_flow_measure(const twc_flow *flow,
                            twc_flow_observables *observables,
                            double *by_slice,
                            size_t length);

// A copy of the links as they are now, in TWC_F64.
twc_status twc_flow_gauge(const twc_flow *flow, twc_gauge **gauge);

// A scale, by linear interpolation, from the mean E of an ensemble at `count` rising flow times. A flow
// that is too short gives TWC_INVALID_ARGUMENT.
twc_status twc_flow_find_scale(twc_flow_scale scale,
                               const double *times,
                               const double *energies,
                               size_t count,
                               double *value);

// Releases the handle.
void twc_flow_destroy(twc_flow *flow);

// Solves TWC_SYSTEM_NORMAL plus each shift, by multi-shift CG. `x` holds all spinors of the first
// shift, then of the next, and a report of progress counts its sources in that order. If the options name
// TWC_SOLVER_AUTO or TWC_SOLVER_MULTIGRID, a doublet's low shifts go as in twc_multigrid_solve_shifted.
//
// After TWC_NOT_CONVERGED, twc_last_error names the shifts that missed their tolerance. `x` then holds
// the best that was found for them and the solutions of the others, and the residuals are filled in.
twc_status twc_dirac_solve_shifted(twc_dirac *dirac,
                                   double rho,
                                   twc_shifts shifts,
                                   const twc_solve_options *options,
                                   const twc_spinor *b,
                                   twc_spinor *x,
                                   twc_solve_report *report);

// The lowest and the highest eigenvalue of TWC_SYSTEM_NORMAL on TWC_EVEN or TWC_ODD, by Lanczos's
// method. The tolerance of `options` is on their relative error. With null options it is 0.01, which is
// enough to choose the range of twc_zolotarev. A report of progress has the bound on that error
// for its residual.
twc_status twc_dirac_spectrum(twc_dirac *dirac,
                              twc_sites parity,
                              double rho,
                              const twc_solve_options *options,
                              twc_spectrum *spectrum);

// The best approximation A R(x) to 1 / sqrt(x) from `low` to `high`, with `degree` factors, from 1 to
// 64. It gives A in `normalisation`, and in `error` the largest relative error within that range.
// Either may be null.
twc_status twc_zolotarev(size_t degree,
                         double low,
                         double high,
                         twc_rational rational,
                         double *normalisation,
                         double *error);

// A chain that starts from the unit field. Unless c1 is 0, the extents must be multiples of 4.
twc_status twc_heatbath_create_cold(const twc_lattice *lattice,
                                    twc_gauge_action action,
                                    uint64_t seed,
                                    twc_heatbath **chain);

// The same from a copy of `gauge`, which must be in TWC_F64, and in SU(3) to 1e-5. The chain goes on
// from the count that links of an earlier chain carry, also through an ILDG or NERSC file. If they
// carry none, its random numbers depend on the links too, so that no loop repeats them.
twc_status twc_heatbath_create(const twc_gauge *gauge,
                               twc_gauge_action action,
                               uint64_t seed,
                               twc_heatbath **chain);

// Makes this many sweeps, and waits for each. A chain can make fewer than 2^32 in all. `progress`
// may be null, and otherwise gets `user_data`.
twc_status twc_heatbath_run(twc_heatbath *chain,
                            uint32_t sweeps,
                            twc_heatbath_progress progress,
                            void *user_data);

// Overrelaxes every link once more. That keeps the action, and counts as no sweep.
twc_status twc_heatbath_overrelax(twc_heatbath *chain);

// A copy of the links as they are now, in TWC_F64.
twc_status twc_heatbath_gauge(const twc_heatbath *chain, twc_gauge **gauge);

// Their mean of Re tr / 3 over all plaquettes.
twc_status twc_heatbath_plaquette(const twc_heatbath *chain, double *plaquette);

// The sweeps made so far, which is the chain's place in its random stream.
twc_status twc_heatbath_sweeps_done(const twc_heatbath *chain, uint32_t *sweeps_done);

// Sets that place, to go on from links that were saved without their count.
twc_status twc_heatbath_set_sweeps_done(twc_heatbath *chain, uint32_t sweeps_done);

// Releases the handle.
void twc_heatbath_destroy(twc_heatbath *chain);

// A field of zeros.
twc_status twc_momentum_create(const twc_lattice *lattice, twc_momentum **momenta);

// Sets every value to zero.
twc_status twc_momentum_set_zero(twc_momentum *momenta);

// Draws momenta with the weight exp(-kinetic energy), whose mean is 4 a link. They depend on `seed`
// and `draw` alone, so give each trajectory a `draw` of its own.
twc_status twc_momentum_set_gaussian(twc_momentum *momenta, uint64_t seed, uint32_t draw);

// Takes a caller's values: a record in `format` for each link, in the lattice's order of sites and
// links. `count` is 1, or with TWC_LINKS_DIRECTION_MAJOR also 4, for an array for each of x, y, z, t.
// After TWC_NOT_FINITE the field is zero. Whole matrices that are far from anti-Hermitian are refused.
twc_status twc_momentum_import(twc_momentum *momenta,
                               twc_momentum_format format,
                               const twc_array *arrays,
                               size_t count);

// Writes the field to arrays like those of twc_momentum_import.
twc_status twc_momentum_export(const twc_momentum *momenta,
                               twc_momentum_format format,
                               const twc_array *arrays,
                               size_t count);

// -sum tr P^2 / 2, over all links. QUDA's is less by 4 a link.
twc_status twc_momentum_kinetic_energy(const twc_momentum *momenta, double *energy);

// `y = alpha y`. With -1 it reverses a trajectory.
twc_status twc_momentum_scale(double alpha, twc_momentum *y);

// `y = alpha x + y`, for two different fields.
twc_status twc_momentum_axpy(double alpha, const twc_momentum *x, twc_momentum *y);

// Releases the handle.
void twc_momentum_destroy(twc_momentum *momenta);

// Links that start from a copy of `gauge`, which must be in TWC_F64, and in SU(3) to 1e-5.
// Unless it is in SU(3) to rounding, the copy is reunitarised.
twc_status twc_evolving_gauge_create(const twc_gauge *gauge, twc_evolving_gauge **links);

// Replaces the links with a copy of such a field, as after a rejection.
twc_status twc_evolving_gauge_set_gauge(twc_evolving_gauge *links, const twc_gauge *gauge);

// A new handle to the links as they are now, without a copy. Like every gauge field it never
// changes, so an operator needs twc_dirac_set_gauge whenever these links have. Destroy the handle
// when it has served, for its memory to come back into use.
twc_status twc_evolving_gauge_gauge(const twc_evolving_gauge *links, twc_gauge **gauge);

// U = exp(step P) U, to rounding, and reunitarised. The step must be from -1e9 to 1e9. After
// TWC_NOT_FINITE, with a site of the momenta, the links are as they were.
twc_status twc_evolving_gauge_update(twc_evolving_gauge *links,
                                     double step,
                                     const twc_momentum *momenta);

// Puts every link in SU(3) to rounding, as each update does.
twc_status twc_evolving_gauge_reunitarise(twc_evolving_gauge *links);

// The mean of Re tr / 3 over all plaquettes.
twc_status twc_evolving_gauge_plaquette(const twc_evolving_gauge *links, double *plaquette);

// The value of a gauge action, on a lattice of any extents.
twc_status twc_evolving_gauge_action(const twc_evolving_gauge *links,
                                     twc_gauge_action action,
                                     double *value);

// Adds `weight` times the force of that action. A step h of an integrator has the weight -h.
twc_status twc_momentum_add_gauge_force(twc_momentum *momenta,
                                        double weight,
                                        const twc_evolving_gauge *links,
                                        twc_gauge_action action);

// Releases the handle.
void twc_evolving_gauge_destroy(twc_evolving_gauge *links);

// An empty sum.
twc_status twc_fermion_force_create(const twc_lattice *lattice, twc_fermion_force **force);

// Adds the force of sum w Re <Y, M X> for fields on all sites, or of sum w Re <Y, S X> for fields on
// one parity, where S is TWC_SCHUR with any rho. There are `count` weights: one for each source, or
// for each doublet.
twc_status twc_fermion_force_add_bilinear(twc_fermion_force *force,
                                          const twc_dirac *dirac,
                                          const double *weights,
                                          size_t count,
                                          const twc_spinor *y,
                                          const twc_spinor *x);

// Adds the force of sum w |S X|^2, for fields on one parity, where S is TWC_SCHUR with this rho. With
// X = (S^H S)^-1 phi and w = -1, that is the force of the determinant.
twc_status twc_fermion_force_add_norm(twc_fermion_force *force,
                                      const twc_dirac *dirac,
                                      double rho,
                                      const double *weights,
                                      size_t count,
                                      const twc_spinor *x);

// Adds the force of `weight` times twc_dirac_log_det over these sites. The trace-log of an HMC on
// the odd sites has the weight -1, on TWC_EVEN.
twc_status twc_fermion_force_add_log_det(twc_fermion_force *force,
                                         const twc_dirac *dirac,
                                         double weight,
                                         twc_sites sites);

// Adds `weight` times the sum of the terms in `force`, which is then empty. A step h of an integrator
// has the weight -h.
twc_status twc_momentum_add_fermion_force(twc_momentum *momenta,
                                          double weight,
                                          twc_fermion_force *force);

// Drops the terms so far.
twc_status twc_fermion_force_clear(twc_fermion_force *force);

// Releases the handle.
void twc_fermion_force_destroy(twc_fermion_force *force);

#ifdef __cplusplus
}  // extern "C"
#endif  // __cplusplus

#endif  /* TWISTED_CLOVER_H */
