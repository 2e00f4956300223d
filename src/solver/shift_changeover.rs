//! When multi-shift CG should leave a doublet's low shifts to the multigrid.
//!
//! CG drops its shifts from the top as they converge. It stops once the multigrid is the cheapest for
//! all that are left: cheaper than going on with any number of them.

use crate::{
    base::report::SourceReport,
    krylov::{cg::shifts::ShiftResidual, options::SolveOptions},
    solver::{
        changeover::Forecast,
        cost::{self, DoubletCosts},
        request::Shift,
    },
};

/// CG's progress on each shift of one source. Costs are in stencils on a doublet.
pub(super) struct ShiftChangeover {
    costs: DoubletCosts,
    /// What the multigrid costs before it can take any shift.
    price: f64,
    /// From the smallest shift up.
    tracks: Vec<Track>,
}

struct Track {
    /// Its place among the shifts.
    place: usize,
    options: SolveOptions,
    is_low: bool,
    history: Vec<SourceReport>,
}

impl ShiftChangeover {
    /// The multigrid can take no shift over `largest`.
    pub(super) fn new(
        costs: DoubletCosts,
        price: f64,
        shifts: &[Shift],
        largest: f64,
        options: &SolveOptions,
    ) -> Self {
        let track = |place: usize| Track {
            place,
            options: shifts[place].options(options),
            is_low: shifts[place].value <= largest,
            history: Vec::new(),
        };
        Self { costs, price, tracks: Shift::ascending(shifts).into_iter().map(track).collect() }
    }

    /// `now` is the report of the smallest shift. A larger one that is not listed has converged.
    pub(super) fn record(&mut self, now: &SourceReport, larger: &[ShiftResidual]) {
        for (rank, track) in self.tracks.iter_mut().enumerate() {
            let own = larger.iter().find(|it| it.shift == track.place);
            let ratio = if rank == 0 { 1.0 } else { own.map_or(0.0, |it| it.ratio) };
            track.history.push(SourceReport { residual: ratio * now.residual, ..*now });
        }
    }

    /// The places of the shifts that are left, from the smallest up, if the multigrid should take them.
    pub(super) fn low_shifts(&self) -> Option<Vec<usize>> {
        let forecast = |track| Some((track, Track::forecast(track)?));
        let left: Vec<_> = self.tracks.iter().filter_map(forecast).collect();
        let cost_of_taking = |count: usize| {
            let (taken, others) = left.split_at(count);
            let iterations = others.iter().map(|(_, it)| it.iterations).fold(0.0, f64::max);
            // The same solve, if it comes again, goes to the multigrid without CG's guess.
            let from_zero = |(track, it): &(&Track, Forecast)| track.decades_gained() + it.decades;
            let decades = taken.iter().map(from_zero).fold(0.0, f64::max);
            let by_multigrid = match count {
                0 => 0.0,
                _ => {
                    let inversions = self.costs.inversion * count as f64;
                    self.price + inversions + self.costs.of_factors(count, decades)
                }
            };
            by_multigrid + cost::CG_ITERATION * iterations
        };
        let pays = !left.is_empty()
            && left.iter().all(|(track, _)| track.is_low)
            && (0..left.len()).all(|count| cost_of_taking(left.len()) < cost_of_taking(count));
        pays.then(|| left.iter().map(|(track, _)| track.place).collect())
    }
}

impl Track {
    fn decades_gained(&self) -> f64 {
        let ends = self.history.first().zip(self.history.last());
        ends.map_or(0.0, |(first, last)| (first.residual / last.residual).log10())
    }

    fn forecast(&self) -> Option<Forecast> {
        Forecast::new(&self.history, &self.options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::report::Solver;

    /// The iteration at which the multigrid takes over, and the shifts that it takes, if CG needs these
    /// iterations for each to fall steadily to `tolerance`.
    fn hand_over(sites: usize, tolerance: f64, needed: &[f64]) -> Option<(u64, Vec<usize>)> {
        let shifts: Vec<_> = needed.iter().map(|count| Shift::from(count.powi(-2))).collect();
        let costs = DoubletCosts::of_sizes(sites, true, 32);
        let options = SolveOptions::new(tolerance);
        let mut changeover = ShiftChangeover::new(costs, 0.0, &shifts, 1.0, &options);
        let longest = needed.iter().copied().fold(0.0, f64::max);
        (0..longest as u64).step_by(64).find_map(|iterations| {
            let residual_of = |count: f64| tolerance.powf(iterations as f64 / count);
            let residual = residual_of(longest);
            let larger = needed.iter().enumerate().map(|(shift, &count)| ShiftResidual {
                shift,
                ratio: residual_of(count) / residual,
            });
            let now = SourceReport { iterations, residual, ..SourceReport::blank(0, Solver::Cg) };
            changeover.record(&now, &larger.collect::<Vec<_>>());
            Some((iterations, changeover.low_shifts()?))
        })
    }

    const LARGE: usize = 1 << 21;

    #[test]
    fn cg_keeps_the_shifts_that_are_soon_done() {
        let needed = [20.0, 1900.0, 90.0, 700.0, 45.0, 1300.0, 180.0];
        assert_eq!(hand_over(LARGE, 1e-10, &needed), Some((192, vec![1, 5, 3])));
    }

    #[test]
    fn cg_keeps_all_on_a_well_conditioned_or_a_small_lattice() {
        assert_eq!(hand_over(LARGE, 1e-10, &[300.0, 290.0, 250.0, 90.0]), None);
        assert_eq!(hand_over(1 << 12, 1e-10, &[1900.0, 1300.0]), None);
    }

    #[test]
    fn a_loose_tolerance_lowers_both_costs() {
        assert_eq!(hand_over(LARGE, 1e-3, &[600.0, 400.0]), Some((64, vec![0, 1])));
        assert_eq!(hand_over(LARGE, 1e-3, &[100.0, 90.0]), None);
    }
}
