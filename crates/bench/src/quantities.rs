//! What the check of the ranks computes on a small split lattice, to compare it bit for bit.

use std::array;

use twisted_clover::{
    Dirac, EvolvingGauge, FermionForce, GaugeAction, GaugeField, Lattice, MomentumField,
    MomentumFormat, Multigrid, Operator, Parameters, Result, Sites, SolveOptions, Solver,
    SpinorField,
};
use twisted_clover_oracle::{Complex64, Links, relative_error, sites, spinor_formula};

use crate::random_fields::{LINK_SEED, ROUGHNESS, SPINOR_SEED, oracle_on};

/// The quark is heavy and the tolerance loose, as a transport may take milliseconds for a message.
const QUARK: Parameters = Parameters { kappa: 0.12, mu: 0.5, csw: 1.5 };
const TOLERANCE: f64 = 1e-6;
const EPSILON: f64 = 0.3;
const SHIFTS: [f64; 2] = [0.1, 1.0];

/// A result that must have the same bits with every transport.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::VariantArray)]
#[strum(serialize_all = "lowercase")]
pub enum Quantity {
    /// M times two sources.
    Operator,
    /// Their solutions by CG in 16 bits.
    Cg,
    /// Their solutions by a multigrid, whose levels stay split as far down as they can.
    Multigrid,
    /// The solutions of a doublet for two shifts.
    Doublet,
    /// The forces of a doublet and of Iwasaki's action.
    Forces,
}

/// Seeded fields, which differ from rank to rank.
pub(crate) struct Problem {
    gauge: GaugeField<f64>,
    dirac: Dirac<f64>,
    b: SpinorField<f64>,
}

impl Problem {
    pub(crate) fn new(lattice: &Lattice) -> Result<Self> {
        let gauge = GaugeField::random(lattice, LINK_SEED, ROUGHNESS)?;
        let b = SpinorField::random(lattice, Sites::All.batch(2), SPINOR_SEED)?;
        Ok(Self { dirac: Dirac::new(&gauge, QUARK)?, gauge, b })
    }

    /// The values on this rank.
    pub(crate) fn compute(&mut self, quantity: Quantity) -> Result<Vec<f64>> {
        let Self { dirac, b, .. } = self;
        let options = SolveOptions::new(TOLERANCE).with_slice_tolerance(Some(f64::INFINITY));
        let mut x = b.zeros_like()?;
        match quantity {
            Quantity::Operator => dirac.apply(Operator::Dirac, b, &mut x)?,
            Quantity::Cg => drop(dirac.solve(b, &mut x, &options.with_solver(Solver::Cg))?),
            Quantity::Multigrid => drop(Multigrid::new(dirac)?.solve(dirac, b, &mut x, &options)?),
            Quantity::Doublet => {
                x = SpinorField::zeros(b.lattice(), Sites::Odd.batch(2 * SHIFTS.len()))?;
                let (mut doublet, b) = self.doublet_and_source()?;
                doublet.solve_shifted(0.0, &SHIFTS, &b, &mut x, &options)?;
            }
            Quantity::Forces => return self.forces(),
        }
        Ok(bytemuck::cast_vec(x.to_vec()?))
    }

    fn doublet_and_source(&self) -> Result<(Dirac<f64>, SpinorField<f64>)> {
        let mut doublet = self.dirac.clone();
        doublet.set_epsilon(Some(EPSILON))?;
        Ok((doublet, SpinorField::random(self.b.lattice(), Sites::Odd.batch(2), SPINOR_SEED)?))
    }

    fn forces(&self) -> Result<Vec<f64>> {
        let lattice = self.b.lattice();
        let (doublet, x) = self.doublet_and_source()?;
        let mut force = FermionForce::new(lattice)?;
        force.add_norm(&doublet, 0.0, &[-1.0], &x)?;
        force.add_log_det(&doublet, -1.0, Sites::Even)?;
        let mut momenta = MomentumField::zeros(lattice)?;
        momenta.add_fermion_force(1.0, &mut force)?;
        momenta.add_gauge_force(
            1.0,
            &EvolvingGauge::new(&self.gauge)?,
            GaugeAction::iwasaki(1.726),
        )?;
        momenta.to_vec(MomentumFormat::Matrix)
    }
}

/// The relative error of [`Quantity::Operator`] for the first source, on all sites of this rank, by
/// the oracle on the whole lattice.
pub(crate) fn operator_error(lattice: &Lattice, values: &[f64]) -> f64 {
    let (extents, origin) = (lattice.extents().to_array(), lattice.origin());
    let dirac = oracle_on(lattice, Links::formula(extents, LINK_SEED, ROUGHNESS), QUARK).dirac();
    let source = spinor_formula(extents, SPINOR_SEED);
    let expected: Vec<Complex64> = sites(lattice.local_extents().to_array())
        .flat_map(|site| dirac.at(array::from_fn(|d| origin[d] + site[d]), &source))
        .collect();
    relative_error(&bytemuck::cast_slice(values)[..expected.len()], &expected)
}
