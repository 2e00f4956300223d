//! The monomials of a pair of light quarks. η is Gaussian, with the weight `exp(-|η|²)`.

use crate::{
    base::{error::Result, sites::Sites},
    field::spinor::SpinorField,
    hmc::{
        configuration::{Configuration, Quark, Spinor},
        monomial::{Force, Monomial, Tolerances},
    },
    lattice::handle::Lattice,
};

/// An η of the shape of `phi`.
pub(super) fn gaussian_like(phi: &Spinor, seed: u64) -> Result<Spinor> {
    let mut eta = phi.zeros_like()?;
    eta.set_gaussian(seed, 0)?;
    Ok(eta)
}

/// The weight `det S†S`, with the action `|S⁻† φ|²`. With a clover term, add its [`TraceLog`].
#[derive(Debug)]
pub struct Determinant {
    quark: Quark,
    tolerances: Tolerances,
    /// φ.
    pub pseudofermion: SpinorField<f64>,
}

impl Determinant {
    /// One whose φ is zero until its heatbath.
    pub fn new(lattice: &Lattice, quark: Quark, tolerances: Tolerances) -> Result<Self> {
        Ok(Self { quark, tolerances, pseudofermion: quark.spinor(lattice)? })
    }
}

impl Monomial for Determinant {
    /// `φ = S† η`.
    fn heatbath(&mut self, configuration: &mut Configuration, seed: u64) -> Result<f64> {
        let eta = gaussian_like(&self.pseudofermion, seed)?;
        self.pseudofermion = configuration.apply_adjoint(self.quark, &eta)?;
        eta.norm_squared()
    }

    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        let options = self.tolerances.for_action();
        configuration.solve_adjoint(self.quark, &self.pseudofermion, options)?.norm_squared()
    }

    /// The force of `-|S X|²`, at `X = (S†S)⁻¹ φ`.
    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
        let Self { quark, tolerances, ref pseudofermion } = *self;
        let x = configuration.solve_normal(quark, pseudofermion, tolerances.for_force())?;
        force.fermions.add_norm(configuration.dirac(quark)?, quark.rho, &[-1.0], &x)
    }
}

/// Hasenbusch's weight `|det S₁ / det S₂|²`, with the action `|S₁⁻† S₂† φ|²`. S₁ is the lighter.
#[derive(Debug)]
pub struct DeterminantRatio {
    light: Quark,
    heavy: Quark,
    tolerances: Tolerances,
    /// φ.
    pub pseudofermion: SpinorField<f64>,
}

impl DeterminantRatio {
    /// One whose φ is zero until its heatbath. Its force is cheapest if the quarks differ in rho alone.
    pub fn new(
        lattice: &Lattice,
        light: Quark,
        heavy: Quark,
        tolerances: Tolerances,
    ) -> Result<Self> {
        Ok(Self { light, heavy, tolerances, pseudofermion: light.spinor(lattice)? })
    }
}

impl Monomial for DeterminantRatio {
    /// `φ = S₂⁻† S₁† η`.
    fn heatbath(&mut self, configuration: &mut Configuration, seed: u64) -> Result<f64> {
        let eta = gaussian_like(&self.pseudofermion, seed)?;
        let source = configuration.apply_adjoint(self.light, &eta)?;
        self.pseudofermion =
            configuration.solve_adjoint(self.heavy, &source, self.tolerances.for_action())?;
        eta.norm_squared()
    }

    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        let source = configuration.apply_adjoint(self.heavy, &self.pseudofermion)?;
        configuration
            .solve_adjoint(self.light, &source, self.tolerances.for_action())?
            .norm_squared()
    }

    /// The force of `2 Re <φ, S₂ X> - |S₁ X|²`, at `X = (S₁†S₁)⁻¹ S₂† φ`.
    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
        let Self { light, heavy, tolerances, pseudofermion: ref phi } = *self;
        let source = configuration.apply_adjoint(heavy, phi)?;
        let x = configuration.solve_normal(light, &source, tolerances.for_force())?;
        if light.with_rho(heavy.rho) == heavy {
            // Both operators change alike with the links, so the two terms are one.
            let mut y = configuration.apply(light, &x)?;
            y.axpy(-1.0, phi)?;
            return force.fermions.add_bilinear(configuration.dirac(light)?, &[-2.0], &y, &x);
        }
        force.fermions.add_norm(configuration.dirac(light)?, light.rho, &[-1.0], &x)?;
        force.fermions.add_bilinear(configuration.dirac(heavy)?, &[2.0], phi, &x)
    }
}

/// The weight of the even sites, which S leaves out: `det T†T` for a pair of quarks, and `det T` for a
/// doublet. Without a clover term it is constant.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TraceLog(pub Quark);

impl Monomial for TraceLog {
    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        Ok(-configuration.dirac(self.0)?.log_det(Sites::Even)?)
    }

    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
        force.fermions.add_log_det(configuration.dirac(self.0)?, -1.0, Sites::Even)
    }
}
