//! The multigrid. Every matrix in it, between levels or on one, is a sparse matrix of
//! [patches](crate::layout::patches): one kernel applies them all, and one multiplies them.

pub mod apply;
mod binade;
pub mod blocks;
pub mod combine;
pub mod elimination;
mod fixed_point;
pub mod galerkin;
pub mod mix;
pub mod one_pass;
mod panel;
mod patch_sum;
pub mod products;
pub mod reorder;
pub mod select;
pub mod site_matrix;
pub mod table;
