//! A term of the action.

use crate::{
    base::error::Result,
    field::momentum::MomentumField,
    gauge::action::GaugeAction,
    hmc::{configuration::Configuration, fermion_force::FermionForce},
    krylov::options::SolveOptions,
    lattice::handle::Lattice,
};

/// A term of the action, with any pseudofermion that it has.
///
/// ```
/// use twisted_clover::{hmc::*, *};
///
/// /// `|det T|²` on the odd sites too.
/// struct OddTraceLog(Quark);
///
/// impl Monomial for OddTraceLog {
///     fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
///         Ok(-configuration.dirac(self.0)?.log_det(Sites::Odd)?)
///     }
///
///     fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
///         force.fermions.add_log_det(configuration.dirac(self.0)?, -1.0, Sites::Odd)
///     }
/// }
/// ```
pub trait Monomial {
    /// Draws its pseudofermion, if it has one, and gives its action then. No other field has this `seed`.
    fn heatbath(&mut self, configuration: &mut Configuration, seed: u64) -> Result<f64> {
        let _ = seed;
        self.action(configuration)
    }

    /// Its action on these links.
    fn action(&mut self, configuration: &mut Configuration) -> Result<f64>;

    /// Adds its force on these links. One that adds none acts only in the accept step.
    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()>;
}

impl Monomial for GaugeAction {
    fn action(&mut self, configuration: &mut Configuration) -> Result<f64> {
        configuration.links().action(*self)
    }

    fn add_force(&mut self, configuration: &mut Configuration, force: &mut Force) -> Result<()> {
        force.field.add_gauge_force(1.0, configuration.links(), *self)
    }
}

/// The sum of the forces of some monomials.
#[derive(Debug)]
#[non_exhaustive]
pub struct Force {
    /// The terms that are on the links already.
    pub field: MomentumField,
    /// The quarks' terms, which go to the links together.
    pub fermions: FermionForce,
}

impl Force {
    /// An empty sum.
    pub fn new(lattice: &Lattice) -> Result<Self> {
        Ok(Self { field: MomentumField::zeros(lattice)?, fermions: FermionForce::new(lattice)? })
    }

    /// Empties it.
    pub fn clear(&mut self) -> Result<()> {
        self.fermions.clear();
        self.field.set_zero()
    }

    /// Takes the quarks' terms to the links, and gives the whole sum.
    pub fn total(&mut self) -> Result<&MomentumField> {
        self.field.add_fermion_force(1.0, &mut self.fermions)?;
        Ok(&self.field)
    }
}

/// A solve depends on the multigrid that earlier solves have left, and on rounding in 16 bits. So a
/// trajectory reverses only as well as its forces are solved, and rougher ones would bias the chain.
const ROUGHEST_FORCE: f64 = 1e-7;
/// The same for an absolute tolerance. A pseudofermion's norm is at least about 10.
const ROUGHEST_ABSOLUTE_FORCE: f64 = 1e-6;

/// The residuals at which a monomial's solves stop. It will not gain fields, so write it as a literal.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tolerances {
    /// For its heatbath and its action. By default 1e-11.
    pub action: f64,
    /// For its force. By default 1e-8. It is never looser than 1e-7, or 1e-6 if it is absolute.
    pub force: f64,
    /// Whether both bound the residual itself. By default they are relative to the source.
    pub is_absolute: bool,
}

impl Default for Tolerances {
    fn default() -> Self {
        Self { action: 1e-11, force: 1e-8, is_absolute: false }
    }
}

impl Tolerances {
    /// The options of a solve for a heatbath or an action.
    pub fn for_action(self) -> SolveOptions {
        // A pseudofermion fills every time slice, so no slice needs a tolerance of its own.
        let options = SolveOptions::new(self.action).with_slice_tolerance(Some(f64::INFINITY));
        options.with_absolute(self.is_absolute)
    }

    /// The options of a solve for a force.
    pub fn for_force(self) -> SolveOptions {
        let roughest = if self.is_absolute { ROUGHEST_ABSOLUTE_FORCE } else { ROUGHEST_FORCE };
        self.for_action().with_tolerance(self.force.clamp(0.0, roughest))
    }
}
