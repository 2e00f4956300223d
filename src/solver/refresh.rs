//! When a multigrid that has aged is worth rebuilding: once the iterations lost to its age have cost as
//! much as that does.

use crate::{operator::mixing::FlavourTerm, solver::cost};

/// A refresh has failed if it leaves this many times the iterations that the last set-up gave.
const FAILED_REFRESH: f64 = 1.2;
/// A solve that gains fewer factors of ten says little about the rate of convergence.
const MIN_DECADES_FOR_RATE: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Rebuild {
    Refresh,
    SetUp,
}

/// The most kinds of heavy solve whose rates are kept.
const KEPT_RATES: usize = 64;

/// A solve whose rate differs from the light quark's, on the same levels.
#[derive(PartialEq)]
pub(super) enum HeavyQuark {
    /// With this `2 kappa rho`.
    Hasenbusch(f64),
    /// With these flavour twists.
    Doublet(FlavourTerm, Vec<f64>),
}

/// A rate is the iterations for a factor of ten, in the first solve on the links of a rebuild that gains
/// enough of them.
#[derive(Default)]
pub(super) struct RefreshPolicy {
    set_up_rate: Option<f64>,
    /// The rate after the last rebuild of either kind.
    fresh_rate: Option<f64>,
    /// The iterations beyond the fresh rate, since the links moved.
    lost_to_motion: f64,
    /// The iterations that failed refreshes have cost, since the last set-up.
    lost_to_refreshes: f64,
    heavy_rates: Vec<HeavyRate>,
}

/// The first rate of a heavy quark since the last rebuild, on whichever links.
struct HeavyRate {
    quark: HeavyQuark,
    rate: f64,
    /// Its iterations beyond that rate. Those under it make up for them, so that noise adds little.
    lost: f64,
}

impl RefreshPolicy {
    pub(super) fn note_rebuild(&mut self, rebuild: Rebuild) {
        match rebuild {
            Rebuild::Refresh => {
                (self.fresh_rate, self.lost_to_motion, self.heavy_rates) = Default::default();
            }
            Rebuild::SetUp => *self = Self::default(),
        }
    }

    pub(super) fn note_solve(&mut self, steps: f64, decades: f64, have_links_moved: bool) {
        if self.fresh_rate.is_none() && decades >= MIN_DECADES_FOR_RATE {
            if have_links_moved {
                // Any of them may be lost, and only a refresh can tell.
                self.lost_to_motion += steps;
            } else {
                self.fresh_rate = Some(steps / decades);
                self.set_up_rate = self.set_up_rate.or(self.fresh_rate);
            }
        }
        let (Some(fresh), Some(best)) = (self.fresh_rate, self.set_up_rate) else { return };
        if have_links_moved {
            self.lost_to_motion += (steps - fresh * decades).max(0.0);
        }
        if fresh > FAILED_REFRESH * best {
            self.lost_to_refreshes += (fresh - best) * decades;
        }
    }

    pub(super) fn note_heavy_solve(
        &mut self,
        quark: HeavyQuark,
        steps: f64,
        decades: f64,
        have_links_moved: bool,
    ) {
        let rates = &mut self.heavy_rates;
        match rates.iter().position(|it| it.quark == quark) {
            Some(place) if have_links_moved => {
                let known = &mut rates[place];
                known.lost = (known.lost + steps - known.rate * decades).max(0.0);
            }
            None if decades >= MIN_DECADES_FOR_RATE && rates.len() < KEPT_RATES => {
                rates.push(HeavyRate { quark, rate: steps / decades, lost: 0.0 });
            }
            _ => {}
        }
    }

    pub(super) fn due(&self) -> Option<Rebuild> {
        let lost = self.lost_to_motion + self.heavy_rates.iter().map(|it| it.lost).sum::<f64>();
        if self.lost_to_refreshes * cost::MULTIGRID_ITERATION > cost::SET_UP {
            Some(Rebuild::SetUp)
        } else {
            (lost * cost::MULTIGRID_ITERATION > cost::REFRESH).then_some(Rebuild::Refresh)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many solves of ten decades in `steps` make a rebuild due, and which.
    fn first_due(
        policy: &mut RefreshPolicy,
        steps: f64,
        have_links_moved: bool,
    ) -> Option<(u32, Rebuild)> {
        (1..100).find_map(|solves| {
            policy.note_solve(steps, 10.0, have_links_moved);
            Some((solves, policy.due()?))
        })
    }

    #[test]
    fn a_refresh_that_restores_the_rate_is_enough() {
        let mut policy = RefreshPolicy::default();
        assert_eq!(first_due(&mut policy, 15.0, false), None);
        assert_eq!(first_due(&mut policy, 19.0, true), Some((6, Rebuild::Refresh)));
        policy.note_rebuild(Rebuild::Refresh);
        assert_eq!(first_due(&mut policy, 16.0, false), None);
    }

    #[test]
    fn a_heavy_quark_is_judged_by_its_own_first_rate() {
        let mut policy = RefreshPolicy::default();
        let mut due_after = |steps| {
            policy.note_heavy_solve(HeavyQuark::Hasenbusch(0.1), steps, 10.0, true);
            policy.due()
        };
        assert!(
            [40.0, 45.0, 35.0, 45.0, 35.0, 55.0].map(&mut due_after).iter().all(Option::is_none)
        );
        assert_eq!(due_after(55.0), Some(Rebuild::Refresh));
    }

    #[test]
    fn one_that_does_not_leads_to_a_set_up_whose_rate_is_the_new_standard() {
        let mut policy = RefreshPolicy::default();
        policy.note_solve(15.0, 10.0, false);
        policy.note_rebuild(Rebuild::Refresh);
        assert_eq!(first_due(&mut policy, 45.0, false), Some((4, Rebuild::SetUp)));
        policy.note_rebuild(Rebuild::SetUp);
        assert_eq!(first_due(&mut policy, 45.0, false), None);
    }
}
