//! Links that change: the gauge action, its force and its heatbath, and the link update.

pub(crate) mod action;
pub(crate) mod evolving_gauge;
mod evolving_links;
mod force;
pub(crate) mod heatbath;
mod stream;
