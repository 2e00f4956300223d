//! Runs NVIDIA's PTX assembler, and reads its report.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

/// Turing, Ampere, Hopper and Blackwell.
pub(crate) const ARCHITECTURES: [&str; 4] = ["sm_75", "sm_80", "sm_90", "sm_120"];

/// What one thread of a kernel uses. Sizes are in bytes, and the largest among its functions.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct Resources {
    pub(crate) registers: u32,
    pub(crate) stack: u32,
    pub(crate) spill_stores: u32,
    pub(crate) spill_loads: u32,
}

impl Resources {
    pub(crate) fn uses_local_memory(&self) -> bool {
        self.stack + self.spill_stores + self.spill_loads > 0
    }

    fn from_report(report: &str) -> Result<Self> {
        let largest = |unit: &str| {
            let number_before = |(at, _)| report[..at].split_whitespace().next_back()?.parse().ok();
            let numbers = report.match_indices(unit).filter_map(number_before);
            numbers.max().with_context(|| format!("ptxas reports no {unit}:\n{report}"))
        };
        Ok(Self {
            registers: largest("registers")?,
            stack: largest("bytes stack frame")?,
            spill_stores: largest("bytes spill stores")?,
            spill_loads: largest("bytes spill loads")?,
        })
    }
}

/// Assembles the one kernel in the file `ptx` into the file `cubin`.
pub(crate) fn assemble(ptxas: &Path, arch: &str, ptx: &Path, cubin: &Path) -> Result<Resources> {
    let output = Command::new(ptxas)
        .args(["--verbose", "--gpu-name", arch, "--output-file"])
        .args([cubin, ptx])
        .output()
        .with_context(|| format!("cannot start {}", ptxas.display()))?;
    let report = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "does not assemble for {arch}:\n{report}");
    Resources::from_report(&report)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_of_a_called_function_counts_too() {
        let report = "\
ptxas info    : Function properties for twist
    0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads
ptxas info    : Used 168 registers, used 0 barriers
ptxas info    : Function properties for divide
    24 bytes stack frame, 16 bytes spill stores, 20 bytes spill loads";
        let expected = Resources { registers: 168, stack: 24, spill_stores: 16, spill_loads: 20 };
        assert_eq!(Resources::from_report(report).unwrap(), expected);
    }

    #[test]
    fn a_report_without_figures_is_not_taken_for_zeros() {
        assert!(Resources::from_report("ptxas info    : 0 bytes gmem").is_err());
    }
}
