//! What correlators are made of: wall sources, gamma matrices, and inner products by time slice.

pub mod gamma;
pub mod table;
pub mod wall;
