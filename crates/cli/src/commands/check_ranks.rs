//! `check-ranks`: whether the ranks of a job give the same bits through every transport, and how fast.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use twisted_clover::mpi::{Disturbance, Transport};
use twisted_clover::{Error, Extents, Lattice};
use twisted_clover_bench::{Case, Difference, Failure, Findings, Measurement, RankCheck};

use super::bench::{json_row, text_row};
use crate::{console, device::DeviceChoice, numbers, ranks};

/// The first gives the bits that the others must have. The last is the one that could crash.
const TRANSPORTS: [Transport; 3] = [Transport::Host, Transport::Nccl, Transport::Device];

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The grid of ranks. auto takes one with few halos, and a count of 0 leaves that direction to it.
    #[arg(long, value_name = "XxYxZxT|auto", value_parser = ranks::grid, default_value = "auto")]
    ranks: Extents,
    /// The whole lattice that is timed. By default each GPU gets as many sites as 96x16x16x32 has.
    #[arg(long, value_name = "XxYxZxT", value_parser = numbers::extents)]
    extents: Option<Extents>,
    /// Check only this one beside host, and fail if it is missing: nccl, device or host. auto checks all
    /// that are there.
    #[arg(long, value_name = "NAME", default_value_t)]
    transport: Transport,
    /// Only check, as for ranks that share a GPU.
    #[arg(long)]
    no_timing: bool,
    #[command(flatten)]
    device: DeviceChoice,
    /// Print a JSON object.
    #[arg(long)]
    json: bool,
}

/// What became of one transport.
enum Verdict {
    Missing(String),
    Failed(String),
    Checked(Findings, Vec<(Case, Measurement)>),
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let mut check = RankCheck::new(&arguments.device.open()?, arguments.ranks, arguments.extents)?;
    let named = Some(arguments.transport).filter(|&it| it != Transport::Auto);
    named.map(|transport| check.lattice_through(transport)).transpose()?;
    let lattice = check.lattice().clone();
    let default = lattice.transport().unwrap_or_default();
    if lattice.rank_counts().volume() == Some(1) {
        console::warning("one rank sends nothing: start several with mpirun");
    }
    if !arguments.json {
        let (ranks, extents) = (lattice.rank_counts(), lattice.extents());
        let device = lattice.device().name();
        console::result(format_args!("{extents} on the grid {ranks} of {device}"))?;
        console::result(format_args!("the default transport is {default}"))?;
    }

    let is_wanted =
        |&it: &Transport| it == Transport::Host || named.is_none_or(|named| it == named);
    let (mut entries, mut faulty) = (Vec::new(), Vec::new());
    for transport in TRANSPORTS.into_iter().filter(is_wanted) {
        let verdict = examine(&mut check, transport, arguments)?;
        if !arguments.json {
            verdict
                .lines()
                .iter()
                .try_for_each(|line| console::result(format_args!("{transport}: {line}")))?;
        }
        entries.push(verdict.json(transport, &lattice));
        if verdict.status() == "failed" {
            faulty.push(transport.to_string());
        }
    }

    if arguments.json {
        console::json(&json!({
            "device": lattice.device().name(),
            "extents": lattice.extents().to_array(),
            "ranks": lattice.rank_counts().to_array(),
            "default_transport": default.to_string(),
            "transports": entries,
        }))?;
    }
    ensure!(faulty.is_empty(), "the check has failed for {}", faulty.join(" and "));
    Ok(())
}

fn examine(check: &mut RankCheck, transport: Transport, arguments: &Arguments) -> Result<Verdict> {
    let is_named = transport == arguments.transport;
    if transport == Transport::Device && !is_named && !check.is_device_transport_safe() {
        let cause =
            "this MPI does not say that it can reach GPU memory; --transport device tries it";
        return Ok(Verdict::Missing(cause.to_owned()));
    }
    let outcome = check.check(transport).map_err(Failure::from).and_then(|findings| {
        let is_timed = findings.is_sound() && !arguments.no_timing;
        Ok(Verdict::Checked(findings, if is_timed { check.time(transport)? } else { Vec::new() }))
    });
    outcome.or_else(|failure| match failure {
        Failure::Library(Error::MissingTransport { cause, .. }) => Ok(Verdict::Missing(cause)),
        // The other ranks may not have heard of it, and would not come to the next transport.
        Failure::Library(error @ Error::Driver { .. }) => Err(error.into()),
        failure => Ok(Verdict::Failed(failure.to_string())),
    })
}

impl Verdict {
    fn status(&self) -> &'static str {
        match self {
            Self::Missing(_) => "missing",
            Self::Checked(findings, _) if findings.is_sound() => "passed",
            Self::Failed(_) | Self::Checked(..) => "failed",
        }
    }

    fn lines(&self) -> Vec<String> {
        let status = self.status();
        let (findings, times) = match self {
            Self::Missing(cause) | Self::Failed(cause) => {
                return vec![format!("{status}: {cause}")];
            }
            Self::Checked(findings, times) => (findings, times),
        };
        let Findings { operator_error, differences, exchanges } = findings;
        let bits = match &differences[..] {
            [] => "the same bits".to_owned(),
            _ => {
                format!("other bits in {}", Vec::from_iter(differences.iter().map(text)).join(", "))
            }
        };
        let summary = format!(
            "{status}: {bits} after {exchanges} exchanges; the operator's error is {operator_error:.1e}"
        );
        [summary]
            .into_iter()
            .chain(times.iter().map(|&(case, time)| text_row(case, time)))
            .collect()
    }

    fn json(&self, transport: Transport, lattice: &Lattice) -> Value {
        let mut entry = json!({ "transport": transport.to_string(), "status": self.status() });
        match self {
            Self::Missing(cause) | Self::Failed(cause) => entry["cause"] = cause.as_str().into(),
            Self::Checked(findings, times) => {
                let row = |&(case, time)| json_row(lattice.device(), case, time);
                entry["operator_error"] = findings.operator_error.into();
                entry["differences"] = findings.differences.iter().map(text).collect();
                entry["exchanges"] = findings.exchanges.into();
                entry["times"] = times.iter().map(row).collect();
            }
        }
        entry
    }
}

fn text(Difference { quantity, disturbance }: &Difference) -> String {
    match disturbance {
        None => quantity.to_string(),
        Some(Disturbance::DelayedWork) => format!("{quantity} with delayed work"),
        Some(Disturbance::DelayedHalos) => format!("{quantity} with delayed halos"),
    }
}
