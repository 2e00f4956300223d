//! Keeping a multigrid in step with its operator, and mending it when it stops converging.

use std::ops::AddAssign;

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Error, Result},
        sites::Sites,
    },
    dirac::{
        inner::with_terms,
        ledger::{Ledger, Rebuild},
    },
    field::{links::Version, view::Space},
    krylov::{
        equation::Progress,
        restarted::{RestartedGcr, RestartedMemory},
        solution::Outer,
    },
    multigrid::{
        fine::FineOperator,
        hierarchy::{Hierarchy, ShouldStop},
    },
    operator::{schur::Schur, sloppy::SloppyTerms, terms::DiracTerms},
};

/// The most sources that run together. More would gain little.
const GROUP: usize = 12;

/// A hierarchy, and what is known of how well it suits the operator.
pub(super) struct Upkeep {
    hierarchy: Hierarchy,
    memory: RestartedMemory,
    built_for: Option<Origin>,
    ledger: Ledger,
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
    links: Version,
    kappa: f64,
    csw: Option<f64>,
    boundary: Boundary,
}

impl Origin {
    fn new(terms: &DiracTerms) -> Self {
        let links = terms.links.version();
        Self { links, kappa: terms.clover.kappa, csw: terms.clover.csw(), boundary: terms.boundary }
    }

    fn has_links_of(&self, terms: &DiracTerms) -> bool {
        self.links == terms.links.version()
    }

    fn has_couplings_of(&self, other: &Self) -> bool {
        (self.kappa, self.csw, self.boundary) == (other.kappa, other.csw, other.boundary)
    }
}

impl AddAssign for History {
    fn add_assign(&mut self, other: Self) {
        self.refreshes += other.refreshes;
        self.setups += other.setups;
    }
}

/// What a multigrid needs to solve with `exact` on `sites`; none for a doublet, or if 16 bits or `f32`
/// cannot hold it or invert T.
pub(super) fn fine_operator<'a>(
    exact: Schur<'a>,
    sites: Sites,
    single: &'a mut SloppyTerms,
    rounded: &'a mut SloppyTerms,
) -> Result<Option<FineOperator<'a>>> {
    let terms = exact.stencil.terms;
    if terms.flavours() > 1 {
        return Ok(None);
    }
    let of_even_sites = |rounded: &'a mut SloppyTerms, storage| {
        let schur = with_terms(exact, rounded.of(terms, storage)?, sites.into())?;
        Ok::<_, Error>(if sites == Sites::Odd { schur.of_other_parity() } else { schur })
    };
    let both = of_even_sites(single, Storage::F32).and_then(|single| {
        Ok(FineOperator { single, rounded: of_even_sites(rounded, Storage::Fixed16)? })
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
            ledger: Ledger::default(),
            history: History::default(),
        }
    }

    pub(super) fn rebuild(
        &mut self,
        wanted: Rebuild,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<()> {
        // After one that failed halfway, there is nothing to refresh.
        let rebuild = if self.hierarchy.is_built() { wanted } else { Rebuild::SetUp };
        self.memory = RestartedMemory::default();
        self.built_for = None;
        self.ledger.note_rebuild(rebuild);
        // A heavy rho would leave test vectors that serve the light solves poorly.
        let lightest = operator.without_rho();
        match rebuild {
            Rebuild::Refresh => {
                self.hierarchy.refresh(lightest)?;
                self.history.refreshes += 1;
            }
            Rebuild::SetUp => {
                self.hierarchy.set_up(lightest, should_stop)?;
                if !self.hierarchy.is_built() {
                    return Ok(());
                }
                self.history.setups += 1;
            }
        }
        self.built_for = Some(Origin::new(exact));
        self.hierarchy.set_twist(operator)
    }

    /// Gets ready to solve fields of `space` with this operator.
    pub(super) fn follow(
        &mut self,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        space: Space<'_>,
    ) -> Result<()> {
        self.history = History::default();
        let now = Origin::new(exact);
        let still_serves = self.built_for.as_ref().is_some_and(|then| then.has_couplings_of(&now));
        let needed = (!still_serves || !self.hierarchy.is_built()).then_some(Rebuild::Refresh);
        if let Some(rebuild) = self.ledger.due().or(needed) {
            self.rebuild(rebuild, exact, operator, &mut |_| Ok(false))?;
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
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<History> {
        let mut cycle = self.hierarchy.preconditioner(operator);
        gcr.iterate(outer, &mut self.memory, &mut cycle, progress)?;
        let (steps, decades) = gcr.steps_and_decades();
        let have_moved = self.built_for.as_ref().is_some_and(|then| !then.has_links_of(exact));
        self.ledger.note_solve(steps, decades, have_moved);

        for remedy in [Rebuild::Refresh, Rebuild::SetUp] {
            if gcr.needs_better_preconditioner() {
                self.rebuild(remedy, exact, operator, &mut |_| Ok(false))?;
                self.reserve(operator, outer.space())?;
                let mut cycle = self.hierarchy.preconditioner(operator);
                gcr.iterate(outer, &mut self.memory, &mut cycle, progress)?;
            }
        }
        Ok(self.history)
    }
}
