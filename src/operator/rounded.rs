//! The Dirac operator in the precisions of a solver's iterations.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::{error::Result, sites::Sites},
    operator::terms::Terms,
};

/// The links and the clover term in the last storage below `f64` that was asked for.
#[derive(Default)]
pub(crate) struct RoundedTerms(Option<Terms>);

impl RoundedTerms {
    /// For when the links have changed.
    pub(crate) fn forget(&mut self) {
        self.0 = None;
    }

    /// `exact` in `storage`, converted unless it was last time. Fails if T has no inverse there.
    pub(crate) fn of<'a>(&'a mut self, exact: &'a Terms, storage: Storage) -> Result<&'a Terms> {
        let terms = if storage == exact.links.storage() {
            exact
        } else {
            let terms = match self.0.take().filter(|terms| terms.links.storage() == storage) {
                Some(terms) => Terms { a: exact.a, e: exact.e, boundary: exact.boundary, ..terms },
                None => exact.convert(storage)?,
            };
            self.0.insert(terms)
        };
        terms.check_regular(Sites::All)?;
        Ok(terms)
    }
}
