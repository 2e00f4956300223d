//! What every solve checks of its options.

use crate::{
    base::error::{Error, Result, require},
    krylov::options::SolveOptions,
    operator::terms::DiracTerms,
};

/// Fails unless the options are sound, and every rank has the same.
pub(super) fn check_request(
    terms: &DiracTerms,
    has_multigrid: bool,
    options: &SolveOptions,
) -> Result<()> {
    let ranks = terms.lattice().ranks();
    ranks.compare("the choice of solver", [has_multigrid.into()])?;
    ranks.compare("the options of a solve", options.to_words())?;
    if options.slice_tolerance.is_some() {
        return Err(Error::Unsupported("a slice tolerance for anything but M x = b"));
    }
    check_tolerance(options.tolerance)
}

pub(super) fn check_tolerance(tolerance: f64) -> Result<()> {
    let is_valid = tolerance > 0.0 && tolerance.is_finite();
    require(is_valid, "the tolerance", tolerance, "positive and finite")
}
