//! `pion`: the correlators of the charged pion, from a point or a wall, for one mu or several.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use serde_json::Value;
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Dirac, Lattice, Parameters, Pion, PionSource};

use crate::numbers::{count, finite, site};
use crate::origin::Origin;
use crate::smearing::SmearingFlags;
use crate::solver::{Solved, SolverFlags};
use crate::{console, destination, plot, problem::Problem, ranks, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    solver: SolverFlags,
    #[command(flatten)]
    place: Place,
    /// The stream of a wall's noise. Give each gauge field its own.
    #[arg(long, value_name = "S", default_value = "1", value_parser = count::<u64>)]
    #[arg(requires = "wall", conflicts_with_all = ["source", "source_time"])]
    seed: u64,
    #[command(flatten)]
    smearing: SmearingFlags,
    /// The improvement coefficient of the axial current, for the PCAC mass.
    #[arg(long, default_value = "0", value_parser = finite, allow_hyphen_values = true)]
    ca: f64,
    /// Draw the correlator and the effective mass.
    #[arg(long, value_name = "FILE.svg", value_parser = plot::svg_name)]
    plot: Option<PathBuf>,
    /// Print the report and the results as JSON: for several values of --mu, a list.
    #[arg(long)]
    json: bool,
}

#[derive(clap::Args)]
#[group(multiple = false)]
struct Place {
    /// The site of twelve point sources [default: 0,0,0,0, or 0,0,0,1 with open boundaries]
    #[arg(long, value_name = "X,Y,Z,T", value_parser = site)]
    source: Option<[usize; 4]>,
    /// The same as --source 0,0,0,T.
    #[arg(long, value_name = "T", value_parser = count::<usize>)]
    source_time: Option<usize>,
    /// The time slice of four sources of Z2 x Z2 noise, one for each spin, in place of a point.
    #[arg(long, value_name = "T", value_parser = count::<usize>)]
    wall: Option<usize>,
}

/// The result for one mu.
struct Measured {
    pion: Pion,
    pcac_mass: Vec<Option<f64>>,
    decay_constant: Vec<Option<f64>>,
    solved: Solved,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { problem, ca, plot, .. } = arguments;
    if let Some(path) = plot {
        problem.check_spares_gauge(path)?;
        destination::check_writable(path)?;
    }
    let (lattice, gauge) = problem.open()?;
    let source = arguments.source(&lattice)?;
    let origin = with_source(problem.origin(&gauge), source)
        .with("ca", *ca)
        .with("smearing", arguments.smearing.json());
    let mut dirac = problem.dirac(gauge, &lattice, PrecisionTag::F64)?;
    let results = arguments.measure(dirac.typed_mut()?, source)?;

    if arguments.json {
        let report = |result: &Measured| ranks::added_to(result.json(&origin), &lattice);
        let mut reports: Vec<_> = results.iter().map(report).collect();
        console::json(&if reports.len() == 1 { reports.remove(0) } else { reports.into() })?;
    } else {
        for (index, result) in results.iter().enumerate() {
            if results.len() > 1 {
                // Two empty lines make a block that gnuplot's `index` can pick.
                let gap = if index == 0 { "" } else { "\n\n" };
                console::result(format_args!("{gap}# mu = {}", result.pion.mu))?;
            }
            result.print_table()?;
        }
    }
    if let Some(path) = plot {
        let pions: Vec<_> = results.iter().map(|it| &it.pion).collect();
        let converged = results.iter().all(|it| it.solved.converged());
        let svg = plot::pion(&title(problem, &lattice, converged), &pions)?;
        destination::write_plot(path, &svg, converged)?;
    }
    results.into_iter().try_for_each(|it| it.solved.into_status())
}

