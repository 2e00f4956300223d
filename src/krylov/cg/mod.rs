//! Mixed-precision conjugate gradients on the normal equations.

pub(crate) mod driver;
pub(crate) mod iteration;
pub(crate) mod low_modes;
pub(crate) mod pace;
pub(crate) mod reliable;
pub(crate) mod shifts;
pub(crate) mod watch;
