//! Solving for more sources than the device holds.

use std::ops::Range;

use crate::{
    base::{
        error::{Error, Result, require},
        report::{InnerPrecision, SolveReport, Solver},
        sites::{Shape, Sites},
    },
    field::spinor::SpinorField,
    operator::terms::DiracTerms,
    solver::{inverter::Inverter, outcome::Outcome, request::Equations, schedule::Schedule},
};

/// The CPU cannot tell its free memory, and gains nothing from a larger batch.
const ON_CPU: u32 = 12;

/// The solutions of many sources, a batch at a time, from [`Inverter::batches`].
///
/// ```
/// # use twisted_clover::*;
/// # let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 4))?;
/// # let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// # let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
/// let inverter = Inverter::new(&mut dirac, &SolveOptions::default());
/// let mut batches = inverter.batches(System::Dirac, Sites::All.batch(30))?;
/// let mut sum = 0.0;
/// while let Some(x) = batches.solve_next(|spinors, b| b.set_gaussian(1, spinors.start as u32))? {
///     sum += x.norm_squared()?;
/// }
/// assert!(sum > 0.0 && batches.finish()?.sources.len() == 30);
/// # Ok::<(), Error>(())
/// ```
pub struct Batches<'a> {
    inverter: Inverter<'a>,
    equations: Equations<'a>,
    sites: Sites,
    schedule: Schedule,
    outcome: Outcome,
}

impl<'a> Inverter<'a> {
    /// Gets ready to solve for sources that the caller makes or reads as they are needed. `spinors` has
    /// their sites and their whole number, which may be over 1024.
    ///
    /// # Errors
    /// Options that [`Self::solve`] refuses, no spinors, or an odd number of them for a doublet.
    pub fn batches(
        mut self,
        equations: impl Into<Equations<'a>>,
        spinors: Shape,
    ) -> Result<Batches<'a>> {
        let equations = equations.into();
        self.arguments_of("batches", equations)
            .value("the number of sources", spinors.sources)
            .value("the sites", spinors.sites)
            .compare()?;
        self.begin(equations)?;
        let terms = &self.dirac.terms;
        let sources = terms.sources(terms.space(spinors))?.shape.sources;
        require(sources > 0, "the number of sources", 0.0, "at least 1")?;
        Ok(Batches {
            schedule: Schedule::new(sources, self.options.batch),
            outcome: Outcome::unsolved(sources * equations.count()),
            inverter: self,
            equations,
            sites: spinors.sites,
        })
    }
}

