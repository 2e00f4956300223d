//! QUDA's constants. An enum has a value of 0 only where a new struct may start with that.

#![allow(missing_docs, reason = "QUDA documents its names")]

use std::ffi::c_int;

use strum::VariantArray;

/// The release of QUDA whose interface this follows.
pub const QUDA_VERSION_MAJOR: c_int = 1;
pub const QUDA_VERSION_MINOR: c_int = 1;
pub const QUDA_VERSION_SUBMINOR: c_int = 0;

pub const QUDA_MAX_DIM: usize = 6;
pub const QUDA_MAX_MG_LEVEL: usize = 5;
pub const QUDA_MAX_MULTI_SHIFT: usize = 32;

pub type QudaBoolean = c_int;
pub const QUDA_BOOLEAN_FALSE: QudaBoolean = 0;
pub const QUDA_BOOLEAN_TRUE: QudaBoolean = 1;
pub const QUDA_BOOLEAN_NO: QudaBoolean = 0;
pub const QUDA_BOOLEAN_YES: QudaBoolean = 1;

/// How much is printed, from the least up.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaVerbosity {
    QUDA_SILENT,
    QUDA_SUMMARIZE,
    QUDA_VERBOSE,
    QUDA_DEBUG_VERBOSE,
}

/// The bytes of a real.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaPrecision {
    QUDA_INVALID_PRECISION = 0,
    QUDA_HALF_PRECISION = 2,
    QUDA_SINGLE_PRECISION = 4,
    QUDA_DOUBLE_PRECISION = 8,
}

/// The method whose iterations `maxiter` counts.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaInverterType {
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
}

/// Which of mu and the clover term the operator has.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaDslashType {
    QUDA_WILSON_DSLASH = 1,
    QUDA_CLOVER_WILSON_DSLASH,
    QUDA_TWISTED_MASS_DSLASH,
    QUDA_TWISTED_CLOVER_DSLASH,
}

/// The flavours of a twisted operator.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaTwistFlavorType {
    QUDA_TWIST_NO,
    QUDA_TWIST_SINGLET,
    QUDA_TWIST_NONDEG_DOUBLET,
}

/// M on all sites, or S or `S† S` on one parity.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaSolutionType {
    QUDA_MAT_SOLUTION = 1,
    QUDA_MATPC_SOLUTION,
    QUDA_MATPCDAG_MATPC_SOLUTION,
}

/// The parity and the form of S.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaMatPCType {
    QUDA_MATPC_INVALID,
    QUDA_MATPC_EVEN_EVEN,
    QUDA_MATPC_ODD_ODD,
    QUDA_MATPC_EVEN_EVEN_ASYMMETRIC,
    QUDA_MATPC_ODD_ODD_ASYMMETRIC,
}

/// Whether the operator is replaced by its adjoint.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaDagType {
    QUDA_DAG_NO,
    QUDA_DAG_YES,
}

/// The gamma basis of host spinors.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaGammaBasis {
    QUDA_DEGRAND_ROSSI_GAMMA_BASIS = 1,
    QUDA_CHIRAL_GAMMA_BASIS,
}

/// What a tolerance bounds.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaResidualType {
    QUDA_L2_RELATIVE_RESIDUAL,
    QUDA_L2_ABSOLUTE_RESIDUAL,
}

/// The factor of the operator.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaMassNormalization {
    QUDA_KAPPA_NORMALIZATION = 1,
    QUDA_MASS_NORMALIZATION,
}

/// Whether the last time links carry a sign.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaTboundary {
    QUDA_PERIODIC_T = 1,
    QUDA_ANTI_PERIODIC_T,
}

/// The resident links, or those after smearing.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaLinkType {
    QUDA_WILSON_LINKS = 1,
    QUDA_SMEARED_LINKS,
}

/// Where a caller's array lies.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaFieldLocation {
    QUDA_CPU_FIELD_LOCATION,
    QUDA_CUDA_FIELD_LOCATION,
}

/// An array of links for each direction, with the even sites first.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaGaugeFieldOrder {
    QUDA_QDP_GAUGE_ORDER = 1,
}

/// Spinors as `[parity][flavour][site][spin][colour]`.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaDiracFieldOrder {
    QUDA_DIRAC_ORDER = 1,
}

/// The smallest or the largest real part, modulus or imaginary part.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaEigSpectrumType {
    QUDA_SPECTRUM_SR_EIG = 1,
    QUDA_SPECTRUM_LR_EIG,
    QUDA_SPECTRUM_SM_EIG,
    QUDA_SPECTRUM_LM_EIG,
    QUDA_SPECTRUM_SI_EIG,
    QUDA_SPECTRUM_LI_EIG,
}

/// The flow.
#[repr(C)]
#[derive(Clone, Copy, Debug, PartialEq, VariantArray)]
pub enum QudaGaugeSmearType {
    QUDA_GAUGE_SMEAR_WILSON_FLOW = 1,
}

// The others only steer QUDA's methods.

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaSolveType {
    QUDA_DIRECT_SOLVE = 1,
    QUDA_DIRECT_PC_SOLVE,
    QUDA_NORMOP_SOLVE,
    QUDA_NORMOP_PC_SOLVE,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaSolverNormalization {
    QUDA_DEFAULT_NORMALIZATION,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaReconstructType {
    QUDA_RECONSTRUCT_12 = 12,
    QUDA_RECONSTRUCT_NO = 18,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaCloverFieldOrder {
    QUDA_PACKED_CLOVER_ORDER = 1,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaGaugeFixed {
    QUDA_GAUGE_FIXED_NO,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaPreserveSource {
    QUDA_PRESERVE_SOURCE_YES = 1,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaSchwarzType {
    QUDA_INVALID_SCHWARZ,
    QUDA_ADDITIVE_SCHWARZ,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaCABasis {
    QUDA_POWER_BASIS,
    QUDA_CHEBYSHEV_BASIS,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaMultigridCycleType {
    QUDA_MG_CYCLE_RECURSIVE = 1,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaSetupType {
    QUDA_NULL_VECTOR_SETUP = 1,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaComputeNullVector {
    QUDA_COMPUTE_NULL_VECTOR_YES = 1,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub enum QudaEigType {
    QUDA_EIG_TR_LANCZOS,
    QUDA_EIG_BLK_TR_LANCZOS,
    QUDA_EIG_IR_ARNOLDI,
}
