//! `info`: what a file holds, and whether it is sound.

use std::path::PathBuf;

use anyhow::Result;
use serde_json::{Value, json};
use twisted_clover_io::{
    Extents, FilePrecision, Format, GaugeFile, GaugeInfo, Provenance, SpinorFile,
};

use crate::console;
use crate::fields::{AnyFile, Opened, Reading};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// Links or spinors, in any format that is read.
    file: PathBuf,
    #[command(flatten)]
    reading: Reading,
    /// Print JSON.
    #[arg(long)]
    json: bool,
}

pub(crate) fn run(Arguments { file, reading, json }: &Arguments) -> Result<()> {
    let description = match reading.open_any(file)? {
        AnyFile::Links(file) => of_links(file)?,
        AnyFile::Spinors(file) => of_spinors(file)?,
    };
    if *json { console::json(&description.json) } else { console::result(description.table()) }
}

fn of_links(opened: Opened<GaugeFile>) -> Result<Description> {
    let provenance = opened.file().provenance().clone();
    let GaugeInfo { format, extents, precision, plaquette, su3_departure, checksum, .. } =
        opened.info()?;
    let mut description = Description::new(format, extents, precision);
    description.add("plaquette", plaquette, "plaquette", &format!("{plaquette:.15}"));
    description.add(
        "su3_departure",
        su3_departure,
        "SU(3) departure",
        &format!("{su3_departure:.1e}"),
    );
    description.add_text("checksum", &checksum.to_string());
    description.add_provenance(&provenance);
    Ok(description)
}

fn of_spinors(opened: Opened<SpinorFile>) -> Result<Description> {
    let file = opened.file();
    let mut description = Description::new(file.format(), file.extents(), file.precision());
    description.add("spinors", file.count(), "spinors", &file.count().to_string());
    description.add_text("checksum", &opened.verify()?.to_string());
    description.add_provenance(file.provenance());
    Ok(description)
}

/// The same facts for a program and for a reader.
#[derive(Default)]
struct Description {
    json: Value,
    /// Each label with its text.
    lines: Vec<(String, String)>,
}

impl Description {
    fn new(format: Format, extents: Extents, precision: FilePrecision) -> Self {
        let mut description = Self::default();
        description.add_text("format", &format.to_string());
        description.add("extents", extents.to_array(), "extents", &extents.to_string());
        description.add_text("precision", &precision.to_string());
        description
    }

    fn add(&mut self, key: &str, value: impl Into<Value>, label: &str, text: &str) {
        self.json[key] = value.into();
        self.add_line(label, text);
    }

    fn add_text(&mut self, name: &str, text: &str) {
        self.add(name, text, name, text);
    }

    fn add_provenance(&mut self, provenance: &Provenance) {
        self.json["provenance"] = json!({});
        for (name, text) in provenance.entries() {
            self.json["provenance"][name] = text.into();
            // A file's text must not steer the terminal.
            self.add_line(name, &text.replace(char::is_control, " "));
        }
    }

    fn add_line(&mut self, label: &str, text: &str) {
        self.lines.push((label.into(), text.into()));
    }

    fn table(&self) -> String {
        let width = self.lines.iter().map(|(label, _)| label.len()).fold(16, usize::max);
        let lines = self.lines.iter().map(|(label, text)| format!("{label:<width$} {text}"));
        Vec::from_iter(lines).join("\n")
    }
}
