//! `convert`: a gauge file in another format or precision.

use std::path::PathBuf;

use anyhow::Result;
use twisted_clover_io::FieldKind;

use crate::{destination::FieldOutput, fields::Reading};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A gauge file in any format that is read.
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: FieldOutput,
    #[command(flatten)]
    reading: Reading,
}

pub(crate) fn run(Arguments { input, output, reading }: &Arguments) -> Result<()> {
    let destination = output.destination(FieldKind::Links)?;
    reading.open_gauge(input)?.copy_to(&destination)
}
