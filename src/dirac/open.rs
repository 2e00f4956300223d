//! Open boundaries in time, which the stencils and the solvers know nothing of.
//!
//! The operator gets a copy of the links in which all that touch the slices 0 and T - 1 are zero, and
//! a C with the counterterm. M then falls apart into the open operator and T alone on those two
//! slices, so it is enough to zero them in a result, or in the source of a solve.

use std::{ops::Deref, sync::Arc};

use crate::{
    base::{convention::boundary::Boundary, error::Result, precision::LinkPrecision},
    dirac::handle::Dirac,
    field::{clover_term::CloverTerm, links::LinkField, spinor::SpinorField},
};

/// The links and the clover term as the caller gave them.
#[derive(Clone)]
pub(super) struct Given {
    pub(super) links: Arc<LinkField>,
    pub(super) clover: Arc<CloverTerm>,
}

/// A source that vanishes where the boundary says so.
pub(super) enum Confined<'a> {
    Already(&'a SpinorField<f64>),
    Copy(SpinorField<f64>),
}

impl Deref for Confined<'_> {
    type Target = SpinorField<f64>;

    fn deref(&self) -> &Self::Target {
        match self {
            Self::Already(field) => field,
            Self::Copy(field) => field,
        }
    }
}

impl<P: LinkPrecision> Dirac<P> {
    /// Whatever needs the gauge field itself, and not the hops, must take it from here.
    pub(super) fn given(&self) -> Given {
        self.replaced.clone().unwrap_or_else(|| Given {
            links: Arc::clone(&self.terms.links),
            clover: Arc::clone(&self.terms.clover),
        })
    }

    /// Makes the terms from these fields, for this boundary. After an error nothing has changed.
    pub(super) fn assemble(&mut self, given: Given, boundary: Boundary) -> Result<()> {
        let is_open = boundary.open.is_some();
        let links = if is_open { given.links.cut()?.into() } else { Arc::clone(&given.links) };
        let counterterm = boundary.open.map_or(0.0, |cf| 2.0 * given.clover.kappa * (cf - 1.0));
        let clover = given.clover.with_counterterm(counterterm)?;
        clover.elimination(self.terms.a)?;

        self.solver.rounded.forget();
        self.solver.single.forget();
        self.replaced = (is_open || !Arc::ptr_eq(&clover, &given.clover)).then_some(given);
        self.terms.links = links;
        self.terms.clover = clover;
        self.terms.boundary = boundary;
        Ok(())
    }
}

impl Dirac<f64> {
    /// The source that a solve must take in place of `b`, on any sites. CG from zero then leaves the
    /// ends of its solution zero by itself.
    pub(super) fn confined<'a>(&self, b: &'a SpinorField<f64>) -> Result<Confined<'a>> {
        let boundary = self.boundary();
        if boundary.open.is_none() {
            return Ok(Confined::Already(b));
        }
        self.lattice().check_same(b.lattice())?;
        let norms = b.view().slice_norms()?;
        if boundary.empty_slices(b.lattice().extents()).all(|t| norms[t] == 0.0) {
            return Ok(Confined::Already(b));
        }
        let mut copy = b.try_clone()?;
        copy.confine(boundary)?;
        Ok(Confined::Copy(copy))
    }

    /// Zeroes the ends of an initial guess, unless the solve is going to refuse it.
    pub(super) fn confine_guess(
        &self,
        b: &SpinorField<f64>,
        x: &mut SpinorField<f64>,
    ) -> Result<()> {
        let fits = x.view().space().check_is("x", self.terms.space(b.shape())).is_ok();
        if fits { x.confine(self.boundary()) } else { Ok(()) }
    }
}
