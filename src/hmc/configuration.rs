//! The links of a trajectory, with the Dirac operators that follow them.

use std::{mem, time::Duration};

use crate::{
    base::{
        error::Result,
        report::Solver,
        sites::{Parity, Sites},
    },
    dirac::{
        handle::{Dirac, Parameters},
        operator::Operator,
    },
    field::{gauge::GaugeField, spinor::SpinorField},
    gauge::evolving_gauge::EvolvingGauge,
    hmc::guesses::Guesses,
    krylov::{options::SolveOptions, spectrum::Spectrum},
    lattice::handle::Lattice,
    solver::{
        inverter::Inverter,
        request::{Equations, Shift, System},
    },
};

pub(super) type Spinor = SpinorField<f64>;

/// The most shifts that a multigrid takes together. Each needs 2 kB for a site, and more gain under 5 %.
const SHIFTS_TOGETHER: usize = 3;

/// The couplings of S, the [Schur operator](Operator::Schur) of the odd sites. Its boundary is that of
/// the lattice's convention.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Quark {
    /// Without a clover term, csw is 0.
    pub parameters: Parameters,
    /// Hasenbusch's rho, in the units of mu.
    pub rho: f64,
    /// The epsilon of a [doublet](Dirac::set_epsilon).
    pub epsilon: Option<f64>,
}

impl Quark {
    /// One flavour, without rho.
    pub const fn new(parameters: Parameters) -> Self {
        Self { parameters, rho: 0.0, epsilon: None }
    }

    /// A non-degenerate doublet.
    pub const fn doublet(parameters: Parameters, epsilon: f64) -> Self {
        Self { parameters, rho: 0.0, epsilon: Some(epsilon) }
    }

    /// This quark with another rho.
    #[must_use]
    pub const fn with_rho(self, rho: f64) -> Self {
        Self { rho, ..self }
    }

    /// A field of zeros on which S acts.
    pub fn spinor(self, lattice: &Lattice) -> Result<SpinorField<f64>> {
        Spinor::zeros(lattice, Sites::Odd.batch(if self.epsilon.is_some() { 2 } else { 1 }))
    }
}

/// What solves have cost.
#[derive(Clone, Copy, Default)]
pub(super) struct SolveCost {
    pub(super) iterations: u64,
    pub(super) elapsed: Duration,
    pub(super) setup_time: Duration,
}

/// The links as they are now, and S on them for any [`Quark`].
///
/// All quarks of one kappa and csw share a clover term, the solver's memory and one multigrid. Each
/// solve takes CG or the multigrid, unless its options name one. A solve that
/// [stalls at rounding](crate::Error::is_stall_at_rounding) counts as converged.
///
/// Solves start from zero, but in a force-gradient step. Its first force only displaces the links a
/// little, so those solves stop up to three digits early. Each is the guess for the same solve of the
/// second force.
pub struct Configuration {
    pub(super) links: EvolvingGauge,
    pub(super) guesses: Guesses,
    operators: Vec<Dirac<f64>>,
    cost: SolveCost,
}

impl Configuration {
    /// One that starts from a copy of `gauge`, as [`EvolvingGauge::new`] does.
    pub fn new(gauge: &GaugeField<f64>) -> Result<Self> {
        let links = EvolvingGauge::new(gauge)?;
        Ok(Self {
            links,
            guesses: Guesses::None,
            operators: Vec::new(),
            cost: SolveCost::default(),
        })
    }

    /// The links.
    pub fn links(&self) -> &EvolvingGauge {
        &self.links
    }

    /// The operator of `quark` on the links as they are now.
    pub fn dirac(&mut self, quark: Quark) -> Result<&mut Dirac<f64>> {
        let Parameters { kappa, mu, csw } = quark.parameters;
        let gauge = self.links.gauge();
        let known =
            self.operators.iter().position(|it| (it.kappa(), it.csw()) == (kappa, Some(csw)));
        let place = known.unwrap_or(self.operators.len());
        if known.is_none() {
            self.operators.push(Dirac::new(&gauge, quark.parameters)?);
        }
        let dirac = &mut self.operators[place];
        if !dirac.gauge().is_clone_of(&gauge) {
            dirac.set_gauge(&gauge)?;
        }
        dirac.set_mu(mu)?;
        dirac.set_epsilon(quark.epsilon)?;
        Ok(dirac)
    }

