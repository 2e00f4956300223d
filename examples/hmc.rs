//! Hybrid Monte Carlo for two flavours of twisted-clover quarks, with one Hasenbusch ratio.
//!
//! The defaults are those of tmLQCD's sample on 4⁴ sites, whose plaquette is 0.57375(7). The second
//! command makes one trajectory with a light quark, on a GPU.
//!
//! ```sh
//! cargo run --release --example hmc -- --trajectories 4000 --seed 1
//! cargo xtask gpu run --release --example hmc -- --trajectories 1 --extents 32x32x32x64 --sweeps 200 \
//!     --quenched-beta 6.0 --beta 5.6 --kappa 0.135196 --csw 1.769 --mu 0.0038 --rho 0.1 --steps 96 \
//!     --multigrid
//! ```

#[path = "hmc/profile.rs"]
mod profile;
#[path = "hmc/statistics.rs"]
mod statistics;
#[cfg(test)]
#[path = "hmc/tests.rs"]
mod tests;

use std::{f64::consts::SQRT_2, num::NonZeroU32, process::ExitCode};

use clap::Parser;
use twisted_clover::*;

use profile::Profile;
use statistics::mean_and_error;

/// A trajectory that has the length 1 in tmLQCD.
const LENGTH: f64 = SQRT_2;
/// The steps of the gauge force between two fermion forces.
const GAUGE_STEPS: u32 = 2;
/// Omelyan, Mryglod and Folk's weight of the forces at both ends of a step.
const LAMBDA: f64 = 0.193_183_3;
/// Solves that start from zero keep a trajectory reversible, so those for a force may be rough.
const FOR_FORCE: SolveOptions = SolveOptions::new(1e-7);
const FOR_ACTION: SolveOptions = SolveOptions::new(1e-11);
const DEFAULT_DEVICE: &str = if cfg!(feature = "cuda") { "cuda" } else { "cpu" };

/// Hybrid Monte Carlo for two flavours. By default it runs tmLQCD's sample.
#[derive(Parser)]
struct Options {
    /// The averages leave out the first fifth of them, or the first 100
    #[arg(long, default_value = "100")]
    trajectories: NonZeroU32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value = "4x4x4x4")]
    extents: Extents,
    /// The coupling of Wilson's gauge action
    #[arg(long, default_value_t = 5.6)]
    beta: f64,
    #[arg(long, default_value_t = 0.138)]
    kappa: f64,
    #[arg(long, default_value_t = 1.0)]
    csw: f64,
    #[arg(long, default_value_t = 0.01 / (2.0 * 0.138))]
    mu: f64,
    /// Hasenbusch's rho, in the units of mu
    #[arg(long, default_value_t = 0.1 / (2.0 * 0.138))]
    rho: f64,
    /// The steps of the fermion force in a trajectory
    #[arg(long, default_value = "6")]
    steps: NonZeroU32,
    /// The sweeps of the heatbath that make the first links, without quarks
    #[arg(long, default_value_t = 20)]
    sweeps: u32,
    /// Their beta, by default the other. Quarks smooth the links, as a higher beta does without them
    #[arg(long)]
    quenched_beta: Option<f64>,
    /// Solve with a multigrid, where that is the quicker
    #[arg(long)]
    multigrid: bool,
    /// cpu, cuda or cuda:N
    #[arg(long, env = "TWISTED_CLOVER_DEVICE", default_value = DEFAULT_DEVICE)]
    device: String,
}

type Spinor = SpinorField<f64>;
type Step = fn(&mut Hmc, f64) -> Result<()>;

/// With S the Schur operator of the odd sites, and R the same with rho, the quarks' action is
/// `|R⁻† φ|² + |S⁻† R† χ|² - ln det T†T`, the last on the even sites.
struct Hmc {
    options: Options,
    links: EvolvingGauge,
    momenta: MomentumField,
    force: FermionForce,
    dirac: Dirac<f64>,
    multigrid: Option<Multigrid>,
    phi: Spinor,
    chi: Spinor,
    /// The source and the solution of a solve.
    b: Spinor,
    x: Spinor,
    random: fastrand::Rng,
    profile: Profile,
}