impl Batches<'_> {
    /// The best solutions of the next sources, converged or not; none after the last.
    ///
    /// `fill` gets the places of some spinors among all, and a field of zeros for them. It may be asked
    /// again for fewer, if they turn out not to fit.
    ///
    /// # Errors
    /// The errors of `fill`, and all that [`Inverter::solve`] refuses.
    pub fn solve_next<E: From<Error>>(
        &mut self,
        mut fill: impl FnMut(Range<usize>, &mut SpinorField<f64>) -> Result<(), E>,
    ) -> Result<Option<SpinorField<f64>>, E> {
        let flavours = self.inverter.dirac.terms.flavours();
        while !self.schedule.left.is_empty() {
            let batch = self.next_batch()?;
            let attempt = match self.allocate(flavours * batch.len()) {
                Ok([mut b, x]) => {
                    let filled = fill(flavours * batch.start..flavours * batch.end, &mut b);
                    self.agree_on_sources(filled)?;
                    self.solve(batch, &b, x)
                }
                Err(error) => Err(error),
            };
            match attempt {
                Ok(x) => return Ok(Some(x)),
                Err(error) => {
                    let options = self.inverter.options;
                    self.schedule.make_room(error, &mut self.inverter.context(), &options)?;
                }
            }
        }
        Ok(None)
    }

    /// The report on all sources.
    ///
    /// # Errors
    /// [`Error::NotConverged`] or [`Error::ShiftsNotConverged`], as from [`Inverter::solve`]. Sources that
    /// were not reached count as cancelled.
    pub fn finish(self) -> Result<SolveReport> {
        self.outcome.into_result(self.equations)
    }

    /// `filled`, or an error if another rank has one. A caller's error need have no text to send.
    fn agree_on_sources<E: From<Error>>(&self, filled: Result<(), E>) -> Result<(), E> {
        let ranks = self.inverter.dirac.lattice().ranks();
        let failures = ranks.gather(&[u8::from(filled.is_err())]);
        filled?;
        let Some(rank) = failures?.iter().position(|&failed| failed != 0) else { return Ok(()) };
        Err(Error::OtherRank { rank, message: "the sources could not be made".to_owned() }.into())
    }

    fn next_batch(&mut self) -> Result<Range<usize>> {
        let (options, solutions) = (self.inverter.options, self.equations.count());
        let context = self.inverter.context();
        let system = self.equations.system();
        let schur = system.schur(context.terms)?;
        let takes_multigrid = matches!(self.equations, Equations::Single(_))
            && (context.plan(system, schur, &options) == Solver::Multigrid
                || context.needs_trial(system, schur, &options));
        let has_multigrid = context.given.is_some() || context.history.multigrid.is_some();
        // Beside b and x there are the solver's vectors, and for all sources together its residuals, the
        // operator in the inner precision, and a multigrid that is yet to be set up.
        let (shared, each) = match options.inner_precision {
            _ if takes_multigrid => (if has_multigrid { 4.0 } else { 36.0 }, 8.5),
            InnerPrecision::Fixed16 => (5.0, 4.5),
            InnerPrecision::F32 | InnerPrecision::F64 => (6.0, 6.0),
        };
        // A solution on one parity is half a field, and is written from a whole one.
        let each = context.terms.flavours() as f64 * (each + 1.5 * (solutions - 1) as f64);
        // The estimate takes a workspace that is held already for used memory.
        let likely =
            sources_that_fit(context.terms, shared, each)?.max(context.memory.largest_batch);
        let in_a_field = (Shape::MAX_SOURCES / (context.terms.flavours() * solutions)).max(1);
        let batch = self.schedule.next(likely.min(in_a_field));
        Ok(batch.start..batch.end.min(batch.start + in_a_field))
    }

    /// Fields for this many spinors, and for their solutions.
    fn allocate(&self, spinors: usize) -> Result<[SpinorField<f64>; 2]> {
        let zeros =
            |count| SpinorField::zeros(self.inverter.dirac.lattice(), self.sites.batch(count));
        Ok([zeros(spinors)?, zeros(spinors * self.equations.count())?])
    }

    fn solve(
        &mut self,
        batch: Range<usize>,
        b: &SpinorField<f64>,
        mut x: SpinorField<f64>,
    ) -> Result<SpinorField<f64>> {
        let Self { inverter, equations, schedule, outcome, .. } = self;
        let sources = schedule.left.end;
        let of_shift = |shift| batch.clone().map(move |source| shift * sources + source);
        let places = (0..equations.count()).flat_map(of_shift);
        inverter.run(|context, options, progress| {
            context.waiting = sources - batch.end;
            context.all_sources = sources;
            outcome.run_stage(places, progress, |progress| {
                context.solve(*equations, b, &mut x, options, progress)
            })?;
            context.memory.largest_batch = context.memory.largest_batch.max(batch.len());
            Ok::<_, Error>(())
        })?;
        schedule.left.start = batch.end;
        Ok(x)
    }
}

/// The most sources that fit on every rank, if all together take `shared` spinor fields on all sites, and
/// each takes `each` more. The counts need not be exact: a batch that turns out too large is tried again at
/// half the size.
fn sources_that_fit(terms: &DiracTerms, shared: f64, each: f64) -> Result<usize> {
    let lattice = terms.lattice();
    let free = lattice.ranks().agree(lattice.device().free_bytes())?;
    let field = (terms.links.storage().spinor_bytes() * lattice.local_sites(Sites::All)) as f64;
    let own = free.map_or(ON_CPU, |free| ((free as f64 / field - shared) / each) as u32);
    Ok(lattice.ranks().gather(&[own])?.into_iter().min().unwrap_or(1) as usize)
}

impl std::fmt::Debug for Batches<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Batches({:?}, the sources {:?} left)", self.inverter, self.schedule.left)
    }
}
