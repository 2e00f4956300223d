//! The cases of molecular dynamics: forces, added to momenta on the device, and the link update.

use twisted_clover::{
    Dirac, EvolvingGauge, FermionForce, GaugeAction, GaugeField, Lattice, MomentumField,
    MomentumFormat, Operator, Result, Sites, SpinorField,
};
use twisted_clover_oracle::{
    self as dense, ColourMatrix, Complex64, Site, relative_error, site_index,
};

use crate::doublet::heavy_doublet;
use crate::light_quarks::USUAL;
use crate::list::{Case, Operation};
use crate::random_fields::{SPINOR_SEED, gauge, oracle_links};
use crate::sample::{HostBuffer, sampled_sites};
use crate::workload::Workload;

/// What [`force_error`] stays under on a lattice of any size.
pub(crate) const DIFFERENCE_TOLERANCE: f64 = 1e-7;

const IWASAKI: GaugeAction = GaugeAction::iwasaki(1.726);
const STEP: f64 = 0.05;
const MOMENTUM_SEED: u64 = 3;

/// How far `force` is from being that of `action` on the links `start`, relative to its norm: by a
/// finite difference along Gaussian momenta.
pub fn force_error(
    start: &GaugeField<f64>,
    force: &MomentumField,
    mut action: impl FnMut(&EvolvingGauge) -> Result<f64>,
) -> Result<f64> {
    const DISTANCE: f64 = 1e-3;
    let mut direction = MomentumField::zeros(start.lattice())?;
    direction.set_gaussian(MOMENTUM_SEED, u32::MAX)?;
    let mut links = EvolvingGauge::new(start)?;
    let mut slope = 0.0;
    for (steps, weight) in [(-2.0, 1.0), (-1.0, -8.0), (1.0, 8.0), (2.0, -1.0)] {
        links.set_gauge(start)?;
        links.update(steps * DISTANCE, &direction)?;
        slope += weight * action(&links)? / (12.0 * DISTANCE);
    }
    let apart = direction.kinetic_energy()? + force.kinetic_energy()?;
    direction.axpy(1.0, force)?;
    let overlap = direction.kinetic_energy()? - apart;
    Ok((slope - overlap).abs() / (2.0 * force.kinetic_energy()?).sqrt())
}

pub(crate) fn prepare(case: Case, lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let start = gauge(lattice)?;
    let mut momenta = MomentumField::zeros(lattice)?;
    Ok(match case.operation {
        Operation::LinkUpdate => {
            momenta.set_gaussian(MOMENTUM_SEED, 0)?;
            Box::new(Update { links: EvolvingGauge::new(&start)?, start, momenta })
        }
        Operation::ForceIwasaki => {
            Box::new(GaugeForce { links: EvolvingGauge::new(&start)?, momenta })
        }
        operation => {
            let is_doublet = operation == Operation::ForceDoublet;
            let dirac = if is_doublet { heavy_doublet(&start) } else { Dirac::new(&start, USUAL) }?;
            let members = if is_doublet { 2 * case.sources } else { case.sources };
            Box::new(QuarkForce {
                dirac,
                weights: (1..=case.sources).map(|shift| -1.0 / shift as f64).collect(),
                x: SpinorField::random(lattice, Sites::Odd.batch(members), SPINOR_SEED)?,
                force: FermionForce::new(lattice)?,
                momenta,
            })
        }
    })
}

/// The force of `Σ w |S X|²` and of the trace-log.
struct QuarkForce {
    dirac: Dirac<f64>,
    weights: Vec<f64>,
    x: SpinorField<f64>,
    force: FermionForce,
    momenta: MomentumField,
}

impl Workload for QuarkForce {
    fn call(&mut self) -> Result<()> {
        self.force.add_norm(&self.dirac, 0.0, &self.weights, &self.x)?;
        self.force.add_log_det(&self.dirac, -1.0, Sites::Even)?;
        self.momenta.add_fermion_force(1.0, &mut self.force)
    }

    fn conclude(&mut self) -> Result<()> {
        self.momenta.set_zero()?;
        self.call()
    }

