//! All that stays on the device from one call to the next.

use std::ffi::c_void;

use twisted_clover::{
    Dirac, EvolvingGauge, FermionForce, GaugeField, GaugeImporter, Lattice, MomentumField,
    Multigrid, Parameters, Parity, PhasedGauge, Recycling, Sites, Spectrum,
};

use crate::{
    couplings::Couplings,
    failure::{Failure, Outcome},
    host,
    spinors::SpareFields,
};

pub(crate) struct Resident {
    pub(crate) lattice: Lattice,
    importer: GaugeImporter,
    pub(crate) operator: Operator,
    /// It serves every solve from the first newMultigridQuda to endQuda.
    pub(crate) multigrid: Option<Multigrid>,
    pub(crate) spares: SpareFields,
    pub(crate) forces: ForceMemory,
    /// A flow and a multigrid's refresh have temporary fields, which so are allocated once.
    _recycling: Recycling,
}

/// The links of the last loadGaugeQuda, and an operator that follows them once it is needed.
#[derive(Default)]
pub(crate) struct Operator {
    pub(crate) links: Option<PhasedGauge>,
    dirac: Option<Dirac<f64>>,
    /// The ends of its spectrum, since its links or its clover term last changed.
    pub(crate) spectrum: Option<(SpectrumRequest, Spectrum)>,
    pub(crate) clover_builds: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) struct SpectrumRequest {
    pub(crate) couplings: Couplings,
    pub(crate) parity: Parity,
    pub(crate) tolerance: f64,
}

/// What forces allocate, each at its first use.
#[derive(Default)]
pub(crate) struct ForceMemory {
    pub(crate) sum: Option<MomentumField>,
    pub(crate) fermions: Option<FermionForce>,
    pub(crate) links: Option<EvolvingGauge>,
}

impl Resident {
    pub(crate) fn new(lattice: Lattice) -> Outcome<Self> {
        Ok(Self {
            importer: GaugeImporter::new(&lattice)?,
            _recycling: lattice.device().recycle_memory(),
            lattice,
            operator: Operator::default(),
            multigrid: None,
            spares: SpareFields::default(),
            forces: ForceMemory::default(),
        })
    }

    /// The complex numbers of one direction of links.
    pub(crate) fn link_values(&self) -> usize {
        9 * self.lattice.local_sites(Sites::All)
    }

    /// `links` must be null, or hold the addresses of four arrays of links.
    pub(crate) unsafe fn import(&mut self, links: *mut c_void) -> Outcome<PhasedGauge> {
        // SAFETY: the caller's promise.
        let arrays = unsafe { host::directions("the links", links, self.link_values()) }?;
        Ok(self.importer.import(arrays)?)
    }
}

impl Operator {
    pub(crate) fn loaded(&self) -> Outcome<&PhasedGauge> {
        self.links.as_ref().ok_or(Failure::TooEarly("loadGaugeQuda"))
    }

    /// The operator with these couplings on the loaded links. It builds C only if that has changed.
    pub(crate) fn with(&mut self, couplings: Couplings) -> Outcome<&mut Dirac<f64>> {
        let PhasedGauge { gauge, boundary, .. } = self.loaded()?.clone();
        let dirac = self.with_clover_term(&gauge, couplings)?;
        if dirac.boundary() != boundary {
            dirac.set_boundary(boundary)?;
        }
        dirac.set_mu(couplings.mu)?;
        dirac.set_epsilon(couplings.epsilon)?;
        Ok(dirac)
    }

    fn with_clover_term(
        &mut self,
        gauge: &GaugeField<f64>,
        Couplings { kappa, csw, mu, .. }: Couplings,
    ) -> Outcome<&mut Dirac<f64>> {
        let old = self.dirac.take().filter(|it| (it.kappa(), it.csw()) == (kappa, Some(csw)));
        let dirac = match old {
            Some(dirac) if dirac.gauge().is_clone_of(gauge) => return Ok(self.dirac.insert(dirac)),
            Some(mut dirac) => dirac.set_gauge(gauge).map(|()| dirac)?,
            None => Dirac::new(gauge, Parameters { kappa, mu, csw })?,
        };
        self.clover_builds += 1;
        self.spectrum = None;
        Ok(self.dirac.insert(dirac))
    }
}
