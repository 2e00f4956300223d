//! Keeping a multigrid in step with its operator, and mending it when it stops converging.

use crate::{
    base::{
        convention::boundary::Boundary,
        error::Result,
        report::{Solver, SourceReport},
        sites::Sites,
    },
    field::{links::Version, view::Space},
    krylov::{
        equation::Progress,
        restarted::{RestartedGcr, RestartedMemory},
        solution::Outer,
    },
    multigrid::{fine::FineOperator, hierarchy::Hierarchy, setup::ShouldStop},
    operator::{schur::Schur, terms::DiracTerms},
    solver::{
        outcome::Rebuilds,
        refresh::{Rebuild, RefreshPolicy},
        sloppy::SloppyCopies,
        stopwatch::Stopwatch,
    },
};

/// The most sources that run together. More would gain little.
const GROUP: usize = 12;

/// A hierarchy, and what is known of how well it suits the operator.
pub(super) struct MultigridState {
    hierarchy: Hierarchy,
    memory: RestartedMemory,
    built_for: Option<Origin>,
    policy: RefreshPolicy,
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

    fn has_couplings_of(&self, other: &Self) -> bool {
        (self.kappa, self.csw, self.boundary) == (other.kappa, other.csw, other.boundary)
    }
}

impl MultigridState {
    /// Memory for a multigrid that is yet to be set up, unless the lattice is too small for one. Fails
    /// at once unless there is enough for the set-up too.
    pub(super) fn new(exact: &DiracTerms, sloppy: &mut SloppyCopies) -> Result<Option<Self>> {
        // The operator's sloppy copies count towards the memory that must be there.
        sloppy.fine_operator(Schur::new(exact), Sites::Even)?;
        Ok(Hierarchy::new(exact.lattice())?.map(|hierarchy| Self {
            hierarchy,
            memory: RestartedMemory::default(),
            built_for: None,
            policy: RefreshPolicy::default(),
        }))
    }

    pub(super) fn rebuild(
        &mut self,
        wanted: Rebuild,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<Rebuilds> {
        // After one that failed halfway, there is nothing to refresh.
        let rebuild = if self.hierarchy.is_built() { wanted } else { Rebuild::SetUp };
        self.memory = RestartedMemory::default();
        self.built_for = None;
        self.policy.note_rebuild(rebuild);
        // A heavy rho would leave test vectors that serve the light solves poorly.
        let lightest = operator.without_rho();
        let mut rebuilds = Rebuilds::default();
        match rebuild {
            Rebuild::Refresh => {
                self.hierarchy.refresh(lightest)?;
                rebuilds.refreshes = 1;
            }
            Rebuild::SetUp => {
                let stopwatch = Stopwatch::start(exact.lattice().device());
                self.hierarchy.set_up(lightest, should_stop)?;
                rebuilds.setup_time = stopwatch.elapsed();
                rebuilds.setups = self.hierarchy.is_built().into();
            }
        }
        if self.hierarchy.is_built() {
            self.built_for = Some(Origin::new(exact));
            self.hierarchy.set_twist(operator)?;
        }
        Ok(rebuilds)
    }

    /// As [`Hierarchy::set_in_batch`].
    pub(super) fn set_in_batch(&mut self, is_in_batch: bool) {
        self.hierarchy.set_in_batch(is_in_batch);
    }

    /// Gets ready to solve fields of `space` with this operator, unless `progress` stops a set-up.
    pub(super) fn follow(
        &mut self,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        space: Space<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        let now = Origin::new(exact);
        let still_serves = self.built_for.as_ref().is_some_and(|then| then.has_couplings_of(&now));
        let needed = (!still_serves || !self.hierarchy.is_built()).then_some(Rebuild::Refresh);
        self.prepare(self.policy.due().or(needed), exact, operator, space, progress)
    }

    fn prepare(
        &mut self,
        rebuild: Option<Rebuild>,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        space: Space<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        let news =
            SourceReport { is_setting_up: true, ..SourceReport::blank(0, Solver::Multigrid) };
        let mut should_stop = |_| space.lattice.ranks().any(progress(&news).is_break());
        // A solve that has been cancelled already must not begin a set-up for each later stage.
        if !self.hierarchy.is_built() && should_stop(0)? {
            return Ok(Rebuilds::default());
        }
        let rebuilds = rebuild.map(|it| self.rebuild(it, exact, operator, &mut should_stop));
        let rebuilds = rebuilds.transpose()?.unwrap_or_default();
        if self.hierarchy.is_built() {
            self.hierarchy.set_twist(operator)?;
            self.reserve(operator, space)?;
        }
        Ok(rebuilds)
    }

    /// Makes room for as many of the sources of `space` as fit. A source's steps do not depend on that.
    fn reserve(&mut self, operator: FineOperator<'_>, space: Space<'_>) -> Result<()> {
        let mut group = space.shape.sources.min(GROUP);
        while group > self.memory.group() {
            let mut cycle = self.hierarchy.preconditioner(operator)?;
            if let Err(error) = self.memory.reserve(space.batch(group), &mut cycle) {
                self.free_workspace();
                if group == 1 || !error.may_be_lack_of_memory() {
                    return Err(error);
                }
                group = group.div_ceil(2);
            }
        }
        Ok(())
    }

    /// Frees what its solves have taken, and keeps the levels.
    pub(super) fn free_workspace(&mut self) {
        self.memory = RestartedMemory::default();
        self.hierarchy.free_scratch();
    }

    /// Iterates until every source has ended, or has stalled through a refresh and a new set-up.
    pub(super) fn iterate(
        &mut self,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        self.run(operator, gcr, outer, progress)?;
        let (steps, decades) = gcr.steps_and_decades();
        let have_moved =
            self.built_for.as_ref().is_some_and(|it| it.links != exact.links.version());
        self.policy.note_solve(steps, decades, have_moved);

        let mut rebuilds = Rebuilds::default();
        for remedy in [Rebuild::Refresh, Rebuild::SetUp] {
            if gcr.needs_better_preconditioner() {
                rebuilds += self.prepare(Some(remedy), exact, operator, outer.space(), progress)?;
                self.run(operator, gcr, outer, progress)?;
            }
        }
        Ok(rebuilds)
    }

    /// A set-up that was stopped cancels the solve.
    fn run(
        &mut self,
        operator: FineOperator<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        if !self.hierarchy.is_built() {
            return gcr.cancel(outer);
        }
        gcr.iterate(
            outer,
            &mut self.memory,
            &mut self.hierarchy.preconditioner(operator)?,
            progress,
        )
    }
}
