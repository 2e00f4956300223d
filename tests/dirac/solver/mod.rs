//! The solver, with its claims checked by the oracle.

mod converging;
pub(crate) mod hard;
mod shifted;
mod slices;
mod stopping;
mod systems;

use std::ops::ControlFlow;

use twisted_clover::{
    Complex, Dirac, Error, InnerPrecision, Sites, SolveOptions, SolveReport, SourceReport,
    SpinorField, StopCause,
};
use twisted_clover_oracle::norm;
use twisted_clover_testkit::{
    fields::{Values, assert_same_bits, download, upload},
    setup::Setup,
};

pub(crate) const PRECISIONS: [InnerPrecision; 3] =
    [InnerPrecision::F64, InnerPrecision::F32, InnerPrecision::Fixed16];

pub(crate) fn each_precision(tolerance: f64) -> [SolveOptions; 3] {
    PRECISIONS.map(|precision| SolveOptions::new(tolerance).with_inner_precision(precision))
}

/// All that a solve gave, whether or not it converged.
pub(crate) struct Solved {
    pub(crate) x: Values,
    pub(crate) report: SolveReport,
    pub(crate) cause: Option<StopCause>,
    progress: Vec<SourceReport>,
}

impl Solved {
    #[track_caller]
    pub(crate) fn converged(self) -> Self {
        assert_eq!(self.cause, None, "{:?}", self.report);
        self
    }

    #[track_caller]
    fn stopped_by(self, cause: StopCause) -> Self {
        assert_eq!(self.cause, Some(cause), "{:?}", self.report);
        self
    }
}

fn solve_fields(
    dirac: &mut Dirac<f64>,
    b: &SpinorField<f64>,
    mut x: SpinorField<f64>,
    options: SolveOptions,
) -> Solved {
    let mut progress = Vec::new();
    let source = download(b);
    let outcome = dirac.solve_with_progress(b, &mut x, &options, |it| {
        progress.push(*it);
        ControlFlow::Continue(())
    });
    let (report, cause) = match outcome {
        Ok(report) => (report, None),
        Err(Error::NotConverged { cause, report, .. }) => (*report, Some(cause)),
        Err(error) => panic!("{error}"),
    };
    assert_same_bits(&download(b), &source);
    assert_eq!(cause.is_none(), report.residual <= options.tolerance, "{report:?}");
    Solved { x: download(&x), report, cause, progress }
}

/// Solves into a field of noise, which must not matter.
pub(crate) fn solve(dirac: &mut Dirac<f64>, b: &[Complex<f64>], options: SolveOptions) -> Solved {
    let b = upload(dirac.lattice(), Sites::All, b);
    let noise = SpinorField::random(dirac.lattice(), b.shape(), 99).unwrap();
    solve_fields(dirac, &b, noise, options)
}

fn solve_from(
    setup: &Setup,
    b: &[Complex<f64>],
    guess: &[Complex<f64>],
    options: SolveOptions,
) -> Solved {
    let [b, guess] = [b, guess].map(|values| upload(&setup.lattice, Sites::All, values));
    solve_fields(&mut setup.dirac(), &b, guess, options.with_initial_guess(true))
}

/// Solves for one source, and checks that the residual reported is the true one, and the best.
#[track_caller]
pub(crate) fn solve_checked(setup: &Setup, b: &[Complex<f64>], options: SolveOptions) -> Solved {
    let solved = solve(&mut setup.dirac(), b, options);
    let (reported, actual) = (solved.report.residual, setup.residual(b, &solved.x));
    // Two ways to compute M x differ by this much.
    let rounding = 1e-14 * (1.0 + norm(&solved.x) / norm(b));
    assert!((reported - actual).abs() < rounding, "{reported:e} is reported for {actual:e}");
    let best = solved.progress.iter().map(|step| step.residual).fold(f64::INFINITY, f64::min);
    assert!(reported < best + rounding, "it ends at {reported:e}, but had {best:e}");
    solved
}
