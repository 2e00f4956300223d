//! What a multigrid would save, judged from CG's progress.

use crate::{base::report::SourceReport, krylov::options::SolveOptions, solver::cost};

/// Fewer iterations say little about CG's rate.
const MIN_ITERATIONS_FOR_RATE: u64 = 32;
/// No method takes a residual much below this part of the source, whatever the tolerance.
const ROUNDING: f64 = 1e-15;

/// CG's progress on each source of a batch. Costs are in stencils.
pub(super) struct Changeover {
    options: SolveOptions,
    multigrid_decade: f64,
    histories: Vec<Vec<SourceReport>>,
}

impl Changeover {
    /// The multigrid would take `multigrid_decade` for a factor of ten in one source.
    pub(super) fn new(multigrid_decade: f64, sources: usize, options: &SolveOptions) -> Self {
        Self { options: *options, multigrid_decade, histories: vec![Vec::new(); sources] }
    }

    pub(super) fn record(&mut self, now: &SourceReport) {
        self.histories[now.source].push(*now);
    }

    /// What the multigrid would save from here on, if the `waiting` sources are like these.
    pub(super) fn saving(&self, waiting: usize) -> f64 {
        let saving: f64 = self.histories.iter().filter_map(|history| self.saving_on(history)).sum();
        saving * (1.0 + waiting as f64 / self.histories.len() as f64)
    }

    /// What the multigrid would have saved so far.
    pub(super) fn excess(&self) -> f64 {
        let excess = |history: &Vec<SourceReport>| {
            let (first, last) = (history.first()?, history.last()?);
            let decades = (first.residual / last.residual).log10();
            let excess =
                cost::CG_ITERATION * last.iterations as f64 - self.multigrid_decade * decades;
            (last.iterations >= MIN_ITERATIONS_FOR_RATE && excess > 0.0 && decades > 0.0)
                .then_some(excess)
        };
        self.histories.iter().filter_map(excess).sum()
    }

    /// The saving on one source; none if that has ended or has only begun.
    fn saving_on(&self, history: &[SourceReport]) -> Option<f64> {
        let Forecast { iterations, decades } = Forecast::new(history, &self.options)?;
        Some(cost::CG_ITERATION * iterations - self.multigrid_decade * decades)
    }
}

/// What CG has left to do on one source.
pub(super) struct Forecast {
    pub(super) iterations: f64,
    /// The factors of ten in its residual.
    pub(super) decades: f64,
}

impl Forecast {
    /// From its reports so far; none if it has ended or has only begun.
    pub(super) fn new(history: &[SourceReport], options: &SolveOptions) -> Option<Self> {
        let now = history.last().filter(|now| now.iterations >= MIN_ITERATIONS_FOR_RATE)?;
        let unit = if options.is_absolute { history[0].residual } else { 1.0 };
        let decades_left = (now.residual / options.tolerance.max(ROUNDING * unit)).log10();
        if !(decades_left > 0.0 && decades_left.is_finite()) {
            return None;
        }
        // CG starts fast, on the high modes, so its rate is taken from the later half.
        let then = history.iter().rfind(|then| then.iterations <= now.iterations / 2)?;
        let decades_gained = (then.residual / now.residual).log10().max(f64::MIN_POSITIVE);
        let per_decade = (now.iterations - then.iterations) as f64 / decades_gained;
        let allowed = options.max_iterations.saturating_sub(now.iterations) as f64;
        Some(Self { iterations: (per_decade * decades_left).min(allowed), decades: decades_left })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::report::Solver;

    const NO_LIMIT: u64 = u64::MAX;

    fn changeover(sources: usize, tolerance: f64, max_iterations: u64) -> Changeover {
        let options = SolveOptions::new(tolerance).with_max_iterations(max_iterations);
        Changeover::new(cost::MULTIGRID_DECADE, sources, &options)
    }

    fn record(changeover: &mut Changeover, iterations: u64, residual: f64) {
        for source in 0..changeover.histories.len() {
            let blank = SourceReport::blank(source, Solver::Cg);
            changeover.record(&SourceReport { iterations, residual, ..blank });
        }
    }

    /// The iteration at which a set-up pays, if each source has this `residual`.
    fn pays_at(mut cg: Changeover, waiting: usize, residual: impl Fn(f64) -> f64) -> Option<u64> {
        (0..10_000).step_by(16).find(|&iterations| {
            record(&mut cg, iterations, residual(iterations as f64));
            cg.saving(waiting) > cost::SET_UP
        })
    }

    /// A steady fall to 1e-10 in `total` iterations.
    fn steady(total: f64) -> impl Fn(f64) -> f64 {
        move |iterations| 1e-10_f64.powf(iterations / total)
    }

    #[test]
    fn more_sources_pay_for_a_set_up_at_a_faster_rate() {
        let batch = |sources| changeover(sources, 1e-10, NO_LIMIT);
        assert_eq!(pays_at(batch(1), 0, steady(650.0)), None);
        assert_eq!(pays_at(batch(1), 0, steady(800.0)), Some(MIN_ITERATIONS_FOR_RATE));
        assert_eq!(pays_at(batch(12), 0, steady(130.0)), None);
        assert_eq!(pays_at(batch(12), 0, steady(200.0)), Some(MIN_ITERATIONS_FOR_RATE));
        assert_eq!(pays_at(batch(2), 10, steady(200.0)), Some(MIN_ITERATIONS_FOR_RATE));
    }

    #[test]
    fn a_fast_start_does_not_hide_a_slow_tail() {
        let residual = |iterations| steady(100.0)(iterations) + 1e-4 * steady(5000.0)(iterations);
        let at = pays_at(changeover(1, 1e-10, NO_LIMIT), 0, residual).unwrap();
        assert!((64..=128).contains(&at), "{at}");
    }

    #[test]
    fn a_stall_changes_over_unless_the_iteration_limit_is_cheaper() {
        let limited = |limit| changeover(1, 1e-10, limit);
        assert_eq!(pays_at(limited(100_000), 0, |_| 0.5), Some(MIN_ITERATIONS_FOR_RATE));
        assert_eq!(pays_at(limited(500), 0, |_| 0.5), None);
    }

    #[test]
    fn sources_that_no_method_can_improve_do_not_count() {
        for residual in [0.0, 3e-16, f64::NAN, f64::INFINITY] {
            assert_eq!(pays_at(changeover(12, 1e-30, NO_LIMIT), 0, |_| residual), None);
        }
    }

    #[test]
    fn only_a_source_that_was_dearer_than_by_the_multigrid_leaves_an_excess() {
        let excess = |iterations| {
            let mut cg = changeover(2, 1e-10, NO_LIMIT);
            record(&mut cg, 0, 1.0);
            record(&mut cg, iterations, 1e-10);
            cg.excess()
        };
        assert_eq!(
            [100, 300].map(excess),
            [0.0, 2.0 * (6.0 * 300.0 - 10.0 * cost::MULTIGRID_DECADE)]
        );
    }
}
