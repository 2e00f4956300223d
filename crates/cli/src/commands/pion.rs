//! `pion`: the correlator of the charged pion, from twelve point sources at one site.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use twisted_clover::dynamic::{AnySpinorField, PrecisionTag};
use twisted_clover::{Lattice, Parameters, Sites, SpinorField};

use crate::numbers::count;
use crate::solver::{Slices, Solved, Solver};
use crate::{Usage, console, destination, effective_mass, plot, problem::Problem};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    solver: Solver,
    /// The time slice of the sources, at x = y = z = 0 [default: 0, or 1 with open boundaries]
    #[arg(long, value_name = "T", value_parser = count::<usize>)]
    source_time: Option<usize>,
    /// Draw the correlator and the effective mass.
    #[arg(long, value_name = "FILE.svg", value_parser = svg_name)]
    plot: Option<PathBuf>,
    /// Print the report and the correlator as JSON.
    #[arg(long)]
    json: bool,
}

fn svg_name(text: &str) -> Result<PathBuf, &'static str> {
    let is_svg = text.to_lowercase().ends_with(".svg");
    is_svg.then(|| text.into()).ok_or("the plot is SVG, so its name must end in .svg")
}

pub(crate) fn run(
    Arguments { problem, solver, source_time, plot, json }: &Arguments,
) -> Result<()> {
    if let Some(path) = plot {
        problem.check_spares_gauge(path)?;
        destination::check_writable(path)?;
    }
    let (lattice, gauge) = problem.open()?;
    let time = time_of_source(&lattice, *source_time)?;
    let origin = problem.origin(&gauge).with("source_time", time);
    let mut dirac = problem.dirac(gauge, &lattice, PrecisionTag::F64)?;

    let mut run = solver.start(dirac.typed_mut()?, 12, Slices::Bounded);
    let mut correlator = vec![0.0; lattice.extents().t];
    while let Some(solution) = run.next_batch(|which| point_sources(&lattice, time, which))? {
        for slices in solution.typed::<f64>()?.norms_squared_by_slice()? {
            correlator.iter_mut().zip(slices).for_each(|(sum, slice)| *sum += slice);
        }
    }
    let solved = run.finish()?;
    let masses = match lattice.convention().boundary.open {
        Some(_) => effective_mass::open(&correlator, time),
        None => effective_mass::periodic(&correlator, time),
    };

    if *json {
        let mut report = origin.added_to(solved.json());
        report["correlator"] = correlator.clone().into();
        report["effective_mass"] = masses.clone().into();
        console::json(&report)?;
    } else {
        print_table(&solved, &correlator, &masses)?;
    }
    if let Some(path) = plot {
        let Parameters { kappa, mu, csw } = problem.parameters();
        let flaw = if solved.converged() { "" } else { " (not converged)" };
        let title =
            format!("Pion on {}, kappa = {kappa}, mu = {mu}, csw = {csw}{flaw}", lattice.extents());
        destination::write_whole(path, &plot::pion(&title, &correlator, &masses)?)?;
    }
    solved.into_status()
}

/// Some of the unit sources at x = y = z = 0, of which there is one for each spin and colour.
fn point_sources(lattice: &Lattice, time: usize, which: Range<usize>) -> Result<AnySpinorField> {
    let mut sources = SpinorField::<f64>::zeros(lattice, Sites::All.batch(which.len()))?;
    for (place, component) in which.enumerate() {
        sources.set_point_source(place, [0, 0, 0, time], component / 3, component % 3)?;
    }
    Ok(sources.into())
}

/// The time that was asked for, or else the first at which fields need not vanish.
fn time_of_source(lattice: &Lattice, asked: Option<usize>) -> Result<usize> {
    let margin = usize::from(lattice.convention().boundary.open.is_some());
    let allowed = margin..lattice.extents().t - margin;
    let time = asked.unwrap_or(allowed.start);
    ensure!(!allowed.is_empty(), "open boundaries leave no slice of this lattice for a source");
    let refusal = format!("--source-time must be from {} to {}", allowed.start, allowed.end - 1);
    ensure!(allowed.contains(&time), Usage(refusal));
    Ok(time)
}

/// Columns that `numpy.loadtxt` and gnuplot read as they are.
fn print_table(solved: &Solved, correlator: &[f64], masses: &[Option<f64>]) -> Result<()> {
    console::result(format_args!("# {}", solved.summary()))?;
    console::result(format_args!("# {:>2}  {:<19} effective mass", "t", "correlator"))?;
    correlator.iter().zip(masses).enumerate().try_for_each(|(t, (value, mass))| {
        console::result(format_args!("{t:4}  {value:<19.12e} {:.6}", mass.unwrap_or(f64::NAN)))
    })
}
