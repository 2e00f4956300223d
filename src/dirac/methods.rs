//! Taking an equation to its tolerance: by the multigrid, if there is one and as far as it gets, and
//! then by CG.

use std::time::Instant;

use crate::{
    base::{
        error::{Error, Result},
        report::{SolveReport, Solver},
        sites::Shape,
    },
    dirac::{
        equations::EquationMemory,
        inner::{InnerMemory, RoundedSchur, with_terms},
        memory::SolverMemory,
        upkeep::{History, Upkeep, fine_operator},
    },
    field::view::ViewMut,
    krylov::{
        cg::{driver::Cg, iteration::CgMemory},
        equation::{Equation, Progress},
        options::SolveOptions,
        restarted::RestartedGcr,
        solution::{Outcome, Outer, OuterMemory},
    },
    operator::{schur::Schur, sloppy::SloppyTerms},
};

/// All of a solve's memory but its equation's, and its multigrid.
pub(super) struct Methods<'a> {
    multigrid: Option<&'a mut Upkeep>,
    outer: &'a mut OuterMemory,
    rounded: &'a mut SloppyTerms,
    single: &'a mut SloppyTerms,
    inner: &'a mut InnerMemory,
    cg: &'a mut CgMemory,
    /// What the multigrid has rebuilt so far.
    history: History,
    /// CG, once any source has needed it.
    solver: Solver,
    start: Instant,
}

/// What CG needs.
pub(super) struct CgParts<'a> {
    pub(super) operators: RoundedSchur<'a>,
    pub(super) memory: &'a mut CgMemory,
    pub(super) outer: &'a mut OuterMemory,
}

/// An equation, and the fields of one parity that it is solved for.
pub(super) struct Task<'a> {
    pub(super) equation: &'a mut dyn Equation,
    pub(super) schur: Schur<'a>,
    /// That of a Hermitian equation, which only CG can solve.
    pub(super) shift: Option<f64>,
    pub(super) x: ViewMut<'a>,
    /// The iterations that each source has already had, if any.
    pub(super) spent: &'a [u64],
}

impl<'a> Methods<'a> {
    pub(super) fn new(
        SolverMemory { equation, outer, rounded, single, inner, cg }: &'a mut SolverMemory,
        multigrid: Option<&'a mut Upkeep>,
    ) -> (Self, &'a mut EquationMemory) {
        let methods = Self {
            solver: if multigrid.is_some() { Solver::Multigrid } else { Solver::Cg },
            multigrid,
            outer,
            rounded,
            single,
            inner,
            cg,
            history: History::default(),
            start: Instant::now(),
        };
        (methods, equation)
    }

    /// Whether there is a multigrid that serves this operator.
    pub(super) fn has_multigrid_for(&mut self, schur: Schur<'_>, shape: Shape) -> Result<bool> {
        Ok(self.multigrid.is_some()
            && fine_operator(schur, shape.sites, self.single, self.rounded)?.is_some())
    }

    /// With `f32` kept apart from 16 bits if `needs_both`.
    pub(super) fn cg<'b>(
        &'b mut self,
        (exact, shift): (Schur<'b>, Option<f64>),
        shape: Shape,
        needs_both: bool,
    ) -> CgParts<'b> {
        let single = needs_both.then_some(&mut *self.single);
        let operators =
            RoundedSchur { exact, shift, shape, rounded: self.rounded, single, memory: self.inner };
        CgParts { operators, memory: self.cg, outer: self.outer }
    }

    /// Whatever can be refused is refused before x changes.
    pub(super) fn solve(
        &mut self,
        Task { equation, schur, shift, x, spent }: Task<'_>,
        options: &SolveOptions,
        progress: Progress<'_>,
    ) -> Result<Outcome> {
        let terms = schur.stencil.terms;
        let half = x.space();
        with_terms(schur, terms, half.shape)?;
        let mut outer = Outer::new(equation, x.into_paired(terms.flavours())?, self.outer)?;

        let mut stalled = None;
        if let Some(upkeep) = &mut self.multigrid
            && shift.is_none()
            && let Some(operator) =
                fine_operator(schur, half.shape.sites, self.single, self.rounded)?
        {
            upkeep.follow(terms, operator, half)?;
            let mut gcr = RestartedGcr::new(outer.start(options, spent)?);
            self.history += upkeep.iterate(terms, operator, &mut gcr, &mut outer, progress)?;
            if !gcr.has_stalled() {
                return Ok(gcr.outcome());
            }
            stalled = Some(gcr.into_solutions());
        }

        self.solver = Solver::Cg;
        let mut operators = RoundedSchur {
            exact: schur,
            shift,
            shape: half.shape,
            rounded: self.rounded,
            single: None,
            memory: self.inner,
        };
        let cg = Cg::new(&mut operators, self.cg, options.inner_precision)?;
        let solutions = stalled.map_or_else(|| outer.start(options, spent), Ok)?;
        cg.solve(&mut outer, solutions, options, progress)
    }

    pub(super) fn report(
        &self,
        Outcome { sources, precision, cause }: Outcome,
    ) -> Result<SolveReport> {
        let History { refreshes, setups } = self.history;
        let report = SolveReport::new(sources, precision, self.start.elapsed());
        let report = SolveReport { solver: self.solver, refreshes, setups, ..report };
        match cause {
            None => Ok(report),
            Some(cause) => Err(Error::NotConverged { cause, report: Box::new(report) }),
        }
    }
}
