//! QUDA's structs of parameters, and the functions that make and print them.
//!
//! An enum of C may hold any integer, so it is a `MaybeUninit` here, which cbindgen writes as the enum.

#![allow(missing_docs, reason = "a member without a comment changes nothing")]

use std::{
    ffi::{c_char, c_int, c_void},
    mem::{self, MaybeUninit},
};

use crate::constants::*;

/// Host links, and the momenta of a force.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaGaugeParam {
    /// The extents of this rank's sites in x, y, z, t.
    pub X: [c_int; 4],
    /// If it is antiperiodic, the links must carry that sign. Phases in the links are found either way.
    pub t_boundary: MaybeUninit<QudaTboundary>,
    /// It must be 1.
    pub anisotropy: f64,
    /// It must be double.
    pub cpu_prec: MaybeUninit<QudaPrecision>,
    /// It must be set.
    pub gauge_order: MaybeUninit<QudaGaugeFieldOrder>,
    /// It must be the Wilson links.
    pub r#type: MaybeUninit<QudaLinkType>,
    /// It must be the CPU.
    pub location: MaybeUninit<QudaFieldLocation>,
    /// A force needs it set.
    pub overwrite_mom: QudaBoolean,
    /// A force needs it set.
    pub return_result_mom: QudaBoolean,
    /// The gauge force needs it clear.
    pub use_resident_gauge: QudaBoolean,
    /// A force needs it clear.
    pub make_resident_gauge: QudaBoolean,
    /// A force needs it clear.
    pub use_resident_mom: QudaBoolean,
    /// A force needs it clear.
    pub make_resident_mom: QudaBoolean,
    pub cuda_prec: MaybeUninit<QudaPrecision>,
    pub cuda_prec_sloppy: MaybeUninit<QudaPrecision>,
    pub cuda_prec_refinement_sloppy: MaybeUninit<QudaPrecision>,
    pub cuda_prec_precondition: MaybeUninit<QudaPrecision>,
    pub cuda_prec_eigensolver: MaybeUninit<QudaPrecision>,
    pub reconstruct: MaybeUninit<QudaReconstructType>,
    pub reconstruct_sloppy: MaybeUninit<QudaReconstructType>,
    pub reconstruct_refinement_sloppy: MaybeUninit<QudaReconstructType>,
    pub reconstruct_precondition: MaybeUninit<QudaReconstructType>,
    pub reconstruct_eigensolver: MaybeUninit<QudaReconstructType>,
    pub ga_pad: c_int,
    pub gauge_fix: MaybeUninit<QudaGaugeFixed>,
}

