//! The multigrid's smoother on the lattice: `T⁻¹ H` in binary16, on rough copies of the links and of
//! `T⁻¹`. It only preconditions, so its errors cost iterations and not accuracy.

pub mod forms;
pub mod stencil;
pub mod table;
pub mod terms;
pub mod vectors;
