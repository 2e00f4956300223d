//! What moves the links: the gauge action's staples, and the heatbath. All of it is in `f64`.

pub mod colouring;
pub mod heatbath;
pub mod special_unitary;
pub mod staples;
pub mod table;
