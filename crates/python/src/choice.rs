//! The names by which Python knows the library's choices. They are those of the program's flags.

use std::fmt::Debug;

use twisted_clover::dynamic::PrecisionTag;
use twisted_clover::{
    Basis, Gamma, InnerPrecision, MomentumFormat, Normalisation, Operator, Parity, SchurForm,
    Sites, Solver, System,
};
use twisted_clover_io::{FilePrecision, Format};

use crate::error::{Result, unknown, value_error};

pub(crate) const BASES: [(&str, Basis); 3] =
    [("degrand-rossi", Basis::DeGrandRossi), ("tmlqcd", Basis::Tmlqcd), ("ukqcd", Basis::Ukqcd)];
pub(crate) const NORMALISATIONS: [(&str, Normalisation); 3] = [
    ("kappa", Normalisation::Kappa),
    ("kappa-with-scaled-mu", Normalisation::KappaWithScaledMu),
    ("mass", Normalisation::Mass),
];

pub(crate) fn choose<T>(
    what: &str,
    asked: &str,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<T> {
    let mut names = Vec::new();
    for (name, choice) in choices {
        if name.eq_ignore_ascii_case(asked) {
            return Ok(choice);
        }
        names.push(format!("'{name}'"));
    }
    value_error(format!("{what} is '{asked}', but must be one of {}", names.join(", ")))
}

pub(crate) fn name_of<T: PartialEq + Debug>(
    choice: T,
    choices: impl IntoIterator<Item = (&'static str, T)>,
) -> Result<&'static str> {
    let found = choices.into_iter().find(|(_, it)| *it == choice);
    found.map(|(name, _)| name).ok_or_else(|| unknown(choice))
}

pub(crate) fn precision(name: &str) -> Result<PrecisionTag> {
    choose("the precision", name, PrecisionTag::ALL.iter().map(|&tag| (tag.name(), tag)))
}

pub(crate) fn link_precision(name: &str) -> Result<PrecisionTag> {
    choose("the precision", name, PrecisionTag::OF_LINKS.iter().map(|&tag| (tag.name(), tag)))
}

pub(crate) fn inner_precision(name: &str) -> Result<InnerPrecision> {
    let choices = PrecisionTag::ALL.iter().filter_map(|tag| Some((tag.name(), tag.to_inner()?)));
    choose("inner_precision", name, choices)
}

pub(crate) fn solver(name: &str) -> Result<Solver> {
    let choices = [("auto", Solver::Auto), ("cg", Solver::Cg), ("multigrid", Solver::Multigrid)];
    choose("the solver", name, choices)
}

pub(crate) fn file_precision(name: &str) -> Result<FilePrecision> {
    choose("the precision", name, [("f64", FilePrecision::F64), ("f32", FilePrecision::F32)])
}

pub(crate) fn link_format(name: &str) -> Result<Format> {
    let choices = [("ildg", Format::Ildg), ("nersc", Format::Nersc), ("npy", Format::Npy)];
    choose("the format", name, choices)
}

pub(crate) fn spinor_format(name: &str) -> Result<Format> {
    let choices = [("scidac", Format::Scidac), ("qio", Format::Qio), ("npy", Format::Npy)];
    choose("the format", name, choices)
}

pub(crate) fn sites(name: &str) -> Result<Sites> {
    choose("sites", name, [("all", Sites::All), ("even", Sites::Even), ("odd", Sites::Odd)])
}

pub(crate) fn parity(name: &str) -> Result<Parity> {
    choose("the parity", name, [("even", Parity::Even), ("odd", Parity::Odd)])
}

pub(crate) fn gamma(name: &str) -> Result<Gamma> {
    choose("the gamma matrix", name, Gamma::ALL.map(|gamma| (gamma.name(), gamma)))
}

pub(crate) fn operator(name: &str, rho: f64) -> Result<Operator> {
    let choices = [
        ("dirac", Operator::Dirac),
        ("gamma5-dirac", Operator::Gamma5Dirac),
        ("hop", Operator::Hop),
        ("hop-inverse", Operator::HopInverse),
        ("schur", Operator::Schur { rho }),
        ("schur-symmetric", Operator::SymmetricSchur { rho }),
        ("twist", Operator::Twist),
        ("twist-inverse", Operator::TwistInverse),
    ];
    let operator = choose("the operator", name, choices)?;
    let takes_rho = matches!(operator, Operator::Schur { .. } | Operator::SymmetricSchur { .. });
    if rho != 0.0 && !takes_rho {
        return value_error("only a Schur operator takes a rho");
    }
    Ok(operator)
}

pub(crate) fn system(name: &str, rho: f64) -> Result<System> {
    let choices = [
        ("dirac", System::Dirac),
        ("schur", System::Schur { rho }),
        ("schur-adjoint", System::SchurAdjoint { rho }),
        ("normal", System::Normal { rho }),
    ];
    let system = choose("the system", name, choices)?;
    if rho != 0.0 && system == System::Dirac {
        return value_error("only a Schur system takes a rho");
    }
    Ok(system)
}

pub(crate) fn schur_form(name: &str) -> Result<SchurForm> {
    let choices = [("asymmetric", SchurForm::Asymmetric), ("symmetric", SchurForm::Symmetric)];
    choose("the form", name, choices)
}

pub(crate) fn momentum_format(name: &str) -> Result<MomentumFormat> {
    let choices = [
        ("matrix", MomentumFormat::Matrix),
        ("milc", MomentumFormat::Milc),
        ("tmlqcd-momentum", MomentumFormat::TmlqcdMomentum),
        ("tmlqcd-force", MomentumFormat::TmlqcdForce),
        ("openqcd-momentum", MomentumFormat::OpenQcdMomentum),
        ("openqcd-force", MomentumFormat::OpenQcdForce),
    ];
    choose("the format", name, choices)
}