    /// `S x`.
    pub fn apply(&mut self, quark: Quark, x: &Spinor) -> Result<SpinorField<f64>> {
        let mut product = x.zeros_like()?;
        self.dirac(quark)?.apply(Operator::Schur { rho: quark.rho }, x, &mut product)?;
        Ok(product)
    }

    /// `S† x`.
    pub fn apply_adjoint(&mut self, quark: Quark, x: &Spinor) -> Result<SpinorField<f64>> {
        let mut product = x.zeros_like()?;
        self.dirac(quark)?.apply_adjoint(Operator::Schur { rho: quark.rho }, x, &mut product)?;
        Ok(product)
    }

    /// `S⁻† b`.
    pub fn solve_adjoint(
        &mut self,
        quark: Quark,
        b: &Spinor,
        options: SolveOptions,
    ) -> Result<SpinorField<f64>> {
        self.solve(quark, System::SchurAdjoint { rho: quark.rho }.into(), b, options)
    }

    /// `(S† S)⁻¹ b`.
    pub fn solve_normal(
        &mut self,
        quark: Quark,
        b: &Spinor,
        options: SolveOptions,
    ) -> Result<SpinorField<f64>> {
        self.solve(quark, System::Normal { rho: quark.rho }.into(), b, options)
    }

    /// `(S† S + shift)⁻¹ b` for each shift, as one batch.
    pub fn solve_shifted(
        &mut self,
        quark: Quark,
        shifts: &[f64],
        b: &Spinor,
        options: SolveOptions,
    ) -> Result<SpinorField<f64>> {
        let shifts = &Vec::from_iter(shifts.iter().copied().map(Shift::from));
        let options = options.with_batch(options.batch.or(Some(SHIFTS_TOGETHER)));
        self.solve(quark, Equations::Shifted { rho: quark.rho, shifts }, b, options)
    }

    /// The ends of the spectrum of `S† S`, to this relative error.
    pub fn spectrum(&mut self, quark: Quark, tolerance: f64) -> Result<Spectrum> {
        let options = SolveOptions::new(tolerance).with_solver(Solver::Auto);
        Inverter::new(self.dirac(quark)?, &options).spectrum(Parity::Odd, quark.rho)
    }

    fn solve(
        &mut self,
        quark: Quark,
        equations: Equations<'_>,
        b: &Spinor,
        options: SolveOptions,
    ) -> Result<Spinor> {
        let options = options.with_solver(options.solver.unwrap_or(Solver::Auto));
        let options = options.with_tolerance(options.tolerance * self.guesses.looseness());
        let shape = b.shape().sites.batch(b.shape().sources * equations.count());
        let guess = self.guesses.take(shape);
        let options = options.with_initial_guess(guess.is_some());
        let mut x = guess.map_or_else(|| Spinor::zeros(b.lattice(), shape), Ok)?;
        let dirac = self.dirac(quark)?;
        let outcome = Inverter::new(dirac, &options).solve(equations, b, &mut x);
        // A trajectory recycles its memory, so the forces can have that of the solves at no cost.
        dirac.free_vectors();
        let report = outcome.or_else(|error| match error.unconverged() {
            Some((report, _)) if error.is_stall_at_rounding(&options, &[], b, &x)? => {
                Ok(report.clone())
            }
            _ => Err(error),
        })?;
        self.guesses.keep(&x)?;
        self.cost.iterations += report.iterations;
        self.cost.elapsed += report.elapsed;
        self.cost.setup_time += report.setup_time;
        Ok(x)
    }

    /// The cost of the solves since the last call.
    pub(super) fn take_cost(&mut self) -> SolveCost {
        mem::take(&mut self.cost)
    }

    /// Drops the operators, and with them all that the solver has learnt.
    pub(super) fn forget_operators(&mut self) {
        self.operators.clear();
    }
}
