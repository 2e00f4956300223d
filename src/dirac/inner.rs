//! The operator that CG iterates, in each inner precision.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, precision::representable, sites::Shape},
    krylov::equation::InnerOperators,
    operator::{
        linear::LinearOperator,
        normal::{Factor, NormalMemory, NormalOperator},
        schur::{Schur, SchurMemory, SymmetricSchur},
        sloppy::SloppyTerms,
        terms::DiracTerms,
    },
};

/// The memory of the operators, kept from one solve to the next.
#[derive(Default)]
pub(super) struct InnerMemory {
    fused: SchurMemory,
    unfused: NormalMemory,
}

/// `Ŝ† Ŝ` with the symmetric Ŝ or, given a shift, `S† S + shift` with the asymmetric S.
pub(super) struct RoundedSchur<'a> {
    pub(super) exact: Schur<'a>,
    /// In the caller's normalisation.
    pub(super) shift: Option<f64>,
    /// It counts each flavour.
    pub(super) shape: Shape,
    pub(super) rounded: &'a mut SloppyTerms,
    /// Where `f32` is kept apart from 16 bits, for a solve that needs both.
    pub(super) single: Option<&'a mut SloppyTerms>,
    pub(super) memory: &'a mut InnerMemory,
}

/// `exact` on other terms, unless its outer block has no inverse there.
pub(super) fn with_terms<'a>(
    exact: Schur<'_>,
    terms: &'a DiracTerms,
    shape: Shape,
) -> Result<Schur<'a>> {
    let schur = Schur { extra_twist: exact.extra_twist, ..Schur::new(terms) };
    if schur.extra_twist != 0.0 {
        representable(terms.links.storage(), "2 kappa (mu + rho)", schur.outer().a)?;
        schur.outer().check_regular(shape.sites)?;
    }
    Ok(schur)
}

impl InnerOperators for RoundedSchur<'_> {
    fn sources(&self) -> usize {
        self.shape.sources / self.exact.stencil.terms.flavours()
    }

    fn stored_as(&mut self, storage: Storage) -> Result<Box<dyn LinearOperator + '_>> {
        let rounded = match &mut self.single {
            Some(single) if storage == Storage::F32 => single,
            _ => &mut self.rounded,
        };
        let terms = rounded.of(self.exact.stencil.terms, storage)?;
        let schur = with_terms(self.exact, terms, self.shape)?;
        let form = match self.shift {
            Some(shift) => (Factor::Asymmetric, shift / terms.clover.factor.powi(2)),
            None if terms.flavours() > 1 => (Factor::Symmetric, 0.0),
            None => {
                let memory = &mut self.memory.fused;
                let mut operator = SymmetricSchur { schur, shape: self.shape, memory };
                operator.reserve_normal_step()?;
                return Ok(Box::new(operator));
            }
        };
        Ok(Box::new(NormalOperator::new(schur, form, self.shape, &mut self.memory.unfused)?))
    }
}
