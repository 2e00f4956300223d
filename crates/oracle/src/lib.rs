//! The oracle that twisted-clover is tested against: every operator written densely from its
//! definition, in f64, sharing no algebra with the kernels.
//!
//! This crate is internal to twisted-clover: its API may change in any release.
//!
//! A field is a flat slice of [`Complex64`] with x running fastest among the sites: spinors are
//! `[t][z][y][x][spin][colour]`, and links `[t][z][y][x][direction][row][column]` with directions
//! x, y, z, t. A field of the wrong length is a mistake in a test, and panics.
//!
//! Each operator is a [`Map`], which gives a whole field or one site of it. One site takes only the
//! links and spinors near it, so a lattice of any size can be sampled:
//!
//! ```
//! use twisted_clover_oracle::{Links, Operator, reference, spinor_formula};
//!
//! let extents = [64, 64, 64, 128];
//! let operator = Operator::new(Links::formula(extents, 1, 0.35), reference::PARAMETERS);
//! let psi = spinor_formula(extents, 2);
//!
//! let last_site = [63, 63, 63, 127];
//! let there_and_back = operator.site().twist_inverse() * operator.site().twist();
//! assert!((there_and_back.at(last_site, &psi)[0] - psi(last_site)[0]).norm() < 1e-14);
//! ```

mod basis;
mod contraction;
mod doublet;
mod fields;
mod gauge_action;
mod lattice;
mod links;
mod map;
mod matrix;
mod measure;
mod operator;
mod packed;
pub mod reference;
mod site_operator;
mod smearing;
mod solve;
mod transformation;

pub use num_complex::Complex64;

pub use basis::Basis;
pub use contraction::{Meson, slice_sum};
pub use doublet::Doublet;
pub use fields::{
    Spinor, gauge, noise, noise_at, on_parity, source_seed, spinor, spinor_field, spinor_formula,
    spinor_stored,
};
pub use gauge_action::GaugeAction;
pub use lattice::{Extents, Parity, Site, site_at, site_index, sites, step, volume};
pub use links::Links;
pub use map::{DoubletMap, Map};
pub use matrix::{Block, ColourMatrix, Matrix, SiteMatrix, SpinMatrix};
pub use measure::{inner_product, norm, norm_squared, pairwise_sum, relative_error};
pub use operator::{Boundary, Operator, Parameters};
pub use packed::{noise_blocks, pack_block, pack_clover, unpack_block, unpack_clover};
pub use site_operator::SiteOperator;
pub use transformation::GaugeTransformation;
