//! What a result was computed from, for its report and its file.

use std::path::Path;

use serde_json::Value;
use twisted_clover_io::{GaugeFile, Provenance};

#[derive(Clone)]
pub(crate) struct Origin {
    /// A JSON object.
    facts: Value,
    of_gauge: Provenance,
}

impl Origin {
    /// `settings` is a JSON object that defines the operator.
    pub(crate) fn new(settings: Value, gauge_path: &Path, gauge: &GaugeFile) -> Self {
        Self { facts: settings, of_gauge: gauge.provenance().clone() }
            .with("gauge_file", gauge_path.display().to_string())
            .with("gauge_checksum", gauge.stored_checksum())
    }

    pub(crate) fn with(mut self, name: &str, fact: impl Into<Value>) -> Self {
        self.facts[name] = fact.into();
        self
    }

    pub(crate) fn gauge_file(&self) -> &str {
        self.facts["gauge_file"].as_str().unwrap_or_default()
    }

    /// `report`, a JSON object, with these facts in it too.
    pub(crate) fn added_to(&self, mut report: Value) -> Value {
        for (name, fact) in self.facts() {
            report[name] = fact.clone();
        }
        report
    }

    /// `provenance`, followed by these facts and then the gauge file's, for as long as there is room.
    pub(crate) fn appended_to(&self, mut provenance: Provenance) -> Provenance {
        for (name, fact) in self.facts() {
            provenance = match fact {
                Value::Null => provenance,
                Value::String(text) => provenance.with(name, text),
                other => provenance.with(name, other),
            };
        }
        self.of_gauge.entries().fold(provenance, |all, (name, text)| match name {
            // These two keep the names that tmLQCD gives them in its solutions.
            "xlf-info" => all.with(name, text),
            "ildg-data-lfn" => all.with("gauge-ildg-data-lfn-copy", text),
            _ => all.with(&format!("gauge.{name}"), text),
        })
    }

    fn facts(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.facts.as_object().into_iter().flatten()
    }
}

/// The name by which the command line knows a choice.
pub(crate) fn name_of(choice: &impl clap::ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
