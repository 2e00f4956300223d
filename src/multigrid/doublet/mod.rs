//! The multigrid of a doublet, on the prolongators and the coarse links of one flavour.
//!
//! P keeps the chiralities apart and knows no flavour, so `P† M P` is one flavour's at a = 0, plus the
//! same [N](crate::operator::mixing) on every level. The flavours are two sources, and only the site
//! terms mix them. A level takes its doublet's operator for any field that has two flavours.
//!
//! The shifts go through all levels as one batch, and on the first they share every matrix. The lower
//! levels, which are small, have inverses for each.

mod by_twist;
pub(super) mod coarse;
pub(super) mod coarsest;
pub(super) mod cycle;
pub(super) mod mix;
mod site_term;
