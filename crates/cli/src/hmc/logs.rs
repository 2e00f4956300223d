//! The files that grow by a line for a trajectory, in tmLQCD's formats. Each line starts with its number.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};

use anyhow::{Context, Result};
use twisted_clover::hmc::{Reversal, TrajectoryReport};
use twisted_clover::{EvolvingGauge, GaugeAction};

use crate::hmc::input::{Input, monomials::Term};
use crate::{console, ranks};

pub(super) const OUTPUT: &str = "output.data";
const REVERSALS: &str = "return_check.data";

/// The spectra of the monomial at this place in the input.
pub(super) fn spectrum_log(place: usize) -> String {
    format!("monomial-{place:02}.data")
}

/// C's `%e`, whose exponent has a sign and two digits.
pub(super) fn scientific(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$e}");
    let parts =
        text.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
    parts.map_or_else(|| text.to_lowercase(), |(digits, power)| format!("{digits}e{power:+03}"))
}

/// Adds the line of a trajectory. It is on the disk before any checkpoint that follows.
pub(super) fn append(log: &str, trajectory: i64, columns: &[String]) -> Result<()> {
    let (sign, number) = (if trajectory < 0 { "-" } else { "" }, trajectory.unsigned_abs());
    let line = format!("{sign}{number:08} {}\n", columns.join(" "));
    ranks::on_first(|| {
        append_bytes(log, line.as_bytes()).with_context(|| format!("{log}: cannot be written"))
    })
}

fn append_bytes(path: &str, bytes: &[u8]) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).open(path)?;
    file.write_all(bytes)?;
    file.sync_data()
}

/// Takes off the last lines of each log, from the trajectory `first` on: the run will make them again.
pub(crate) fn rewind(input: &Input, first: i64) -> Result<()> {
    let spectra =
        input.approximations.iter().flat_map(|it| &it.monomials).copied().map(spectrum_log);
    let mut logs = [OUTPUT, REVERSALS].map(String::from).into_iter().chain(spectra);
    ranks::on_first(|| logs.try_for_each(|log| rewind_one(&log, first).context(log)))
}

/// The lines are kept aside, in case they were not ours to repeat.
fn rewind_one(log: &str, first: i64) -> io::Result<()> {
    let bytes = match fs::read(log) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(()),
        bytes => bytes?,
    };
    let is_repeated = |line: &&[u8]| {
        let number = String::from_utf8_lossy(line).split_whitespace().next().map(str::parse::<i64>);
        !line.ends_with(b"\n") || matches!(number, Some(Ok(number)) if number >= first)
    };
    let lines = bytes.split_inclusive(|&byte| byte == b'\n');
    let kept = bytes.len() - lines.rev().take_while(is_repeated).map(<[u8]>::len).sum::<usize>();
    if kept == bytes.len() {
        return Ok(());
    }
    let aside = format!("{log}.discarded");
    append_bytes(&aside, &[bytes[kept..].trim_ascii_end(), b"\n"].concat())?;
    console::note(format_args!("{log}: the lines after the last checkpoint have moved to {aside}"));
    File::options().write(true).open(log)?.set_len(kept as u64)
}

/// Adds a trajectory, which has left these `links` and their `plaquette`, to `output.data` and `return_check.data`.
pub(crate) fn record(
    input: &Input,
    number: u32,
    report: &TrajectoryReport,
    links: &EvolvingGauge,
    plaquette: f64,
) -> Result<()> {
    let TrajectoryReport { delta_h, is_accepted, elapsed, .. } = *report;
    if let Some(Reversal { delta_h: lost, energy, link_distance, .. }) = report.reversal {
        let columns = [
            ("ddh =", lost),
            ("ddh/dh =", lost / delta_h),
            ("ddh/H =", lost / energy),
            ("ddU=", link_distance / 3.0),
        ];
        let columns = columns.map(|(name, value)| format!("{name} {}", scientific(value, 4)));
        append(REVERSALS, number.into(), &columns)?;
    }

    let mut columns =
        vec![format!("{plaquette:14.12} {delta_h:14.12}"), scientific((-delta_h).exp(), 6)];
    let mut quarks: Vec<_> = input.monomials.iter().zip(&report.monomials).collect();
    quarks.retain(|(monomial, _)| !matches!(monomial.term, Term::Gauge(_)));
    quarks.sort_by_key(|(monomial, _)| monomial.scale);
    columns.extend(
        quarks.iter().map(|(_, it)| format!("{} {}", it.action_iterations, it.force_iterations)),
    );
    columns.extend([u8::from(is_accepted).to_string(), scientific(elapsed.as_secs_f64(), 6)]);
    if input.gauge_action.c1 != 0.0 {
        columns.push(scientific(mean_rectangle(links)?, 6));
    }
    append(OUTPUT, number.into(), &columns)
}

fn mean_rectangle(links: &EvolvingGauge) -> Result<f64> {
    // At c1 = 1/8 plaquettes have no weight, so this action is the sum of 1 - Re tr / 3 over rectangles.
    let sum = links.action(GaugeAction::with_rectangles(8.0, 1.0 / 8.0))?;
    let sites: usize = links.lattice().extents().to_array().iter().product();
    Ok(1.0 - sum / (12.0 * sites as f64))
}
