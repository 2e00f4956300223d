//! Watching that each doublet's spectrum stays where its rational function holds.

use anyhow::{Result, bail};
use twisted_clover::Spectrum;
use twisted_clover::hmc::{Configuration, RationalCorrection};

use crate::hmc::input::{Approximation, Input};
use crate::hmc::logs::{self, scientific};

/// The error of eigenvalues that a monomial asks for.
const TOLERANCE: f64 = 1e-4;
/// The same where they only check the range, which takes a fraction of the time.
const CHECK_TOLERANCE: f64 = 1e-2;
/// A new range reaches this factor beyond the lowest eigenvalue, which fluctuates, and the highest.
const MARGINS: [f64; 2] = [0.25, 1.2];

/// The ends of one doublet's spectrum.
pub(crate) struct Measured<'a> {
    approximation: &'a Approximation,
    spectrum: Spectrum,
    /// The places of the monomials whose logs get it.
    logs: Vec<usize>,
}

/// The spectra that are due before the trajectory `next`: all if `is_forced`, and otherwise those that a
/// monomial asks for.
pub(crate) fn measure<'a>(
    input: &'a Input,
    next: u32,
    is_forced: bool,
    configuration: &mut Configuration,
) -> Result<Vec<Measured<'a>>> {
    let mut spectra = Vec::new();
    for approximation in &input.approximations {
        let mut logs = approximation.monomials.clone();
        logs.retain(|&place| input.monomials[place].spectra.includes(next));
        let tolerance = if logs.is_empty() { CHECK_TOLERANCE } else { TOLERANCE };
        if logs.is_empty() && is_forced {
            logs.push(approximation.monomials[0]);
        }
        if !logs.is_empty() {
            let spectrum = configuration.spectrum(approximation.doublet.quark, tolerance)?;
            spectra.push(Measured { approximation, spectrum, logs });
        }
    }
    Ok(spectra)
}

impl Measured<'_> {
    /// Logs the ends and the range in units of `StildeMax`, under the trajectory before `next`.
    pub(crate) fn record(&self, next: u32) -> Result<()> {
        let [low, high] = self.approximation.doublet.range;
        let values = [self.spectrum.lowest, self.spectrum.highest, low, high];
        let columns = values.map(|value| scientific(value / high, 5));
        let append =
            |&place| logs::append(&logs::spectrum_log(place), i64::from(next) - 1, &columns);
        self.logs.iter().try_for_each(append)
    }

    /// Fails if it is outside the range, or gives a warning if the correction mends that.
    pub(crate) fn check(&self) -> Result<Option<String>> {
        let Approximation { doublet, has_correction, .. } = self.approximation;
        let (Spectrum { lowest, highest, .. }, [low, high]) = (self.spectrum, doublet.range);
        if low <= lowest && highest <= high {
            return Ok(None);
        }
        let finding = format!(
            "the doublet's spectrum, from {lowest:.3e} to {highest:.3e}, has left its range from {low:e} \
             to {high:e}: use StildeMin = {:.2e} and StildeMax = {:.2e}",
            low.min(MARGINS[0] * lowest),
            high.max(MARGINS[1] * highest)
        );
        let error = doublet.fit.error_at(lowest).max(doublet.fit.error_at(highest));
        let allowed = if *has_correction { RationalCorrection::LARGEST_ERROR } else { 0.0 };
        if error > allowed.max(doublet.fit.error) {
            bail!(finding);
        }
        Ok(Some(format!("{finding}; so far the ensemble is right")))
    }
}
