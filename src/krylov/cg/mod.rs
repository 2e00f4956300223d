//! Mixed-precision conjugate gradients on the normal equations.

pub(crate) mod driver;
pub(crate) mod iteration;
mod low_modes;
mod reliable;
pub(crate) mod shifts;
mod stagnation;
