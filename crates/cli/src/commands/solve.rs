//! `solve`: M x = b, or a Schur system, for the sources of a file.

use std::mem;
use std::ops::Range;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use twisted_clover::dynamic::{AnySpinorField, PrecisionTag};
use twisted_clover::{Equations, Parity, Shift, Sites, SpinorField, System};
use twisted_clover_io::Provenance;

use crate::operator_choice::{OperatorChoice, moved_to};
use crate::origin::name_of;
use crate::problem::{Job, Problem, SpinorFiles};
use crate::solver::{Solved, SolverFlags};
use crate::{console, fields::SpinorOutput, numbers::not_negative, ranks, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    #[command(flatten)]
    files: SpinorFiles,
    #[command(flatten)]
    pub(crate) problem: Problem,
    /// The matrix, with S the asymmetric Schur operator.
    #[arg(long, default_value = "dirac")]
    system: SystemName,
    #[command(flatten)]
    choice: OperatorChoice,
    /// With --system normal, solve S^H S + s for each of these. The output has all spinors of the first
    /// shift, then of the next.
    #[arg(long, value_name = "A,B,C", value_delimiter = ',', value_parser = not_negative, allow_hyphen_values = true)]
    shifts: Vec<f64>,
    #[command(flatten)]
    solver: SolverFlags,
    /// The operator whose inverse is written.
    #[arg(long, alias = "normalization", default_value = "kappa")]
    normalisation: Normalisation,
    /// Print the report as JSON.
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Normalisation {
    /// M^-1 b
    Kappa,
    /// 2 kappa M^-1 b, as tmLQCD's invert writes it
    #[value(alias = "tmlqcd")]
    Mass,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SystemName {
    /// M, on all sites
    Dirac,
    /// S = T - kappa^2 H T^-1 H, on one parity
    Schur,
    /// S^H
    SchurAdjoint,
    /// S^H S
    Normal,
}

impl Arguments {
    /// What is solved, and on which parity if not on all sites.
    fn equations<'a>(&self, shifts: &'a [Shift]) -> Result<(Equations<'a>, Option<Parity>)> {
        let is_schur = self.system != SystemName::Dirac;
        let parity = self.choice.parity(is_schur, "--system schur, schur-adjoint and normal")?;
        ensure!(
            self.shifts.is_empty() || self.system == SystemName::Normal,
            Usage("--shifts is for --system normal only".into())
        );
        let rho = self.choice.rho();
        let equations = match self.system {
            SystemName::Dirac => Equations::Single(System::Dirac),
            SystemName::Schur => Equations::Single(System::Schur { rho }),
            SystemName::SchurAdjoint => Equations::Single(System::SchurAdjoint { rho }),
            SystemName::Normal if self.shifts.is_empty() => {
                Equations::Single(System::Normal { rho })
            }
            SystemName::Normal => Equations::Shifted { rho, shifts },
        };
        ensure!(
            self.normalisation == Normalisation::Kappa || !is_schur,
            Usage("--normalisation mass is for --system dirac only".into())
        );
        Ok((equations, parity))
    }

    /// A batch of solutions as the file gets it.
    fn finished(&self, mut solution: AnySpinorField) -> Result<AnySpinorField> {
        if self.normalisation == Normalisation::Mass {
            solution.scale((2.0 * self.problem.parameters().kappa).into())?;
        }
        match solution.shape().sites.parity() {
            Some(parity) => moved_to(Sites::All, parity, &solution),
            None => Ok(solution),
        }
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { files, problem, system, choice, shifts, solver, normalisation, json } =
        arguments;
    let each_shift: Vec<_> = shifts.iter().map(|&value| value.into()).collect();
    let (equations, parity) = arguments.equations(&each_shift)?;
    let results = equations.count();
    let Job { lattice, gauge, input, mut output } = files.open(problem, results)?;
    let spinors = input.file().count();
    let flavours = if choice.epsilon.is_some() { 2 } else { 1 };
    let origin = choice
        .added_to(problem.origin(&gauge).with("system", name_of(system)))
        .with("shifts", Some(shifts.clone()).filter(|shifts| !shifts.is_empty()))
        .with("normalisation", name_of(normalisation));
    let mut dirac = problem.dirac(gauge, &lattice, PrecisionTag::F64)?;
    dirac.set_epsilon(choice.epsilon)?;
    // The headers are written with the first batch, so the verdict is amended, in as many letters.
    let with_verdict = |verdict: bool| {
        origin.appended_to(Provenance::new().with("converged", format!("{verdict:5}")))
    };
    output.provenance = with_verdict(false);

    let mut is_checked = false;
    let mut fill = |places: Range<usize>, b: &mut SpinorField<f64>| -> Result<()> {
        for (place, index) in places.clone().enumerate() {
            let mut spinor = input.load_some(index..index + 1, &lattice, PrecisionTag::F64)?;
            if let Some(parity) = parity {
                spinor = moved_to(parity, parity, &spinor)?;
            }
            b.copy_sources_from(place, spinor.typed::<f64>()?, 0..1)?;
        }
        // A bad source in a later batch would throw away the solutions of this one.
        if !mem::replace(&mut is_checked, true) {
            input.check_from(places.end, &lattice)?;
        }
        Ok(())
    };
    let inverter = solver.inverter(dirac.typed_mut()?, results * spinors / flavours);
    let mut batches =
        inverter.batches(equations, parity.map_or(Sites::All, Sites::from).batch(spinors))?;
    let mut file = SpinorOutput::new(&output, results * spinors);
    let mut done = 0;
    let mut written = Ok(());
    while written.is_ok()
        && let Some(solution) = batches.solve_next(&mut fill)?
    {
        let batch = solution.shape().sources / results;
        let place = |source| source / batch * spinors + done + source % batch;
        written = arguments.finished(solution.into()).and_then(|it| file.write(&it, place));
        done += batch;
    }
    let solved = Solved::new(batches.finish(), solver.first_precision(results))?;

    // Neither the file nor the report is lost to a failure of the other.
    let converged = solved.converged();
    let written = written.and_then(|()| file.finish(with_verdict(converged), converged));
    let printed = if *json {
        let output = written.as_ref().ok().map(|path| path.display().to_string());
        let report = origin.with("output", output).added_to(solved.json());
        console::json(&ranks::added_to(report, &lattice))
    } else {
        console::result(solved.summary())
    };
    written.and(printed)?;
    solved.into_status()
}
