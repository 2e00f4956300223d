//! Krylov solvers. They see operators and fields, and no physics.

pub(crate) mod cg;
pub(crate) mod options;
pub(crate) mod solution;
pub(crate) mod system;
