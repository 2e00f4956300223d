//! The operator that a `QudaInvertParam` describes.

use twisted_clover::{Parity, Sites, System};

use crate::{
    constants::{
        QudaDagType::*, QudaDslashType::*, QudaMassNormalization::*, QudaMatPCType::*,
        QudaSolutionType::*, QudaTwistFlavorType::*,
    },
    failure::{Failure, Outcome},
    member::{meaning, require, require_choice, set},
    parameters::QudaInvertParam,
};

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Couplings {
    pub(crate) kappa: f64,
    pub(crate) csw: f64,
    pub(crate) mu: f64,
    pub(crate) rho: f64,
    /// None for one flavour.
    pub(crate) epsilon: Option<f64>,
}

impl Couplings {
    pub(crate) fn new(param: &QudaInvertParam) -> Outcome<Self> {
        require_choice("mass_normalization", param.mass_normalization, QUDA_KAPPA_NORMALIZATION)?;
        require("clover_rho", param.clover_rho, 0.0)?;
        let operators = [
            (QUDA_WILSON_DSLASH, (false, false)),
            (QUDA_CLOVER_WILSON_DSLASH, (false, true)),
            (QUDA_TWISTED_MASS_DSLASH, (true, false)),
            (QUDA_TWISTED_CLOVER_DSLASH, (true, true)),
        ];
        let (is_twisted, has_clover) = meaning("dslash_type", param.dslash_type, &operators)?;
        let flavours = [(QUDA_TWIST_SINGLET, false), (QUDA_TWIST_NONDEG_DOUBLET, true)];
        let is_doublet = is_twisted && meaning("twist_flavor", param.twist_flavor, &flavours)?;
        let kappa = set("kappa", param.kappa).map_err(|unset| {
            if is_doublet { Failure::Other(format!("{unset}. {UNSET_KAPPA}")) } else { unset }
        })?;
        let csw =
            if param.clover_coeff == 0.0 { param.clover_csw } else { param.clover_coeff / kappa };
        Ok(Self {
            kappa,
            csw: if has_clover { csw } else { 0.0 },
            mu: if is_twisted { param.mu } else { 0.0 },
            rho: if is_twisted && has_clover { param.tm_rho } else { 0.0 },
            epsilon: is_doublet.then_some(param.epsilon),
        })
    }

    pub(crate) fn flavours(self) -> usize {
        1 + usize::from(self.epsilon.is_some())
    }

    /// The couplings of `γ5 M† γ5`, and of `γ5 S† γ5`.
    pub(crate) fn reflected(self) -> Self {
        Self { mu: -self.mu, rho: -self.rho, ..self }
    }
}

const UNSET_KAPPA: &str = "tmLQCD's inversion of a doublet leaves it to an earlier solve: put an operator \
    of one flavour with the same kappa first";

/// M, S or `S† S`. With `dagger` it is one of them between two γ5.
#[derive(Clone, Copy)]
pub(crate) struct Matrix {
    /// They are already reflected if the matrix is.
    pub(crate) couplings: Couplings,
    pub(crate) system: System,
    pub(crate) sites: Sites,
    pub(crate) is_reflected: bool,
}

impl Matrix {
    pub(crate) fn new(param: &QudaInvertParam) -> Outcome<Self> {
        let given = Couplings::new(param)?;
        let is_reflected =
            meaning("dagger", param.dagger, &[(QUDA_DAG_NO, false), (QUDA_DAG_YES, true)])?;
        let couplings = if is_reflected { given.reflected() } else { given };
        let rho = couplings.rho;
        let systems = [
            (QUDA_MAT_SOLUTION, System::Dirac),
            (QUDA_MATPC_SOLUTION, System::Schur { rho }),
            (QUDA_MATPCDAG_MATPC_SOLUTION, System::Normal { rho }),
        ];
        let system = meaning("solution_type", param.solution_type, &systems)?;
        let sites = if system == System::Dirac { Sites::All } else { parity(param)?.into() };
        Ok(Self { couplings, system, sites, is_reflected })
    }
}

/// The parity of S.
pub(crate) fn parity(param: &QudaInvertParam) -> Outcome<Parity> {
    let forms = [
        (QUDA_MATPC_ODD_ODD_ASYMMETRIC, Parity::Odd),
        (QUDA_MATPC_EVEN_EVEN_ASYMMETRIC, Parity::Even),
    ];
    meaning("matpc_type", param.matpc_type, &forms)
}
