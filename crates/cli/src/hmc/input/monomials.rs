//! The blocks `Monomial`.

use std::ops::Range;

use anyhow::{Context, Result, bail, ensure};
use twisted_clover::hmc::{Quark, Tolerances};
use twisted_clover::{GaugeAction, Parameters, Zolotarev};

use super::syntax::{Block, Remarks, one_of, quoted, text, yes_or_no};
use super::{frequency::Frequency, integrator::Integration};
use crate::numbers::{count, finite, positive};

/// The keys that only steer a solver.
const UNUSED_KEYS: &[&str] = &[
    "CSGHistory",
    "CSGHistory2",
    "EigSolver*",
    "HB_*",
    "MaxSolverIterations",
    "mcgdelta",
    "RefinementPrecision",
    "Solver",
    "UseCompression",
    "UseExternal*",
    "UseSloppyPrecision",
];

pub(crate) struct MonomialInput {
    pub(crate) name: String,
    pub(super) line: usize,
    pub(crate) scale: usize,
    pub(crate) term: Term,
    pub(crate) tolerances: Tolerances,
    /// The quark whose trace-log comes with it.
    pub(crate) trace_log: Option<Quark>,
    /// The trajectories before which its spectrum is written.
    pub(crate) spectra: Frequency,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Term {
    Gauge(GaugeAction),
    Determinant(Quark),
    Ratio { light: Quark, heavy: Quark },
    Rational { doublet: Doublet, factors: Range<usize> },
    Correction(Doublet),
}

/// A doublet with its rational function.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Doublet {
    pub(crate) quark: Quark,
    pub(crate) range: [f64; 2],
    pub(crate) fit: Zolotarev,
}

impl Doublet {
    pub(crate) fn degree(&self) -> usize {
        self.fit.rational.shifts().len()
    }
}

pub(super) fn read(
    blocks: Vec<Block>,
    integration: &Integration,
    is_absolute: bool,
    remarks: &mut Remarks,
) -> Result<Vec<MonomialInput>> {
    let scales = integration.scales.len();
    let mut monomials = Vec::new();
    for mut block in blocks {
        monomials.push(read_one(&mut block, scales, is_absolute)?);
        block.finish(UNUSED_KEYS, remarks)?;
    }
    if let Some(empty) = (0..scales).find(|&scale| monomials.iter().all(|it| it.scale != scale)) {
        bail!("line {}: the time scale {empty} has no monomial", integration.line);
    }
    remarks.warnings.extend(uncancelled_denominators(&monomials));
    Ok(monomials)
}

fn read_one(block: &mut Block, scales: usize, is_absolute: bool) -> Result<MonomialInput> {
    let line = block.line;
    let (term, trace_log) = read_term(block)?;
    let existing = |text: &str| {
        let expected = || format!("the integrator has the time scales 0 to {}", scales - 1);
        count(text).ok().filter(|&scale| scale < scales).ok_or_else(expected)
    };
    let scale = block.take("Timescale", existing)?.unwrap_or(1);
    ensure!(scale < scales, "line {line}: {} needs a Timescale", block.title());

    let mut tolerances = Tolerances::default();
    if !matches!(term, Term::Gauge(_)) {
        // tmLQCD's precisions are squared residuals.
        let action = block.take("AcceptancePrecision", positive)?.unwrap_or(1e-16).sqrt();
        let force = block.take("ForcePrecision", positive)?.unwrap_or(1e-7).sqrt();
        tolerances = Tolerances { action, force, is_absolute };
    }
    let mut spectra = Frequency(0);
    if matches!(term, Term::Rational { .. } | Term::Correction(_)) {
        spectra = block.take("ComputeEVFreq", Frequency::parse)?.unwrap_or(spectra);
    }
    let name = block.take("Name", text)?.unwrap_or_else(|| block.kind.clone());
    Ok(MonomialInput { name, line, scale, term, tolerances, trace_log, spectra })
}

