//! `pion`: the correlators of the charged pion, from a point or a wall, for one mu or several, on
//! one gauge field or an ensemble.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{Lattice, Parameters, Pion, PionSource, SmearedPion};

use crate::ensemble::measure_each;
use crate::numbers::{count, finite, site};
use crate::origin::Origin;
use crate::pion_results::{Measured, PionResults};
use crate::smearing::SmearingFlags;
use crate::solver::{Solved, SolverFlags};
use crate::{console, destination, plot, problem::Problem, ranks, usage::Usage};

#[derive(clap::Args)]
#[command(mut_arg("gauge", |flag| flag.num_args(1..).help(
    "The gauge field, or those of an ensemble, whose means get jackknife errors"
)))]
#[command(mut_arg("mu", |flag| flag.help(
    "The twisted mass, as --basis means it, or several as A,B,C. The twist is a = 2 kappa mu"
)))]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    solver: SolverFlags,
    #[command(flatten)]
    place: Place,
    /// The stream of a wall's noise. Each file of one command gets noise of its own, so give each
    /// command another seed.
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

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { problem, plot, .. } = arguments;
    if let Some(path) = plot {
        problem.check_spares_gauge(path)?;
        destination::check_writable(path)?;
    }
    let lattice = problem.lattice()?;
    let (by_file, outcome) = measure_each(problem.gauge.len(), |earlier| {
        arguments.measure_file(&lattice, earlier.len())
    })?;
    let results = PionResults::of_each_mu(by_file, arguments.ca, problem.gauge.len() > 1);

    if arguments.json {
        let report = |result: &PionResults| ranks::added_to(result.json(), &lattice);
        let mut reports: Vec<_> = results.iter().map(report).collect();
        console::json(&if reports.len() == 1 { reports.remove(0) } else { reports.into() })?;
    } else {
        for (index, result) in results.iter().enumerate() {
            if results.len() > 1 {
                // Two empty lines make a block that gnuplot's `index` can pick.
                let gap = if index == 0 { "" } else { "\n\n" };
                console::result(format_args!("{gap}# mu = {}", result.mean().mu))?;
            }
            result.print_table()?;
        }
    }
    if let Some(path) = plot {
        let pions: Vec<_> = results.iter().map(PionResults::mean).collect();
        let converged = results.iter().all(PionResults::converged);
        let svg = plot::pion(&title(problem, &lattice, converged), &Vec::from_iter(&pions))?;
        destination::write_plot(path, &svg, converged && outcome.is_ok())?;
    }
    outcome.and(results.into_iter().try_for_each(PionResults::into_status))
}

impl Arguments {
    /// The one that was asked for, or else the first point at which fields need not vanish.
    fn source(&self, lattice: &Lattice, draw: u32) -> Result<PionSource> {
        let extents = lattice.extents();
        let margin = usize::from(lattice.convention().boundary.open.is_some());
        let times = margin..extents.t - margin;
        ensure!(!times.is_empty(), "open boundaries leave no slice of this lattice for a source");
        let (source, what) = match self.place {
            Place { wall: Some(time), .. } => {
                (PionSource::Wall { time, seed: self.seed, draw }, "--wall")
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

    /// The results of the gauge file at this place, in the order of --mu.
    fn measure_file(&self, lattice: &Lattice, file: usize) -> Result<Vec<Measured>> {
        let source = self.source(lattice, file as u32)?;
        let gauge = self.problem.open_gauge(file)?;
        let origin = with_source(self.problem.origin(&gauge), source)
            .with("ca", self.ca)
            .with("smearing", self.smearing.json());
        let mut dirac = self.problem.dirac(gauge, lattice, PrecisionTag::F64)?;
        let dirac = dirac.typed_mut()?;

        // A multigrid is best set up at the lightest quark, where it also pays soonest.
        let mut lightest_first: Vec<_> = self.problem.mu.iter().copied().enumerate().collect();
        lightest_first.sort_by(|(_, a), (_, b)| a.abs().total_cmp(&b.abs()));

        let smearing = self.smearing.on(&dirac.gauge())?;
        let mut results = Vec::new();
        for (place, mu) in lightest_first {
            dirac.set_mu(mu)?;
            let mut pion = SmearedPion::from(Pion::new(dirac, source)?);
            let outcome = pion.measure(
                source,
                smearing.as_ref(),
                self.solver.inverter(dirac, source.count()),
            );
            let solved = Solved::new(outcome, self.solver.first_precision(1))?;
            results.push((place, Measured { pion, solved, origin: origin.clone() }));
        }
        results.sort_by_key(|&(place, _)| place);
        Ok(results.into_iter().map(|(_, result)| result).collect())
    }
}

fn with_source(origin: Origin, source: PionSource) -> Origin {
    let (site, seed, draw) = match source {
        PionSource::Point(site) => (Some(Vec::from(site)), None, None),
        PionSource::Wall { seed, draw, .. } => (None, Some(seed), Some(draw)),
        _ => (None, None, None),
    };
    origin
        .with("source_time", source.time())
        .with("source", site)
        .with("seed", seed)
        .with("draw", draw)
}

fn title(problem: &Problem, lattice: &Lattice, converged: bool) -> String {
    let Parameters { kappa, mu, csw } = problem.parameters();
    let mu = if problem.mu.len() == 1 { format!(" mu = {mu},") } else { String::new() };
    let flaw = if converged { "" } else { " (not converged)" };
    format!("Pion on {}, kappa = {kappa},{mu} csw = {csw}{flaw}", lattice.extents())
}
