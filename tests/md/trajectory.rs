//! Whole trajectories with every kind of monomial, for two light flavours and a doublet.

use twisted_clover::{
    EvolvingGauge, FermionForce, Lattice, MomentumField, Parameters, Parity, Result, Sites, SolveOptions,
    SpinorField,
};
use twisted_clover_oracle::{
    reference::tmlqcd_monomials::{RESIDUES, SHIFTS},
    relative_error,
};
use twisted_clover_testkit::device::open_device;

use crate::{monomials::Quarks, setup::*};

const EXTENTS: [usize; 4] = [4, 2, 2, 4];
const RHO: f64 = 0.5;
const LENGTH: f64 = 0.1;

struct System {
    links: EvolvingGauge,
    momenta: MomentumField,
    force: FermionForce,
    light: Quarks,
    heavy: Quarks,
    /// Of the determinant, the ratio and the doublet.
    pseudofermions: [SpinorField<f64>; 3],
}

impl System {
    fn new(lattice: &Lattice) -> Result<Self> {
        let links = EvolvingGauge::new(&rough(lattice))?;
        let light = phased(&links.gauge(), PARAMETERS);
        let mut heavy = phased(&links.gauge(), Parameters { mu: 0.5, ..PARAMETERS });
        heavy.set_epsilon(Some(0.6))?;
        let pseudofermions = [(0, 1), (1, 1), (2, 2)].map(|(draw, flavours)| {
            let mut phi = SpinorField::zeros(lattice, Sites::Odd.batch(flavours)).unwrap();
            phi.set_gaussian(1, draw).unwrap();
            phi
        });
        Ok(Self {
            links,
            momenta: gaussian(lattice, 0),
            force: FermionForce::new(lattice)?,
            light: Quarks(light),
            heavy: Quarks(heavy),
            pseudofermions,
        })
    }

    /// Changes the momenta by a step, and gives the energy before it.
    fn kick(&mut self, step: f64) -> Result<f64> {
        let Self { links, momenta, force, light, heavy, pseudofermions } = self;
        light.0.set_gauge(&links.gauge())?;
        heavy.0.set_gauge(&links.gauge())?;
        let energy = momenta.kinetic_energy()?
            + links.action(IWASAKI)?
            + light.determinant(RHO, &pseudofermions[0], force)?
            + light.ratio([0.0, RHO], &pseudofermions[1], force)?
            + light.trace_log(force)?
            + heavy.rational(&RESIDUES, &SHIFTS, &pseudofermions[2], force)?
            + heavy.trace_log(force)?;
        momenta.add_fermion_force(-step, force)?;
        momenta.add_gauge_force(-step, links, IWASAKI)?;
        Ok(energy)
    }

    /// Integrates by leapfrog, and gives the change of the energy.
    fn trajectory(&mut self, steps: u32) -> Result<f64> {
        let step = LENGTH / f64::from(steps);
        let before = self.kick(step / 2.0)?;
        for done in 1..=steps {
            self.links.update(step, &self.momenta)?;
            self.kick(if done == steps { step / 2.0 } else { step })?;
        }
        Ok(self.kick(0.0)? - before)
    }
}

#[test]
fn a_trajectory_reverses() -> Result<()> {
    let mut system = System::new(&lattice(EXTENTS))?;
    let (links, momenta) = (system.links.gauge().to_vec()?, entries(&system.momenta));
    let there = system.trajectory(4)?;
    assert!(relative_error(&system.links.gauge().to_vec()?, &links) > 0.1);
    system.momenta.scale(-1.0)?;
    let back = system.trajectory(4)?;
    system.momenta.scale(-1.0)?;
    assert!(relative_error(&system.links.gauge().to_vec()?, &links) < 1e-12);
    assert!(relative_error(&entries(&system.momenta), &momenta) < 1e-12);
    assert!((there + back).abs() < 1e-9, "{there} and {back}");
    Ok(())
}

#[test]
fn its_error_in_the_energy_falls_as_the_square_of_the_step() -> Result<()> {
    let lattice = lattice(EXTENTS);
    let coarse = System::new(&lattice)?.trajectory(5)?;
    let fine = System::new(&lattice)?.trajectory(10)?;
    assert!((coarse / fine - 4.0).abs() < 0.05, "{coarse} and {fine}");
    Ok(())
}

#[test]
fn trajectories_allocate_nothing_once_they_have_their_memory() -> Result<()> {
    let lattice = Lattice::new(&open_device(), EXTENTS.into())?;
    let System { mut links, mut momenta, mut force, light, heavy, pseudofermions } =
        System::new(&lattice)?;
    let mut operators = [light.0, heavy.0];
    let b = SpinorField::random(&lattice, Sites::All, 2)?;
    let mut x = b.zeros_like()?;
    let mut x_odd = pseudofermions[0].zeros_like()?;
    let mut x_doublet = pseudofermions[2].zeros_like()?;
    let mut x_shifted = SpinorField::zeros(&lattice, Sites::Odd.batch(2 * SHIFTS.len()))?;
    let options = SolveOptions::new(1e-6);
    let mut counts = Vec::new();
    for trajectory in 0..4 {
        let start = links.gauge();
        momenta.set_gaussian(1, trajectory)?;
        for _ in 0..3 {
            for _ in 0..2 {
                links.update(0.01, &momenta)?;
                momenta.add_gauge_force(-0.01, &links, IWASAKI)?;
            }
            for (dirac, phi) in operators.iter_mut().zip(&pseudofermions[1..]) {
                dirac.set_gauge(&links.gauge())?;
                force.add_norm(dirac, 0.0, &[-1.0], phi)?;
                force.add_log_det(dirac, -1.0, Sites::Even)?;
            }
            let [light, heavy] = &mut operators;
            let normal = twisted_clover::System::Normal { rho: RHO };
            light.solve(&b, &mut x, &options)?;
            light.solve_system(normal, &pseudofermions[0], &mut x_odd, &options)?;
            heavy.solve_shifted(0.0, &SHIFTS, &pseudofermions[2], &mut x_shifted, &options)?;
            momenta.add_fermion_force(-0.02, &mut force)?;
        }
        let heavy = &mut operators[1];
        let exact = SolveOptions::new(1e-12);
        heavy.solve_shifted(0.0, &SHIFTS, &pseudofermions[2], &mut x_shifted, &exact)?;
        let schur = twisted_clover::System::Schur { rho: 0.0 };
        heavy.solve_system(schur, &pseudofermions[2], &mut x_doublet, &exact)?;
        heavy.spectrum(Parity::Odd, 0.0, &SolveOptions::new(0.01))?;
        momenta.kinetic_energy()?;
        links.action(IWASAKI)?;
        if trajectory % 2 == 1 {
            links.set_gauge(&start)?;
            operators.iter_mut().try_for_each(|dirac| dirac.set_gauge(&links.gauge()))?;
        }
        counts.push(lattice.device().memory_use().allocations);
    }
    assert_eq!(counts, [counts[0]; 4]);
    Ok(())
}
