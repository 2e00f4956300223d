//! An input in tmLQCD's format, read and checked whole before any work.
//!
//! Its masses keep tmLQCD's units, which include 2 kappa.

mod frequency;
mod integrator;
pub(crate) mod measurements;
pub(crate) mod monomials;
mod rational;
mod syntax;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use twisted_clover::{Basis, Boundary, Convention, Extents, GaugeAction, Normalisation};

use crate::numbers::{count, finite};
use frequency::Frequency;
use integrator::Integration;
use measurements::Measurement;
use monomials::{MonomialInput, Term};
pub(crate) use rational::Approximation;
use syntax::{Block, Remarks, one_of, text, yes_or_no};

const MAX_BYTES: u64 = 1 << 20;

/// The keys outside all blocks that cannot change the ensemble.
const UNUSED_KEYS: &[&str] = &[
    "BarrierMonomialsConverge",
    "CheckpointInterval",
    "DebugLevel",
    "DisableGaugeIOChecks",
    "DisableIOChecks",
    "EigenvaluePrecision",
    "GaugeConfigReadPrecision",
    "GaugeConfigWritePrecision",
    "GMRES*",
    "MixCG*",
    "NbCoresPerNode",
    "NoEigenvalues",
    "NrXProcs",
    "NrYProcs",
    "NrZProcs",
    "OmpNumThreads",
    "RanluxdLevel",
    "ReproduceRandomNumbers",
    "Rlxd*",
    "StdIOProcessor",
    "StrictCheckResidual",
    "StrictResidualCheck",
    "UseCompression",
    "UseEvenOdd",
    "UseSloppyPrecision",
    "WriteCheckpoints",
];
const UNUSED_BLOCKS: [&str; 4] =
    ["ExternalInverter", "TuneMGParams", "DDalphaAMG", "DeflationInit"];

pub(crate) struct Input {
    pub(crate) extents: Extents,
    pub(crate) theta: [f64; 4],
    pub(crate) seed: u64,
    pub(crate) start: Start,
    /// The number of the first stored field of a new chain; none for `readin`.
    pub(crate) first_store: Option<u32>,
    /// How many this run makes.
    pub(crate) trajectories: u32,
    /// The trajectories with a lower number have no accept step.
    pub(crate) thermalisation: u32,
    pub(crate) stores: Frequency,
    pub(crate) reversibility_checks: Frequency,
    pub(crate) labels: Labels,
    pub(crate) integration: Integration,
    pub(crate) gauge_action: GaugeAction,
    pub(crate) monomials: Vec<MonomialInput>,
    pub(crate) approximations: Vec<Approximation>,
    pub(crate) measurements: Vec<(Frequency, Measurement)>,
    pub(crate) remarks: Remarks,
}

/// The links of a new chain.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Start {
    Cold,
    Hot,
    File(PathBuf),
}

/// The couplings outside all blocks. As in tmLQCD, they only label the stored fields.
pub(crate) struct Labels {
    pub(crate) kappa: f64,
    pub(crate) mu: f64,
    pub(crate) mu_bar: f64,
    pub(crate) epsilon_bar: f64,
}

impl Input {
    pub(crate) fn read(path: &Path) -> Result<Self> {
        let read = || {
            let mut bytes = Vec::new();
            File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
            ensure!(bytes.len() as u64 <= MAX_BYTES, "an input has at most 1 MiB");
            Self::parse(&encoding_rs::UTF_8.decode(&bytes).0)
        };
        read().with_context(|| path.display().to_string())
    }

