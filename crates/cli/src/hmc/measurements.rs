//! The measurements between trajectories, in tmLQCD's formats.

use anyhow::Result;
use twisted_clover::hmc::{Configuration, Quark};
use twisted_clover::{Complex, Flow, Gamma, Sites, SolveOptions, SpinorField};
use twisted_clover_io::write_bytes;

use crate::destination::not_writable;
use crate::hmc::input::Input;
use crate::hmc::input::measurements::{Measurement, Walls};
use crate::hmc::logs::scientific;
use crate::ranks;

/// A file that is yet to be written.
pub(crate) struct Measured {
    name: String,
    text: String,
}

impl Measured {
    pub(crate) fn write(&self) -> Result<()> {
        ranks::on_first(|| write_bytes(&self.name, self.text.as_bytes()).map_err(not_writable))
    }
}

/// The measurements that are due after this trajectory.
pub(crate) fn measure(
    input: &Input,
    seed: u64,
    trajectory: u32,
    configuration: &mut Configuration,
) -> Result<Vec<Measured>> {
    let mut files = Vec::new();
    for &(_, measurement) in input.measurements.iter().filter(|(it, _)| it.includes(trajectory)) {
        match measurement {
            Measurement::Correlators { quark, walls } => {
                let mut random = fastrand::Rng::with_seed(seed ^ u64::from(trajectory) << 32);
                for (stem, time) in wall_sources(walls, input.extents.t, &mut random) {
                    let text = correlators(configuration, quark, time, random.u64(..))?;
                    files.push(Measured { name: format!("{stem}.{trajectory:06}"), text });
                }
            }
            Measurement::Flow { step, end } => {
                let text = flow(configuration, trajectory, step, end)?;
                files.push(Measured { name: format!("gradflow.{trajectory:06}"), text });
            }
        }
    }
    Ok(files)
}

/// The start of the file's name, and the time slice, of each source.
fn wall_sources(walls: Walls, slices: usize, random: &mut fastrand::Rng) -> Vec<(String, usize)> {
    match walls {
        Walls::Random(1) => vec![("onlinemeas".into(), random.usize(..slices))],
        Walls::Random(count) => {
            (0..count).map(|k| (format!("onlinemeas.s{k:03}"), random.usize(..slices))).collect()
        }
        Walls::OnEverySlice => (0..slices).map(|t| (format!("onlinemeas.t{t:03}"), t)).collect(),
    }
}

/// The channels PP, AP and VP of one noisy wall, with the values at +t and -t side by side.
fn correlators(
    configuration: &mut Configuration,
    quark: Quark,
    time: usize,
    seed: u64,
) -> Result<String> {
    let dirac = configuration.dirac(quark)?;
    let extents = dirac.lattice().extents();
    let mut b = SpinorField::zeros(dirac.lattice(), Sites::All)?;
    b.set_wall_source(0, time, None, seed, 0)?;
    let mut x = b.zeros_like()?;
    dirac.solve(&b, &mut x, &SolveOptions::default())?;

    let weight = 2.0 / (extents.x * extents.y * extents.z) as f64;
    let channels = [
        (1, Gamma::Identity, Complex::<f64>::ONE),
        (2, Gamma::T, Complex::ONE),
        (6, Gamma::T5, Complex::I),
    ];
    let mut text = String::new();
    for (channel, gamma, phase) in channels {
        let sums = x.inner_products_by_slice(gamma, &x)?.concat();
        let at = |distance: usize| weight * (phase * sums[(time + distance) % extents.t]).re;
        for t in 0..=extents.t / 2 {
            let backwards = if (1..extents.t / 2).contains(&t) { at(extents.t - t) } else { 0.0 };
            text += &format!(
                "{channel}  1  {t}  {}  {}\n",
                scientific(at(t), 6),
                scientific(backwards, 6)
            );
        }
    }
    Ok(text)
}

/// A line for every other step, whose neighbours give the derivative in `W = t d(t² E)/dt`.
fn flow(configuration: &Configuration, trajectory: u32, step: f64, end: f64) -> Result<String> {
    // The last line is the first whose time reaches the end.
    let lines = 1 + ((end / step - 1.0) / 2.0 - 1e-9).ceil().max(0.0) as u32;
    let history = Flow::new(&configuration.links().gauge(), step, 0.0)?.record(2 * lines)?;
    let mut text = String::from("traj t P Eplaq Esym tsqEplaq tsqEsym Wsym Qsym\n");
    for [before, now, after] in history.array_windows().step_by(2) {
        let (t, plaquette, clover) = (now.time, now.plaquette_energy, now.clover_energy);
        let slope = (after.clover_energy - before.clover_energy) / (2.0 * step);
        let w = t * t * (2.0 * clover + t * slope);
        // tmLQCD's charge has the other sign.
        let values = [
            1.0 - plaquette / 36.0,
            plaquette,
            clover,
            t * t * plaquette,
            t * t * clover,
            w,
            -now.charge,
        ];
        let values = values.map(|value| format!("{value:.12}")).join(" ");
        text += &format!("{trajectory:06} {t:.6} {values} \n");
    }
    Ok(text)
}
