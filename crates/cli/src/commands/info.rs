//! `info`: what a gauge file holds, and whether it is sound.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;
use twisted_clover_io::GaugeInfo;

use crate::{console, fields::Reading};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// A gauge file in any format that is read.
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { file, reading, json }: &Arguments) -> Result<()> {
    let GaugeInfo { format, extents, precision, plaquette, su3_departure, checksum, .. } =
        reading.open_gauge(file)?.info()?;
    if *json {
        return console::json(&json!({
            "format": format.to_string(),
            "extents": extents.to_array(),
            "precision": precision.to_string(),
            "plaquette": plaquette,
            "su3_departure": su3_departure,
            "checksum": checksum.to_string(),
        }));
    }
    console::result(format_args!(
        "format           {format}\n\
         extents          {extents}\n\
         precision        {precision}\n\
         plaquette        {plaquette:.15}\n\
         SU(3) departure  {su3_departure:.1e}\n\
         checksum         {checksum}"
    ))
}
