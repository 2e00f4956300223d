//! The Wilson-clover operator: its site terms, its stencils, and what they need from the links.

mod block_operator;
pub mod clover;
pub mod doublet;
mod doublet_stencil;
mod flavour_stencil;
pub mod gauge;
pub mod halo;
pub mod hop;
mod normal_stencil;
pub mod site_operator;
pub mod stencil;
pub mod table;
