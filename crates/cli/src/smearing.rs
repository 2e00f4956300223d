//! The flags with which `pion` smears its source and its sink.

use anyhow::Result;
use clap::ValueEnum;
use serde_json::{Value, json};
use twisted_clover::{Directions, GaugeField, PionSmearing, Projection};

use crate::numbers::{count, finite, not_negative};
use crate::origin::name_of;

#[derive(clap::Args)]
pub(crate) struct SmearingFlags {
    /// Smear these ends with Gaussian steps, on links that are APE-smeared in space.
    #[arg(long, value_name = "ENDS")]
    smear: Option<Ends>,
    /// The weight of a shift in a Gaussian step.
    #[arg(long, value_name = "A", default_value = "4", requires = "smear")]
    #[arg(value_parser = not_negative, allow_hyphen_values = true)]
    smear_alpha: f64,
    /// The Gaussian steps at each end that is smeared.
    #[arg(long, value_name = "N", default_value = "50", requires = "smear", value_parser = count::<u32>)]
    smear_steps: u32,
    /// The weight of a staple in an APE step.
    #[arg(long, value_name = "A", default_value = "0.5", requires = "smear")]
    #[arg(value_parser = finite, allow_hyphen_values = true)]
    ape_alpha: f64,
    /// The APE steps.
    #[arg(long, value_name = "N", default_value = "20", requires = "smear", value_parser = count::<u32>)]
    ape_steps: u32,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Ends {
    Source,
    Sink,
    Both,
}

impl SmearingFlags {
    /// The smearing that was asked for, on `gauge`.
    pub(crate) fn on(&self, gauge: &GaugeField<f64>) -> Result<Option<PionSmearing>> {
        let Some(ends) = self.smear else { return Ok(None) };
        let links =
            gauge.ape(self.ape_alpha, Directions::Space, Projection::Polar, self.ape_steps)?;
        let mut smearing = PionSmearing::new(links, self.smear_alpha, self.smear_steps);
        match ends {
            Ends::Source => smearing.sink_steps = 0,
            Ends::Sink => smearing.source_steps = 0,
            Ends::Both => {}
        }
        Ok(Some(smearing))
    }

    pub(crate) fn json(&self) -> Value {
        let settings = |ends| {
            json!({
                "ends": name_of(&ends),
                "alpha": self.smear_alpha,
                "steps": self.smear_steps,
                "ape_alpha": self.ape_alpha,
                "ape_steps": self.ape_steps,
            })
        };
        self.smear.map(settings).into()
    }
}
