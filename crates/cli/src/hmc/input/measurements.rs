//! The blocks `Measurement` and `Operator`.

use anyhow::{Context, Result, bail, ensure};
use twisted_clover::{Flow, hmc::Quark};

use super::frequency::Frequency;
use super::monomials::read_quark;
use super::syntax::{Block, Remarks, quoted, yes_or_no};
use crate::numbers::{count, positive};

/// The keys of an operator that only steer its solver, or the output of propagators.
const UNUSED_OPERATOR_KEYS: &[&str] = &[
    "AddDownPropagator",
    "EigCG*",
    "MaxSolverIterations",
    "mcgdelta",
    "PropagatorPrecision",
    "RefinementPrecision",
    "Solver",
    "SolverPrecision",
    "SolverRelativePrecision",
    "UseCompression",
    "UseEvenOdd",
    "UseExternal*",
    "UseSloppyPrecision",
    "WritePropagator",
];

const MOST_FLOW_STEPS: f64 = 1e6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Measurement {
    Correlators { quark: Quark, walls: Walls },
    Flow { step: f64, end: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Walls {
    /// This many, each on a random time slice.
    Random(u16),
    OnEverySlice,
}

pub(super) fn read(
    blocks: Vec<Block>,
    operators: Vec<Block>,
    remarks: &mut Remarks,
) -> Result<Vec<(Frequency, Measurement)>> {
    let mut operators = operators.into_iter();
    let mut measurements = Vec::new();
    let mut kinds = Vec::new();
    for mut block in blocks {
        let line = block.line;
        // A second one would write to the same files.
        ensure!(!kinds.contains(&block.kind), "line {line}: there is a {} already", block.title());
        kinds.push(block.kind.clone());
        let measurement = match block.kind.as_str() {
            "CORRELATORS" => {
                let operator = operators.next();
                let operator = operator
                    .with_context(|| format!("line {line}: CORRELATORS need an Operator"))?;
                let quark = read_operator(operator, remarks)?;
                Measurement::Correlators { quark, walls: read_walls(&mut block)? }
            }
            "GRADIENTFLOW" => read_flow(&mut block)?,
            other => bail!(
                "line {line}: the measurement {} is not offered: there are CORRELATORS and GRADIENTFLOW",
                quoted(other)
            ),
        };
        let frequency = block.take("Frequency", Frequency::parse)?.unwrap_or(Frequency(10));
        measurements.push((frequency, measurement));
        block.finish(&["MaxSolverIterations", "UseExternal*"], remarks)?;
    }
    for Block { line, .. } in operators {
        remarks.note_unused(format!("the Operator of line {line}"));
    }
    Ok(measurements)
}

fn read_operator(mut block: Block, remarks: &mut Remarks) -> Result<Quark> {
    let is_offered = ["WILSON", "TMWILSON", "CLOVER"].contains(&block.kind.as_str());
    ensure!(
        is_offered,
        "line {}: CORRELATORS need the Operator WILSON, TMWILSON or CLOVER",
        block.line
    );
    let has_clover = block.kind == "CLOVER";
    let quark = read_quark(&mut block, has_clover)?;
    let is_usable = quark.parameters.kappa != 0.0;
    ensure!(is_usable, "line {}: CORRELATORS need a kappa that is not 0", block.line);
    block.finish(UNUSED_OPERATOR_KEYS, remarks)?;
    Ok(quark)
}

fn read_walls(block: &mut Block) -> Result<Walls> {
    let samples = block.take("NoSamples", count)?.unwrap_or(1);
    let is_everywhere = block.take("AllTimeSlices", yes_or_no)?.unwrap_or(false);
    Ok(if is_everywhere { Walls::OnEverySlice } else { Walls::Random(samples) })
}

fn read_flow(block: &mut Block) -> Result<Measurement> {
    let largest = Flow::largest_step(0.0);
    let stable = |text: &str| {
        let step = positive(text).ok().filter(|&step| step <= largest);
        step.ok_or(format!(
            "expected a positive number up to {largest}, beyond which the flow is unstable"
        ))
    };
    let step = block.take("StepSize", stable)?.unwrap_or(0.01);
    let end = block.take("MaxFlowTime", positive)?.unwrap_or(9.99);
    ensure!(
        end / step <= MOST_FLOW_STEPS,
        "line {}: a flow has at most a million steps",
        block.line
    );
    Ok(Measurement::Flow { step, end })
}
