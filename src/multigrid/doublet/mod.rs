//! The multigrid of a doublet, on the prolongators and the coarse links of one flavour.
//!
//! P keeps the chiralities apart and knows no flavour, so `P† M P` is one flavour's at a = 0, plus the
//! same [N](crate::operator::mixing) on every level. The flavours are two sources, and only the site
//! terms mix them. A level takes its doublet's operator for any field that has two flavours.
//!
//! A flavour twist lies on one parity of the lattice, and on the even sites of each coarse level, which
//! is the same to a smooth vector. The odd sites' inverses then serve every shift, and the shifts go
//! through all levels as one batch. Only the coarsest level has an inverse for each.

pub(super) mod coarse;
pub(super) mod coarsest;
pub(super) mod cycle;
pub(super) mod mix;
