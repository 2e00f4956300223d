//! The case that times a sweep of the heatbath.

use std::ops::Range;

use twisted_clover::{GaugeAction, Heatbath, Lattice, Result};

use crate::{sample::HostBuffer, workload::Workload};

const BETA: f64 = 6.0;
const SEED: u64 = 1;

/// Where the plaquette lies from the first sweep on, even on the smallest lattice.
const PLAUSIBLE_PLAQUETTE: Range<f64> = 0.5..0.75;

pub(crate) struct Sweep {
    chain: Heatbath,
    link_bytes: usize,
}

impl Sweep {
    pub(crate) fn new(lattice: &Lattice) -> Result<Self> {
        let chain = Heatbath::cold(lattice, GaugeAction::wilson(BETA), SEED)?;
        let link_bytes = chain.gauge()?.bytes();
        Ok(Self { chain, link_bytes })
    }
}

impl Workload for Sweep {
    fn call(&mut self) -> Result<()> {
        self.chain.run(1)
    }

    /// In each pass, eight launches read all links, and between them write each once.
    fn bytes(&self) -> usize {
        (1 + Heatbath::OVERRELAXATIONS) * (8 + 1) * self.link_bytes
    }

    /// The oracle has no chain to compare with. But overrelaxation runs the same kernel, and keeps
    /// the plaquette only if every staple is right.
    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let before = self.chain.plaquette()?;
        if !PLAUSIBLE_PLAQUETTE.contains(&before) {
            return Ok(f64::INFINITY);
        }
        let mut copy = Heatbath::new(&self.chain.gauge()?, self.chain.action(), SEED)?;
        copy.overrelax()?;
        Ok((copy.plaquette()? / before - 1.0).abs())
    }
}
