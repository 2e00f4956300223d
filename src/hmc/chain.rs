//! The Markov chain: heatbaths, molecular dynamics and the accept step.

use std::{collections::VecDeque, fmt, ops::ControlFlow};

use num_complex::Complex;
use twisted_clover_site::philox::{Purpose, Stream};

use crate::{
    base::error::{Error, Result, require},
    field::{gauge::GaugeField, momentum::MomentumField},
    hmc::{
        configuration::Configuration,
        guesses::Guesses,
        integrator::{Integrator, Kick, Update},
        monomial::{Force, Monomial},
        trajectory::{MonomialReport, Reversal, Trajectory, TrajectoryReport},
    },
    lattice::handle::Lattice,
    solver::stopwatch::Stopwatch,
};

/// About the largest derivative of a force by the links, which is that of the gauge action.
const STIFFNESS: f64 = 10.0;
/// A first force that is solved more loosely than by this factor makes a worse guess for the second.
const MOST_LOOSENESS: f64 = 1e3;

/// Links, and the monomials and the integrator that take them from one trajectory to the next.
///
/// A trajectory depends only on its links, its seed and its number: the solver starts each one without
/// a multigrid or any other memory. So on one device and grid of ranks, a chain that goes on from links
/// stored in `f64` has the bits of one that never stopped.
pub struct Hmc {
    configuration: Configuration,
    momenta: MomentumField,
    force: Force,
    integrator: Integrator,
    /// Each with its time scale.
    monomials: Vec<(usize, Box<dyn Monomial>)>,
}

impl Hmc {
    /// A chain without monomials, which starts from a copy of `gauge`.
    ///
    /// # Errors
    /// As [`EvolvingGauge::new`](crate::EvolvingGauge::new).
    pub fn new(gauge: &GaugeField<f64>, integrator: Integrator) -> Result<Self> {
        Ok(Self {
            configuration: Configuration::new(gauge)?,
            momenta: MomentumField::zeros(gauge.lattice())?,
            force: Force::new(gauge.lattice())?,
            integrator,
            monomials: Vec::new(),
        })
    }

    /// Adds a monomial on a time scale of the integrator.
    pub fn add(&mut self, scale: usize, monomial: impl Monomial + 'static) -> Result<()> {
        let exists = scale < self.integrator.scales;
        require(exists, "the time scale", scale as f64, "one that the integrator has")?;
        self.monomials.push((scale, Box::new(monomial)));
        Ok(())
    }

    /// The last accepted links.
    pub fn gauge(&self) -> GaugeField<f64> {
        self.configuration.links.gauge()
    }

    /// The same links with their operators, for measurements.
    pub fn configuration(&mut self) -> &mut Configuration {
        &mut self.configuration
    }

    /// Makes one trajectory.
    ///
    /// # Errors
    /// Any error of a monomial, such as [`Error::NotConverged`], and [`Error::Interrupted`]. The links
    /// are then the last accepted ones.
    pub fn run(&mut self, mut trajectory: Trajectory<'_>) -> Result<TrajectoryReport> {
        let Trajectory { seed, number, has_accept_step, checks_reversibility, .. } = trajectory;
        let start = self.gauge();
        start
            .lattice()
            .arguments_of("Hmc::run")
            .value("the trajectory", (seed, number, has_accept_step, checks_reversibility))
            .value("the number of monomials", self.monomials.len())
            .compare()?;
        let _recycling = start.lattice().device().recycle_within_peak();
        self.configuration.forget_operators();
        let monomials = vec![MonomialReport::default(); self.monomials.len()];
        let mut dynamics = Dynamics {
            lattice: start.lattice(),
            report: TrajectoryReport { monomials, ..TrajectoryReport::default() },
            has_measured_force: vec![false; self.integrator.scales],
            done: 0.0,
            hmc: self,
            trajectory: &mut trajectory,
        };
        let outcome = dynamics.run(&start);
        if !outcome.as_ref().is_ok_and(|report| report.is_accepted) {
            // After a fault of the device this fails too, and the first error says more.
            let restored = self.configuration.links.set_gauge(&start);
            return outcome.and_then(|report| restored.map(|()| report));
        }
        outcome
    }
}

impl fmt::Debug for Hmc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Hmc({:?}, {} monomials)", self.momenta.lattice(), self.monomials.len())
    }
}

