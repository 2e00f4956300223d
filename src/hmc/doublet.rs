//! The monomials of a doublet, whose weight is `det |Q|` with the Hermitian `Q = γ5 τ1 S`.
//!
//! Zolotarev's `A R(Q²)` approximates `|Q|⁻¹`. The weight is `1 / det R`, in one monomial or in several
//! that each take some factors of R, times the correction `det A |Q| R`.

use crate::{
    base::error::{Error, Result},
    field::spinor::SpinorField,
    hmc::{
        configuration::{Configuration, Quark, Spinor},
        determinants::gaussian_like,
        monomial::{Force, Monomial, Tolerances},
        zolotarev::{Rational, Zolotarev},
    },
    krylov::options::SolveOptions,
    lattice::handle::Lattice,
};

/// The weight `1 / det R(Q²)`, with the action `<φ, R(Q²) φ>`. With a clover term, add the doublet's
/// [`TraceLog`](super::TraceLog) once.
#[derive(Debug)]
pub struct RationalDeterminant {
    doublet: Quark,
    rational: Rational,
    tolerances: Tolerances,
    /// φ.
    pub pseudofermion: SpinorField<f64>,
}

impl RationalDeterminant {
    /// One whose φ is zero until its heatbath.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for one flavour.
    pub fn new(
        lattice: &Lattice,
        doublet: Quark,
        rational: Rational,
        tolerances: Tolerances,
    ) -> Result<Self> {
        Ok(Self { doublet, rational, tolerances, pseudofermion: doublet_spinor(lattice, doublet)? })
    }
}

impl Monomial for RationalDeterminant {
    /// `φ = η + Σ t_k (i Q + √z_k) (Q² + z_k)⁻¹ η`.
    fn heatbath(&mut self, configuration: &mut Configuration, seed: u64) -> Result<f64> {
        let (zeros, residues) = (self.rational.zeros(), self.rational.heatbath_residues());
        let eta = gaussian_like(&self.pseudofermion, seed)?;
        let x =
            configuration.solve_shifted(self.doublet, zeros, &eta, self.tolerances.for_action())?;

        let mut sum = eta.zeros_like()?;
        add_weighted(&mut sum, residues.iter().copied(), &x)?;
        let product = configuration.apply(self.doublet, &sum)?;
        let phi = &mut self.pseudofermion;
        phi.copy_from(&eta)?;
        phi.view_mut()
            .with_flavours(2)?
            .add_flavour_twist(1.0, product.view().with_flavours(2)?)?;
        add_weighted(phi, residues.iter().zip(zeros).map(|(t, z)| t * z.sqrt()), &x)?;
        eta.norm_squared()
    }

    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        let Self { doublet, ref rational, tolerances, pseudofermion: ref phi } = *self;
        let product =
            apply_rational(configuration, doublet, rational, phi, tolerances.for_action())?;
        Ok(phi.inner_product(&product)?.re)
    }

    /// The force of `-Σ r_k |S X_k|²`, at `X_k = (Q² + s_k)⁻¹ φ`.
    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
        let Self { doublet, ref rational, tolerances, pseudofermion: ref phi } = *self;
        let x =
            configuration.solve_shifted(doublet, rational.shifts(), phi, tolerances.for_force())?;
        let weights = Vec::from_iter(rational.residues().into_iter().map(|residue| -residue));
        force.fermions.add_norm(configuration.dirac(doublet)?, 0.0, &weights, &x)
    }
}

/// The weight `det (1 + E)^(1/2)` with `E = A² Q² R² - 1`, which makes up for the error of the fit. Its
/// action is `<φ, (1 + E)^(-1/2) φ>`, and it has no force.
///
/// Its binomial series end once the rest would change the action by less than the solves do. If they do
/// not end, its heatbath and its action give [`Error::OutsideRationalRange`].
#[derive(Debug)]
pub struct RationalCorrection {
    doublet: Quark,
    fit: Zolotarev,
    tolerances: Tolerances,
    /// φ.
    pub pseudofermion: SpinorField<f64>,
}

/// The most powers of E. Up to the largest error, the last is under the rounding of `f64`.
const MOST_POWERS: u32 = 24;
/// A power of E that is as small as the residual still needs these digits, or the next would not fall.
const LOOSEST_TOLERANCE: f64 = 1e-4;

impl RationalCorrection {
    /// The largest [error of the fit](Zolotarev::error_at) at any eigenvalue that it is sure to mend.
    pub const LARGEST_ERROR: f64 = 0.05;

    /// One whose φ is zero until its heatbath.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for one flavour.
    pub fn new(
        lattice: &Lattice,
        doublet: Quark,
        fit: Zolotarev,
        tolerances: Tolerances,
    ) -> Result<Self> {
        Ok(Self { doublet, fit, tolerances, pseudofermion: doublet_spinor(lattice, doublet)? })
    }

