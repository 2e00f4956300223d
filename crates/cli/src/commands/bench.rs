//! `bench`: times of the operators and the solver.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use twisted_clover::{Device, Extents, Lattice};
use twisted_clover_bench::{Case, Measurement, Operation, Workbench, cases};

use crate::{console, device::DeviceChoice, numbers, usage::Usage};

const LABEL_WIDTH: usize = 50;

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Run only `copy` and the cases whose label contains this, such as hop-inverse/f32.
    #[arg(long, value_name = "TEXT")]
    filter: Option<String>,
    /// Run every case on this lattice, which for a split case is the part of one rank.
    #[arg(long, value_name = "XxYxZxT", value_parser = numbers::extents)]
    extents: Option<Extents>,
    /// Run only `copy` and the cases with this many sources.
    #[arg(long, value_name = "N")]
    sources: Option<usize>,
    #[cfg(feature = "mpi")]
    #[command(flatten)]
    mirror: crate::splitting::MirrorChoice,
    #[command(flatten)]
    device: DeviceChoice,
    /// Print a JSON list of rows.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { filter, extents, sources, json, .. } = arguments;
    let device = arguments.device.open()?;
    // Faulty extents are refused once, and not by each case.
    extents.map(|extents| Lattice::new(&device, extents)).transpose()?;
    let mut list = cases(&device, filter.as_deref(), *extents);
    ensure!(
        !list.is_empty(),
        Usage(format!("no label contains {:?}", filter.as_deref().unwrap_or_default()))
    );
    if let Some(sources) = *sources {
        list.retain(|case| case.sources == sources);
        ensure!(!list.is_empty(), Usage(format!("none of these cases has {sources} sources")));
    }
    if list[0].operation != Operation::Copy {
        list.splice(..0, cases(&device, Some(Operation::Copy.name()), *extents));
    }

    console::note(format_args!("timing on {}", device.name()));
    if !json {
        console::result(format_args!(
            "{:LABEL_WIDTH$} {:>12} {:>8}",
            "case", "microseconds", "GB/s"
        ))?;
    }
    let bar = console::progress("timing", list.len() as u64);
    let mut workbench = cfg_select! {
        feature = "mpi" => Workbench::new(&device).with_mirror(arguments.mirror.options()),
        _ => Workbench::new(&device),
    };
    let mut rows = Vec::new();
    for &case in &list {
        bar.set_message(case.to_string());
        // One case that is wrong or too large does not cost the others their times.
        match workbench.measure(case) {
            Ok(measured) => {
                if !json {
                    bar.suspend(|| console::result(text_row(case, measured)))?;
                }
                rows.push(json_row(&device, case, measured));
            }
            Err(failure) => bar.suspend(|| console::error(format_args!("{case}: {failure}"))),
        }
        bar.inc(1);
    }
    drop(bar);

    let failed = list.len() - rows.len();
    if *json {
        console::json(&rows.into())?;
    }
    ensure!(failed == 0, "{failed} of {} cases failed", list.len());
    Ok(())
}

pub(super) fn text_row(case: Case, measured: Measurement) -> String {
    let Measurement { microseconds, gb_per_s, iterations, peak_bytes, .. } = measured;
    let rate = gb_per_s.map(|rate| format!("{rate:.1}")).unwrap_or_default();
    let iterations = iterations.map(|count| format!("  {count} iterations")).unwrap_or_default();
    let peak =
        peak_bytes.map(|bytes| format!(", {:.2} GB", bytes as f64 / 1e9)).unwrap_or_default();
    let row = format!("{case:LABEL_WIDTH$} {microseconds:12.1} {rate:>8}{iterations}{peak}");
    #[cfg(feature = "mpi")]
    if let Some(splitting) = measured.splitting {
        return format!("{row}  {}", crate::splitting::text(splitting));
    }
    row
}

pub(super) fn json_row(device: &Device, case: Case, measured: Measurement) -> Value {
    let mut row = json!({
        "device": device.name(),
        "name": case.operation.name(),
        "precision": case.precision.name(),
        "extents": case.extents.to_array(),
        "sources": case.sources,
        "microseconds": measured.microseconds,
        "gb_per_s": measured.gb_per_s,
    });
    if let Some(iterations) = measured.iterations {
        row["iterations"] = iterations.into();
    }
    if let Some(bytes) = measured.peak_bytes {
        row["peak_bytes"] = bytes.into();
    }
    #[cfg(feature = "mpi")]
    if let Some(splitting) = measured.splitting {
        crate::splitting::add_to_json(&mut row, splitting);
    }
    row
}
