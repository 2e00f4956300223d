//! The charged pion: its sources, its correlators, and what follows from them.

use std::ops::Range;

use crate::{
    base::{
        convention::preset::Normalisation,
        error::{Error, Result, require},
        gamma::Gamma,
        report::SolveReport,
        sites::Sites,
    },
    dirac::handle::Dirac,
    field::spinor::SpinorField,
    lattice::handle::Lattice,
    measure::effective_mass,
    solver::{inverter::Inverter, request::System, slice_bounds},
};

/// Where a [`Pion`] is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PionSource {
    /// Twelve point sources at the site x, y, z, t: one for each spin and colour.
    Point([usize; 4]),
    /// Four [wall sources](SpinorField::set_wall_source): the same noise in each spin.
    Wall {
        /// Their time slice.
        time: usize,
        /// The stream of the noise.
        seed: u64,
        /// Its field. Give each gauge field one of its own.
        draw: u32,
    },
}

impl PionSource {
    /// The number of its spinors.
    pub const fn count(self) -> usize {
        match self {
            Self::Point(_) => 12,
            Self::Wall { .. } => 4,
        }
    }

    /// Its time slice.
    pub const fn time(self) -> usize {
        match self {
            Self::Point([.., time]) | Self::Wall { time, .. } => time,
        }
    }

    /// These of its spinors, as a batch on all sites.
    pub fn spinors(self, lattice: &Lattice, which: Range<usize>) -> Result<SpinorField<f64>> {
        let mut batch = SpinorField::zeros(lattice, Sites::All.batch(which.len()))?;
        self.fill(which, &mut batch)?;
        Ok(batch)
    }

    fn fill(self, which: Range<usize>, batch: &mut SpinorField<f64>) -> Result<()> {
        which.enumerate().try_for_each(|(place, index)| match self {
            Self::Point(site) => batch.set_point_source(place, site, index / 3, index % 3),
            Self::Wall { time, seed, draw } => {
                batch.set_wall_source(place, time, Some(index), seed, draw)
            }
        })
    }

    fn sites(self, lattice: &Lattice) -> usize {
        let extents = lattice.extents();
        match self {
            Self::Point(_) => 1,
            Self::Wall { .. } => extents.x * extents.y * extents.z,
        }
    }
}

/// The correlators of the charged pion, for each time slice from 0 and for one site of the source.
///
/// They are those of `x = M⁻¹ b` in kappa normalisation, whatever the lattice's is. It will not gain
/// fields, so write the mean of an ensemble as a literal.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 8))?;
/// let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
/// let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
///
/// let source = PionSource::Point([0, 0, 0, 0]);
/// let mut pion = Pion::new(&dirac, source)?;
/// pion.measure(source, Inverter::new(&mut dirac, &SolveOptions::default()))?;
/// assert!(pion.effective_mass()[2].is_some_and(|mass| mass > 0.0));
/// # Ok::<(), Error>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Pion {
    /// `C(t) = Σ x† x`.
    pub correlator: Vec<f64>,
    /// `A(t) = Σ x† γ_t x`.
    pub axial_correlator: Vec<f64>,
    /// The time slice of the source.
    pub source_time: usize,
    /// The hopping parameter.
    pub kappa: f64,
    /// The twisted mass, without any factor of 2 kappa.
    pub mu: f64,
    /// Whether time has open boundaries.
    pub is_open: bool,
}

impl Pion {
    /// Correlators of zeros, for solutions of `dirac` as it is now.
    ///
    /// # Errors
    /// [`Error::Unsupported`] for a doublet, and [`Error::InvalidParameter`] for a source on a slice
    /// that is not there, or on which fields vanish.
    pub fn new(dirac: &Dirac<f64>, source: PionSource) -> Result<Self> {
        if dirac.epsilon().is_some() {
            return Err(Error::Unsupported("the pion of a doublet"));
        }
        let slices = dirac.lattice().extents().t;
        let is_open = dirac.boundary().open.is_some();
        let margin = usize::from(is_open);
        let is_inside = (margin..slices - margin).contains(&source.time());
        let expected = if is_open { "between the open ends" } else { "within the lattice" };
        require(is_inside, "the time of the source", source.time() as f64, expected)?;
        let mu = match dirac.lattice().convention().normalisation {
            Normalisation::KappaWithScaledMu => dirac.mu() / (2.0 * dirac.kappa()),
            _ => dirac.mu(),
        };
        Ok(Self {
            correlator: vec![0.0; slices],
            axial_correlator: vec![0.0; slices],
            source_time: source.time(),
            kappa: dirac.kappa(),
            mu,
            is_open,
        })
    }

    /// A [slice tolerance](crate::SolveOptions::slice_tolerance) that suits a lattice of this many
    /// slices, over the tolerance.
    pub fn slice_allowance(slices: usize) -> f64 {
        slice_bounds::allowance(slices)
    }

