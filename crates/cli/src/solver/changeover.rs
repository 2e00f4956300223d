//! Whether to leave CG for the multigrid.
//!
//! Costs are in 16-bit stencils on one source. Seconds would make the choice, and so the bits of the
//! solution, differ from run to run and from rank to rank.

const CG_ITERATION: f64 = 6.0;
const MULTIGRID_ITERATION: f64 = 50.0;
const SET_UP: f64 = 8000.0;
/// The multigrid's iterations for a factor of ten in the residual.
const MULTIGRID_ITERATIONS_PER_DECADE: f64 = 1.5;
/// Fewer iterations say little about CG's rate.
const TELLING_ITERATIONS: u64 = 32;
/// No method takes a residual much below this, whatever the tolerance.
const ROUNDING: f64 = 1e-15;

/// How far CG has taken a source.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) iterations: u64,
    pub(super) residual: f64,
}

/// CG's progress on each source of a batch.
pub(super) struct Changeover {
    tolerance: f64,
    max_iterations: u64,
    histories: Vec<Vec<Point>>,
    /// The sources of later batches.
    waiting: usize,
}

impl Changeover {
    pub(super) fn new(sources: usize, tolerance: f64, max_iterations: u64) -> Self {
        Self { tolerance, max_iterations, histories: vec![Vec::new(); sources], waiting: 0 }
    }

    pub(super) fn with_waiting(self, waiting: usize) -> Self {
        Self { waiting, ..self }
    }

    pub(super) fn record(&mut self, source: usize, point: Point) {
        self.histories[source].push(point);
    }

    /// Whether a set-up costs less than it would save from here on.
    pub(super) fn pays(&self) -> bool {
        let saving: f64 = self.histories.iter().filter_map(|history| self.saving(history)).sum();
        let batches = 1.0 + self.waiting as f64 / self.histories.len() as f64;
        saving * batches > SET_UP
    }

    /// What the multigrid would save on one source; none if that has ended or has only begun.
    fn saving(&self, history: &[Point]) -> Option<f64> {
        let now = history.last().filter(|now| now.iterations >= TELLING_ITERATIONS)?;
        let decades_left = (now.residual / self.tolerance.max(ROUNDING)).log10();
        if !(decades_left > 0.0 && decades_left.is_finite()) {
            return None;
        }
        // CG starts fast, on the high modes, so its rate is taken from the later half.
        let then = history.iter().rfind(|then| then.iterations <= now.iterations / 2)?;
        let decades_gained = (then.residual / now.residual).log10().max(f64::MIN_POSITIVE);
        let per_decade = (now.iterations - then.iterations) as f64 / decades_gained;
        let allowed = self.max_iterations.saturating_sub(now.iterations) as f64;
        let by_cg = CG_ITERATION * (per_decade * decades_left).min(allowed);
        let by_multigrid = MULTIGRID_ITERATION * MULTIGRID_ITERATIONS_PER_DECADE * decades_left;
        Some(by_cg - by_multigrid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NO_LIMIT: u64 = u64::MAX;

    /// The iteration at which a batch changes over, if each source has this `residual`.
    fn changes_at(mut changeover: Changeover, residual: impl Fn(f64) -> f64) -> Option<u64> {
        (0..10_000).step_by(16).find(|&iterations| {
            let point = Point { iterations, residual: residual(iterations as f64) };
            (0..changeover.histories.len()).for_each(|source| changeover.record(source, point));
            changeover.pays()
        })
    }

    /// A steady fall to 1e-10 in `total` iterations.
    fn steady(total: f64) -> impl Fn(f64) -> f64 {
        move |iterations| 1e-10_f64.powf(iterations / total)
    }

    #[test]
    fn more_sources_pay_for_a_set_up_at_a_faster_rate() {
        let batch = |sources| Changeover::new(sources, 1e-10, NO_LIMIT);
        assert_eq!(changes_at(batch(1), steady(1400.0)), None);
        assert_eq!(changes_at(batch(1), steady(1600.0)), Some(TELLING_ITERATIONS));
        assert_eq!(changes_at(batch(12), steady(230.0)), None);
        assert_eq!(changes_at(batch(12), steady(300.0)), Some(TELLING_ITERATIONS));
        assert_eq!(changes_at(batch(2).with_waiting(10), steady(300.0)), Some(TELLING_ITERATIONS));
    }

    #[test]
    fn a_fast_start_does_not_hide_a_slow_tail() {
        let residual = |iterations| steady(100.0)(iterations) + 1e-4 * steady(5000.0)(iterations);
        let at = changes_at(Changeover::new(1, 1e-10, NO_LIMIT), residual).unwrap();
        assert!((64..=128).contains(&at), "{at}");
    }

    #[test]
    fn a_stall_changes_over_unless_the_iteration_limit_is_cheaper() {
        let limited = |limit| Changeover::new(1, 1e-10, limit);
        assert_eq!(changes_at(limited(100_000), |_| 0.5), Some(TELLING_ITERATIONS));
        assert_eq!(changes_at(limited(1000), |_| 0.5), None);
    }

    #[test]
    fn sources_that_no_method_can_improve_do_not_count() {
        for residual in [0.0, 3e-16, f64::NAN, f64::INFINITY] {
            assert_eq!(changes_at(Changeover::new(12, 1e-30, NO_LIMIT), |_| residual), None);
        }
    }
}
