//! `apply`: an operator on the spinors of a file.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use twisted_clover::dynamic::{AnyDirac, AnySpinorField, PrecisionTag};
use twisted_clover::{Operator, Parity};
use twisted_clover_io::Provenance;

use crate::operator_choice::{OperatorChoice, moved_to};
use crate::origin::name_of;
use crate::problem::{Job, Problem, SpinorFiles};
use crate::{fields, precision, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// What to apply, with a = 2 kappa mu.
    operator: OperatorName,
    #[command(flatten)]
    files: SpinorFiles,
    #[command(flatten)]
    pub(crate) problem: Problem,
    /// Apply the adjoint.
    #[arg(long, visible_alias = "adjoint")]
    dagger: bool,
    /// How the fields are stored on the device. f16 and soft-f64 are for one flavour's twist
    /// operators only.
    #[arg(long, default_value = "f64", value_parser = precision::of_fields())]
    precision: PrecisionTag,
    #[command(flatten)]
    choice: OperatorChoice,
}

#[derive(Clone, Copy, ValueEnum)]
enum OperatorName {
    /// T = C + i a g5
    Twist,
    /// T^-1
    TwistInverse,
    /// (1 + i a g5) C
    TwistProduct,
    /// H, without kappa
    Hop,
    /// M = T - kappa H
    Dirac,
    /// T' - kappa^2 H T^-1 H on one parity, where T' has mu + rho
    Schur,
    /// 1 - kappa^2 T'^-1 H T^-1 H, on one parity [alias: symmetric-schur]
    #[value(alias = "symmetric-schur")]
    SchurSymmetric,
}

impl Arguments {
    fn open(&self) -> Result<Job<'_>> {
        let mut job = self.files.open(&self.problem, 1)?;
        let origin = self
            .problem
            .origin(&job.gauge)
            .with("operator", name_of(&self.operator))
            .with("adjoint", self.dagger);
        job.output.provenance = self.choice.added_to(origin).appended_to(Provenance::new());
        Ok(job)
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { operator, choice, .. } = arguments;
    let is_schur = matches!(operator, OperatorName::Schur | OperatorName::SchurSymmetric);
    let parity = choice.parity(is_schur, "schur and schur-symmetric")?;
    let is_doublet = choice.epsilon.is_some();
    let operator = match operator {
        OperatorName::Twist if is_doublet => Operator::Twist,
        OperatorName::TwistInverse if is_doublet => Operator::TwistInverse,
        OperatorName::TwistProduct if is_doublet => {
            bail!(Usage("twist-product takes no --epsilon".into()))
        }
        OperatorName::Twist | OperatorName::TwistInverse | OperatorName::TwistProduct => {
            return site_operator(arguments);
        }
        OperatorName::Hop => Operator::Hop,
        OperatorName::Dirac => Operator::Dirac,
        OperatorName::Schur => Operator::Schur { rho: choice.rho() },
        OperatorName::SchurSymmetric => Operator::SymmetricSchur { rho: choice.rho() },
    };
    part_of_dirac(arguments, operator, parity)
}

fn site_operator(arguments: &Arguments) -> Result<()> {
    let Job { lattice, gauge, input, output } = arguments.open()?;
    let Arguments { problem, precision, .. } = arguments;
    let mu = problem.parameters().mu;
    let exact = problem.dirac(gauge, &lattice, PrecisionTag::F64)?.clover();
    let clover = if *precision == PrecisionTag::F64 { exact } else { exact.convert(*precision)? };
    let operator = match arguments.operator {
        OperatorName::TwistInverse => clover.twist_inverse(mu)?,
        OperatorName::TwistProduct => clover.twist_product(mu)?,
        _ => clover.twist(mu)?,
    };
    let operator = if arguments.dagger { operator.adjoint() } else { operator };
    let mut psi = input.load(&lattice, arguments.precision)?;
    operator.apply_in_place(&mut psi)?;
    psi.confine(lattice.convention().boundary)?;
    fields::write_spinors(&output, &psi)
}

/// An operator with a hopping term, or of a doublet: on one parity if that is given, and else on all
/// sites.
fn part_of_dirac(arguments: &Arguments, operator: Operator, parity: Option<Parity>) -> Result<()> {
    let precision = arguments.precision;
    ensure!(
        PrecisionTag::OF_LINKS.contains(&precision),
        Usage(
            "a doublet, or an operator with a hopping term, takes --precision f64, f32 or fixed16"
                .into()
        )
    );
    let Job { lattice, gauge, input, output } = arguments.open()?;
    let mut dirac = arguments.problem.dirac(gauge, &lattice, precision)?;
    dirac.set_epsilon(arguments.choice.epsilon)?;
    let apply = if arguments.dagger { AnyDirac::apply_adjoint } else { AnyDirac::apply };
    let mut image_of = |psi: &AnySpinorField| -> Result<AnySpinorField> {
        let mut image = psi.zeros_like()?;
        apply(&mut dirac, operator, psi, &mut image)?;
        Ok(image)
    };
    let mut psi = input.load(&lattice, precision)?;
    if let Some(parity) = parity {
        let half = moved_to(parity, parity, &psi)?;
        psi.set_zero()?;
        psi.copy_parity_from(parity, &image_of(&half)?)?;
    } else {
        psi = image_of(&psi)?;
    }
    fields::write_spinors(&output, &psi)
}
