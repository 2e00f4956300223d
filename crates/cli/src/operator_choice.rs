//! The flags that `apply` and `solve` share for a Schur operator, and for the doublet.

use anyhow::{Result, ensure};
use clap::ValueEnum;
use twisted_clover::dynamic::AnySpinorField;
use twisted_clover::{Parity, Sites};

use crate::origin::{Origin, name_of};
use crate::{numbers::finite, usage::Usage};

#[derive(clap::Args)]
pub(crate) struct OperatorChoice {
    /// The sites of a Schur operator; the others become zero [default: even]
    #[arg(long)]
    parity: Option<ParityName>,
    /// Hasenbusch's shift of mu, on the outer block of a Schur operator [default: 0]
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    rho: Option<f64>,
    /// Act on doublets, with T = C + i a g5 tau3 - 2 kappa epsilon tau1. The spinors come in pairs:
    /// up, then down.
    #[arg(long, value_parser = finite, allow_hyphen_values = true)]
    pub(crate) epsilon: Option<f64>,
}

#[derive(Clone, Copy, ValueEnum)]
enum ParityName {
    Even,
    Odd,
}

impl OperatorChoice {
    pub(crate) fn rho(&self) -> f64 {
        self.rho.unwrap_or(0.0)
    }

    /// The parity of a Schur operator, and none for any other. It refuses flags that do not apply;
    /// `schur_names` are the choices that have a parity.
    pub(crate) fn parity(&self, is_schur: bool, schur_names: &str) -> Result<Option<Parity>> {
        ensure!(
            self.epsilon.is_none() || self.rho() == 0.0,
            Usage("a doublet takes no --rho".into())
        );
        ensure!(
            is_schur || (self.parity.is_none() && self.rho.is_none()),
            Usage(format!("--parity and --rho are for {schur_names} only"))
        );
        Ok(is_schur.then_some(match self.parity {
            Some(ParityName::Even) | None => Parity::Even,
            Some(ParityName::Odd) => Parity::Odd,
        }))
    }

    pub(crate) fn added_to(&self, origin: Origin) -> Origin {
        origin
            .with("parity", self.parity.as_ref().map(name_of))
            .with("rho", self.rho)
            .with("epsilon", self.epsilon)
    }
}

/// The values of `field` on one parity, in a field on `sites` that is zero on the other.
pub(crate) fn moved_to(
    sites: impl Into<Sites>,
    parity: Parity,
    field: &AnySpinorField,
) -> Result<AnySpinorField> {
    let shape = sites.into().batch(field.shape().sources);
    let mut moved = AnySpinorField::zeros(field.lattice(), field.precision(), shape)?;
    moved.copy_parity_from(parity, field)?;
    Ok(moved)
}
