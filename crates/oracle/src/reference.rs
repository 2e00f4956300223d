//! Numbers that QUDA (develop, October 2024) and tmLQCD 6.1.0 computed, and the fields they were given.
//!
//! A Schur operator here has no rho unless it says so, and its result is zero on the other parity.

use num_complex::Complex64;

use crate::measure::{inner_product, norm, norm_squared};
use crate::{Basis, Boundary, Extents, Parameters, gauge, spinor};

/// The lattice.
pub const EXTENTS: Extents = [4, 6, 8, 10];
/// The operator as QUDA had it, with a = 0.025. For tmLQCD's see [`tmlqcd::PARAMETERS`].
pub const PARAMETERS: Parameters = Parameters {
    kappa: 0.125,
    mu: 0.1,
    csw: 1.5,
    boundary: Boundary::Antiperiodic,
    basis: Basis::DeGrandRossi,
};

/// The [`Fingerprint::error`] that an operator in f64 stays under.
pub const TOLERANCE: f64 = 1e-13;
/// The [`Fingerprint::error`] that a solution stays under.
pub const SOLUTION_TOLERANCE: f64 = 1e-10;

/// The first three reals of [`psi`].
pub const PSI_BEGINS: [f64; 3] = [0.182379468396159, 0.498299367747649, 0.191276162800011];
/// The first three reals of [`links`].
pub const LINKS_BEGIN: [f64; 3] = [0.928494519845566, 0.15263325344636, 0.292498041607325];
/// The plaquette, from both programs.
pub const PLAQUETTE: f64 = 0.6391979048794684;
/// The sum of log det(C^2 + a^2) over the even sites, from both programs.
pub const LOG_DET_EVEN: f64 = -174.614711718599;
/// The sum of log det(C^2 + a^2) over the odd sites.
pub const LOG_DET_ODD: f64 = -175.235527060034;

/// The gauge field.
pub fn links() -> Vec<Complex64> {
    gauge(EXTENTS, 1, 0.35)
}

/// The spinor field that each operator was applied to.
pub fn psi() -> Vec<Complex64> {
    spinor(EXTENTS, 2)
}

/// The spinor field that each result was projected on.
pub fn chi() -> Vec<Complex64> {
    spinor(EXTENTS, 3)
}

/// Three numbers that stand for a whole spinor field.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fingerprint {
    /// The sum of the field's squared moduli.
    pub norm_squared: f64,
    /// The sum of conj([`chi`]) times the field.
    pub overlap: Complex64,
}

impl Fingerprint {
    const fn new(norm_squared: f64, re: f64, im: f64) -> Self {
        Self { norm_squared, overlap: Complex64::new(re, im) }
    }

    /// How far `field` is from having this fingerprint; NaN if it holds one.
    ///
    /// The error of the overlap counts relative to |chi| |field|, and is added in quadrature to the
    /// relative error of the squared norm.
    pub fn error(&self, field: &[Complex64]) -> f64 {
        self.error_against(&chi(), field)
    }

    /// The error of a fingerprint whose overlap is with another `chi`.
    pub fn error_against(&self, chi: &[Complex64], field: &[Complex64]) -> f64 {
        let overlap_error = (inner_product(chi, field) - self.overlap).norm();
        let norm_error = norm_squared(field) / self.norm_squared - 1.0;
        norm_error.hypot(overlap_error / (norm(chi) * self.norm_squared.sqrt()))
    }
}

/// From QUDA (develop, October 2024), with [`PARAMETERS`] unless they say otherwise.
pub mod quda {
    use super::Fingerprint;

    /// T psi.
    pub const TWIST: Fingerprint =
        Fingerprint::new(15626.30256246282, 31.24944080194141, -19.87204604115588);
    /// T^-1 psi.
    pub const TWIST_INVERSE: Fingerprint =
        Fingerprint::new(16160.01589717526, 5.788967601729574, -47.78350322637382);
    /// M psi, with periodic boundaries.
    pub const DIRAC_PERIODIC: Fingerprint =
        Fingerprint::new(19394.50780775021, 58.5638638044331, 11.39507825615509);
    /// M psi.
    pub const DIRAC: Fingerprint =
        Fingerprint::new(19390.56635509075, 48.10900281399172, -6.088889727712882);
    /// M^H psi.
    pub const DIRAC_ADJOINT: Fingerprint =
        Fingerprint::new(19436.79503728207, -7.784403716684238, 3.798763711065748);
    /// The asymmetric Schur operator on the even sites.
    pub const SCHUR_ASYMMETRIC_EVEN: Fingerprint =
        Fingerprint::new(8398.9171238631, -25.45503186690433, 1.098537923575353);
    /// The adjoint of the asymmetric Schur operator.
    pub const SCHUR_ASYMMETRIC_EVEN_ADJOINT: Fingerprint =
        Fingerprint::new(8406.865847441499, -14.31011798992691, -17.32086447189244);
    /// The symmetric Schur operator on the even sites.
    pub const SCHUR_SYMMETRIC_EVEN: Fingerprint =
        Fingerprint::new(8277.01978687591, -35.88461806033237, -9.88064780634194);
    /// The adjoint of the symmetric Schur operator.
    pub const SCHUR_SYMMETRIC_EVEN_ADJOINT: Fingerprint =
        Fingerprint::new(8279.048861732255, -17.95674094993292, -28.01811445997642);
    /// M^-1 psi.
    pub const SOLUTION: Fingerprint =
        Fingerprint::new(24285.91658229138, -46.2832130587941, -83.15291883545122);

