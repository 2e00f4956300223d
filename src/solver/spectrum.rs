//! The ends of the spectrum of `S† S`. Where a doublet's are far apart, its multigrid finds the lowest.

use crate::{
    base::{
        error::Result,
        report::{Solver, SourceReport, StopCause},
        sites::{Parity, Sites},
    },
    field::view::Space,
    krylov::{
        cg::driver::Cg,
        equation::Progress,
        inverse_lanczos::{InverseLanczos, Lowest},
        options::SolveOptions,
        solution::Ending,
        spectrum::{Found, REGULARISATION, Spectrum, find_ends},
    },
    operator::{
        normal::NormalMatrix,
        schur::{Schur, SchurForm},
    },
    solver::{
        context::Context,
        cost::{self, DoubletCosts},
        inverter::Inverter,
        memory::MethodMemory,
        outcome::Outcome,
        request::{Problem, System},
        sloppy::CgOperators,
        stopwatch::Stopwatch,
        systems,
    },
};

const NOISE_SEED: u64 = 0x7370_6500;

/// A solve for the lowest leaves this part of the tolerance, which allows for a hundred of them.
const SOLVE_SHARE: f64 = 1.0 / 30.0;
/// Lanczos's method on the inverse takes about this many steps at the least.
const FEWEST_SOLVES: f64 = 10.0;

impl Inverter<'_> {
    /// The ends of the spectrum, as [`Dirac::spectrum`](crate::Dirac::spectrum) and
    /// [`Multigrid::spectrum`](crate::Multigrid::spectrum) describe.
    pub fn spectrum(mut self, parity: Parity, rho: f64) -> Result<Spectrum> {
        let system = System::Normal { rho };
        self.arguments_of("spectrum", system.into()).value("the parity", parity).compare()?;
        self.begin(system.into())?;
        self.run(|context, options, progress| {
            let terms = context.terms;
            let stopwatch = Stopwatch::start(terms.lattice().device());
            let schur = system.schur(terms)?;
            terms.check_regular(Sites::All)?;
            let space = terms.sources(terms.space(Sites::from(parity).batch(terms.flavours())))?;
            let search = Search { system, schur, space, options };
            let widest_ratio = search.widest_ratio(context)?;
            let (mut ends, mut found) = search.by_cg(context, widest_ratio, progress)?;
            if let Found::Highest = found {
                found = search.by_multigrid(context, &mut ends, progress)?;
            }
            if let Found::Highest = found {
                let spent = ends.iterations;
                (ends, found) = search.by_cg(context, None, progress)?;
                ends.iterations += spent;
            }

            let cause = if let Found::Neither(cause) = found { Some(cause) } else { None };
            let ending = Ending { cause, ..Ending::cancelled(ends.report()) };
            let outcome = Outcome::new(Solver::Cg, vec![ending]);
            Outcome { elapsed: stopwatch.elapsed(), ..outcome }.into_result(system.into())?;
            let [lowest, highest] = [ends.lowest, ends.highest].map(|it| search.unit() * it);
            Ok(Spectrum { lowest, highest, ..ends })
        })
    }
}

/// A search for the ends. They are in kappa normalisation until it is over.
struct Search<'a> {
    system: System,
    schur: Schur<'a>,
    /// One source.
    space: Space<'a>,
    options: SolveOptions,
}

