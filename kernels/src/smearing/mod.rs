//! Smearing of links and of quarks, the gradient flow, and its observables. All of it is in `f64`.

pub mod ape;
pub mod densities;
pub mod faces;
pub mod flow;
pub mod quarks;
pub mod staples;
pub mod start;
pub mod table;
