//! What moves the links: the gauge action and its heatbath.

pub(crate) mod action;
pub(crate) mod heatbath;
mod pass;
