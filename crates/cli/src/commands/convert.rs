//! `convert`: a file of links or spinors in another format or precision.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use twisted_clover_io::FieldKind;

use crate::fields::{AnyFile, Reading};
use crate::{destination::FieldOutput, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Links or spinors, in any format that is read.
    #[arg(value_name = "IN")]
    input: PathBuf,
    #[command(flatten)]
    output: FieldOutput,
    #[command(flatten)]
    reading: Reading,
    /// Take the antiperiodic sign off the last time links if they carry it, as QUDA's can.
    #[arg(long)]
    remove_boundary_sign: bool,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { input, output, reading, remove_boundary_sign } = arguments;
    output.check_writable()?;
    match reading.open_any(input)? {
        AnyFile::Links(file) => {
            file.copy_to(output.destination(FieldKind::Links)?, *remove_boundary_sign)
        }
        AnyFile::Spinors(file) => {
            ensure!(
                !remove_boundary_sign,
                Usage("--remove-boundary-sign is for links only".into())
            );
            file.copy_to(output.destination(FieldKind::Spinors)?)
        }
    }
}
