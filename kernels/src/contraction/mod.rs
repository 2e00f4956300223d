//! Contractions of spinors: spin bilinears, their sums with momenta, and a batch times a matrix.

pub mod bilinear;
pub mod fourier;
pub mod mix;
pub mod table;
