//! Hybrid Monte Carlo for two flavours of twisted-clover quarks, with one Hasenbusch ratio.
//!
//! The couplings are those of tmLQCD's sample on 4⁴ sites, whose plaquette is 0.57375(7). For other
//! actions, and for files and restarts, there is the program's command `hmc`.
//!
//! ```sh
//! cargo run --release --example hmc -- --trajectories 4000 --seed 1
//! ```

use std::{f64::consts::SQRT_2, num::NonZeroU32};

use clap::Parser;
use twisted_clover::{hmc::*, *};

const KAPPA: f64 = 0.138;
const DEFAULT_DEVICE: &str = if cfg!(feature = "cuda") { "cuda" } else { "cpu" };

/// Hybrid Monte Carlo for two flavours, at the couplings of tmLQCD's sample.
#[derive(Parser)]
struct Options {
    /// The averages leave out the first fifth of them, or the first 100
    #[arg(long, default_value = "100")]
    trajectories: NonZeroU32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    #[arg(long, default_value = "4x4x4x4")]
    extents: Extents,
    /// The steps of the fermion force in a trajectory
    #[arg(long, default_value_t = 6)]
    steps: u32,
    /// cpu, cuda or cuda:N
    #[arg(long, env = "TWISTED_CLOVER_DEVICE", default_value = DEFAULT_DEVICE)]
    device: String,
}

fn main() -> Result<()> {
    let Options { trajectories, seed, extents, steps, device } = Options::parse();
    let lattice = Lattice::new(&device.parse()?, extents)?;
    let action = GaugeAction::wilson(5.6);
    let mut quenched = Heatbath::cold(&lattice, action, seed)?;
    quenched.run(20)?;

    let light = Quark::new(Parameters { kappa: KAPPA, mu: 0.01 / (2.0 * KAPPA), csw: 1.0 });
    let heavy = light.with_rho(0.1 / (2.0 * KAPPA));
    let scales = [2, steps].map(|steps| TimeScale::minimal_norm(steps, TimeScale::OMELYAN_LAMBDA));
    let mut hmc = Hmc::new(&quenched.gauge()?, Integrator::new(SQRT_2, &scales)?)?;
    hmc.add(0, action)?;
    hmc.add(1, TraceLog(light))?;
    hmc.add(1, Determinant::new(&lattice, heavy, Tolerances::default())?)?;
    hmc.add(1, DeterminantRatio::new(&lattice, light, heavy, Tolerances::default())?)?;

    let thermalisation = (trajectories.get() / 5).min(100);
    let (mut plaquettes, mut weights) = (Vec::new(), Vec::new());
    for number in 0..trajectories.get() {
        let TrajectoryReport { delta_h, is_accepted, .. } =
            hmc.run(Trajectory::new(seed, number))?;
        let plaquette = hmc.gauge().plaquette()?;
        let verdict = if is_accepted { "accepted" } else { "rejected" };
        println!("trajectory {number:4}: Delta H {delta_h:+.6}, {verdict}, at {plaquette:.6}");
        if number >= thermalisation {
            plaquettes.push(plaquette);
            weights.push((-delta_h).exp());
        }
    }
    for (name, series) in [("<exp(-Delta H)>", weights), ("plaquette", plaquettes)] {
        let (mean, error) = mean_and_error(&series);
        println!("{name} {mean:.6} {error:.6}");
    }
    Ok(())
}
