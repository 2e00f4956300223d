//! Where the time goes.

use std::{
    collections::BTreeMap,
    fmt,
    time::{Duration, Instant},
};

use twisted_clover::{Device, Result, SolveReport, Solver};

/// The time of each part of a run, and the light quark's solves for the forces of one trajectory.
pub(crate) struct Profile {
    device: Device,
    last_lap: Instant,
    compile_time: Duration,
    parts: BTreeMap<&'static str, Duration>,
    light_solves: Vec<SolveReport>,
}

impl Profile {
    pub(crate) fn new(device: &Device) -> Self {
        Self {
            device: device.clone(),
            last_lap: Instant::now(),
            compile_time: device.compile_time(),
            parts: BTreeMap::new(),
            light_solves: Vec::new(),
        }
    }

    /// Waits for the device, and counts the time since the last lap towards `part`. The time in which
    /// a GPU's driver compiled kernels counts apart.
    pub(crate) fn lap(&mut self, part: &'static str) -> Result<()> {
        self.device.synchronize()?;
        let compiling = self.device.compile_time() - self.compile_time;
        *self.parts.entry(part).or_default() += self.last_lap.elapsed().saturating_sub(compiling);
        if !compiling.is_zero() {
            *self.parts.entry("compiling kernels").or_default() += compiling;
        }
        self.compile_time += compiling;
        self.last_lap = Instant::now();
        Ok(())
    }

    pub(crate) fn note_light_solve(&mut self, report: SolveReport) {
        self.light_solves.push(report);
    }

    pub(crate) fn forget_solves(&mut self) {
        self.light_solves.clear();
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "seconds on {}:", self.device.name())?;
        for (part, time) in &self.parts {
            writeln!(f, "  {part:18} {:9.3}", time.as_secs_f64())?;
        }
        let solves = || self.light_solves.iter();
        let iterations: Vec<_> = solves().map(|solve| solve.iterations).collect();
        writeln!(f, "iterations for each light force of the last trajectory: {iterations:?}")?;

        let by_multigrid = solves().filter(|solve| solve.solver == Solver::Multigrid).count();
        let refreshes: u32 = solves().map(|solve| solve.refreshes).sum();
        let setups: u32 = solves().map(|solve| solve.setups).sum();
        if by_multigrid > 0 {
            writeln!(f, "{by_multigrid} by multigrid: {refreshes} refreshes, {setups} set-ups")?;
        }
        Ok(())
    }
}
