//! Krylov solvers. They see operators and fields, and no physics.

pub(crate) mod cg;
pub(crate) mod equation;
pub(crate) mod gcr;
pub(crate) mod gram;
pub(crate) mod inverse_lanczos;
pub(crate) mod options;
pub(crate) mod restarted;
pub(crate) mod solution;
pub(crate) mod spectrum;
mod tridiagonal;
