//! The cases that smear links and quarks. A call takes as many steps as measurements commonly do.

use twisted_clover::{
    Directions, GaugeField, GaussianSmearing, Lattice, Projection, Result, Sites, SpinorField,
};
use twisted_clover_oracle::{source_seed, spinor_formula};

use crate::forces::link_error;
use crate::list::{Case, Operation};
use crate::random_fields::{SPINOR_SEED, gauge, oracle_links};
use crate::sample::{Expected, HostBuffer, sampled_error_from};
use crate::workload::Workload;

const APE_ALPHA: f64 = 0.5;
const STOUT_RHO: f64 = 0.1;
const LINK_STEPS: u32 = 20;
const GAUSSIAN_ALPHA: f64 = 4.0;
const GAUSSIAN_STEPS: u32 = 50;

pub(crate) fn prepare(case: Case, lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let gauge = gauge(lattice)?;
    if matches!(case.operation, Operation::Ape | Operation::Stout) {
        return Ok(Box::new(LinkSmearing { gauge, is_ape: case.operation == Operation::Ape }));
    }
    let psi = SpinorField::random(lattice, Sites::All.batch(case.sources), SPINOR_SEED)?;
    let mut smearing = GaussianSmearing::new(GAUSSIAN_ALPHA);
    if case.operation == Operation::GaussianSlice {
        smearing = smearing.on_slices(0..1);
    }
    Ok(Box::new(QuarkSmearing { gauge, psi, smearing }))
}

struct LinkSmearing {
    gauge: GaugeField<f64>,
    is_ape: bool,
}

impl LinkSmearing {
    fn smeared(&self, steps: u32) -> Result<GaugeField<f64>> {
        if self.is_ape {
            self.gauge.ape(APE_ALPHA, Directions::Space, Projection::Polar, steps)
        } else {
            self.gauge.stout(STOUT_RHO, Directions::Spacetime, steps)
        }
    }
}

impl Workload for LinkSmearing {
    fn call(&mut self) -> Result<()> {
        self.smeared(LINK_STEPS).map(drop)
    }

    fn bytes(&self) -> usize {
        2 * self.gauge.bytes() / 4 * if self.is_ape { 3 } else { 4 }
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let start = oracle_links(self.gauge.lattice());
        let expected =
            if self.is_ape { start.ape(APE_ALPHA, 3) } else { start.stout(STOUT_RHO, 4) };
        link_error(&self.smeared(1)?, &expected, host)
    }

    fn iterations(&self) -> Option<u64> {
        Some(LINK_STEPS.into())
    }
}

struct QuarkSmearing {
    gauge: GaugeField<f64>,
    psi: SpinorField<f64>,
    smearing: GaussianSmearing,
}

impl QuarkSmearing {
    fn slices(&self) -> usize {
        self.smearing.slices.as_ref().map_or(self.gauge.lattice().extents().t, |slices| slices.end)
    }
}

impl Workload for QuarkSmearing {
    fn call(&mut self) -> Result<()> {
        self.gauge.smear(&mut self.psi, &self.smearing, GAUSSIAN_STEPS)
    }

    fn conclude(&mut self) -> Result<()> {
        self.psi.set_random(SPINOR_SEED)?;
        self.gauge.smear(&mut self.psi, &self.smearing, 1)
    }

    fn bytes(&self) -> usize {
        let all_slices = 2 * self.psi.bytes() + self.gauge.bytes() / 4 * 3;
        all_slices / self.gauge.lattice().extents().t * self.slices()
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let (links, slices) = (oracle_links(self.gauge.lattice()), self.slices());
        let expected: Expected = Box::new(move |source, site| {
            let extents = links.extents();
            let psi = spinor_formula(extents, source_seed(extents, SPINOR_SEED, source));
            if site[3] < slices {
                links.gaussian(site, GAUSSIAN_ALPHA, [0.0; 3], &psi)
            } else {
                psi(site)
            }
        });
        sampled_error_from(&self.psi, host, &expected)
    }

    fn iterations(&self) -> Option<u64> {
        Some(GAUSSIAN_STEPS.into())
    }
}
