//! Keeping a multigrid in step with its operator, and mending it when it stops converging.

use crate::{
    base::{
        convention::boundary::Boundary,
        error::Result,
        report::{Fallback, Solver, SourceReport},
        sites::Sites,
    },
    field::{links::Version, view::Space},
    krylov::{
        equation::Progress,
        gcr::Preconditioned,
        restarted::{RestartedGcr, RestartedMemory, Window},
        solution::Outer,
    },
    multigrid::{fine::FineOperator, hierarchy::Hierarchy, setup::ShouldStop},
    operator::{
        mixing::{FlavourTerm, MAX_DOUBLETS},
        schur::Schur,
        terms::DiracTerms,
    },
    solver::{
        outcome::Rebuilds,
        refresh::{HeavyQuark, Rebuild, RefreshPolicy},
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
    /// The flavours of the sources that `memory` has room for.
    reserved_flavours: usize,
    built_for: Option<Origin>,
    policy: RefreshPolicy,
    /// A doublet that has stalled since the last set-up, and that CG solves from then on.
    failed_doublet: Option<FlavourTerm>,
}

/// What a multigrid is to solve.
#[derive(Clone, Copy)]
pub(super) struct FineSystem<'a> {
    pub(super) exact: &'a DiracTerms,
    pub(super) operator: FineOperator<'a>,
    /// The solutions, on one parity.
    pub(super) space: Space<'a>,
    /// The flavour twist of each source.
    pub(super) twists: &'a [f64],
}