    /// `E x`, with solves to this absolute `residual`: so each higher power of E needs fewer digits.
    fn apply_e(
        &self,
        configuration: &mut Configuration,
        x: &Spinor,
        residual: f64,
    ) -> Result<Spinor> {
        let Self { doublet, fit: Zolotarev { normalisation, ref rational, .. }, .. } = *self;
        let loosest = (LOOSEST_TOLERANCE * x.norm_squared()?.sqrt()).max(f64::MIN_POSITIVE);
        let options =
            self.tolerances.for_action().with_tolerance(residual.min(loosest)).with_absolute(true);
        let mut product = apply_rational(configuration, doublet, rational, x, options)?;
        product = configuration.apply(doublet, &product)?;
        product = configuration.apply_adjoint(doublet, &product)?;
        product = apply_rational(configuration, doublet, rational, &product, options)?;
        product.axpby(-1.0, x, normalisation.powi(2))?;
        Ok(product)
    }

    /// The residual of the solves, and the error that the action may have, for a field of this norm.
    fn accuracy(&self, norm_squared: f64) -> (f64, f64) {
        let Tolerances { action, is_absolute, .. } = self.tolerances;
        let residual = action * if is_absolute { 1.0 } else { norm_squared.sqrt() };
        (residual, residual.max(f64::EPSILON * norm_squared))
    }
}

impl Monomial for RationalCorrection {
    /// `φ = (1 + E)^(1/4) η`.
    fn heatbath(&mut self, configuration: &mut Configuration, seed: u64) -> Result<f64> {
        let mut power = gaussian_like(&self.pseudofermion, seed)?;
        let action = power.norm_squared()?;
        let (residual, allowed_error) = self.accuracy(action);
        self.pseudofermion.copy_from(&power)?;
        let mut first_norm = None;
        for k in 1..=MOST_POWERS {
            power = self.apply_e(configuration, &power, residual)?;
            self.pseudofermion.axpy(binomial(0.25, k), &power)?;
            // The next term, with the coefficient c, changes the action by 2 c <E η, E^k η>.
            let norm = power.norm_squared()?.sqrt();
            let bound = 2.0 * binomial(0.25, k + 1).abs() * *first_norm.get_or_insert(norm) * norm;
            if bound <= allowed_error {
                return Ok(action);
            }
        }
        Err(Error::OutsideRationalRange)
    }

    /// Each `E^k φ` gives two terms: `<E^(k-1) φ, E^k φ>` and `|E^k φ|²`.
    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        let mut power = self.pseudofermion.try_clone()?;
        let mut action = power.norm_squared()?;
        let (residual, allowed_error) = self.accuracy(action);
        for k in 1..=MOST_POWERS {
            let next = self.apply_e(configuration, &power, residual)?;
            let even_term = binomial(-0.5, 2 * k) * next.norm_squared()?;
            action += binomial(-0.5, 2 * k - 1) * power.inner_product(&next)?.re + even_term;
            if even_term <= allowed_error {
                return Ok(action);
            }
            power = next;
        }
        Err(Error::OutsideRationalRange)
    }

    fn add_force(&mut self, _: &mut Configuration, _: &mut Force) -> Result<()> {
        Ok(())
    }
}

fn doublet_spinor(lattice: &Lattice, doublet: Quark) -> Result<Spinor> {
    doublet.epsilon.ok_or(Error::Unsupported("a rational monomial of one flavour"))?;
    doublet.spinor(lattice)
}

/// `R(Q²) x = x + Σ r_k (Q² + s_k)⁻¹ x`.
fn apply_rational(
    configuration: &mut Configuration,
    doublet: Quark,
    rational: &Rational,
    x: &Spinor,
    options: SolveOptions,
) -> Result<Spinor> {
    let solutions = configuration.solve_shifted(doublet, rational.shifts(), x, options)?;
    let mut product = x.try_clone()?;
    add_weighted(&mut product, rational.residues(), &solutions)?;
    Ok(product)
}

/// `sum += Σ w_k X_k`, for a batch of doublets.
fn add_weighted(
    sum: &mut Spinor,
    weights: impl IntoIterator<Item = f64>,
    batch: &Spinor,
) -> Result<()> {
    weights.into_iter().enumerate().try_for_each(|(k, weight)| {
        sum.view_mut().axpby(weight, batch.view().sources(2 * k..2 * k + 2)?, 1.0)
    })
}

/// The coefficient of `x^k` in `(1 + x)^exponent`.
fn binomial(exponent: f64, k: u32) -> f64 {
    (0..k).map(f64::from).map(|i| (exponent - i) / (i + 1.0)).product()
}