impl Search<'_> {
    /// The caller's `S† S` over ours.
    fn unit(&self) -> f64 {
        self.schur.stencil.terms.clover.factor.powi(2)
    }

    fn solve_tolerance(&self) -> f64 {
        SOLVE_SHARE * self.options.tolerance.min(1.0)
    }

    /// The ratio of the ends beyond which the multigrid takes the lowest, if it may. A step on the inverse
    /// gains as much as the root of that ratio in steps on the matrix itself.
    fn widest_ratio(&self, context: &mut Context<'_>) -> Result<Option<f64>> {
        let method = context.asked_for_doublet(self.system, &self.options);
        if method == Solver::Cg || context.obstacle(self.schur, &self.options)?.is_some() {
            return Ok(None);
        }
        let costs = DoubletCosts::new(self.space.lattice);
        let solve = costs.of_factors(1, -self.solve_tolerance().log10());
        let step = solve + (context.set_up_price() + costs.inversion) / FEWEST_SOLVES;
        Ok(Some(if method == Solver::Auto { (step / cost::CG_ITERATION).powi(2) } else { 1.0 }))
    }

    fn by_cg(
        &self,
        context: &mut Context<'_>,
        widest_ratio: Option<f64>,
        progress: Progress<'_>,
    ) -> Result<(Spectrum, Found)> {
        let Self { schur, space, options, .. } = *self;
        let mut noise = context.memory.equation.prepared[0].reserve(space)?;
        noise.set_random(NOISE_SEED)?;
        noise.confine(context.terms.boundary)?;

        let MethodMemory { sloppy, normal, cg, .. } = &mut context.memory.methods;
        let shift = self.unit() * REGULARISATION;
        let exact = NormalMatrix { schur, form: SchurForm::Asymmetric, shift };
        let mut operators = CgOperators { exact, space, sloppy, memory: normal };
        let cg = Cg::new(&mut operators, cg, options.inner_precision)?;
        find_ends(cg, noise.view(), widest_ratio, &options, progress)
    }

    /// Goes on after [`Self::by_cg`] has found the highest, from the noise that it has left. If the
    /// multigrid fails, the highest is still all that has been found.
    fn by_multigrid(
        &self,
        context: &mut Context<'_>,
        ends: &mut Spectrum,
        progress: Progress<'_>,
    ) -> Result<Found> {
        let noise = context.memory.equation.prepared[0].reserve(self.space)?;
        let mut lanczos = match InverseLanczos::new(noise.view()) {
            Err(error) if error.may_be_lack_of_memory() => return Ok(Found::Highest),
            lanczos => lanczos?,
        };
        let error_of_highest = std::mem::replace(&mut ends.error, f64::INFINITY);
        loop {
            let Some(outcome) = self.solve(context, &mut lanczos, ends, progress)? else {
                return Ok(Found::Highest);
            };
            ends.iterations += outcome.endings[0].report.iterations;
            match outcome.cause() {
                _ if outcome.fallback.is_some() => return Ok(Found::Highest),
                Some(cause) => return Ok(Found::Neither(cause)),
                None => {}
            }
            let Lowest { value, floor, sensitivity } = lanczos.step()?;
            let [value, floor] = [value, floor].map(|it| it / self.unit() - REGULARISATION);
            let inexactness = sensitivity * self.solve_tolerance();
            // Only CG's steps can tell an eigenvalue near the regularisation from zero.
            if !(value > REGULARISATION && inexactness < self.options.tolerance / 3.0) {
                return Ok(Found::Highest);
            }
            let inexactness = inexactness * (1.0 + REGULARISATION / value);
            ends.lowest = value * (1.0 + inexactness);
            ends.error =
                (ends.lowest / (floor * (1.0 - inexactness)).max(0.0) - 1.0).max(error_of_highest);
            if self.space.lattice.ranks().any(progress(&ends.report()).is_break())? {
                return Ok(Found::Neither(StopCause::Cancelled));
            } else if ends.error <= self.options.tolerance {
                return Ok(Found::Both);
            }
        }
    }

    /// The next solve of `lanczos`, unless there is too little memory.
    fn solve(
        &self,
        context: &mut Context<'_>,
        lanczos: &mut InverseLanczos,
        ends: &Spectrum,
        progress: Progress<'_>,
    ) -> Result<Option<Outcome>> {
        let Self { system, schur, .. } = *self;
        let left = self.options.max_iterations.saturating_sub(ends.iterations);
        let options = SolveOptions::new(self.solve_tolerance()).with_max_iterations(left);
        let shift = self.unit() * REGULARISATION;
        let (b, mut x) = lanczos.next_solve()?;
        let problem = Problem { system, schur, shift, b, x: x.reborrow(), options };
        let progress = &mut |now: &SourceReport| {
            let SourceReport { solver, is_setting_up, .. } = *now;
            let iterations = ends.iterations + now.iterations;
            progress(&SourceReport { iterations, solver, is_setting_up, ..ends.report() })
        };
        let outcome = context.with_multigrid_if_it_fits(|memory, multigrid| {
            systems::solve_by_factors(problem, &[shift.into()], memory, multigrid, progress)
        })?;
        x.confine(context.terms.boundary)?;
        Ok(outcome)
    }
}