impl<'a> FineSystem<'a> {
    fn cycle(self, hierarchy: &'a mut Hierarchy) -> Result<Box<dyn Preconditioned + 'a>> {
        Ok(hierarchy.preconditioner(self.operator)?.for_solve(self.space.parity()?, self.twists))
    }

    /// None for one flavour without rho.
    fn heavy_quark(self) -> Option<HeavyQuark> {
        match FlavourTerm::of(self.exact) {
            Some(term) => Some(HeavyQuark::Doublet(term, self.twists.to_vec())),
            None => {
                let extra_twist = self.operator.0.extra_twist;
                (extra_twist != 0.0).then_some(HeavyQuark::Hasenbusch(extra_twist))
            }
        }
    }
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
            reserved_flavours: 1,
            built_for: None,
            policy: RefreshPolicy::default(),
            failed_doublet: None,
        }))
    }

    pub(super) fn rebuild(
        &mut self,
        wanted: Rebuild,
        exact: &DiracTerms,
        operator: FineOperator<'_>,
        should_stop: ShouldStop<'_>,
    ) -> Result<Rebuilds> {
        let _recycling = exact.lattice().device().recycle_within_peak();
        // After one that failed halfway, there is nothing to refresh.
        let rebuild = if self.hierarchy.is_built() { wanted } else { Rebuild::SetUp };
        self.memory = RestartedMemory::default();
        self.built_for = None;
        self.policy.note_rebuild(rebuild);
        // A heavy rho would leave test vectors that serve the light solves poorly. A doublet's are
        // those of one flavour without a twist.
        let terms = operator.0.stencil.terms;
        let untwisted = terms.e.map(|_| DiracTerms { a: 0.0, e: None, ..terms.clone() });
        let lightest =
            untwisted.as_ref().map_or(operator.without_rho(), |it| FineOperator(Schur::new(it)));
        let mut rebuilds = Rebuilds::default();
        match rebuild {
            Rebuild::Refresh => {
                self.hierarchy.refresh(lightest)?;
                rebuilds.refreshes = 1;
            }
            Rebuild::SetUp => {
                self.failed_doublet = None;
                let stopwatch = Stopwatch::start(exact.lattice().device());
                self.hierarchy.set_up(lightest, should_stop)?;
                rebuilds.setup_time = stopwatch.elapsed();
                rebuilds.setups = self.hierarchy.is_built().into();
            }
        }
        if self.hierarchy.is_built() {
            self.built_for = Some(Origin::new(exact));
            self.set_twist(operator)?;
        }
        Ok(rebuilds)
    }

    /// As [`Hierarchy::set_in_batch`].
    pub(super) fn set_in_batch(&mut self, is_in_batch: bool) {
        self.hierarchy.set_in_batch(is_in_batch);
    }

    /// What it needs to solve with `exact` on `sites`, or why it cannot.
    pub(super) fn operator_for<'a>(
        &mut self,
        sloppy: &'a mut SloppyCopies,
        exact: Schur<'a>,
        sites: Sites,
    ) -> Result<Result<FineOperator<'a>, Fallback>> {
        let doublet = FlavourTerm::of(exact.stencil.terms);
        if doublet.is_some() && doublet == self.failed_doublet {
            return Ok(Err(Fallback::Stagnation));
        }
        Ok(match sloppy.fine_operator(exact, sites)? {
            Some(operator) if self.holds(operator)? => Ok(operator),
            _ => Err(Fallback::UnsupportedSystem),
        })
    }

    /// Whether its smoother can take this operator.
    pub(super) fn holds(&mut self, operator: FineOperator<'_>) -> Result<bool> {
        Ok(operator.0.stencil.terms.flavours() == 1
            || self.hierarchy.preconditioner(operator)?.holds_doublet())
    }

    /// Gets ready to solve this system, unless `progress` stops a set-up.
    pub(super) fn follow(
        &mut self,
        system: FineSystem<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        let now = Origin::new(system.exact);
        let still_serves = self.built_for.as_ref().is_some_and(|then| then.has_couplings_of(&now));
        let needed = (!still_serves || !self.hierarchy.is_built()).then_some(Rebuild::Refresh);
        self.prepare(self.policy.due().or(needed), system, progress)
    }

    fn prepare(
        &mut self,
        rebuild: Option<Rebuild>,
        system: FineSystem<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        let FineSystem { exact, operator, space, .. } = system;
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
            self.set_twist(operator)?;
            self.reserve(system)?;
        }
        Ok(rebuilds)
    }

    /// A doublet has coarse operators of its own, and leaves those of one flavour as they are.
    fn set_twist(&mut self, operator: FineOperator<'_>) -> Result<()> {
        if operator.0.stencil.terms.flavours() > 1 {
            return Ok(());
        }
        self.hierarchy.set_twist(operator)
    }

    /// Makes room for as many of the sources as fit. The steps of one flavour do not depend on that.
    fn reserve(&mut self, system: FineSystem<'_>) -> Result<()> {
        let space = system.space;
        if std::mem::replace(&mut self.reserved_flavours, space.flavours) != space.flavours {
            self.memory.forget_group();
        }
        let most = if space.flavours > 1 { MAX_DOUBLETS } else { GROUP };
        let mut group = space.shape.sources.min(most);
        while group > self.memory.group() {
            let cycle = system.cycle(&mut self.hierarchy);
            let reserved =
                cycle.and_then(|mut it| self.memory.reserve(space.batch(group), &mut *it));
            if let Err(error) = reserved {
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

    /// Frees GCR's vectors if they are a doublet's, which take several times those of one flavour.
    pub(super) fn free_doublet_vectors(&mut self) {
        if self.reserved_flavours > 1 {
            self.memory = RestartedMemory::default();
        }
    }

    /// Iterates until every source has ended, or has stalled through a refresh and a new set-up.
    pub(super) fn iterate(
        &mut self,
        system: FineSystem<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<Rebuilds> {
        self.run(system, gcr, outer, progress)?;
        let (steps, decades) = gcr.steps_and_decades();
        let have_moved = self.links_have_moved(system);
        match system.heavy_quark() {
            Some(quark) => self.policy.note_heavy_solve(quark, steps, decades, have_moved),
            None => self.policy.note_solve(steps, decades, have_moved),
        }

        let doublet = FlavourTerm::of(system.exact);
        let mut rebuilds = Rebuilds::default();
        for remedy in [Rebuild::Refresh, Rebuild::SetUp] {
            // A rebuild takes no account of a doublet, so on the same links it would not help.
            if gcr.needs_better_preconditioner() && (have_moved || doublet.is_none()) {
                rebuilds += self.prepare(Some(remedy), system, progress)?;
                self.run(system, gcr, outer, progress)?;
            }
        }
        if gcr.needs_better_preconditioner() && doublet.is_some() {
            self.failed_doublet = doublet;
        }
        Ok(rebuilds)
    }

    fn links_have_moved(&self, system: FineSystem<'_>) -> bool {
        self.built_for.as_ref().is_some_and(|it| it.links != system.exact.links.version())
    }

    /// A set-up that was stopped cancels the solve. A source that is slow on the levels' own links goes on
    /// in a long window, at the safe twist. On other links a refresh helps it more.
    fn run(
        &mut self,
        system: FineSystem<'_>,
        gcr: &mut RestartedGcr,
        outer: &mut Outer<'_>,
        progress: Progress<'_>,
    ) -> Result<()> {
        if !self.hierarchy.is_built() {
            return gcr.cancel(outer);
        }
        let (is_stale, Self { hierarchy, memory, .. }) = (self.links_have_moved(system), self);
        let window = if is_stale { Window::Short } else { Window::ShortUnlessSlow };
        gcr.iterate(window, outer, memory, &mut *system.cycle(hierarchy)?, progress)?;
        if is_stale || !gcr.needs_better_preconditioner() {
            return Ok(());
        }
        if system.space.flavours == 1 {
            hierarchy.take_safe_twist(system.operator)?;
        }
        gcr.iterate(
            memory.longest_window(system.space)?,
            outer,
            memory,
            &mut *system.cycle(hierarchy)?,
            progress,
        )
    }
}
