//! Momenta, forces, the link update and whole trajectories on a split lattice, against one rank.

use twisted_clover::{
    Convention, Dirac, Error, EvolvingGauge, FermionForce, GaugeAction, Lattice, MomentumField,
    MomentumFormat, Result, Sites, SolveOptions, SpinorField, mpi::Transport,
};
use twisted_clover_testkit::{
    dynamics::{IWASAKI, PHASES, WILSON, force_of, gaussian},
    fields::rough,
};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, Pair, dirac, direct_transport, grid, slabs},
};

fn pair(local: [usize; 4], ranks: [usize; 4]) -> Pair {
    Pair::new(local, grid(ranks), Convention::default().with_boundary(PHASES))
}

fn gaussian_spinors(lattice: &Lattice, sites: Sites, draw: u32) -> Result<SpinorField<f64>> {
    let mut spinors = SpinorField::zeros(lattice, sites.batch(2))?;
    spinors.set_gaussian(1, draw)?;
    Ok(spinors)
}

impl Pair {
    #[track_caller]
    fn assert_momenta_match(&self, both: [&MomentumField; 2], tolerance: f64, what: &str) {
        let [part, whole] = both.map(|it| it.to_vec(MomentumFormat::Matrix).unwrap());
        let expected = self.cut(bytemuck::cast_slice(&whole), Sites::All, 36);
        self.assert_close(bytemuck::cast_slice(&part), &expected, tolerance, what);
        self.assert_sums_match(
            both.map(|it| it.kinetic_energy().unwrap()),
            1e-14 + tolerance,
            what,
        );
    }

    #[track_caller]
    fn assert_links_match(&self, both: [&EvolvingGauge; 2], tolerance: f64) {
        let [part, whole] = both.map(|links| links.gauge().to_vec().unwrap());
        self.assert_close(&part, &self.cut(&whole, Sites::All, 36), tolerance, "the links");
        let actions = both.map(|links| links.action(IWASAKI).unwrap());
        self.assert_sums_match(actions, 1e-14 + tolerance, "the gauge action");
    }
}

/// Draws, then updates and gauge forces in turn, so that each force reads a frame that has moved.
fn check_gauge_dynamics(pair: &Pair) {
    let spinors = pair.each(|lattice| gaussian_spinors(lattice, Sites::Odd, 0).unwrap());
    pair.assert_fields_match(&spinors, 0.0, "Gaussian spinors");
    let mut momenta = pair.each(|lattice| gaussian(lattice, 0));
    let mut links = pair.each(|lattice| EvolvingGauge::new(&rough(lattice)).unwrap());
    for action in [WILSON, IWASAKI] {
        for (links, momenta) in links.iter_mut().zip(&mut momenta) {
            links.update(0.1, momenta).unwrap();
            momenta.add_gauge_force(-0.1, links, action).unwrap();
        }
        pair.assert_links_match(links.each_ref(), 0.0);
        pair.assert_momenta_match(momenta.each_ref(), 0.0, "the gauge force");
    }
}

/// Each kind of term alone, for a flavour on plain links of 12 and 18 reals, and for a doublet on
/// evolving ones, whose frame is deeper.
fn check_fermion_forces(pair: &Pair) {
    let flavours = pair.each(dirac::<f64>);
    let doublets = pair.each(|lattice| {
        let links = EvolvingGauge::new(&rough(lattice)).unwrap();
        let mut doublet = Dirac::new(&links.gauge(), PARAMETERS).unwrap();
        doublet.set_epsilon(Some(0.29)).unwrap();
        doublet
    });
    let uncompressed = pair.each(|lattice| {
        Dirac::new(&rough::<f64>(lattice).uncompressed().unwrap(), PARAMETERS).unwrap()
    });
    for (both, weights, rho) in [
        (flavours, &[0.7, -1.1][..], 0.43),
        (uncompressed, &[0.7, -1.1], 0.0),
        (doublets, &[0.7], 0.0),
    ] {
        for term in ["whole", "bilinear", "norm", "log det"] {
            let sites = if term == "whole" { Sites::All } else { Sites::Odd };
            let forces = both.each_ref().map(|dirac| {
                let lattice = dirac.lattice();
                let [y, x] = [0, 1].map(|draw| gaussian_spinors(lattice, sites, draw).unwrap());
                force_of(lattice, |sum| match term {
                    "norm" => sum.add_norm(dirac, rho, weights, &x),
                    "log det" => sum.add_log_det(dirac, -1.0, Sites::Even),
                    _ => sum.add_bilinear(dirac, weights, &y, &x),
                })
            });
            pair.assert_momenta_match(forces.each_ref(), 1e-14, term);
        }
    }
}

fn check_all(pair: &Pair) {
    check_gauge_dynamics(pair);
    check_fermion_forces(pair);
}

#[test]
fn a_rank_that_is_its_own_neighbour() {
    on_ranks(1, || {
        for transport in [Transport::Host, direct_transport()] {
            let grid = grid([1; 4]).with_halo_with_self([true; 4]).with_transport(transport);
            check_all(&Pair::new([4, 2, 4, 6], grid, Convention::default().with_boundary(PHASES)));
        }
    });
}

#[test]
fn two_ranks_in_any_direction() {
    on_ranks(2, || {
        for direction in 0..4 {
            let mut ranks = [1; 4];
            ranks[direction] = 2;
            check_all(&pair([4, 2, 6, 4], ranks));
        }
    });
}

