//! What the methods cost, in 16-bit stencils on one source, as measured on an H100 at 32³ × 64.
//!
//! Seconds would make every choice, and so the bits of a solution, differ from run to run and from rank
//! to rank.

pub(super) const CG_ITERATION: f64 = 6.0;
pub(super) const MULTIGRID_ITERATION: f64 = 38.0;
/// The multigrid's cost for a factor of ten in the residual.
pub(super) const MULTIGRID_DECADE: f64 = 1.6 * MULTIGRID_ITERATION;
pub(super) const REFRESH: f64 = 900.0;
pub(super) const SET_UP: f64 = 3500.0;
