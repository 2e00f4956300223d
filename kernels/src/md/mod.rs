//! What moves the links: the heatbath, momenta, forces and the link update. All of it is in `f64`.

pub mod bilinear;
pub mod caller_momenta;
pub mod clover_force;
pub mod colouring;
pub mod gauge_force;
pub mod gaussian;
pub mod heatbath;
pub mod insertions;
pub mod log_det;
pub mod momenta;
pub mod special_unitary;
pub mod staples;
pub mod table;
pub mod update;
