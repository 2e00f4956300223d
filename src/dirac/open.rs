//! Open boundaries in time, which the stencils and the solvers know nothing of.
//!
//! The operator gets a copy of the links in which all that touch the slices 0 and T - 1 are zero, and
//! a C with the counterterm. M then falls apart into the open operator and T alone on those two
//! slices, so it is enough to zero them in a result, or in the source of a solve.

use std::sync::Arc;

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Error, Result},
        precision::LinkPrecision,
    },
    dirac::handle::{Dirac, Given},
};

impl<P: LinkPrecision> Dirac<P> {
    /// Whatever needs the gauge field itself, and not the hops, must take it from here.
    pub(super) fn given(&self) -> Given {
        self.replaced.clone().unwrap_or_else(|| Given {
            links: Arc::clone(&self.terms.links),
            clover: Arc::clone(&self.terms.clover),
        })
    }

    /// Refuses `what` if time is open.
    pub(super) fn check_closed(&self, what: &'static str) -> Result<()> {
        self.boundary().open.map_or(Ok(()), |_| Err(Error::Unsupported(what)))
    }

    /// Makes the terms from these fields, for this boundary. After an error nothing has changed.
    pub(super) fn assemble(&mut self, given: Given, boundary: Boundary) -> Result<()> {
        let is_open = boundary.open.is_some();
        let links = if is_open { given.links.cut()?.into() } else { Arc::clone(&given.links) };
        let counterterm = boundary.open.map_or(0.0, |cf| 2.0 * given.clover.kappa * (cf - 1.0));
        let clover = given.clover.with_counterterm(counterterm)?;
        clover.elimination(self.terms.eigenvalue())?;

        self.replaced = (is_open || !Arc::ptr_eq(&clover, &given.clover)).then_some(given);
        self.terms.links = links;
        self.terms.clover = clover;
        self.terms.boundary = boundary;
        Ok(())
    }
}