    /// The first reals of the packed clover field.
    pub const PACKED_CLOVER_BEGINS: [f64; 8] = [
        1.01429839522545,
        1.0309853234254,
        0.989571206139311,
        0.985701604774548,
        0.969014676574597,
        1.01042879386069,
        -0.0155879842255924,
        -0.0886216849595298,
    ];
    /// The seed of the [`noise`](crate::noise) that the packed fields were multiplied with.
    pub const PACKED_NOISE_SEED: u64 = 4;
    /// The dot product of the packed clover field with that noise.
    pub const PACKED_CLOVER_DOT_NOISE: f64 = 60.33985137761388;
    /// The dot product of the packed field of (C^2 + a^2)^-1 with that noise.
    pub const PACKED_INVERSE_DOT_NOISE: f64 = 24.38620809205589;
}

/// From tmLQCD 6.1.0, with [`tmlqcd::PARAMETERS`] unless they say otherwise.
pub mod tmlqcd {
    use super::{Basis, Boundary, Fingerprint, Parameters};

    /// The operator as tmLQCD had it. Psi, chi and mu are the same numbers, taken in its own basis.
    pub const PARAMETERS: Parameters = Parameters {
        boundary: Boundary::Theta([0.0, 0.0, 0.0, 1.0]),
        basis: Basis::Tmlqcd,
        ..super::PARAMETERS
    };

    /// T psi.
    pub const TWIST: Fingerprint =
        Fingerprint::new(15611.41920865359, 30.56622618354097, -44.77763757030563);
    /// T^-1 psi.
    pub const TWIST_INVERSE: Fingerprint =
        Fingerprint::new(16180.4116092555, 2.260260726523532, -22.68575393531201);
    /// T^H psi.
    pub const TWIST_ADJOINT: Fingerprint =
        Fingerprint::new(15611.41920865359, 25.78485692850995, -46.48097475534501);
    /// C^-1 psi.
    pub const CLOVER_INVERSE: Fingerprint =
        Fingerprint::new(16191.76271624492, 4.624174167789867, -21.68743160830248);
    /// kappa H psi.
    pub const KAPPA_HOP: Fingerprint =
        Fingerprint::new(3886.737462860647, 45.78499166842283, 23.87804592093297);
    /// M psi, with periodic boundaries.
    pub const DIRAC_PERIODIC: Fingerprint =
        Fingerprint::new(19462.29561125782, -20.8608877026444, -65.93474128826816);
    /// M psi.
    pub const DIRAC: Fingerprint =
        Fingerprint::new(19463.14113859311, -15.21876548488172, -68.6556834912385);
    /// The asymmetric Schur operator on the odd sites.
    pub const SCHUR_ASYMMETRIC_ODD: Fingerprint =
        Fingerprint::new(8541.715780830931, 47.69119098451591, -22.39528765694448);
    /// M^-1 psi.
    pub const SOLUTION: Fingerprint =
        Fingerprint::new(24250.66292274431, -12.36217710339628, 6.430670743890452);

    /// The sum of log det C^2 over the even sites.
    pub const UNTWISTED_LOG_DET_EVEN: f64 = -182.16711453556;
    /// The sum of log det C^2 over the odd sites.
    pub const UNTWISTED_LOG_DET_ODD: f64 = -182.789331656973;
}

/// The operators of tmLQCD 6.1.0's hybrid Monte Carlo, by its names, with [`tmlqcd::PARAMETERS`].
/// S is the asymmetric Schur operator of the odd sites. Overlaps are with this module's `chi`.
pub mod tmlqcd_hmc {
    use super::{Complex64, EXTENTS, Fingerprint, spinor};

    /// Hasenbusch's shift, in the units of mu.
    pub const RHO: f64 = 0.3;
    /// The splitting of the doublet, in the units of mu.
    pub const EPSILON: f64 = 0.05;

    /// The doublet that each of its operators was applied to. Its up flavour is [`psi`](super::psi).
    pub fn doublet() -> Vec<Complex64> {
        [2, 3].map(|seed| spinor(EXTENTS, seed)).concat()
    }

    /// The spinor field that each result was projected on.
    pub fn chi() -> Vec<Complex64> {
        spinor(EXTENTS, 5)
    }