/// An operator, its host spinors, and a solve.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaInvertParam {
    /// It says whether mu and the clover term count.
    pub dslash_type: MaybeUninit<QudaDslashType>,
    /// It counts for a twisted operator.
    pub twist_flavor: MaybeUninit<QudaTwistFlavorType>,
    /// The hopping parameter.
    pub kappa: f64,
    /// The twisted mass, without the factor 2 kappa.
    pub mu: f64,
    /// A doublet's, in the units of mu.
    pub epsilon: f64,
    /// Hasenbusch's rho, in the units of mu. It counts for the twisted clover operator on one parity.
    pub tm_rho: f64,
    /// kappa times csw.
    pub clover_coeff: f64,
    /// csw, which counts if `clover_coeff` is 0.
    pub clover_csw: f64,
    /// It must be 0.
    pub clover_rho: f64,
    /// It must be kappa's.
    pub mass_normalization: MaybeUninit<QudaMassNormalization>,
    /// The matrix.
    pub solution_type: MaybeUninit<QudaSolutionType>,
    /// On one parity it must be an asymmetric form.
    pub matpc_type: MaybeUninit<QudaMatPCType>,
    /// With it, `S† S` becomes `S S†`.
    pub dagger: MaybeUninit<QudaDagType>,
    /// The basis of the spinors.
    pub gamma_basis: MaybeUninit<QudaGammaBasis>,
    /// It must be double.
    pub cpu_prec: MaybeUninit<QudaPrecision>,
    /// It must be set.
    pub dirac_order: MaybeUninit<QudaDiracFieldOrder>,
    /// It must be the CPU.
    pub input_location: MaybeUninit<QudaFieldLocation>,
    /// It must be the CPU.
    pub output_location: MaybeUninit<QudaFieldLocation>,
    /// The tolerance of the true residual.
    pub tol: f64,
    /// Whether that is relative.
    pub residual_type: MaybeUninit<QudaResidualType>,
    /// The limit of iterations, if `inv_type` is CG. That for another method does not bind.
    pub maxiter: c_int,
    /// The method that `maxiter` is meant for.
    pub inv_type: MaybeUninit<QudaInverterType>,
    pub inv_type_precondition: MaybeUninit<QudaInverterType>,
    /// The sources of invertMultiSrcQuda.
    pub num_src: c_int,
    /// The shifts of invertMultiShiftQuda.
    pub num_offset: c_int,
    /// What each adds to `S† S`.
    pub offset: [f64; QUDA_MAX_MULTI_SHIFT],
    /// The tolerance of each.
    pub tol_offset: [f64; QUDA_MAX_MULTI_SHIFT],
    /// What a doublet's force is divided by.
    pub evmax: f64,
    /// Unless it is silent, each solve prints a line.
    pub verbosity: MaybeUninit<QudaVerbosity>,
    /// A result: the iterations. It is `maxiter` if the solve failed, and otherwise less.
    pub iter: c_int,
    /// A result: the time of the call.
    pub secs: f64,
    /// A result, which is 0.
    pub gflops: f64,
    pub preconditioner: *mut c_void,
    pub Ls: c_int,
    pub solve_type: MaybeUninit<QudaSolveType>,
    pub solver_normalization: MaybeUninit<QudaSolverNormalization>,
    pub preserve_source: MaybeUninit<QudaPreserveSource>,
    pub cuda_prec: MaybeUninit<QudaPrecision>,
    pub cuda_prec_sloppy: MaybeUninit<QudaPrecision>,
    pub cuda_prec_refinement_sloppy: MaybeUninit<QudaPrecision>,
    pub cuda_prec_precondition: MaybeUninit<QudaPrecision>,
    pub cuda_prec_eigensolver: MaybeUninit<QudaPrecision>,
    pub clover_cuda_prec: MaybeUninit<QudaPrecision>,
    pub clover_cuda_prec_sloppy: MaybeUninit<QudaPrecision>,
    pub clover_cuda_prec_refinement_sloppy: MaybeUninit<QudaPrecision>,
    pub clover_cuda_prec_precondition: MaybeUninit<QudaPrecision>,
    pub clover_cuda_prec_eigensolver: MaybeUninit<QudaPrecision>,
    pub clover_cpu_prec: MaybeUninit<QudaPrecision>,
    pub chrono_precision: MaybeUninit<QudaPrecision>,
    pub clover_location: MaybeUninit<QudaFieldLocation>,
    pub clover_order: MaybeUninit<QudaCloverFieldOrder>,
    pub schwarz_type: MaybeUninit<QudaSchwarzType>,
    pub verbosity_precondition: MaybeUninit<QudaVerbosity>,
    pub compute_clover: c_int,
    pub compute_clover_inverse: c_int,
    pub return_clover: c_int,
    pub return_clover_inverse: c_int,
    pub gcrNkrylov: c_int,
    pub max_res_increase: c_int,
    pub max_res_increase_total: c_int,
    pub maxiter_precondition: c_int,
    pub pipeline: c_int,
    pub precondition_cycle: c_int,
    pub use_alternative_reliable: c_int,
    pub use_sloppy_partial_accumulator: c_int,
    pub tol_precondition: f64,
    pub tol_hq: f64,
    pub omega: f64,
    pub reliable_delta: f64,
    pub reliable_delta_refinement: f64,
}

/// A search for one end of the spectrum of `S† S`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaEigParam {
    /// The operator.
    pub invert_param: *mut QudaInvertParam,
    /// The end.
    pub spectrum: MaybeUninit<QudaEigSpectrumType>,
    /// The relative error.
    pub tol: f64,
    /// It must be 1.
    pub n_conv: c_int,
    /// It must be set.
    pub use_pc: QudaBoolean,
    /// It must be set.
    pub use_norm_op: QudaBoolean,
    /// It must be clear.
    pub compute_svd: QudaBoolean,
    /// It must be clear.
    pub compute_gamma5: QudaBoolean,
    pub eig_type: MaybeUninit<QudaEigType>,
    pub cuda_prec_ritz: MaybeUninit<QudaPrecision>,
    pub n_ev: c_int,
    pub n_kr: c_int,
    pub n_ev_deflate: c_int,
    pub poly_deg: c_int,
    pub block_size: c_int,
    pub check_interval: c_int,
    pub max_restarts: c_int,
    pub a_min: f64,
    pub a_max: f64,
    pub qr_tol: f64,
    pub use_poly_acc: QudaBoolean,
    pub use_dagger: QudaBoolean,
    pub use_eigen_qr: QudaBoolean,
    pub require_convergence: QudaBoolean,
    pub vec_infile: [c_char; 256],
    pub vec_outfile: [c_char; 256],
    pub QUDA_logfile: [c_char; 512],
}

