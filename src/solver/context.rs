//! What every stage of a solve works with.

use std::mem;

use crate::{
    base::report::Fallback,
    dirac::handle::Dirac,
    field::links::Version,
    operator::terms::DiracTerms,
    solver::{
        memory::SolverMemory, multigrid_state::MultigridState, paying_doublets::PayingDoublets,
    },
};

/// What a [`Dirac`] keeps for its solves.
#[derive(Default)]
struct SolverState {
    memory: SolverMemory,
    history: History,
}

/// What the solves that could choose their method have found so far.
#[derive(Default)]
pub(super) struct History {
    /// The multigrid that they have set up.
    pub(super) multigrid: Option<MultigridState>,
    /// The links of the last of them.
    pub(super) links: Option<Version>,
    /// The stencils that CG has cost beyond what a multigrid would have.
    pub(super) excess: f64,
    /// The size of the twist at which CG's rate was last seen.
    pub(super) tried_twist: Option<f64>,
    /// The largest size of the twist at which the multigrid has been found to pay.
    pub(super) paying_twist: Option<f64>,
    pub(super) paying_doublets: PayingDoublets,
    /// Why they have given the multigrid up, on these links.
    pub(super) obstacle: Option<Fallback>,
}

pub(super) struct Context<'a> {
    pub(super) terms: &'a DiracTerms,
    pub(super) memory: &'a mut SolverMemory,
    pub(super) history: &'a mut History,
    /// The caller's multigrid, which has no state on a lattice that is too small.
    pub(super) given: Option<&'a mut Option<MultigridState>>,
    /// The sources that come after those in hand, and so would share a set-up.
    pub(super) waiting: usize,
    /// All the sources that the caller has asked for, however few of them fit at a time.
    pub(super) all_sources: usize,
}

impl Dirac<f64> {
    /// Frees the solver's vectors, but for those within the multigrid. Its operators stay.
    pub(crate) fn free_vectors(&mut self) {
        let memory = Context::new(self, None).memory;
        memory.methods.sloppy = mem::take(memory).methods.sloppy;
    }
}

impl<'a> Context<'a> {
    pub(super) fn new(
        dirac: &'a mut Dirac<f64>,
        given: Option<&'a mut Option<MultigridState>>,
    ) -> Self {
        let state = dirac.solver_state.get_or_insert_with(|| Box::new(SolverState::default()));
        let SolverState { memory, history } = state.downcast_mut().expect("only this fills it");
        Self { terms: &dirac.terms, memory, history, given, waiting: 0, all_sources: 0 }
    }

    /// The multigrid that solves use, which is the caller's if one was given, and their other memory.
    pub(super) fn multigrid_and_memory(
        &mut self,
    ) -> (&mut Option<MultigridState>, &mut SolverMemory) {
        (self.given.as_deref_mut().unwrap_or(&mut self.history.multigrid), self.memory)
    }

    /// Frees all but the levels of the multigrid.
    pub(super) fn free_workspace(&mut self) {
        let (multigrid, memory) = self.multigrid_and_memory();
        *memory = SolverMemory::default();
        multigrid.iter_mut().for_each(MultigridState::free_workspace);
    }
}
