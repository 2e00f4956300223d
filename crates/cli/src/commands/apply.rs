//! `apply`: an operator on the spinors of a file.

use anyhow::{Result, bail, ensure};
use clap::ValueEnum;
use twisted_clover::{
    CloverField, CloverParameters, Dirac, Fixed16, LinkPrecision, Operator, Parameters, Parity,
    Precision, Sites, SoftF64, SpinorField, f16,
};

use crate::problem::{Job, Problem, SpinorFiles};
use crate::{Usage, fields, numbers::finite};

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
    /// How the fields are stored on the device. f16 and soft-f64 are for the twist operators only.
    #[arg(long, default_value = "f64")]
    precision: PrecisionName,
    /// The sites of a Schur operator; the others become zero [default: even]
    #[arg(long)]
    parity: Option<ParityName>,
    /// Hasenbusch's shift of mu, on the outer block of a Schur operator [default: 0]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    rho: Option<f64>,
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
enum PrecisionName {
    F64,
    F32,
    Fixed16,
    F16,
    SoftF64,
}

#[derive(Clone, Copy, ValueEnum)]
enum ParityName {
    Even,
    Odd,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let parity = match arguments.parity {
        Some(ParityName::Even) | None => Parity::Even,
        Some(ParityName::Odd) => Parity::Odd,
    };
    let rho = arguments.rho.unwrap_or(0.0);
    let (stencil, parity) = match arguments.operator {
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

    match (stencil, arguments.precision) {
        (None, PrecisionName::F64) => site_operator::<f64>(arguments),
        (None, PrecisionName::F32) => site_operator::<f32>(arguments),
        (None, PrecisionName::Fixed16) => site_operator::<Fixed16>(arguments),
        (None, PrecisionName::F16) => site_operator::<f16>(arguments),
        (None, PrecisionName::SoftF64) => site_operator::<SoftF64>(arguments),
        (Some(operator), PrecisionName::F64) => hopping::<f64>(arguments, operator, parity),
        (Some(operator), PrecisionName::F32) => hopping::<f32>(arguments, operator, parity),
        (Some(operator), PrecisionName::Fixed16) => hopping::<Fixed16>(arguments, operator, parity),
        (Some(_), PrecisionName::F16 | PrecisionName::SoftF64) => {
            bail!(Usage(
                "an operator with a hopping term takes --precision f64, f32 or fixed16".into()
            ))
        }
    }
}

fn site_operator<P: Precision>(arguments: &Arguments) -> Result<()> {
    let Job { lattice, gauge, input, output } = arguments.files.open(&arguments.problem)?;
    let Parameters { kappa, mu, csw } = arguments.problem.parameters();
    let clover = CloverField::<P>::from_gauge(
        &gauge.load::<f64>(&lattice)?,
        CloverParameters { kappa, csw },
    )?;
    let operator = match arguments.operator {
        OperatorName::TwistInverse => clover.twist_inverse(mu)?,
        OperatorName::TwistProduct => clover.twist_product(mu)?,
        _ => clover.twist(mu)?,
    };
    let operator = if arguments.dagger { operator.adjoint() } else { operator };
    let mut psi = input.load(&lattice)?;
    operator.apply_in_place(&mut psi)?;
    fields::write_spinors(&output, &psi)
}

/// An operator with a hopping term: on one parity if that is given, and else on all sites.
fn hopping<P: LinkPrecision>(
    arguments: &Arguments,
    operator: Operator,
    parity: Option<Parity>,
) -> Result<()> {
    let Job { lattice, gauge, input, output } = arguments.files.open(&arguments.problem)?;
    let mut dirac = Dirac::<P>::new(&gauge.load(&lattice)?, arguments.problem.parameters())?;
    let apply = if arguments.dagger { Dirac::apply_adjoint } else { Dirac::apply };
    let mut image_of = |psi: &SpinorField<P>| {
        let mut image = SpinorField::zeros(&lattice, psi.shape())?;
        apply(&mut dirac, operator, psi, &mut image).map(|()| image)
    };
    let mut psi = input.load(&lattice)?;
    if let Some(parity) = parity {
        let mut half =
            SpinorField::zeros(&lattice, Sites::from(parity).batch(psi.shape().sources))?;
        half.copy_parity_from(parity, &psi)?;
        psi.set_zero()?;
        psi.copy_parity_from(parity, &image_of(&half)?)?;
    } else {
        psi = image_of(&psi)?;
    }
    fields::write_spinors(&output, &psi)
}
