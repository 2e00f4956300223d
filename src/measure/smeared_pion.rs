//! The pion with a smeared source or sink.

use crate::{
    base::{error::Result, report::SolveReport},
    field::{gauge::GaugeField, spinor::SpinorField},
    measure::{
        gaussian::GaussianSmearing,
        pion::{Pion, PionSource},
    },
    solver::inverter::Inverter,
};

/// Gaussian smearing of a pion's source, its sink, or both.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PionSmearing {
    /// The links to smear on, which are usually smeared themselves.
    pub links: GaugeField<f64>,
    /// The weight of a shift.
    pub alpha: f64,
    /// The steps at the source.
    pub source_steps: u32,
    /// The steps at the sink.
    pub sink_steps: u32,
}

impl PionSmearing {
    /// With as many steps at both ends.
    pub fn new(links: GaugeField<f64>, alpha: f64, steps: u32) -> Self {
        Self { links, alpha, source_steps: steps, sink_steps: steps }
    }

    fn apply(&self, batch: &mut SpinorField<f64>, steps: u32) -> Result<()> {
        self.links.smear(batch, &GaussianSmearing::new(self.alpha), steps)
    }
}

/// A [`Pion`] that knows its smearing, and derives only what still holds with it.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 8))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
/// let smearing = PionSmearing::new(gauge.ape(0.5, Directions::Space, Projection::Polar, 2)?, 4.0, 3);
///
/// let source = PionSource::Point([0, 0, 0, 0]);
/// let mut pion = SmearedPion::from(Pion::new(&dirac, source)?);
/// pion.measure(source, Some(&smearing), Inverter::new(&mut dirac, &SolveOptions::default()))?;
/// assert!(pion.effective_mass()[2].is_some() && pion.decay_constant()[2].is_none());
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct SmearedPion {
    /// The correlators and their couplings.
    pub correlators: Pion,
    /// The Gaussian steps at the source and at the sink.
    pub smearing_steps: [u32; 2],
}

impl From<Pion> for SmearedPion {
    /// With no steps at either end.
    fn from(correlators: Pion) -> Self {
        Self { correlators, smearing_steps: [0, 0] }
    }
}

impl SmearedPion {
    /// As [`Pion::measure`], with the sources smeared before they are solved, and the solutions before
    /// they are added.
    pub fn measure(
        &mut self,
        source: PionSource,
        smearing: Option<&PionSmearing>,
        inverter: Inverter<'_>,
    ) -> Result<SolveReport> {
        let Some(smearing @ &PionSmearing { source_steps, sink_steps, .. }) = smearing else {
            return self.correlators.measure(source, inverter);
        };
        let [at_source, at_sink] = self.smearing_steps;
        self.smearing_steps = [at_source.max(source_steps), at_sink.max(sink_steps)];
        self.correlators.measure_between(
            source,
            |sources| smearing.apply(sources, source_steps),
            |solutions| smearing.apply(solutions, sink_steps),
            inverter,
        )
    }

    /// [`Pion::effective_mass`], which holds with any smearing.
    pub fn effective_mass(&self) -> Vec<Option<f64>> {
        self.correlators.effective_mass()
    }

    /// [`Pion::pcac_mass`]. There is none with a smeared sink, whose axial current is not local.
    pub fn pcac_mass(&self, ca: f64) -> Vec<Option<f64>> {
        let [_, at_sink] = self.smearing_steps;
        if at_sink == 0 { self.correlators.pcac_mass(ca) } else { self.undefined() }
    }

    /// [`Pion::decay_constant`]. There is none with any smearing, which changes the matrix element.
    pub fn decay_constant(&self) -> Vec<Option<f64>> {
        let is_local = self.smearing_steps == [0, 0];
        if is_local { self.correlators.decay_constant() } else { self.undefined() }
    }

    fn undefined(&self) -> Vec<Option<f64>> {
        vec![None; self.correlators.correlator.len()]
    }
}
