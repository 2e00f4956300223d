//! The solves of a doublet in which the multigrid has paid.

use crate::{
    krylov::options::SolveOptions,
    operator::{mixing::FlavourTerm, schur::Schur},
    solver::request::{Shift, System},
};

/// An HMC goes round a few sets of shifts, each with the tolerance of a force and of an energy.
const KEPT_SOLVES: usize = 16;

/// All of a doublet's solve that its costs depend on, but for the links.
#[derive(Clone, PartialEq)]
pub(super) struct DoubletSolve {
    term: FlavourTerm,
    system: System,
    /// Each with its tolerance.
    shifts: Vec<Shift>,
    has_guess: bool,
}

impl DoubletSolve {
    /// None for one flavour.
    pub(super) fn new(
        system: System,
        schur: Schur<'_>,
        shifts: &[Shift],
        options: &SolveOptions,
    ) -> Option<Self> {
        let whole = |it: &Shift| Shift::with_tolerance(it.value, it.options(options).tolerance);
        Some(Self {
            term: FlavourTerm::of(schur.stencil.terms)?,
            system,
            shifts: shifts.iter().map(whole).collect(),
            has_guess: options.use_initial_guess,
        })
    }
}

/// The solves in which the multigrid has paid, with the places of the shifts that it took.
#[derive(Default)]
pub(super) struct PayingDoublets(Vec<(DoubletSolve, Vec<usize>)>);

impl PayingDoublets {
    pub(super) fn low_shifts(&self, solve: &DoubletSolve) -> Option<Vec<usize>> {
        self.0.iter().find(|(known, _)| known == solve).map(|(_, low)| low.clone())
    }

    pub(super) fn note(&mut self, solve: DoubletSolve, low: Vec<usize>) {
        if self.0.len() == KEPT_SOLVES {
            self.0.remove(0);
        }
        self.0.push((solve, low));
    }
}
