//! `check-ptx`: everything that can be learnt about the kernels without a GPU.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::assembler::{self, ARCHITECTURES, Resources};
use crate::ptx::{self, split::Kernel};
use crate::workspace::{Workspace, empty_folder};
use crate::{rules, tools};

/// The architecture that the kernels are tuned for.
const TUNED: &str = "sm_90";

#[derive(clap::Args)]
pub(crate) struct Options {
    /// Assemble for these architectures only.
    #[arg(long, value_delimiter = ',', default_values = ARCHITECTURES)]
    arch: Vec<String>,
    /// Check only the kernels whose name contains this, or one of these with commas between.
    name_filter: Option<String>,
}

/// What was found out about one kernel.
struct Findings<'a> {
    name: &'a str,
    /// On the reported architecture, if it assembles there.
    resources: Option<Resources>,
    complaints: Vec<String>,
}

struct Checker<'a> {
    ptxas: &'a Path,
    folder: &'a Path,
    architectures: &'a [String],
    /// The architecture whose figures are shown, and whose machine code is kept.
    reported: &'a str,
}

pub(crate) fn check(workspace: &Workspace, options: &Options) -> Result<()> {
    let filter = options.name_filter.as_deref().unwrap_or_default();
    let whole = tools::device_build(workspace)?.compile()?;
    let mut kernels = ptx::cut(&whole)?;
    kernels.retain(|kernel| filter.split(',').any(|part| kernel.name.contains(part)));
    ensure!(!kernels.is_empty(), "no kernel's name contains `{filter}`");

    let folder = &workspace.target_dir.join("check-ptx");
    empty_folder(folder)?;
    // As `xtask ptx` writes it, so that later builds need not compile it again.
    ptx::ready::write(&folder.join("kernels.ptx"), &workspace.root, &whole)?;
    let architectures = &options.arch;
    let reported = architectures.iter().find(|arch| *arch == TUNED).unwrap_or(&architectures[0]);
    let checker = Checker { ptxas: &tools::ptxas(workspace)?, folder, architectures, reported };
    let findings: Vec<_> =
        kernels.par_iter().map(|kernel| checker.examine(kernel)).collect::<Result<_>>()?;

    print_table(reported, &findings);
    println!("Checked {} kernels for {}.", kernels.len(), architectures.join(", "));
    println!("Their PTX and {reported} machine code are in {}", folder.display());
    let complaints: Vec<_> = findings
        .iter()
        .flat_map(|found| found.complaints.iter().map(|text| format!("{} {text}", found.name)))
        .collect();
    ensure!(complaints.is_empty(), "some kernels fail the check\n{}", complaints.join("\n"));
    Ok(())
}

impl Checker<'_> {
    fn examine<'a>(&self, kernel: &'a Kernel) -> Result<Findings<'a>> {
        let name = &kernel.name;
        let source = self.folder.join(format!("{name}.ptx"));
        fs::write(&source, &kernel.ptx)?;
        let complaints = rules::check_instructions(kernel).into_iter().collect();
        let mut findings = Findings { name, resources: None, complaints };

        for arch in self.architectures {
            let cubin = self.folder.join(format!("{name}.{arch}.cubin"));
            match assembler::assemble(self.ptxas, arch, &source, &cubin) {
                Ok(resources) if arch == self.reported => {
                    if arch == TUNED {
                        findings.complaints.extend(rules::check_resources(name, &resources));
                    }
                    findings.resources = Some(resources);
                }
                Ok(_) => fs::remove_file(cubin)?,
                Err(error) => findings.complaints.push(format!("{error:#}")),
            }
        }
        Ok(findings)
    }
}

fn print_table(arch: &str, findings: &[Findings]) {
    let title = format!("kernel on {arch}");
    let width = findings.iter().map(|found| found.name.len()).fold(title.len(), usize::max);
    println!("{title:width$}  registers  stack  spill stores  spill loads");
    for Findings { name, resources, .. } in findings {
        if let Some(Resources { registers, stack, spill_stores, spill_loads }) = resources {
            println!(
                "{name:width$}  {registers:9}  {stack:5}  {spill_stores:12}  {spill_loads:11}"
            );
        }
    }
}
