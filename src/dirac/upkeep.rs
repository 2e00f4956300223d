//! Keeping a multigrid in step with its operator, and mending it when it stops converging.

use std::sync::{Arc, Weak};

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{convention::boundary::Boundary, error::Result},
    field::{links::LinkField, view::Space},
    krylov::{
        restarted::{RestartedGcr, RestartedMemory},
        solution::Outer,
        system::Progress,
    },
    multigrid::{fine::FineOperator, hierarchy::Hierarchy},
    operator::{rounded::RoundedTerms, schur::Schur, terms::Terms},
};

/// A refresh costs about as much as this many iterations on one source. Time is counted so, and not in
/// seconds, so that the same calls take the same steps on every run.
const REFRESH_COST: f64 = 30.0;
/// A solve that gains fewer factors of ten says little about the rate of convergence.
const TELLING_DECADES: f64 = 3.0;

/// The most sources that run together. More would gain little.
const GROUP: usize = 12;

/// A hierarchy, and what is known of how well it suits the operator.
pub(super) struct Upkeep {
    hierarchy: Hierarchy,
    memory: RestartedMemory,
    built_for: Option<Origin>,
    /// The iterations for a factor of ten in the first telling solve since then.
    fresh_rate: Option<f64>,
    /// The iterations beyond that rate since the links moved.
    lost: f64,
    history: History,
}

/// What was rebuilt during a solve.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    pub(super) refreshes: u32,
    pub(super) setups: u32,
}

/// What the coarse levels were made from, but for the twist.
struct Origin {
    links: Weak<LinkField>,
    kappa: f64,
    csw: Option<f64>,
    boundary: Boundary,
}

impl Origin {
    fn new(terms: &Terms) -> Self {
        let links = Arc::downgrade(&terms.links);
        Self { links, kappa: terms.clover.kappa, csw: terms.clover.csw(), boundary: terms.boundary }
    }

    fn has_couplings_of(&self, other: &Self) -> bool {
        (self.kappa, self.csw, self.boundary) == (other.kappa, other.csw, other.boundary)
    }
}

/// The operator as a multigrid needs it; none if 16 bits or `f32` cannot hold it or invert T.
pub(super) fn fine_operator<'a>(
    exact: &'a Terms,
    single: &'a mut RoundedTerms,
    rounded: &'a mut RoundedTerms,
) -> Result<Option<FineOperator<'a>>> {
    let both = single.of(exact, Storage::F32).and_then(|single| {
        let rounded = rounded.of(exact, Storage::Fixed16)?;
        Ok(FineOperator { single: Schur::new(single), rounded: Schur::new(rounded) })
    });
    match both {
        Err(error) if error.is_lack_of_precision() => Ok(None),
        both => both.map(Some),
    }
}

impl Upkeep {
    pub(super) fn new(hierarchy: Hierarchy) -> Self {
        Self {
            hierarchy,
            memory: RestartedMemory::default(),
            built_for: None,
            fresh_rate: None,
            lost: 0.0,
            history: History::default(),
        }
    }

    pub(super) fn set_up(&mut self, exact: &Terms, operator: FineOperator<'_>) -> Result<()> {
        self.forget();
        self.hierarchy.set_up(operator)?;
        self.built_for = Some(Origin::new(exact));
        self.history.setups += 1;
        Ok(())
    }

    pub(super) fn refresh(&mut self, exact: &Terms, operator: FineOperator<'_>) -> Result<()> {
        if !self.hierarchy.is_whole() {
            return self.set_up(exact, operator);
        }
        self.forget();
        self.hierarchy.refresh(operator)?;
        self.built_for = Some(Origin::new(exact));
        self.history.refreshes += 1;
        Ok(())
    }

    fn forget(&mut self) {
        self.memory = RestartedMemory::default();
        self.built_for = None;
        self.fresh_rate = None;
        self.lost = 0.0;
    }

    /// Gets ready to solve fields of `space` with this operator.
    pub(super) fn follow(
        &mut self,
        exact: &Terms,
        operator: FineOperator<'_>,
        space: Space<'_>,
    ) -> Result<()> {
        self.history = History::default();
        let now = Origin::new(exact);
        let still_serves = self.built_for.as_ref().is_some_and(|then| then.has_couplings_of(&now));
        if !still_serves || !self.hierarchy.is_whole() || self.lost > REFRESH_COST {
            self.refresh(exact, operator)?;
        }
        self.hierarchy.set_twist(operator)?;
        self.reserve(operator, space)
    }

    /// Makes room for as many of the sources of `space` as fit. A source's steps do not depend on that.
    fn reserve(&mut self, operator: FineOperator<'_>, space: Space<'_>) -> Result<()> {
        let mut group = space.shape.sources.min(GROUP);
        while group > self.memory.group() {
            let mut cycle = self.hierarchy.preconditioner(operator);
            if let Err(error) = self.memory.reserve(space.batch(group), &mut cycle) {
                self.memory = RestartedMemory::default();
                self.hierarchy.free_scratch();
                if group == 1 || !error.may_be_lack_of_memory() {
                    return Err(error);
                }
                group = group.div_ceil(2);
            }
        }
        Ok(())
    }

    /// Iterates until every source has ended, or has stalled through a refresh and a new set-up.
    pub(super) fn iterate(
        &mut self,
        exact: &Terms,
        operator: FineOperator<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<History> {
        let mut remedies = [Self::refresh, Self::set_up].into_iter();
        loop {
            gcr.iterate(
                outer,
                &mut self.memory,
                &mut self.hierarchy.preconditioner(operator),
                progress,
            )?;
            if remedies.len() == 2 {
                self.take_note(exact, gcr.steps_and_decades());
            }
            match remedies.next().filter(|_| gcr.needs_better_preconditioner()) {
                Some(remedy) => remedy(self, exact, operator)?,
                None => return Ok(self.history),
            }
            self.reserve(operator, outer.space())?;
        }
    }

    fn take_note(&mut self, exact: &Terms, (steps, decades): (f64, f64)) {
        let have_moved = self
            .built_for
            .as_ref()
            .is_some_and(|then| then.links.as_ptr() != Arc::as_ptr(&exact.links));
        match self.fresh_rate {
            Some(rate) if have_moved => self.lost += (steps - rate * decades).max(0.0),
            // Without a fresh rate any of them may be lost, and only a refresh can tell.
            None if have_moved && decades >= TELLING_DECADES => self.lost += steps,
            None if decades >= TELLING_DECADES => self.fresh_rate = Some(steps / decades),
            _ => {}
        }
    }
}