impl Arguments {
    /// The one that was asked for, or else the first point at which fields need not vanish.
    fn source(&self, lattice: &Lattice) -> Result<PionSource> {
        let extents = lattice.extents();
        let margin = usize::from(lattice.convention().boundary.open.is_some());
        let times = margin..extents.t - margin;
        ensure!(!times.is_empty(), "open boundaries leave no slice of this lattice for a source");
        let (source, what) = match self.place {
            Place { wall: Some(time), .. } => {
                (PionSource::Wall { time, seed: self.seed, draw: 0 }, "--wall")
            }
            Place { source: Some(site @ [x, y, z, _]), .. } => {
                let is_inside = x < extents.x && y < extents.y && z < extents.z;
                ensure!(is_inside, Usage(format!("--source must be a site of {extents}")));
                (PionSource::Point(site), "the time of --source")
            }
            Place { source_time, .. } => {
                (PionSource::Point([0, 0, 0, source_time.unwrap_or(times.start)]), "--source-time")
            }
        };
        let refusal = format!("{what} must be from {} to {}", times.start, times.end - 1);
        ensure!(times.contains(&source.time()), Usage(refusal));
        Ok(source)
    }

    /// The results in the order of --mu.
    fn measure(&self, dirac: &mut Dirac<f64>, source: PionSource) -> Result<Vec<Measured>> {
        // A multigrid is best set up at the lightest quark, where it also pays soonest.
        let mut lightest_first: Vec<_> = self.problem.mu.iter().copied().enumerate().collect();
        lightest_first.sort_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs()));

        let smearing = self.smearing.on(&dirac.gauge())?;
        let mut results = Vec::new();
        for (place, mu) in lightest_first {
            dirac.set_mu(mu)?;
            let mut pion = Pion::new(dirac, source)?;
            let outcome = pion.measure_smeared(
                source,
                smearing.as_ref(),
                self.solver.inverter(dirac, source.count()),
            );
            let solved = Solved::new(outcome, self.solver.first_precision(1))?;
            let none = || vec![None; pion.correlator.len()];
            let pcac_mass =
                if self.smearing.smears_sink() { none() } else { pion.pcac_mass(self.ca) };
            let decay_constant =
                if self.smearing.smears() { none() } else { pion.decay_constant() };
            results.push((place, Measured { pion, pcac_mass, decay_constant, solved }));
        }
        results.sort_by_key(|&(place, _)| place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

fn with_source(origin: Origin, source: PionSource) -> Origin {
    let (site, seed) = match source {
        PionSource::Point(site) => (Some(Vec::from(site)), None),
        PionSource::Wall { seed, .. } => (None, Some(seed)),
        _ => (None, None),
    };
    origin.with("source_time", source.time()).with("source", site).with("seed", seed)
}

fn title(problem: &Problem, lattice: &Lattice, converged: bool) -> String {
    let Parameters { kappa, mu, csw } = problem.parameters();
    let mu = if problem.mu.len() == 1 { format!(" mu = {mu},") } else { String::new() };
    let flaw = if converged { "" } else { " (not converged)" };
    format!("Pion on {}, kappa = {kappa},{mu} csw = {csw}{flaw}", lattice.extents())
}

impl Measured {
    fn json(&self, origin: &Origin) -> Value {
        let pion = &self.pion;
        let mut report = origin.added_to(self.solved.json());
        report["mu"] = pion.mu.into();
        report["correlator"] = pion.correlator.clone().into();
        report["effective_mass"] = pion.effective_mass().into();
        report["axial_correlator"] = pion.axial_correlator.clone().into();
        report["pcac_mass"] = self.pcac_mass.clone().into();
        report["decay_constant"] = self.decay_constant.clone().into();
        report
    }

    /// Columns that `numpy.loadtxt` and gnuplot read as they are.
    fn print_table(&self) -> Result<()> {
        let pion = &self.pion;
        console::result(format_args!("# {}", self.solved.summary()))?;
        console::result(format_args!(
            "# {:>2}  {:<19} {:<15} {:<20} {:<10} decay constant",
            "t", "correlator", "effective mass", "axial correlator", "PCAC mass"
        ))?;
        let derived = [&pion.effective_mass(), &self.pcac_mass, &self.decay_constant];
        for (t, (value, axial)) in pion.correlator.iter().zip(&pion.axial_correlator).enumerate() {
            let [mass, pcac, decay] = derived.map(|it| it[t].unwrap_or(f64::NAN));
            console::result(format_args!(
                "{t:4}  {value:<19.12e} {mass:<15.6} {axial:<20.12e} {pcac:<10.6} {decay:.6}"
            ))?;
        }
        Ok(())
    }
}