    /// Solves for all spinors of `source`, as many at a time as fit, and adds them. Unless the options
    /// have a slice tolerance, it is their tolerance times [`Self::slice_allowance`].
    ///
    /// # Errors
    /// As [`Inverter::solve`]. After [`Error::NotConverged`] it has the best solutions that were found.
    pub fn measure(&mut self, source: PionSource, inverter: Inverter<'_>) -> Result<SolveReport> {
        self.measure_between(source, |_| Ok(()), |_| Ok(()), inverter)
    }

    /// As [`Self::measure`], with `at_source` applied to the sources and `at_sink` to the solutions.
    pub(super) fn measure_between(
        &mut self,
        source: PionSource,
        at_source: impl Fn(&mut SpinorField<f64>) -> Result<()>,
        at_sink: impl Fn(&mut SpinorField<f64>) -> Result<()>,
        mut inverter: Inverter<'_>,
    ) -> Result<SolveReport> {
        let allowance = Self::slice_allowance(inverter.dirac.lattice().extents().t);
        let options = &mut inverter.options;
        options.slice_tolerance.get_or_insert(allowance * options.tolerance);
        let mut batches = inverter.batches(System::Dirac, Sites::All.batch(source.count()))?;
        let fill = |which, b: &mut SpinorField<f64>| {
            source.fill(which, b)?;
            at_source(b)
        };
        while let Some(mut solutions) = batches.solve_next(fill)? {
            at_sink(&mut solutions)?;
            self.add(source, &solutions)?;
        }
        batches.finish()
    }

    /// Adds the solutions for some of the spinors of `source`. It is complete once it has all.
    pub fn add(&mut self, source: PionSource, solutions: &SpinorField<f64>) -> Result<()> {
        let lattice = solutions.lattice();
        let mut weight = 1.0 / source.sites(lattice) as f64;
        if lattice.convention().normalisation == Normalisation::Mass {
            weight /= (2.0 * self.kappa).powi(2);
        }
        let norms = solutions.norms_squared_by_slice()?;
        let currents = solutions.inner_products_by_slice(Gamma::T, solutions)?;
        for (norms, currents) in norms.iter().zip(&currents) {
            for (sum, norm) in self.correlator.iter_mut().zip(norms) {
                *sum += weight * norm;
            }
            for (sum, current) in self.axial_correlator.iter_mut().zip(currents) {
                *sum += weight * current.re;
            }
        }
        Ok(())
    }

    /// For each t, the m with `C(t) / C(t + 1) = cosh(m (t - T/2)) / cosh(m (t + 1 - T/2))`, where the
    /// t of the right side counts from the source. With open boundaries it is `|ln(C(t) / C(t + 1))|`.
    /// There is none where C does not fall away from the source.
    pub fn effective_mass(&self) -> Vec<Option<f64>> {
        if self.is_open {
            effective_mass::open(&self.correlator, self.source_time)
        } else {
            let source = self.source_time.checked_rem(self.correlator.len()).unwrap_or(0);
            effective_mass::periodic(&self.correlator, source)
        }
    }

    /// For each t, `(A(t - 1) - A(t + 1)) / (4 C(t)) + ca (C(t - 1) - 2 C(t) + C(t + 1)) / (2 C(t))`,
    /// where `ca` is the improvement coefficient of the axial current.
    ///
    /// There is none on the slice of the source, or where an open end is among the three.
    pub fn pcac_mass(&self, ca: f64) -> Vec<Option<f64>> {
        let (pseudoscalar, axial) = (&self.correlator, &self.axial_correlator);
        let slices = pseudoscalar.len();
        let mass = |t: usize| {
            if t == self.source_time || (self.is_open && (t < 2 || t + 2 >= slices)) {
                return None;
            }
            let (before, after) = ((t + slices - 1) % slices, (t + 1) % slices);
            let slope = (axial.get(before)? - axial.get(after)?) / 2.0;
            let curvature = pseudoscalar[before] - 2.0 * pseudoscalar[t] + pseudoscalar[after];
            Some((slope + ca * curvature) / (2.0 * pseudoscalar[t])).filter(|mass| mass.is_finite())
        };
        (0..slices).map(mass).collect()
    }

    /// For each t, `2 |mu| G / (m sinh m)`, which at maximal twist is the f_pi of about 130 MeV.
    ///
    /// m is the effective mass, and `(2 kappa)² C(t) = G² (exp(-m t) + exp(-m (T - t))) / (2 m)`, with
    /// t counted from the source. There is none with open boundaries.
    pub fn decay_constant(&self) -> Vec<Option<f64>> {
        let slices = self.correlator.len();
        let constant = |(t, mass): (usize, Option<f64>)| {
            let mass = mass.filter(|_| !self.is_open)?;
            let distance = t.abs_diff(self.source_time) as f64;
            let fall = (-mass * distance).exp() + (-mass * (slices as f64 - distance)).exp();
            let element = 2.0 * self.kappa * (2.0 * mass * self.correlator[t] / fall).sqrt();
            let constant = 2.0 * (self.mu * element).abs() / (mass * mass.sinh());
            constant.is_finite().then_some(constant)
        };
        self.effective_mass().into_iter().enumerate().map(constant).collect()
    }
}
