//! `pion`: the correlator of the charged pion, from twelve point sources at the origin.

use std::path::PathBuf;

use anyhow::Result;
use twisted_clover::dynamic::{AnyDirac, AnySpinorField, PrecisionTag};
use twisted_clover::{Complex, Lattice, Parameters, Sites};

use crate::effective_mass::effective_masses;
use crate::solver::{Solved, Solver};
use crate::{console, destination, fields, plot, problem::Problem, ranks};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    pub(crate) problem: Problem,
    #[command(flatten)]
    solver: Solver,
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

pub(crate) fn run(Arguments { problem, solver, plot, json }: &Arguments) -> Result<()> {
    if let Some(path) = plot {
        problem.check_spares_gauge(path)?;
        destination::check_writable(path)?;
    }
    let (lattice, gauge) = problem.open()?;
    let origin = problem.origin(&gauge);
    let dirac = AnyDirac::new(&gauge.load(&lattice, PrecisionTag::F64)?, problem.parameters())?;
    let solved = solver.solve(dirac, point_sources(&lattice)?)?;
    let correlator = slice_norms(&solved.solution)?;
    let masses = effective_masses(&correlator);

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

/// A unit source at the origin for each spin and colour.
fn point_sources(lattice: &Lattice) -> Result<AnySpinorField> {
    let mut sources = AnySpinorField::zeros(lattice, PrecisionTag::F64, Sites::All.batch(12))?;
    let mut values = fields::host_spinor(lattice)?;
    let unit = if lattice.origin() == [0; 4] { Complex::ONE } else { Complex::ZERO };
    for component in 0..12 {
        values[component] = unit;
        sources.overwrite_source(component, &values)?;
        values[component] = Complex::ZERO;
    }
    Ok(sources)
}

/// For each time slice, the sum of |value|^2 over its sites and all sources.
fn slice_norms(propagator: &AnySpinorField) -> Result<Vec<f64>> {
    let lattice = propagator.lattice();
    let slices = lattice.extents().t;
    let first_own = lattice.origin()[3];
    let own_slices = lattice.local_extents().t;
    let mut sums = vec![0.0; slices];
    fields::for_each_source(propagator, |_, values| {
        for (sum, slice) in
            sums[first_own..].iter_mut().zip(values.chunks(values.len() / own_slices))
        {
            *sum += slice.iter().map(Complex::norm_sqr).sum::<f64>();
        }
        Ok(())
    })?;
    let by_rank = ranks::gather(&sums);
    Ok((0..slices).map(|t| by_rank[t..].iter().step_by(slices).sum()).collect())
}

/// Columns that `numpy.loadtxt` and gnuplot read as they are.
fn print_table(solved: &Solved, correlator: &[f64], masses: &[Option<f64>]) -> Result<()> {
    console::result(format_args!("# {}", solved.summary()))?;
    console::result(format_args!("# {:>2}  {:<19} effective mass", "t", "correlator"))?;
    correlator.iter().zip(masses).enumerate().try_for_each(|(t, (value, mass))| {
        console::result(format_args!("{t:4}  {value:<19.12e} {:.6}", mass.unwrap_or(f64::NAN)))
    })
}