#[test]
fn four_ranks_two_sites_thick() {
    on_ranks(4, || {
        check_all(&pair([2, 4, 4, 2], [2, 1, 1, 2]));
        check_all(&pair([4, 2, 2, 4], [1, 1, 4, 1]));
    });
}

/// Three leapfrog steps with a rational function of the doublet, and the same back.
fn there_and_back(lattice: &Lattice) -> Result<[(EvolvingGauge, MomentumField); 2]> {
    const STEP: f64 = 0.05;
    let mut links = EvolvingGauge::new(&rough(lattice))?;
    let mut momenta = gaussian(lattice, 0);
    let mut doublet = Dirac::new(&links.gauge(), PARAMETERS)?;
    doublet.set_epsilon(Some(0.1))?;
    let mut force = FermionForce::new(lattice)?;
    let phi = gaussian_spinors(lattice, Sites::Odd, 0)?;
    let mut x = SpinorField::zeros(lattice, Sites::Odd.batch(4))?;

    let mut trajectory = || -> Result<_> {
        for _ in 0..3 {
            links.update(STEP / 2.0, &momenta)?;
            doublet.set_gauge(&links.gauge())?;
            doublet.solve_shifted(0.0, &[1.0, 0.1], &phi, &mut x, &SolveOptions::new(1e-13))?;
            force.add_norm(&doublet, 0.0, &[-2.0, -0.5], &x)?;
            force.add_log_det(&doublet, -1.0, Sites::Even)?;
            momenta.add_fermion_force(-STEP, &mut force)?;
            momenta.add_gauge_force(-STEP, &links, IWASAKI)?;
            links.update(STEP / 2.0, &momenta)?;
        }
        momenta.scale(-1.0)?;
        let mut copy = MomentumField::zeros(lattice)?;
        copy.axpy(1.0, &momenta)?;
        Ok((EvolvingGauge::new(&links.gauge())?, copy))
    };
    Ok([trajectory()?, trajectory()?])
}

#[test]
fn a_trajectory_is_that_of_one_rank_and_reverses() {
    on_ranks(2, || {
        let pair = pair([4, 2, 2, 4], [1, 1, 2, 1]);
        let [[there, back], [whole, _]] = pair.each(|lattice| there_and_back(lattice).unwrap());
        pair.assert_links_match([&there.0, &whole.0], 1e-12);
        pair.assert_momenta_match([&there.1, &whole.1], 1e-12, "the last momenta");
        let start = EvolvingGauge::new(&rough(&pair.whole)).unwrap();
        pair.assert_links_match([&back.0, &start], 1e-12);
        pair.assert_momenta_match([&back.1, &gaussian(&pair.whole, 0)], 1e-12, "reversed");
    });
}

#[test]
fn a_fault_in_the_momenta_of_one_rank_stops_all() {
    on_ranks(2, || {
        let lattice = slabs();
        let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
        let before = links.gauge().to_vec().unwrap();
        let mut momenta = MomentumField::zeros(&lattice).unwrap();
        let mut values = momenta.to_vec(MomentumFormat::Milc).unwrap();
        let mut overwrite = |on_second: f64| {
            values[40] = [0.0, on_second][world().rank()];
            momenta.overwrite(MomentumFormat::Milc, &values)
        };
        let refused = overwrite(f64::NAN);
        overwrite(1e90).unwrap();
        momenta.scale(1e90).unwrap();
        for outcome in [refused, momenta.kinetic_energy().map(drop), links.update(0.1, &momenta)] {
            assert_error!(outcome, Error::NotFinite { site: [1, 0, 0, 2], .. });
        }
        assert!(links.gauge().to_vec().unwrap() == before);
    });
}

#[test]
fn weights_steps_and_draws_must_be_alike() {
    on_ranks(2, || {
        let lattice = slabs();
        let mut links = EvolvingGauge::new(&rough(&lattice)).unwrap();
        let mut momenta = gaussian(&lattice, 0);
        let mut force = FermionForce::new(&lattice).unwrap();
        let dirac = dirac::<f64>(&lattice);
        let mut x = gaussian_spinors(&lattice, Sites::Odd, 0).unwrap();
        let energy = momenta.kinetic_energy();
        let rank = world().rank();
        let own = [1.0, f64::NAN][rank];
        let outcomes = [
            links.update(own, &momenta),
            links.action(GaugeAction::wilson(own)).map(drop),
            momenta.scale(own),
            momenta.set_gaussian(1, rank as u32),
            momenta.add_gauge_force(own, &links, IWASAKI),
            momenta.add_fermion_force(own, &mut force),
            momenta.to_vec([MomentumFormat::Matrix, MomentumFormat::Milc][rank]).map(drop),
            x.set_gaussian(rank as u64, 0),
            force.add_norm(&dirac, own, &[1.0; 2], &x),
            force.add_norm(&dirac, 0.0, &[1.0, own], &x),
            force.add_bilinear(&dirac, &[1.0; 2][rank..], &x, &x),
            force.add_log_det(&dirac, own, Sites::Even),
        ];
        let differs = |outcome: &Result<()>| matches!(outcome, Err(Error::DiffersBetweenRanks(_)));
        assert!(outcomes.iter().all(differs), "{outcomes:?}");
        assert_eq!(momenta.kinetic_energy(), energy);
    });
}
