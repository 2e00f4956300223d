//! The residual of any system, by the oracle.

use twisted_clover::{Complex, Operator, Sites, SolveOptions, SourceReport, SpinorField, System};
use twisted_clover_oracle::norm;

use crate::{
    fields::{Values, download},
    setup::{Action, Setup},
};

/// Each system of one parity, on both.
pub fn on_one_parity(rho: f64) -> impl Iterator<Item = (System, Sites)> {
    let systems = [System::Schur { rho }, System::SchurAdjoint { rho }, System::Normal { rho }];
    systems.into_iter().flat_map(|system| [(system, Sites::Even), (system, Sites::Odd)])
}

fn image(setup: &Setup, system: System, sites: Sites, x: &[Complex<f64>]) -> Values {
    let schur = |rho| Action::new(Operator::Schur { rho }, sites);
    match system {
        System::Dirac => setup.expected(Action::DIRAC, x),
        System::Schur { rho } => setup.expected(schur(rho), x),
        System::SchurAdjoint { rho } => setup.expected(schur(rho).adjoint(), x),
        System::Normal { rho } => {
            setup.expected(schur(rho).adjoint(), &setup.expected(schur(rho), x))
        }
        other => panic!("the oracle has no {other:?}"),
    }
}

/// `b - (A + shift) x`, with A the matrix of the system on these sites.
pub fn residual(
    setup: &Setup,
    system: System,
    shift: f64,
    sites: Sites,
    b: &[Complex<f64>],
    x: &[Complex<f64>],
) -> Values {
    let image = image(setup, system, sites, x);
    (0..b.len()).map(|i| b[i] - image[i] - shift * x[i]).collect()
}

/// Fails unless each source has the residual that is reported, and that meets the tolerance.
#[track_caller]
pub fn check_report(
    setup: &Setup,
    system: System,
    shift: f64,
    b: &SpinorField<f64>,
    x: &SpinorField<f64>,
    reports: &[SourceReport],
    options: &SolveOptions,
) {
    let length = setup.spinor_len() * if setup.case.epsilon.is_some() { 2 } else { 1 };
    let sites = b.shape().sites;
    let [b, x] = [setup.confined(&download(b)), download(x)];
    assert_eq!(reports.len() * length, b.len());
    for ((b, x), report) in b.chunks(length).zip(x.chunks(length)).zip(reports) {
        let residual = residual(setup, system, shift, sites, b, x);
        let unit = if options.is_absolute { 1.0 } else { norm(b) };
        let actual = norm(&residual) / unit;
        // Two ways to compute the image differ by this much.
        let rounding = 1e-14 * (norm(b) + norm(x)) / unit;
        let is_true = (report.residual - actual).abs() <= rounding;
        assert!(
            is_true && report.residual <= options.tolerance,
            "{system:?} + {shift} on {sites}: {report:?}, but it is {actual:e}"
        );
    }
}
