//! The operator in the precisions that CG and the multigrid iterate in.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, precision::representable, sites::Sites},
    field::view::Space,
    krylov::equation::InnerOperators,
    multigrid::fine::FineOperator,
    operator::{
        linear::NormalOperator,
        normal::{NormalMatrix, NormalMemory},
        schur::Schur,
        sloppy::SloppyTerms,
        terms::DiracTerms,
    },
};

/// The links and the clover term below `f64`, each made when it is first needed.
#[derive(Default)]
pub(super) struct SloppyCopies {
    single: SloppyTerms,
    fixed16: SloppyTerms,
}

impl SloppyCopies {
    /// What a multigrid needs to solve with `exact` on `sites`; none if `f32` cannot hold it or
    /// invert T.
    pub(super) fn fine_operator<'a>(
        &'a mut self,
        exact: Schur<'a>,
        sites: Sites,
    ) -> Result<Option<FineOperator<'a>>> {
        let terms = exact.stencil.terms;
        let in_f32 =
            self.single.of(terms, Storage::F32).and_then(|it| with_terms(exact, it, sites));
        match in_f32 {
            Err(error) if error.is_lack_of_precision() => Ok(None),
            Ok(odd) if sites == Sites::Odd => Ok(Some(FineOperator(odd.of_other_parity()))),
            even => Ok(Some(FineOperator(even?))),
        }
    }
}

/// `exact` on other terms, unless its outer block has no inverse on these sites there.
pub(super) fn with_terms<'a>(
    exact: Schur<'_>,
    terms: &'a DiracTerms,
    sites: Sites,
) -> Result<Schur<'a>> {
    let schur = Schur { extra_twist: exact.extra_twist, ..Schur::new(terms) };
    if schur.extra_twist != 0.0 {
        representable(terms.links.storage(), "2 kappa (mu + rho)", schur.outer().a)?;
        schur.outer().check_regular(sites)?;
    }
    Ok(schur)
}

/// The matrix of CG, for the fields of `space`.
pub(super) struct CgOperators<'a> {
    /// In `f64`, with its shift in the caller's normalisation.
    pub(super) exact: NormalMatrix<'a>,
    pub(super) space: Space<'a>,
    pub(super) sloppy: &'a mut SloppyCopies,
    pub(super) memory: &'a mut NormalMemory,
}

impl InnerOperators for CgOperators<'_> {
    fn stored_as(&mut self, storage: Storage) -> Result<Box<dyn NormalOperator + '_>> {
        let SloppyCopies { single, fixed16 } = self.sloppy;
        let sloppy = if storage == Storage::F32 { single } else { fixed16 };
        let terms = sloppy.of(self.exact.schur.stencil.terms, storage)?;
        let matrix = NormalMatrix {
            schur: with_terms(self.exact.schur, terms, self.space.shape.sites)?,
            shift: self.exact.shift / terms.clover.factor.powi(2),
            ..self.exact
        };
        Ok(Box::new(matrix.on(self.space, self.memory)?))
    }
}
