//! All that the program prints: results on stdout, and everything else on stderr. Of several
//! ranks, only the first prints.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

static IS_SILENT: AtomicBool = AtomicBool::new(false);

/// Leaves all printing to the first rank.
#[cfg(feature = "mpi")]
pub(crate) fn silence() {
    IS_SILENT.store(true, Ordering::Relaxed);
}

fn is_silent() -> bool {
    IS_SILENT.load(Ordering::Relaxed)
}

/// Prints a line of the result. A reader that has gone, such as `head`, is no fault.
pub(crate) fn result(line: impl Display) -> Result<()> {
    if is_silent() {
        return Ok(());
    }
    match writeln!(io::stdout(), "{line}") {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        outcome => outcome.context("cannot write to stdout"),
    }
}

pub(crate) fn json(value: &serde_json::Value) -> Result<()> {
    result(format_args!("{value:#}"))
}

pub(crate) fn note(message: impl Display) {
    remark("note", message);
}

pub(crate) fn warning(message: impl Display) {
    remark("warning", message);
}

pub(crate) fn error(message: impl Display) {
    remark("error", message);
}

/// An error that the first rank will not hear of.
#[cfg(feature = "mpi")]
pub(crate) fn error_of_this_rank(message: impl Display) {
    to_stderr("error", message);
}

fn remark(kind: &str, message: impl Display) {
    if !is_silent() {
        to_stderr(kind, message);
    }
}

fn to_stderr(kind: &str, message: impl Display) {
    // One write keeps the line whole among other ranks'. A failure has nowhere to be reported.
    let _ = io::stderr().write_all(format!("{kind}: {message}\n").as_bytes());
}

/// A bar that shows only on a terminal, and is cleared when its last clone is dropped.
pub(crate) fn progress(task: impl Display, length: u64) -> ProgressBar {
    if is_silent() {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{prefix} [{bar:24}] {percent:>3}% {wide_msg}");
    ProgressBar::new(length)
        .with_style(style.expect("the template is valid").progress_chars("=> "))
        .with_prefix(task.to_string())
        .with_finish(ProgressFinish::AndClear)
}
