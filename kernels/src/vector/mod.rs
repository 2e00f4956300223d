//! Vector algebra on spinor fields, and the steps of the solvers.

pub mod algebra;
pub mod cg;
pub mod gcr;
pub mod normal;
pub mod shifted;
pub mod table;