    /// The operators have cases of their own, which the oracle checks.
    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        let mut dirac = self.dirac.convert::<f64>()?;
        let mut product = self.x.zeros_like()?;
        force_error(&self.dirac.gauge(), &self.momenta, |links| {
            dirac.set_gauge(&links.gauge())?;
            dirac.apply(Operator::Schur { rho: 0.0 }, &self.x, &mut product)?;
            let norms = product.norms_squared()?;
            let terms = norms.chunks(norms.len() / self.weights.len()).zip(&self.weights);
            let sum: f64 = terms.map(|(norms, weight)| weight * norms.iter().sum::<f64>()).sum();
            Ok(sum - dirac.log_det(Sites::Even)?)
        })
    }
}

struct GaugeForce {
    links: EvolvingGauge,
    momenta: MomentumField,
}

impl Workload for GaugeForce {
    fn call(&mut self) -> Result<()> {
        self.momenta.add_gauge_force(1.0, &self.links, IWASAKI)
    }

    fn conclude(&mut self) -> Result<()> {
        self.momenta.set_zero()?;
        self.call()
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let links = oracle_links(self.links.lattice());
        let action = dense::GaugeAction { beta: IWASAKI.beta, c1: IWASAKI.c1 };
        let expected = sampled_links(self.links.lattice())
            .map(|(site, direction)| action.force(action.loop_sum(&links, site, direction)));
        Ok(error_of(&sampled_momenta(&self.momenta, host)?, expected))
    }
}

struct Update {
    start: GaugeField<f64>,
    links: EvolvingGauge,
    momenta: MomentumField,
}

impl Workload for Update {
    fn call(&mut self) -> Result<()> {
        self.links.update(STEP, &self.momenta)
    }

    fn conclude(&mut self) -> Result<()> {
        self.links.set_gauge(&self.start)?;
        self.call()
    }

    fn bytes(&self) -> usize {
        2 * self.start.bytes() + self.momenta.bytes()
    }

    fn error(&self, host: &mut HostBuffer) -> Result<f64> {
        let lattice = self.links.lattice();
        let start = oracle_links(lattice);
        let momenta = sampled_momenta(&self.momenta, host)?;
        let expected = sampled_links(lattice).zip(momenta).map(|((site, direction), momentum)| {
            (momentum * STEP).exp() * start.at(site, direction)
        });
        let moved = sampled(lattice, host, |values| self.links.gauge().export(values))?;
        Ok(error_of(&moved, expected))
    }
}

/// The relative error of `gauge` on the sampled links.
pub(crate) fn link_error(
    gauge: &GaugeField<f64>,
    expected: &dense::Links,
    host: &mut HostBuffer,
) -> Result<f64> {
    let lattice = gauge.lattice();
    let found = sampled(lattice, host, |values| gauge.export(values))?;
    Ok(error_of(
        &found,
        sampled_links(lattice).map(|(site, direction)| expected.at(site, direction)),
    ))
}

fn sampled_links(lattice: &Lattice) -> impl Iterator<Item = (Site, usize)> + use<> {
    let sites = sampled_sites(lattice.extents().to_array(), Sites::All);
    sites.into_iter().flat_map(|site| (0..4).map(move |direction| (site, direction)))
}

/// The matrices on the sampled links, of a field that `export` writes whole.
fn sampled(
    lattice: &Lattice,
    host: &mut HostBuffer,
    export: impl FnOnce(&mut [Complex64]) -> Result<()>,
) -> Result<Vec<ColourMatrix>> {
    let values = host.take(36 * lattice.local_sites(Sites::All))?;
    export(values)?;
    let matrix = |(site, direction)| {
        let start = 9 * (4 * site_index(lattice.extents().to_array(), site) + direction);
        ColourMatrix::from_fn(|row, column| values[start + 3 * row + column])
    };
    Ok(sampled_links(lattice).map(matrix).collect())
}

fn sampled_momenta(momenta: &MomentumField, host: &mut HostBuffer) -> Result<Vec<ColourMatrix>> {
    sampled(momenta.lattice(), host, |values| {
        momenta.export(MomentumFormat::Matrix, bytemuck::cast_slice_mut::<_, f64>(values))
    })
}

fn error_of(found: &[ColourMatrix], expected: impl Iterator<Item = ColourMatrix>) -> f64 {
    let entries = |matrix: ColourMatrix| matrix.0.into_iter().flatten();
    let found: Vec<_> = found.iter().copied().flat_map(entries).collect();
    relative_error(&found, &expected.flat_map(entries).collect::<Vec<_>>())
}
