//! The flags that choose the gauge action of a heatbath or a flow.

use clap::ValueEnum;
use twisted_clover::GaugeAction;

use crate::numbers::finite;

#[derive(clap::Args)]
#[group(multiple = false)]
pub(crate) struct ActionChoice {
    // Each command gives this flag its own help.
    #[arg(long)]
    action: Option<ActionName>,
    /// The weight of rectangles, for an action that has no name here.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    c1: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ActionName {
    /// Plaquettes alone
    Wilson,
    /// Tree-level Symanzik, with c1 = -1/12
    Symanzik,
    /// c1 = -0.331
    Iwasaki,
}

impl ActionName {
    fn c1(self) -> f64 {
        let at_beta = match self {
            Self::Wilson => GaugeAction::wilson,
            Self::Symanzik => GaugeAction::symanzik,
            Self::Iwasaki => GaugeAction::iwasaki,
        };
        at_beta(0.0).c1
    }
}

impl ActionChoice {
    /// The weight of rectangles, if a flag gives it.
    pub(crate) fn c1(&self) -> Option<f64> {
        self.action.map(ActionName::c1).or(self.c1)
    }
}

/// The weight of rectangles in the action that a heatbath's provenance names.
pub(crate) fn stated_c1(name: &str) -> Option<f64> {
    match name.strip_prefix("c1 ") {
        Some(number) => finite(number).ok(),
        None => ActionName::from_str(name, false).ok().map(ActionName::c1),
    }
}