    fn parse(text: &str) -> Result<Self> {
        let (mut keys, mut blocks) = syntax::parse(text)?;
        let mut remarks = Remarks::default();
        let mut named = |name| Vec::from_iter(blocks.extract_if(.., |block| block.is(name)));
        let [integrators, monomials, measurements, operators] =
            ["Integrator", "Monomial", "Measurement", "Operator"].map(&mut named);
        for block in blocks {
            let is_unused = UNUSED_BLOCKS.iter().any(|name| block.is(name));
            ensure!(is_unused, "line {}: unknown block Begin{}", block.line, block.name);
            remarks.note_unused(format!("the block {}", block.title()));
        }

        let integration = Integration::read(integrators, &mut remarks)?;
        let is_absolute = !keys.take("UseRelativePrecision", yes_or_no)?.unwrap_or(false);
        let monomials = monomials::read(monomials, &integration, is_absolute, &mut remarks)?;
        let checks = keys.take("ReversibilityCheck", yes_or_no)?.unwrap_or(false);
        let interval = keys.take("ReversibilityCheckIntervall", count)?.unwrap_or(100);
        let mut input = Self {
            extents: read_extents(&mut keys)?,
            theta: read_theta(&mut keys)?,
            seed: keys.take("Seed", count)?.unwrap_or(123_456),
            start: read_start(&mut keys)?,
            first_store: keys.take("InitialStoreCounter", store_counter)?.unwrap_or(Some(0)),
            trajectories: keys.take("Measurements", count)?.unwrap_or(1),
            thermalisation: keys.take("ThermalisationSweeps", count)?.unwrap_or(0),
            stores: keys.take("NSave", Frequency::parse)?.unwrap_or(Frequency(9)),
            reversibility_checks: Frequency(if checks { interval } else { 0 }),
            labels: read_labels(&mut keys)?,
            integration,
            gauge_action: only_gauge_action(&monomials)?,
            approximations: rational::approximations(&monomials)?,
            monomials,
            measurements: measurements::read(measurements, operators, &mut remarks)?,
            remarks,
        };
        keys.finish(UNUSED_KEYS, &mut input.remarks)?;
        Ok(input)
    }

    /// tmLQCD's basis and units. A gauge transformation gathers its phases on the last slices, where
    /// they are usually signs, for which the stencils are quicker.
    pub(crate) fn convention(&self) -> Convention {
        Convention::default()
            .with_basis(Basis::Tmlqcd)
            .with_normalisation(Normalisation::KappaWithScaledMu)
            .with_boundary(Boundary::on_last_slice(self.theta))
    }

    /// Whether the links after this trajectory are stored under a number.
    pub(crate) fn stores(&self, trajectory: u32) -> bool {
        trajectory > 0 && self.stores.includes(trajectory)
    }
}

fn read_extents(keys: &mut Block) -> Result<Extents> {
    let extent = |text: &str| {
        let is_valid = |&extent: &usize| extent.is_multiple_of(2) && (2..=4096).contains(&extent);
        count(text).ok().filter(is_valid).ok_or("expected an even number from 2 to 4096")
    };
    let space = keys.take("L", extent)?.unwrap_or(4);
    let mut extents = [space, space, space, 4];
    for (key, slot) in ["LX", "LY", "LZ", "T"].into_iter().zip(&mut extents) {
        *slot = keys.take(key, extent)?.unwrap_or(*slot);
    }
    Ok(extents.into())
}

fn read_theta(keys: &mut Block) -> Result<[f64; 4]> {
    let mut theta = [0.0; 4];
    for (key, axis) in [("ThetaX", 0), ("ThetaY", 1), ("ThetaZ", 2), ("BCAngleT", 3), ("ThetaT", 3)]
    {
        theta[axis] = keys.take(key, finite)?.unwrap_or(theta[axis]);
    }
    Ok(theta)
}

fn read_start(keys: &mut Block) -> Result<Start> {
    let file = keys.take("GaugeConfigInputFile", text)?.or(keys.take("GaugeFieldInFile", text)?);
    let file = Start::File(file.unwrap_or("conf".into()).into());
    let starts =
        [("cold", &Start::Cold), ("hot", &Start::Hot), ("restart", &file), ("continue", &file)];
    Ok(keys.take("StartCondition", one_of(&starts))?.unwrap_or(&Start::Cold).clone())
}

fn store_counter(text: &str) -> Result<Option<u32>, &'static str> {
    if text.eq_ignore_ascii_case("readin") {
        return Ok(None);
    }
    count(text).map(Some).map_err(|_| "expected readin, or a whole number")
}

fn read_labels(keys: &mut Block) -> Result<Labels> {
    keys.take("CSW", finite)?;
    Ok(Labels {
        kappa: keys.take("kappa", finite)?.unwrap_or(0.0),
        mu: keys.take("2KappaMu", finite)?.unwrap_or(0.0),
        mu_bar: keys.take("2KappaMuBar", finite)?.unwrap_or(0.0),
        epsilon_bar: keys.take("2KappaEpsBar", finite)?.unwrap_or(0.0),
    })
}

fn only_gauge_action(monomials: &[MonomialInput]) -> Result<GaugeAction> {
    let mut actions = monomials.iter().filter_map(|monomial| match monomial.term {
        Term::Gauge(action) => Some((action, monomial.line)),
        _ => None,
    });
    match (actions.next(), actions.next()) {
        (Some((action, _)), None) => Ok(action),
        (_, Some((_, line))) => bail!("line {line}: there is a Monomial GAUGE already"),
        (None, _) => bail!("there is no Monomial GAUGE"),
    }
}
