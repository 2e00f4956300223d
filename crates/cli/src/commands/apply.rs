//! `apply`: an operator on the spinors of a file.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use twisted_clover::dynamic::{AnyDirac, AnySpinorField, PrecisionTag};
use twisted_clover::{Operator, Parity, Sites};

use crate::origin::name_of;
use crate::problem::{Job, Problem, SpinorFiles};
use crate::{Usage, fields, numbers::finite, precision};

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
    /// The sites of a Schur operator; the others become zero [default: even]
    #[arg(long)]
    parity: Option<ParityName>,
    /// Hasenbusch's shift of mu, on the outer block of a Schur operator [default: 0]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    rho: Option<f64>,
    /// Act on doublets, with T = C + i a g5 tau3 - 2 kappa epsilon tau1. The spinors come in pairs:
    /// up, then down.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    epsilon: Option<f64>,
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
    /// T - kappa^2 H T^-1 H, on one parity
    Schur,
    /// 1 - kappa^2 T^-1 H T^-1 H, on one parity [alias: symmetric-schur]
    #[value(alias = "symmetric-schur")]
    SchurSymmetric,
}

#[derive(Clone, Copy, ValueEnum)]
enum ParityName {
    Even,
    Odd,
}

impl Arguments {
    fn open(&self) -> Result<Job<'_>> {
        let mut job = self.files.open(&self.problem)?;
        let origin = self
            .problem
            .origin(&job.gauge)
            .with("operator", name_of(&self.operator))
            .with("adjoint", self.dagger)
            .with("parity", self.parity.as_ref().map(name_of))
            .with("rho", self.rho)
            .with("epsilon", self.epsilon);
        job.output.provenance = origin.provenance();
        Ok(job)
    }
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let parity = match arguments.parity {
        Some(ParityName::Even) | None => Parity::Even,
        Some(ParityName::Odd) => Parity::Odd,
    };
    let rho = arguments.rho.unwrap_or(0.0);
    let is_doublet = arguments.epsilon.is_some();
    ensure!(!is_doublet || rho == 0.0, Usage("a doublet takes no --rho".into()));
    let (operator, parity) = match arguments.operator {
        OperatorName::Twist if is_doublet => (Some(Operator::Twist), None),
        OperatorName::TwistInverse if is_doublet => (Some(Operator::TwistInverse), None),
        OperatorName::TwistProduct if is_doublet => {
            bail!(Usage("twist-product takes no --epsilon".into()))
        }
        OperatorName::Twist | OperatorName::TwistInverse | OperatorName::TwistProduct => {
            (None, None)
        }
        OperatorName::Hop => (Some(Operator::Hop), None),
        OperatorName::Dirac => (Some(Operator::Dirac), None),
        OperatorName::Schur => (Some(Operator::Schur { rho }), Some(parity)),
        OperatorName::SchurSymmetric => (Some(Operator::SymmetricSchur { rho }), Some(parity)),
    };
    ensure!(
        parity.is_some() || (arguments.parity.is_none() && arguments.rho.is_none()),
        Usage("--parity and --rho are for schur and schur-symmetric only".into())
    );

    match operator {
        None => site_operator(arguments),
        Some(operator) => part_of_dirac(arguments, operator, parity),
    }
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
    dirac.set_epsilon(arguments.epsilon)?;
    let apply = if arguments.dagger { AnyDirac::apply_adjoint } else { AnyDirac::apply };
    let mut image_of = |psi: &AnySpinorField| -> Result<AnySpinorField> {
        let mut image = psi.zeros_like()?;
        apply(&mut dirac, operator, psi, &mut image)?;
        Ok(image)
    };
    let mut psi = input.load(&lattice, precision)?;
    if let Some(parity) = parity {
        let shape = Sites::from(parity).batch(psi.shape().sources);
        let mut half = AnySpinorField::zeros(&lattice, precision, shape)?;
        half.copy_parity_from(parity, &psi)?;
        psi.set_zero()?;
        psi.copy_parity_from(parity, &image_of(&half)?)?;
    } else {
        psi = image_of(&psi)?;
    }
    fields::write_spinors(&output, &psi)
}
