//! Import, export and conversion: one kernel, between any two layouts.

pub mod copy;
pub mod table;
