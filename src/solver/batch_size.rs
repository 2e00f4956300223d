//! How many sources are solved together.

use crate::{
    base::{
        error::Result,
        report::InnerPrecision,
        sites::{Shape, Sites},
    },
    operator::terms::DiracTerms,
};

/// The CPU cannot tell its free memory, and gains nothing from more.
const ON_CPU: usize = 12;

/// The size of each batch in turn: the one asked for, or else as large as has not failed.
pub(super) struct BatchSize {
    asked: Option<usize>,
    limit: usize,
    last: usize,
}

impl BatchSize {
    pub(super) fn new(asked: Option<usize>) -> Self {
        Self { asked, limit: usize::MAX, last: 1 }
    }

    /// The next size, when `left` sources remain and `likely` of them are thought to fit. Batches are as
    /// few and as equal as they can be.
    pub(super) fn next(&mut self, left: usize, likely: usize) -> usize {
        let evenly = left.div_ceil(left.div_ceil(likely.clamp(1, self.limit)));
        self.last = self.asked.map_or(evenly, |asked| asked.min(left));
        self.last
    }

    /// Makes the next batch smaller than the last, if it can be.
    pub(super) fn halve(&mut self) -> bool {
        self.limit = self.last.div_ceil(2);
        self.last > 1 && self.asked.is_none()
    }
}

/// The sources to try together, of fields that are on the device already.
pub(super) fn resident(terms: &DiracTerms) -> usize {
    if terms.lattice().device().is_gpu() { Shape::MAX_SOURCES } else { ON_CPU }
}

/// The most sources that fit on every rank with this many solutions each, for CG in `precision` or
/// without one for the multigrid.
///
/// Memory is counted in spinor fields of `f64` on all sites. The counts need not be exact: a batch that
/// turns out too large is tried again at half the size.
pub(super) fn estimate(
    terms: &DiracTerms,
    precision: Option<InnerPrecision>,
    solutions: usize,
) -> Result<usize> {
    let lattice = terms.lattice();
    let free = lattice.ranks().agree(lattice.device().free_bytes())?;
    let field = (terms.links.storage().spinor_bytes() * lattice.local_sites(Sites::All)) as f64;
    // Beside b and x there are the solver's vectors, and for all sources together its residuals and
    // the operator in the inner precision.
    let (shared, each) = match precision {
        None => (4.0, 8.5),
        Some(InnerPrecision::Fixed16) => (5.0, 4.5),
        Some(InnerPrecision::F32 | InnerPrecision::F64) => (6.0, 6.0),
    };
    // A solution on one parity is half a field, and is written from a whole one.
    let each = terms.flavours() as f64 * (each + 1.5 * (solutions - 1) as f64);
    let own = free.map_or(ON_CPU as u32, |free| ((free as f64 / field - shared) / each) as u32);
    Ok(lattice.ranks().gather(&[own])?.into_iter().min().unwrap_or(1) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The sizes that are tried for this many sources, if none of them fits.
    fn tries(asked: Option<usize>, sources: usize) -> Vec<usize> {
        let mut size = BatchSize::new(asked);
        let mut tried = Vec::new();
        while tried.is_empty() || size.halve() {
            tried.push(size.next(sources, ON_CPU));
        }
        tried
    }

    #[test]
    fn batches_are_even_and_shrink_unless_their_size_was_given() {
        assert_eq!(tries(None, 12), [12, 6, 3, 2, 1]);
        assert_eq!(tries(None, 14), [7, 4, 2, 1]);
        assert_eq!(tries(Some(5), 12), [5]);
    }
}