    /// S^H S psi, at -mu and -rho.
    pub const QSW_PM_PSI: Fingerprint =
        Fingerprint::new(10883.26119528614, -29.92439087587751, -20.87955788459784);
    /// Gamma5 S on the doublet.
    pub const QSW_NDPSI: [Fingerprint; 2] = [
        Fingerprint::new(8542.119978054592, 45.29822563898699, 55.3879167183841),
        Fingerprint::new(8369.482466511045, -18.07344356878898, 14.25853633167756),
    ];
    /// S^H S on the doublet, at -mu.
    pub const QSW_PM_NDPSI: [Fingerprint; 2] = [
        Fingerprint::new(10710.69668287449, -29.47186925525807, -19.05223513057627),
        Fingerprint::new(10401.8530608081, 25.10150738347283, -93.92227127096614),
    ];
    /// The action of the doublet's trace-log: minus the sum of log |det T| over the even sites.
    pub const DOUBLET_TRACE_LOG: f64 = 176.5023172079945;
    /// The action of CLOVERDET: psi^H (S^H S)^-1 psi, at -mu and -rho.
    pub const DETERMINANT_ACTION: f64 = 8830.626853023625;
    /// The action of NDCLOVERRAT on the doublet at -mu, with Zolotarev's three factors for 0.01 to 4.5.
    pub const RATIONAL_ACTION: f64 = 83633.44150874109;
    /// The lowest and the highest eigenvalue of the doublet's S^H S.
    pub const DOUBLET_SPECTRUM: [f64; 2] = [0.026022130251589, 1.995041444171963];
}

/// The monomials of tmLQCD 6.1.0, by its names, with the fields and parameters of [`tmlqcd_hmc`].
///
/// They are ours at -mu and -rho. The pseudofermion is the odd part of that module's doublet, or of
/// its up flavour; the ratio's is gamma5 times that.
pub mod tmlqcd_monomials {
    use crate::noise_at;

    /// Iwasaki's action has this coupling.
    pub const BETA: f64 = 1.726;
    /// The rho of the ratio's heavier operator.
    pub const HEAVY_RHO: f64 = 0.9;
    /// The shifts of Zolotarev's approximation of degree 3 on [0.01, 4.5].
    pub const SHIFTS: [f64; 3] = [1.671429887833594, 0.1089017790008744, 0.004600815176024664];

    /// The mu of the second set of parameters.
    pub const SECOND_MU: f64 = -0.1;
    /// The epsilon of the second set.
    pub const SECOND_EPSILON: f64 = 0.15;
    /// The phases of the second set.
    pub const SECOND_THETA: [f64; 4] = [0.3, -0.5, 0.7, 1.0];

    /// The [`Monomial::error`] that the library stays under.
    pub const TOLERANCE: f64 = 1e-11;

    /// An action, and two numbers that stand for its whole derivative.
    #[derive(Clone, Copy, Debug)]
    pub struct Monomial {
        action: f64,
        norm_squared: f64,
        /// With the noise of seed 6.
        overlap: f64,
    }

    impl Monomial {
        const fn new(action: f64, norm_squared: f64, overlap: f64) -> Self {
            Self { action, norm_squared, overlap }
        }

        /// The sum of the relative errors of all three. `derivative` has tmLQCD's eight reals for
        /// each link, in our order of links.
        pub fn error(&self, action: f64, derivative: &[f64]) -> f64 {
            let noise = (0..derivative.len()).map(|index| noise_at(6, index));
            let noise_squared: f64 = noise.clone().map(|it| it * it).sum();
            let overlap: f64 = noise.zip(derivative).map(|(noise, it)| noise * it).sum();
            let norm_squared: f64 = derivative.iter().map(|it| it * it).sum();
            (action / self.action - 1.0).abs()
                + (norm_squared / self.norm_squared - 1.0).abs()
                + (overlap - self.overlap).abs() / (noise_squared * self.norm_squared).sqrt()
        }
    }

    /// Iwasaki's action.
    pub const GAUGE: Monomial =
        Monomial::new(19749.62944822352, 813484.9213677128, 489.0975808394662);
    /// A determinant with rho. Only its force includes the trace-log.
    pub const CLOVERDET: Monomial =
        Monomial::new(8830.626853023625, 76418.81094642222, -127.7145463427015);
    /// The ratio of that to the one with [`HEAVY_RHO`].
    pub const CLOVERDETRATIO: Monomial =
        Monomial::new(8236.83103500581, 248.9486110510139, -7.57192835960591);
    /// The doublet's rational function, without its trace-log.
    pub const NDCLOVERRAT: Monomial =
        Monomial::new(83633.44150874109, 463460.2435233267, -50.95391708371832);
    /// The doublet's trace-log alone.
    pub const DOUBLET_TRACE_LOG: Monomial =
        Monomial::new(176.5023172079945, 141.8501212645853, -5.430455790283712);
    /// [`CLOVERDET`] with the second set of parameters.
    pub const SECOND_CLOVERDET: Monomial =
        Monomial::new(8817.99997291859, 64944.33743291173, -125.0786612404027);
    /// [`NDCLOVERRAT`] with the second set. Only its force includes the trace-log.
    pub const SECOND_NDCLOVERRAT: Monomial =
        Monomial::new(83378.39185001786, 435910.5080958668, -93.58437167760286);
}
