//! A whole convention, and that of each lattice code.

use std::sync::Arc;

use twisted_clover_kernels::{geometry::Geometry, layout::caller::LinkOrder, variant::Storage};
use twisted_clover_site::basis::{Basis, gamma5_sign};

use crate::base::{
    convention::{boundary::Boundary, clover_packing::CloverPacking, site_order::SiteOrder},
    error::{Result, require},
    precision::representable,
};

/// The overall factor of the operator, and the units of mu and rho.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Normalisation {
    /// `M = C + 2 i kappa mu γ5 - kappa H`.
    #[default]
    Kappa,
    /// The M of [`Self::Kappa`], with a mu and a rho that already include the factor 2 kappa, as in
    /// tmLQCD.
    KappaWithScaledMu,
    /// `D = M / (2 kappa)`. So are C, T and the asymmetric Schur operator divided by 2 kappa, and
    /// inverses and solutions multiplied by it. H and the symmetric Schur operator do not change.
    Mass,
}

/// Everything that differs between lattice codes. With a code's preset, a caller passes that code's
/// arrays and parameters, and gets what that code's operator gives.
///
/// The default is the order of files and of NumPy arrays: sites with x fastest, the links x, y, z, t
/// of each site together, the DeGrand-Rossi basis, kappa normalisation, antiperiodic in time.
///
/// ```
/// use twisted_clover::{Basis, Boundary, Convention};
///
/// let periodic_tmlqcd = Convention::tmlqcd().with_boundary(Boundary::PERIODIC);
/// let files_in_its_basis = Convention::default().with_basis(Basis::Tmlqcd);
/// assert_eq!(periodic_tmlqcd.basis, files_in_its_basis.basis);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Convention {
    /// The order of sites.
    pub site_order: SiteOrder,
    /// The order of links.
    pub link_order: LinkOrder,
    /// The gamma basis of spinors and clover terms, and so the sign of mu. In the UKQCD basis the
    /// clover blocks are DeGrand-Rossi's, as in QUDA.
    pub basis: Basis,
    /// The order within a clover term.
    pub clover_packing: CloverPacking,
    /// The factor of the operator.
    pub normalisation: Normalisation,
    /// The boundary condition that a new Dirac operator starts with.
    pub boundary: Boundary,
    /// Whether the caller's links include the phases of `boundary`. If so, import takes them off and
    /// export puts them back.
    pub links_carry_boundary: bool,
}

impl Default for Convention {
    fn default() -> Self {
        Self {
            site_order: SiteOrder::Lexicographic,
            link_order: LinkOrder::TimeLast,
            basis: Basis::DeGrandRossi,
            clover_packing: CloverPacking::Quda,
            normalisation: Normalisation::Kappa,
            boundary: Boundary::ANTIPERIODIC,
            links_carry_boundary: false,
        }
    }
}

impl Convention {
    /// QUDA's host fields in QDP link order and `QUDA_DIRAC_ORDER`, with the antiperiodic sign in
    /// the links.
    pub fn quda() -> Self {
        Self {
            site_order: SiteOrder::EvenOdd,
            link_order: LinkOrder::DirectionMajor,
            links_carry_boundary: true,
            ..Self::default()
        }
    }

    /// Chroma's default checkerboarded build, with the antiperiodic sign in the links.
    pub fn chroma() -> Self {
        Self {
            clover_packing: CloverPacking::Chroma,
            normalisation: Normalisation::Mass,
            ..Self::quda()
        }
    }

    /// tmLQCD, with theta = 1 in time. mu and rho are its `g_mu` and `g_mu3`, which include 2 kappa.
    pub fn tmlqcd() -> Self {
        Self {
            site_order: SiteOrder::ZFastest,
            link_order: LinkOrder::TimeFirst,
            basis: Basis::Tmlqcd,
            clover_packing: CloverPacking::Tmlqcd,
            normalisation: Normalisation::KappaWithScaledMu,
            boundary: Boundary::theta([0.0, 0.0, 0.0, 1.0]),
            links_carry_boundary: false,
        }
    }

    /// Grid's lexicographic arrays, antiperiodic in time.
    pub fn grid() -> Self {
        Self {
            clover_packing: CloverPacking::Grid,
            normalisation: Normalisation::Mass,
            ..Self::default()
        }
    }

    /// openQCD with its index table `ipt`, and the antiperiodic sign in the links.
    pub fn openqcd(ipt: impl Into<Arc<[u32]>>) -> Self {
        Self {
            site_order: SiteOrder::Table(ipt.into()),
            link_order: LinkOrder::AroundOddSites,
            basis: Basis::Tmlqcd,
            clover_packing: CloverPacking::OpenQcd,
            normalisation: Normalisation::Mass,
            boundary: Boundary::ANTIPERIODIC,
            links_carry_boundary: true,
        }
    }

    /// This convention with another gamma basis.
    #[must_use]
    pub fn with_basis(self, basis: Basis) -> Self {
        Self { basis, ..self }
    }

    /// This convention with another normalisation.
    #[must_use]
    pub fn with_normalisation(self, normalisation: Normalisation) -> Self {
        Self { normalisation, ..self }
    }

    /// This convention with another boundary condition.
    #[must_use]
    pub fn with_boundary(self, boundary: Boundary) -> Self {
        Self { boundary, ..self }
    }

    pub(crate) fn check(&self, geometry: &Geometry) -> Result<()> {
        self.boundary.check()?;
        self.site_order.check(geometry)
    }

    /// Whether the boundary is one that a preset has, and so may not be the caller's choice.
    pub(crate) fn has_preset_boundary(&self) -> bool {
        [Self::default().boundary, Self::tmlqcd().boundary].contains(&self.boundary)
    }

    /// What our γ5 is multiplied by to give the caller's.
    pub(crate) fn gamma5_sign(&self) -> f64 {
        gamma5_sign(self.basis)
    }

    /// Our `a` for the caller's mu or rho.
    pub(crate) fn twist(
        &self,
        storage: Storage,
        name: &'static str,
        kappa: f64,
        mu: f64,
    ) -> Result<f64> {
        let unit =
            if self.normalisation == Normalisation::KappaWithScaledMu { 1.0 } else { 2.0 * kappa };
        representable(storage, name, mu)?;
        representable(storage, "the twist 2 kappa mu", self.gamma5_sign() * unit * mu)
    }

    /// What our operator is multiplied by to give the caller's.
    pub(crate) fn factor(&self, storage: Storage, kappa: f64) -> Result<f64> {
        representable(storage, "kappa", kappa)?;
        if self.normalisation != Normalisation::Mass {
            return Ok(1.0);
        }
        require(kappa != 0.0, "kappa", kappa, "non-zero in mass normalisation")?;
        representable(storage, "1 / (2 kappa)", 0.5 / kappa)
    }
}

/// The hopping parameter for a bare mass: `1 / (8 + 2 mass)`.
pub fn kappa_from_mass(mass: f64) -> f64 {
    1.0 / (8.0 + 2.0 * mass)
}