/// A trajectory in progress.
struct Dynamics<'a, 't> {
    hmc: &'a mut Hmc,
    lattice: &'a Lattice,
    trajectory: &'a mut Trajectory<'t>,
    report: TrajectoryReport,
    /// For each time scale.
    has_measured_force: Vec<bool>,
    /// The part of the link updates that is done.
    done: f64,
}

impl Dynamics<'_, '_> {
    /// Leaves the links at the end of the trajectory, whether they are accepted or not.
    fn run(&mut self, start: &GaugeField<f64>) -> Result<TrajectoryReport> {
        let stopwatch = Stopwatch::start(self.lattice.device());
        let Trajectory { seed, number, .. } = *self.trajectory;
        let mut random = Stream::new(seed, Purpose::Trajectory, number, 0, 0);
        let [threshold, _] = random.uniform_pair();
        let mut next_seed = || {
            let [low, high, ..] = random.bits();
            u64::from(high) << 32 | u64::from(low)
        };

        self.hmc.momenta.set_gaussian(next_seed(), 0)?;
        let before = self.energies(|monomial, links| monomial.heatbath(links, next_seed()))?;
        self.integrate()?;
        let changes = self.changes_since(&before)?;

        let mut report = self.report.clone();
        report.delta_h = changes.iter().sum();
        report.is_accepted =
            !self.trajectory.has_accept_step || threshold <= (-report.delta_h).exp();
        for (monomial, change) in report.monomials.iter_mut().zip(changes) {
            monomial.delta_action = change;
        }
        report.elapsed = stopwatch.elapsed();
        if self.trajectory.checks_reversibility {
            report.reversal = Some(self.reverse(start, &before)?);
        }
        Ok(report)
    }

    /// What `action` gives for each monomial, and then the kinetic energy.
    fn energies(
        &mut self,
        mut action: impl FnMut(&mut dyn Monomial, &mut Configuration) -> Result<f64>,
    ) -> Result<Vec<f64>> {
        let mut energies = Vec::new();
        for place in 0..self.hmc.monomials.len() {
            let (energy, iterations) =
                self.call(place, |monomial, links, _| action(monomial, links))?;
            self.report.monomials[place].action_iterations += iterations;
            energies.push(energy);
        }
        energies.push(self.hmc.momenta.kinetic_energy()?);
        Ok(energies)
    }

    /// The differences come before their sum, which so has the rounding of the terms alone.
    fn changes_since(&mut self, before: &[f64]) -> Result<Vec<f64>> {
        let now = self.energies(|monomial, links| monomial.action(links))?;
        Ok(now.iter().zip(before).map(|(now, before)| now - before).collect())
    }

    fn integrate(&mut self) -> Result<()> {
        let updates = self.hmc.integrator.updates.clone();
        let moves = updates.iter().filter(|it| matches!(it, Update::Links { .. })).count();
        let passes = if self.trajectory.checks_reversibility { 2.0 } else { 1.0 };
        for update in updates {
            match update {
                Update::Links { step } => {
                    self.hmc.configuration.links.update(step, &self.hmc.momenta)?;
                    self.done += 1.0 / (passes * moves as f64);
                }
                Update::Momenta { scale, kick } => self.kick(scale, kick)?,
            }
        }
        Ok(())
    }

    fn kick(&mut self, scale: usize, Kick { step, displacement }: Kick) -> Result<()> {
        let is_on_scale = |&place: &usize| self.hmc.monomials[place].0 == scale;
        let places: Vec<_> = (0..self.hmc.monomials.len()).filter(is_on_scale).collect();
        if let Some(displacement) = displacement {
            let links = self.hmc.gauge();
            let outcome = self.set_displaced_force(&places, displacement);
            self.hmc.configuration.guesses = Guesses::None;
            outcome?;
            self.hmc.configuration.links.set_gauge(&links)?;
        } else if self.has_measured_force[scale] {
            self.set_force(&places)?;
        } else {
            return self.kick_one_by_one(scale, &places, step);
        }
        self.hmc.momenta.axpy(-step, &self.hmc.force.field)
    }

