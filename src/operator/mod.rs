//! The linear operators: within a site, between neighbours, and on one parity.

mod doublet;
pub(crate) mod half;
pub(crate) mod halo;
pub(crate) mod launch;
pub(crate) mod linear;
pub(crate) mod mixing;
pub(crate) mod normal;
pub mod quda;
pub(crate) mod schur;
pub(crate) mod site;
pub(crate) mod sloppy;
pub(crate) mod source_values;
pub(crate) mod stencil;
pub(crate) mod stored_inverse;
pub(crate) mod terms;
