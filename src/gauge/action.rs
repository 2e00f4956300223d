//! Gauge actions.

use twisted_clover_kernels::{md::staples::LoopWeights, variant::Loops};

use crate::{
    base::error::{Result, require},
    lattice::arguments::Arguments,
};

/// `S = β Σ c (1 - Re tr(loop) / 3)`, over the 6 plaquettes of each site with `c = 1 - 8 c1`, and its
/// 12 rectangles of 2 x 1 with `c = c1`.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct GaugeAction {
    /// The coupling `6 / g²`, from 0 to 1e9.
    pub beta: f64,
    /// The weight of a rectangle, from -1000 to 1000.
    pub c1: f64,
}

impl GaugeAction {
    /// Wilson's action: plaquettes alone.
    pub const fn wilson(beta: f64) -> Self {
        Self::with_rectangles(beta, 0.0)
    }

    /// Symanzik's action at tree level: `c1 = -1/12`.
    pub const fn symanzik(beta: f64) -> Self {
        Self::with_rectangles(beta, -1.0 / 12.0)
    }

    /// Iwasaki's action: `c1 = -0.331`.
    pub const fn iwasaki(beta: f64) -> Self {
        Self::with_rectangles(beta, -0.331)
    }

    /// An action with any weight of rectangles.
    pub const fn with_rectangles(beta: f64, c1: f64) -> Self {
        Self { beta, c1 }
    }

    /// Fails unless both numbers are in range, as each call that takes an action does.
    pub fn check(&self) -> Result<()> {
        let Self { beta, c1 } = *self;
        require((0.0..=1e9).contains(&beta), "beta", beta, "from 0 to 1e9")?;
        require(c1.abs() <= 1e3, "c1", c1, "from -1000 to 1000")
    }

    /// As [`Self::check`], and fails first if it or the call's `other` arguments differ between ranks.
    pub(crate) fn check_with(&self, other: Arguments<'_>) -> Result<()> {
        other.reals("the gauge action", [self.beta, self.c1]).compare()?;
        self.check()
    }

    /// Its name in a provenance.
    pub(crate) fn name(&self) -> String {
        let named = [
            ("wilson", Self::wilson(0.0)),
            ("symanzik", Self::symanzik(0.0)),
            ("iwasaki", Self::iwasaki(0.0)),
        ];
        let known = named.into_iter().find(|(_, action)| action.c1 == self.c1);
        known.map_or_else(|| format!("c1 {}", self.c1), |(name, _)| name.to_owned())
    }

    pub(crate) fn loops(&self) -> Loops {
        if self.c1 == 0.0 { Loops::Plaquettes } else { Loops::Rectangles }
    }

    /// How many sites from a link's own its loops reach.
    pub(crate) fn reach(&self) -> u32 {
        match self.loops() {
            Loops::Plaquettes => 1,
            Loops::Rectangles => 2,
        }
    }

    pub(crate) fn weights(&self) -> LoopWeights {
        LoopWeights { plaquette: 1.0 - 8.0 * self.c1, rectangle: self.c1 }
    }
}
