//! Links that change: the gauge action, its force and its heatbath, the link update, smearing and the
//! gradient flow.

pub(crate) mod action;
pub(crate) mod evolving_gauge;
mod evolving_links;
pub(crate) mod flow;
pub(crate) mod flow_observables;
pub(crate) mod flow_scale;
mod force;
pub(crate) mod heatbath;
pub(crate) mod smearing;
mod smoothed_links;
mod stream;