/// A multigrid. Ours has nothing to tune.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaMultigridParam {
    /// The operator that it is first set up for.
    pub invert_param: *mut QudaInvertParam,
    pub n_level: c_int,
    pub setup_type: MaybeUninit<QudaSetupType>,
    pub compute_null_vector: MaybeUninit<QudaComputeNullVector>,
    pub coarse_guess: QudaBoolean,
    pub preserve_deflation: QudaBoolean,
    pub generate_all_levels: QudaBoolean,
    pub run_verify: QudaBoolean,
    pub run_low_mode_check: QudaBoolean,
    pub run_oblique_proj_check: QudaBoolean,
    pub geo_block_size: [[c_int; QUDA_MAX_DIM]; QUDA_MAX_MG_LEVEL],
    pub eig_param: [*mut QudaEigParam; QUDA_MAX_MG_LEVEL],
    pub vec_infile: [[c_char; 256]; QUDA_MAX_MG_LEVEL],
    pub vec_outfile: [[c_char; 256]; QUDA_MAX_MG_LEVEL],
    pub spin_block_size: [c_int; QUDA_MAX_MG_LEVEL],
    pub n_vec: [c_int; QUDA_MAX_MG_LEVEL],
    pub n_vec_batch: [c_int; QUDA_MAX_MG_LEVEL],
    pub nu_pre: [c_int; QUDA_MAX_MG_LEVEL],
    pub nu_post: [c_int; QUDA_MAX_MG_LEVEL],
    pub num_setup_iter: [c_int; QUDA_MAX_MG_LEVEL],
    pub setup_maxiter: [c_int; QUDA_MAX_MG_LEVEL],
    pub setup_maxiter_refresh: [c_int; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_maxiter: [c_int; QUDA_MAX_MG_LEVEL],
    pub setup_ca_basis_size: [c_int; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_ca_basis_size: [c_int; QUDA_MAX_MG_LEVEL],
    pub smoother_schwarz_cycle: [c_int; QUDA_MAX_MG_LEVEL],
    pub mu_factor: [f64; QUDA_MAX_MG_LEVEL],
    pub omega: [f64; QUDA_MAX_MG_LEVEL],
    pub setup_tol: [f64; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_tol: [f64; QUDA_MAX_MG_LEVEL],
    pub smoother_tol: [f64; QUDA_MAX_MG_LEVEL],
    pub setup_ca_lambda_min: [f64; QUDA_MAX_MG_LEVEL],
    pub setup_ca_lambda_max: [f64; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_ca_lambda_min: [f64; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_ca_lambda_max: [f64; QUDA_MAX_MG_LEVEL],
    pub smoother_solver_ca_lambda_min: [f64; QUDA_MAX_MG_LEVEL],
    pub smoother_solver_ca_lambda_max: [f64; QUDA_MAX_MG_LEVEL],
    pub global_reduction: [QudaBoolean; QUDA_MAX_MG_LEVEL],
    pub use_eig_solver: [QudaBoolean; QUDA_MAX_MG_LEVEL],
    pub precision_null: [MaybeUninit<QudaPrecision>; QUDA_MAX_MG_LEVEL],
    pub smoother_halo_precision: [MaybeUninit<QudaPrecision>; QUDA_MAX_MG_LEVEL],
    pub location: [MaybeUninit<QudaFieldLocation>; QUDA_MAX_MG_LEVEL],
    pub setup_location: [MaybeUninit<QudaFieldLocation>; QUDA_MAX_MG_LEVEL],
    pub setup_inv_type: [MaybeUninit<QudaInverterType>; QUDA_MAX_MG_LEVEL],
    pub coarse_solver: [MaybeUninit<QudaInverterType>; QUDA_MAX_MG_LEVEL],
    pub smoother: [MaybeUninit<QudaInverterType>; QUDA_MAX_MG_LEVEL],
    pub setup_ca_basis: [MaybeUninit<QudaCABasis>; QUDA_MAX_MG_LEVEL],
    pub coarse_solver_ca_basis: [MaybeUninit<QudaCABasis>; QUDA_MAX_MG_LEVEL],
    pub smoother_solver_ca_basis: [MaybeUninit<QudaCABasis>; QUDA_MAX_MG_LEVEL],
    pub verbosity: [MaybeUninit<QudaVerbosity>; QUDA_MAX_MG_LEVEL],
    pub cycle_type: [MaybeUninit<QudaMultigridCycleType>; QUDA_MAX_MG_LEVEL],
    pub coarse_grid_solution_type: [MaybeUninit<QudaSolutionType>; QUDA_MAX_MG_LEVEL],
    pub smoother_solve_type: [MaybeUninit<QudaSolveType>; QUDA_MAX_MG_LEVEL],
    pub smoother_schwarz_type: [MaybeUninit<QudaSchwarzType>; QUDA_MAX_MG_LEVEL],
}

/// A gradient flow.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaGaugeSmearParam {
    /// It must be set.
    pub smear_type: MaybeUninit<QudaGaugeSmearType>,
    /// The step.
    pub epsilon: f64,
    /// The number of steps.
    pub n_steps: c_int,
    /// The steps from one measurement to the next.
    pub meas_interval: c_int,
}

/// One measurement during a flow. All its results are always given.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct QudaGaugeObservableParam {
    /// A result: the mean plaquette, and NaN for its parts in space and in time.
    pub plaquette: [f64; 3],
    /// A result: the clover's E, and NaN for its parts.
    pub energy: [f64; 3],
    /// A result: the topological charge.
    pub qcharge: f64,
    pub compute_plaquette: QudaBoolean,
    pub compute_qcharge: QudaBoolean,
    pub su_project: QudaBoolean,
}

/// One of the structs above.
trait Parameters: Sized {
    fn zeros() -> Self {
        // SAFETY: they hold only numbers, pointers and `MaybeUninit`.
        unsafe { mem::zeroed() }
    }
}

impl Parameters for QudaGaugeParam {}
impl Parameters for QudaInvertParam {}
impl Parameters for QudaEigParam {}
impl Parameters for QudaMultigridParam {}
impl Parameters for QudaGaugeSmearParam {}
impl Parameters for QudaGaugeObservableParam {}

#[unsafe(no_mangle)]
pub extern "C" fn newQudaGaugeParam() -> QudaGaugeParam {
    Parameters::zeros()
}

/// Its kappa, tol and evmax are NaN until they are set.
#[unsafe(no_mangle)]
pub extern "C" fn newQudaInvertParam() -> QudaInvertParam {
    QudaInvertParam { kappa: f64::NAN, tol: f64::NAN, evmax: f64::NAN, ..Parameters::zeros() }
}

#[unsafe(no_mangle)]
pub extern "C" fn newQudaEigParam() -> QudaEigParam {
    Parameters::zeros()
}

#[unsafe(no_mangle)]
pub extern "C" fn newQudaMultigridParam() -> QudaMultigridParam {
    Parameters::zeros()
}

#[unsafe(no_mangle)]
pub extern "C" fn newQudaGaugeSmearParam() -> QudaGaugeSmearParam {
    QudaGaugeSmearParam { meas_interval: 1, ..Parameters::zeros() }
}

#[unsafe(no_mangle)]
pub extern "C" fn newQudaGaugeObservableParam() -> QudaGaugeObservableParam {
    Parameters::zeros()
}

/// It prints nothing.
#[unsafe(no_mangle)]
pub extern "C" fn printQudaGaugeParam(_param: *mut QudaGaugeParam) {}

/// It prints nothing.
#[unsafe(no_mangle)]
pub extern "C" fn printQudaInvertParam(_param: *mut QudaInvertParam) {}

/// It prints nothing.
#[unsafe(no_mangle)]
pub extern "C" fn printQudaMultigridParam(_param: *mut QudaMultigridParam) {}

/// It prints nothing.
#[unsafe(no_mangle)]
pub extern "C" fn printQudaEigParam(_param: *mut QudaEigParam) {}
