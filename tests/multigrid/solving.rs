//! Solves with a multigrid, whose claims the oracle checks.

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Dirac, Error, Multigrid, Sites, SolveOptions, SolveReport, Solver, SourceReport,
    SpinorField, StopCause,
};
use twisted_clover_oracle::{Boundary, Links, norm};
use twisted_clover_testkit::{
    fields::{Values, download, upload},
    setup::{Case, Setup, boundary},
};

/// An operator, its oracle, and a multigrid that was set up for it or for an earlier one.
pub(crate) struct Solving {
    pub(crate) setup: Setup,
    pub(crate) dirac: Dirac<f64>,
    pub(crate) multigrid: Multigrid,
}

/// All that a solve gave, whether or not it converged.
pub(crate) struct Solved {
    pub(crate) x: Values,
    pub(crate) report: SolveReport,
    pub(crate) cause: Option<StopCause>,
}

impl Solving {
    pub(crate) fn new(setup: Setup) -> Self {
        let mut dirac = setup.dirac();
        let multigrid = Multigrid::new(&mut dirac).unwrap();
        Self { setup, dirac, multigrid }
    }

    pub(crate) fn set_mu(&mut self, mu: f64) {
        self.dirac.set_mu(mu).unwrap();
        self.replace_setup(Case { mu, ..self.setup.case }, self.setup.links.clone());
    }

    /// On the same device.
    fn replace_setup(&mut self, case: Case, links: Values) {
        self.setup = case.with_links(links).on_device(self.dirac.lattice().device());
    }

    pub(crate) fn set_links(&mut self, links: Values) {
        self.replace_setup(self.setup.case, links);
        self.dirac.set_gauge(&self.setup.gauge()).unwrap();
    }

    /// The boundary of the lattice's convention stays.
    pub(crate) fn set_boundary(&mut self, new: Boundary) {
        self.dirac.set_boundary(boundary(new)).unwrap();
        let links = Links::stored(self.setup.case.extents, self.setup.links.clone());
        self.setup.oracle = Case { boundary: new, ..self.setup.case }.oracle(links);
    }

    /// Another `Dirac` on the same links.
    pub(crate) fn set_case(&mut self, case: Case) {
        self.replace_setup(case, self.setup.links.clone());
        self.dirac = self.setup.dirac();
    }

    /// One source of noise, to the default tolerance.
    #[track_caller]
    pub(crate) fn solve_noise(&mut self) -> Solved {
        self.solve(&self.setup.spinor(2), SolveOptions::default())
    }

    /// Into a field of noise, which must not matter.
    #[track_caller]
    pub(crate) fn solve(&mut self, b: &[Complex<f64>], options: SolveOptions) -> Solved {
        let solved = self.solve_unchecked(&self.upload(b), options);
        self.check(b, &solved);
        solved
    }

    /// For sources that the oracle cannot square.
    pub(crate) fn solve_unchecked(
        &mut self,
        b: &SpinorField<f64>,
        options: SolveOptions,
    ) -> Solved {
        let noise = SpinorField::random(b.lattice(), b.shape(), 99).unwrap();
        self.solve_fields(b, noise, options, |_| ControlFlow::Continue(()))
    }

    pub(crate) fn solve_fields(
        &mut self,
        b: &SpinorField<f64>,
        mut x: SpinorField<f64>,
        options: SolveOptions,
        progress: impl FnMut(&SourceReport) -> ControlFlow<()>,
    ) -> Solved {
        let outcome =
            self.multigrid.solve_with_progress(&mut self.dirac, b, &mut x, &options, progress);
        let (report, cause) = match outcome {
            Ok(report) => (report, None),
            Err(Error::NotConverged { cause, report, .. }) => (*report, Some(cause)),
            Err(error) => panic!("{error}"),
        };
        assert_eq!(cause.is_none(), report.residual <= options.tolerance, "{report:?}");
        Solved { x: download(&x), report, cause }
    }

    pub(crate) fn upload(&self, values: &[Complex<f64>]) -> SpinorField<f64> {
        upload(&self.setup.lattice, Sites::All, values)
    }

    /// Fails unless the residual reported for each source is the true one.
    #[track_caller]
    pub(crate) fn check(&self, b: &[Complex<f64>], solved: &Solved) {
        let length = self.setup.spinor_len();
        assert_eq!(solved.report.sources.len() * length, b.len());
        let fields = b.chunks(length).zip(solved.x.chunks(length));
        for ((b, x), report) in fields.zip(&solved.report.sources) {
            let actual = self.setup.residual(b, x);
            // Two ways to compute M x differ by this much.
            let rounding = 1e-14 * (1.0 + norm(x) / norm(b).max(f64::MIN_POSITIVE));
            assert!((report.residual - actual).abs() < rounding, "{report:?} for {actual:e}");
        }
    }
}

impl Solved {
    /// Fails unless the multigrid converged as it was, in at most this many iterations.
    #[track_caller]
    pub(crate) fn within(self, iterations: u64) -> Self {
        self.rebuilt(0, 0).converged_within(iterations)
    }

    /// The same, whatever it rebuilt.
    #[track_caller]
    pub(crate) fn converged_within(self, iterations: u64) -> Self {
        let report = &self.report;
        assert_eq!((self.cause, report.solver), (None, Solver::Multigrid), "{report:?}");
        assert!(report.iterations <= iterations, "over {iterations} iterations: {report:?}");
        self
    }

    #[track_caller]
    pub(crate) fn rebuilt(self, refreshes: u32, setups: u32) -> Self {
        let report = &self.report;
        assert_eq!((report.refreshes, report.setups), (refreshes, setups), "{report:?}");
        self
    }

    #[track_caller]
    pub(crate) fn stopped_by(self, cause: StopCause) -> Self {
        assert_eq!(self.cause, Some(cause), "{:?}", self.report);
        self
    }
}
