//! The Dirac operator in the precisions of a solver's iterations.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, sites::Sites},
    field::links::Version,
    operator::terms::DiracTerms,
};

/// The links and the clover term in the last storage below `f64` that was asked for, and what
/// they were rounded from.
#[derive(Default)]
pub(crate) struct SloppyTerms(Option<(DiracTerms, Versions)>);

/// The versions of an operator's links, and of the links that its clover term was built from.
type Versions = (Version, Option<Version>);

impl SloppyTerms {
    /// `exact` in `storage`, converted unless it was last time. Fails if T has no inverse there.
    pub(crate) fn of<'a>(
        &'a mut self,
        exact: &'a DiracTerms,
        storage: Storage,
    ) -> Result<&'a DiracTerms> {
        let terms = if storage == exact.links.storage() {
            exact
        } else {
            let versions = (exact.links.version(), exact.clover.origin());
            let terms = match self.0.take().filter(|(terms, _)| terms.links.storage() == storage) {
                Some((DiracTerms { mut links, mut clover, .. }, rounded_from)) => {
                    if rounded_from != versions {
                        exact.links.convert_into(&mut links)?;
                        exact.clover.convert_into(&mut clover)?;
                    }
                    DiracTerms { links, clover, ..*exact }
                }
                None => exact.convert(storage)?,
            };
            &self.0.insert((terms, versions)).0
        };
        terms.check_regular(Sites::All)?;
        Ok(terms)
    }
}