impl Hmc {
    fn new(options: Options) -> Result<Self> {
        let Options { seed, kappa, mu, csw, .. } = options;
        let lattice = Lattice::new(&options.device.parse()?, options.extents)?;
        let mut profile = Profile::new(lattice.device());
        let action = GaugeAction::wilson(options.quenched_beta.unwrap_or(options.beta));
        let mut quenched = Heatbath::cold(&lattice, action, seed)?;
        quenched.run(options.sweeps)?;
        let links = EvolvingGauge::new(&quenched.gauge()?)?;
        profile.lap("quenched start")?;

        let mut dirac = Dirac::new(&links.gauge(), Parameters { kappa, mu, csw })?;
        dirac.set_boundary(Boundary::theta([0.0, 0.0, 0.0, 1.0]))?;
        let multigrid = options.multigrid.then(|| Multigrid::new(&mut dirac)).transpose()?;
        profile.lap("set-up")?;
        Ok(Self {
            options,
            links,
            momenta: MomentumField::zeros(&lattice)?,
            force: FermionForce::new(&lattice)?,
            dirac,
            multigrid,
            phi: Spinor::zeros(&lattice, Sites::Odd)?,
            chi: Spinor::zeros(&lattice, Sites::Odd)?,
            b: Spinor::zeros(&lattice, Sites::Odd)?,
            x: Spinor::zeros(&lattice, Sites::Odd)?,
            random: fastrand::Rng::with_seed(seed),
            profile,
        })
    }

    /// Gives the change of the energy, and whether the new links were accepted.
    fn trajectory(&mut self, number: u32) -> Result<(f64, bool)> {
        let start = self.links.gauge();
        let before = self.draw_fields(number)? + self.energy_without_pseudofermions()?;
        self.omelyan(LENGTH, self.options.steps.get(), Self::kick_by_quarks, Self::evolve_gauge)?;
        let after = self.pseudofermion_action()? + self.energy_without_pseudofermions()?;

        let is_accepted = self.random.f64() < (before - after).exp();
        if !is_accepted {
            self.links.set_gauge(&start)?;
            self.follow_links()?;
        }
        Ok((after - before, is_accepted))
    }

    /// Draws the momenta, `φ = R† η` and `χ = R⁻† S† η'`, and gives the action `|η|² + |η'|²`.
    fn draw_fields(&mut self, number: u32) -> Result<f64> {
        let Options { seed, rho, .. } = self.options;
        self.momenta.set_gaussian(seed, number)?;
        self.x.set_gaussian(seed, 2 * number)?;
        let mut action = self.x.norm_squared()?;
        self.dirac.apply_adjoint(Operator::Schur { rho }, &self.x, &mut self.phi)?;

        self.x.set_gaussian(seed, 2 * number + 1)?;
        action += self.x.norm_squared()?;
        self.dirac.apply_adjoint(Operator::Schur { rho: 0.0 }, &self.x, &mut self.b)?;
        let Self { dirac, multigrid, b, chi, .. } = self;
        let inverter = Inverter::new(dirac, &FOR_ACTION).with_multigrid(multigrid.as_mut());
        inverter.solve(System::SchurAdjoint { rho }, b, chi)?;
        self.profile.lap("heatbaths")?;
        Ok(action)
    }

    fn pseudofermion_action(&mut self) -> Result<f64> {
        let rho = self.options.rho;
        self.solve_for_determinant(System::SchurAdjoint { rho }, &FOR_ACTION)?;
        let determinant = self.x.norm_squared()?;
        self.solve_for_ratio(System::SchurAdjoint { rho: 0.0 }, &FOR_ACTION)?;
        Ok(determinant + self.x.norm_squared()?)
    }

    fn energy_without_pseudofermions(&mut self) -> Result<f64> {
        let gauge = self.links.action(GaugeAction::wilson(self.options.beta))?;
        let energy = self.momenta.kinetic_energy()? + gauge - self.dirac.log_det(Sites::Even)?;
        self.profile.lap("energies")?;
        Ok(energy)
    }

    /// Integrates over `length`. Where two steps meet, they share one force.
    fn omelyan(&mut self, length: f64, steps: u32, kick: Step, drift: Step) -> Result<()> {
        let step = length / f64::from(steps);
        kick(self, LAMBDA * step)?;
        for done in 1..=steps {
            drift(self, step / 2.0)?;
            kick(self, (1.0 - 2.0 * LAMBDA) * step)?;
            drift(self, step / 2.0)?;
            kick(self, if done < steps { 2.0 * LAMBDA } else { LAMBDA } * step)?;
        }
        Ok(())
    }

