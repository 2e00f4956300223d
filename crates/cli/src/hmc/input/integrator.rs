//! The block `Integrator`.

use std::f64::consts::SQRT_2;

use anyhow::{Context, Result, bail};
use twisted_clover::hmc::{Integrator, TimeScale};

use super::syntax::{Block, Remarks, one_of};
use crate::numbers::{count, finite, not_negative};

/// tmLQCD's default.
const LAMBDA: f64 = 0.1938;

pub(crate) struct Integration {
    pub(crate) integrator: Integrator,
    /// The length in tmLQCD's units.
    pub(crate) tau: f64,
    /// The scheme and the steps of each time scale, in words.
    pub(crate) scales: Vec<String>,
    pub(super) line: usize,
}

impl Integration {
    pub(super) fn read(blocks: Vec<Block>, remarks: &mut Remarks) -> Result<Self> {
        let mut blocks = blocks.into_iter();
        let mut block =
            blocks.next().context("there is no block from BeginIntegrator to EndIntegrator")?;
        if let Some(second) = blocks.next() {
            bail!("line {}: there is an Integrator already", second.line);
        }
        let up_to_ten = |text: &str| {
            count(text)
                .ok()
                .filter(|it| (1..=10).contains(it))
                .ok_or("expected a number from 1 to 10")
        };
        let (mut scales, mut descriptions) = (Vec::new(), Vec::new());
        for scale in 0_usize..block.require("NumberOfTimescales", up_to_ten)? {
            let steps = block.require(&format!("IntegrationSteps{scale}"), count)?;
            let schemes = one_of(&[("2MN", false), ("2MNFG", true)]);
            // The force gradient cancels the leading error only at its own lambda.
            if block.take(&format!("Type{scale}"), schemes)?.unwrap_or(false) {
                scales.push(TimeScale::force_gradient(steps));
                descriptions.push(format!("2MNFG, steps = {steps}"));
            } else {
                let lambda = block.take(&format!("Lambda{scale}"), finite)?.unwrap_or(LAMBDA);
                scales.push(TimeScale::minimal_norm(steps, lambda));
                descriptions.push(format!("2MN, steps = {steps}, lambda = {lambda}"));
            }
        }
        let (tau, line) = (block.take("Tau", not_negative)?.unwrap_or(1.0), block.line);
        let integrator = Integrator::new(SQRT_2 * tau, &scales)
            .with_context(|| format!("line {line}: Integrator"))?;

        let of_scales = |key| (0..10).map(move |scale| format!("{key}{scale}"));
        let numbered: Vec<_> =
            ["Type", "IntegrationSteps", "Lambda"].into_iter().flat_map(of_scales).collect();
        let unused: Vec<_> = numbered.iter().map(String::as_str).chain(["MonitorForces"]).collect();
        block.finish(&unused, remarks)?;
        Ok(Self { integrator, tau, scales: descriptions, line })
    }
}