/// The term of a block, and the quark of any trace-log that it includes.
fn read_term(block: &mut Block) -> Result<(Term, Option<Quark>)> {
    let has_clover = block.kind.contains("CLOVER");
    Ok(match block.kind.as_str() {
        "GAUGE" => (Term::Gauge(read_gauge_action(block)?), None),
        "DET" => (Term::Determinant(read_quark(block, false)?), None),
        "CLOVERDET" => {
            let quark = read_quark(block, true)?.with_rho(number_or_zero(block, "rho")?);
            (Term::Determinant(quark), Some(quark))
        }
        "DETRATIO" => {
            let light = read_quark(block, false)?;
            let (kappa, mu) =
                (block.require("kappa2", finite)?, number_or_zero(block, "2KappaMu2")?);
            (Term::Ratio { light, heavy: Quark::new(Parameters { kappa, mu, csw: 0.0 }) }, None)
        }
        "CLOVERDETRATIO" => {
            let light = read_quark(block, true)?.with_rho(number_or_zero(block, "rho")?);
            (Term::Ratio { light, heavy: light.with_rho(number_or_zero(block, "rho2")?) }, None)
        }
        "NDRAT" | "NDCLOVERRAT" => {
            let doublet = read_doublet(block, has_clover)?;
            let last_pole = doublet.degree() - 1;
            let pole = |text: &str| {
                let expected = || format!("the poles are numbered from 0 to {last_pole}");
                count(text).ok().filter(|&pole| pole <= last_pole).ok_or_else(expected)
            };
            let first = block.take("Cmin", pole)?.unwrap_or(0);
            let last = block.take("Cmax", pole)?.unwrap_or(last_pole);
            ensure!(first <= last, "line {}: Cmin is over Cmax", block.line);
            let adds_trace_log = has_clover && block.take("AddTrLog", yes_or_no)?.unwrap_or(false);
            let trace_log = adds_trace_log.then_some(doublet.quark);
            (Term::Rational { doublet, factors: first..last + 1 }, trace_log)
        }
        "NDRATCOR" | "NDCLOVERRATCOR" => (Term::Correction(read_doublet(block, has_clover)?), None),
        other => bail!(
            "line {}: the monomial {} is not offered: there are GAUGE, DET, DETRATIO, NDRAT, NDRATCOR, \
             CLOVERDET, CLOVERDETRATIO, NDCLOVERRAT and NDCLOVERRATCOR",
            block.line,
            quoted(other)
        ),
    })
}

fn number_or_zero(block: &mut Block, key: &str) -> Result<f64> {
    Ok(block.take(key, finite)?.unwrap_or(0.0))
}

/// tmLQCD would not take a missing kappa or csw from outside the block, but use 0.125 and -1.
fn read_parameters(block: &mut Block, has_clover: bool, mu_key: &str) -> Result<Parameters> {
    Ok(Parameters {
        kappa: block.require("kappa", finite)?,
        mu: number_or_zero(block, mu_key)?,
        csw: if has_clover { block.require("CSW", finite)? } else { 0.0 },
    })
}

pub(super) fn read_quark(block: &mut Block, has_clover: bool) -> Result<Quark> {
    read_parameters(block, has_clover, "2KappaMu").map(Quark::new)
}

fn read_doublet(block: &mut Block, has_clover: bool) -> Result<Doublet> {
    let parameters = read_parameters(block, has_clover, "2KappaMuBar")?;
    let quark = Quark::doublet(parameters, number_or_zero(block, "2KappaEpsBar")?);
    let low = block.take("StildeMin", positive)?.unwrap_or(0.01);
    let high = block.take("StildeMax", positive)?.unwrap_or(3.0);
    let degree = block.take("DegreeOfRational", count)?.unwrap_or(12);
    let fit = Zolotarev::new(degree, low..=high)
        .with_context(|| format!("line {}: {}", block.line, block.title()))?;
    Ok(Doublet { quark, range: [low, high], fit })
}

fn read_gauge_action(block: &mut Block) -> Result<GaugeAction> {
    let types = [
        ("Wilson", Some(0.0)),
        ("tlsym", Some(GaugeAction::symanzik(0.0).c1)),
        ("Iwasaki", Some(GaugeAction::iwasaki(0.0).c1)),
        ("DBW2", Some(-1.4088)),
        ("user", None),
    ];
    let named = block.take("Type", one_of(&types))?.flatten();
    let given = block.take("RectangleCoefficient", finite)?;
    let c1 = named.or(given).unwrap_or(0.0);
    // Where these keys disagree, tmLQCD's action depends on their order.
    let has_rectangles = block.take("UseRectangleStaples", yes_or_no)?.unwrap_or(named.is_some());
    ensure!(
        given.is_none_or(|given| (given - c1).abs() < 1e-6) && (has_rectangles || c1 == 0.0),
        "line {}: Type, RectangleCoefficient and UseRectangleStaples disagree",
        block.line
    );
    let action = GaugeAction::with_rectangles(block.require("beta", finite)?, c1);
    action.check().with_context(|| format!("line {}", block.line))?;
    Ok(action)
}

/// A warning for each ratio whose heavier quark is not the numerator of a monomial of its own.
fn uncancelled_denominators(monomials: &[MonomialInput]) -> Vec<String> {
    let numerator = |monomial: &MonomialInput| match monomial.term {
        Term::Determinant(quark) | Term::Ratio { light: quark, .. } => Some(quark),
        _ => None,
    };
    let mut numerators: Vec<_> = monomials.iter().filter_map(numerator).collect();
    let mut warnings = Vec::new();
    for MonomialInput { term, line, .. } in monomials {
        let Term::Ratio { heavy, .. } = term else { continue };
        match numerators.iter().position(|numerator| numerator == heavy) {
            Some(place) => drop(numerators.swap_remove(place)),
            None => {
                warnings.push(format!("line {line}: no monomial cancels this ratio's denominator"))
            }
        }
    }
    warnings
}