    fn kick_by_quarks(&mut self, step: f64) -> Result<()> {
        let rho = self.options.rho;
        self.solve_for_determinant(System::Normal { rho }, &FOR_FORCE)?;
        self.force.add_norm(&self.dirac, rho, &[-1.0], &self.x)?;
        self.force.add_log_det(&self.dirac, -1.0, Sites::Even)?;
        self.profile.lap("fermion forces")?;

        let report = self.solve_for_ratio(System::Normal { rho: 0.0 }, &FOR_FORCE)?;
        self.profile.note_light_solve(report);
        self.dirac.apply(Operator::Schur { rho: 0.0 }, &self.x, &mut self.b)?;
        self.b.axpy(-1.0, &self.chi)?;
        self.force.add_bilinear(&self.dirac, &[-2.0], &self.b, &self.x)?;
        self.momenta.add_fermion_force(-step, &mut self.force)?;
        self.profile.lap("fermion forces")
    }

    /// Solves `system x = φ`.
    fn solve_for_determinant(&mut self, system: System, options: &SolveOptions) -> Result<()> {
        let Self { dirac, multigrid, phi, x, .. } = self;
        Inverter::new(dirac, options).with_multigrid(multigrid.as_mut()).solve(system, phi, x)?;
        self.profile.lap("heavy solves")
    }

    /// Solves `system x = R† χ`.
    fn solve_for_ratio(&mut self, system: System, options: &SolveOptions) -> Result<SolveReport> {
        let Self { dirac, chi, b, x, .. } = self;
        dirac.apply_adjoint(Operator::Schur { rho: self.options.rho }, chi, b)?;
        let inverter = Inverter::new(dirac, options).with_multigrid(self.multigrid.as_mut());
        let report = inverter.solve(system, b, x)?;
        self.profile.lap("light solves")?;
        Ok(report)
    }

    fn evolve_gauge(&mut self, length: f64) -> Result<()> {
        self.omelyan(length, GAUGE_STEPS, Self::kick_by_gauge, Self::move_links)?;
        self.follow_links()
    }

    fn kick_by_gauge(&mut self, step: f64) -> Result<()> {
        self.momenta.add_gauge_force(-step, &self.links, GaugeAction::wilson(self.options.beta))?;
        self.profile.lap("gauge forces")
    }

    fn move_links(&mut self, step: f64) -> Result<()> {
        self.links.update(step, &self.momenta)?;
        self.profile.lap("link updates")
    }

    fn follow_links(&mut self) -> Result<()> {
        self.dirac.set_gauge(&self.links.gauge())?;
        self.profile.lap("clover rebuilds")
    }
}

fn run(options: Options) -> Result<()> {
    let trajectories = options.trajectories.get();
    let thermalisation = (trajectories / 5).min(100);
    let mut hmc = Hmc::new(options)?;
    let (mut plaquettes, mut weights, mut accepted) = (Vec::new(), Vec::new(), 0);
    for number in 1..=trajectories {
        hmc.profile.forget_solves();
        let (delta_h, is_accepted) = hmc.trajectory(number)?;
        let plaquette = hmc.links.plaquette()?;
        let verdict = if is_accepted { "accepted" } else { "rejected" };
        println!("trajectory {number:4}: Delta H {delta_h:+.6}, {verdict}, at {plaquette:.6}");
        if number > thermalisation {
            plaquettes.push(plaquette);
            weights.push((-delta_h).exp());
            accepted += u32::from(is_accepted);
        }
    }

    print!("{}", hmc.profile);
    println!("accepted {accepted} of the last {} trajectories", plaquettes.len());
    for (name, series) in [("<exp(-Delta H)>", weights), ("plaquette", plaquettes)] {
        let (mean, error) = mean_and_error(&series);
        println!("{name} {mean:.6} {error:.6}");
    }
    Ok(())
}

fn main() -> ExitCode {
    if let Err(error) = run(Options::parse()) {
        eprintln!("error: {error}");
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
