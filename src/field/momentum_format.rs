//! How lattice codes store momenta and forces.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use twisted_clover_kernels::md::caller_momenta::MomentumPacking;

/// The reals that a caller keeps for each link of a [`MomentumField`](crate::MomentumField).
///
/// tmLQCD and openQCD scale momenta and forces differently, as their units of time are not ours. A
/// trajectory of length 1 has the length √2 here if it is tmLQCD's, and 1/√2 if it is openQCD's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum MomentumFormat {
    /// 18 reals: the whole matrix, row by row.
    Matrix,
    /// 10 reals, as in MILC and QUDA: X01, X02, X12; Im X00, Im X11, Im X22; 0.
    Milc,
    /// 8 reals, tmLQCD's `su3adj` of a momentum: the `c` in `√2 P = i Σ c_a λ_a`, with Gell-Mann's
    /// matrices.
    TmlqcdMomentum,
    /// tmLQCD's `su3adj` of `2 F`, which is what tmLQCD adds to its derivative.
    TmlqcdForce,
    /// 8 reals, openQCD's `su3_alg_dble` of `X = P / √2`: Im(X00 - X11) / 3, Im(X00 - X22) / 3; X01,
    /// X02, X12.
    OpenQcdMomentum,
    /// openQCD's `su3_alg_dble` of `X = F / 2`.
    OpenQcdForce,
}

impl MomentumFormat {
    /// 18, 10 or 8.
    pub const fn reals_per_link(self) -> usize {
        2 * self.packing().pairs()
    }

    pub(super) const fn packing(self) -> MomentumPacking {
        match self {
            Self::Matrix => MomentumPacking::Matrix,
            Self::Milc => MomentumPacking::Milc,
            Self::TmlqcdMomentum | Self::TmlqcdForce => MomentumPacking::GellMann,
            Self::OpenQcdMomentum | Self::OpenQcdForce => MomentumPacking::OpenQcd,
        }
    }

    /// What our matrix is multiplied by to give the caller's.
    pub(super) const fn factor(self) -> f64 {
        match self {
            Self::Matrix | Self::Milc => 1.0,
            Self::TmlqcdMomentum => SQRT_2,
            Self::TmlqcdForce => 2.0,
            Self::OpenQcdMomentum => FRAC_1_SQRT_2,
            Self::OpenQcdForce => 0.5,
        }
    }
}
