//! The flags that give the boundary condition.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use twisted_clover::Boundary;

use crate::fields::OnOpenLinks;
use crate::numbers::{finite, four_angles};
use crate::origin::{Origin, name_of};
use crate::usage::Usage;

#[derive(clap::Args)]
pub(crate) struct BoundaryChoice {
    /// The boundary in time [default: antiperiodic]
    #[arg(long)]
    time_boundary: Option<TimeBoundary>,
    /// The improvement coefficient of an open boundary [default: 1]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    cf: Option<f64>,
    /// Boundary phases in units of pi, spread over all links, in place of the antiperiodic sign.
    #[arg(long, value_name = "X,Y,Z,T", value_parser = four_angles, allow_hyphen_values = true)]
    theta: Option<[f64; 4]>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum TimeBoundary {
    /// A sign on the last time links, which only the hopping term feels
    #[value(alias = "anti-periodic")]
    Antiperiodic,
    /// No sign
    Periodic,
    /// As in openQCD: fields vanish on the first and the last slice
    Open,
}

impl BoundaryChoice {
    pub(crate) fn chosen(&self) -> Result<Boundary> {
        let cf = self.cf();
        ensure!(cf.is_some() || self.cf.is_none(), Usage("--cf needs --time-boundary open".into()));
        Ok(match (cf, self.theta, self.time_boundary) {
            (Some(cf), theta, _) => Boundary::open(cf).with_theta(theta.unwrap_or_default()),
            (None, Some(theta), None) => Boundary::theta(theta),
            (None, Some(_), Some(_)) => {
                bail!(Usage("--theta cannot be used with a --time-boundary other than open".into()))
            }
            (None, None, Some(TimeBoundary::Periodic)) => Boundary::PERIODIC,
            (None, None, _) => Boundary::ANTIPERIODIC,
        })
    }

    /// With no flag at all, the default would be wrong for them without a word.
    pub(crate) fn on_open_links(&self) -> OnOpenLinks {
        match (self.time_boundary, self.theta) {
            (Some(TimeBoundary::Open), _) => OnOpenLinks::Accept,
            (None, None) => OnOpenLinks::Refuse,
            _ => OnOpenLinks::Warn,
        }
    }

    pub(crate) fn added_to(&self, origin: Origin) -> Origin {
        let name = match (self.time_boundary, self.theta) {
            (None, Some(_)) => "theta".into(),
            (time, _) => name_of(&time.unwrap_or(TimeBoundary::Antiperiodic)),
        };
        origin.with("boundary", name).with("theta", self.theta.map(Vec::from)).with("cf", self.cf())
    }

    fn cf(&self) -> Option<f64> {
        (self.time_boundary == Some(TimeBoundary::Open)).then(|| self.cf.unwrap_or(1.0))
    }
}