    /// Moves the links against the force, and takes that again. They move so little that each first solution
    /// has about half the digits of the second. It depends on the links alone, and so keeps a trajectory
    /// reversible.
    fn set_displaced_force(&mut self, places: &[usize], displacement: f64) -> Result<()> {
        // An error of the first force reaches the second in proportion to the displacement.
        let looseness = (STIFFNESS * displacement).recip().clamp(1.0, MOST_LOOSENESS);
        self.hmc.configuration.guesses = Guesses::Keeping { solutions: VecDeque::new(), looseness };
        self.set_force(places)?;
        self.hmc.configuration.links.update(-displacement, &self.hmc.force.field)?;
        self.hmc.configuration.guesses.start_using();
        self.set_force(places)
    }

    /// Costs a pass over the links for each monomial, and so can measure each force.
    fn kick_one_by_one(&mut self, scale: usize, places: &[usize], step: f64) -> Result<()> {
        self.has_measured_force[scale] = true;
        for &place in places {
            self.set_force(&[place])?;
            let Hmc { momenta, force, .. } = self.hmc;
            self.report.monomials[place].force_squared =
                2.0 * force.field.kinetic_energy()? / link_count(self.lattice);
            momenta.axpy(-step, &force.field)?;
        }
        Ok(())
    }

    /// Leaves the sum of these monomials' forces in the field of the force.
    fn set_force(&mut self, places: &[usize]) -> Result<()> {
        let (stopwatch, solve_time) =
            (Stopwatch::start(self.lattice.device()), self.report.solve_time);
        self.hmc.force.clear()?;
        for &place in places {
            let ((), iterations) =
                self.call(place, |monomial, links, force| monomial.add_force(links, force))?;
            self.report.monomials[place].force_iterations += iterations;
        }
        self.hmc.force.total()?;
        self.lattice.device().synchronize()?;
        self.report.force_time +=
            stopwatch.elapsed().saturating_sub(self.report.solve_time - solve_time);
        Ok(())
    }

    /// Lends a monomial to `work`, books its time, and gives the iterations of its solves too.
    fn call<T>(
        &mut self,
        place: usize,
        work: impl FnOnce(&mut dyn Monomial, &mut Configuration, &mut Force) -> Result<T>,
    ) -> Result<(T, u64)> {
        let answer = (self.trajectory.progress)(self.done.min(1.0));
        if self.lattice.ranks().any(answer == ControlFlow::Break(()))? {
            return Err(Error::Interrupted);
        }
        let Hmc { configuration, force, monomials, .. } = self.hmc;
        let stopwatch = Stopwatch::start(self.lattice.device());
        configuration.take_cost();
        let value = work(&mut *monomials[place].1, configuration, force)?;
        force.fermions.free_workspace();
        self.lattice.device().synchronize()?;

        let cost = configuration.take_cost();
        self.report.monomials[place].elapsed += stopwatch.elapsed();
        self.report.solve_time += cost.elapsed;
        self.report.setup_time += cost.setup_time;
        Ok((value, cost.iterations))
    }

    /// Integrates back with negated momenta, and then returns to the links that it began with.
    fn reverse(&mut self, start: &GaugeField<f64>, before: &[f64]) -> Result<Reversal> {
        let end = self.hmc.gauge();
        self.hmc.momenta.scale(-1.0)?;
        self.integrate()?;
        let delta_h = self.changes_since(before)?.iter().sum();
        let link_distance = mean_distance(&self.hmc.gauge(), start)?;
        self.hmc.configuration.links.set_gauge(&end)?;
        Ok(Reversal { delta_h, energy: before.iter().sum(), link_distance })
    }
}

fn link_count(lattice: &Lattice) -> f64 {
    4.0 * lattice.extents().to_array().iter().map(|&extent| extent as f64).product::<f64>()
}

fn mean_distance(first: &GaugeField<f64>, second: &GaugeField<f64>) -> Result<f64> {
    let distance = |(u, v): (&[Complex<f64>], &[Complex<f64>])| {
        u.iter().zip(v).map(|(u, v)| (u - v).norm_sqr()).sum::<f64>().sqrt()
    };
    let own: f64 = first.to_vec()?.chunks(9).zip(second.to_vec()?.chunks(9)).map(distance).sum();
    let lattice = first.lattice();
    Ok(lattice.ranks().gather(&[own])?.iter().sum::<f64>() / link_count(lattice))
}
