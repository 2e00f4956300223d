//! The twisted-mass clover operator of lattice QCD, its inverse, and the Dirac operator and solver
//! around it, on NVIDIA GPUs or on the CPU.
//!
//! ```
//! use twisted_clover::*;
//!
//! let device = Device::cpu(); // or Device::cuda(0)?, with the feature `cuda`
//! let lattice = Lattice::new(&device, Extents::new(4, 4, 4, 8))?;
//! let gauge = GaugeField::<f64>::random(&lattice, 1, 0.35)?;
//! let mut dirac = Dirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
//!
//! let b = SpinorField::random(&lattice, Sites::All, 2)?;
//! let mut x = b.zeros_like()?;
//! let report = dirac.solve(&b, &mut x, &SolveOptions::new(1e-10))?;
//! assert!(report.residual <= 1e-10);
//! # Ok::<(), Error>(())
//! ```
//!
//! - A [`Lattice`] on a [`Device`] holds a [`Convention`]: the array order, gamma basis and
//!   normalisation of the calling code.
//! - [`SpinorField`], [`GaugeField`] and [`CloverField`] live on the device, in a [`Precision`].
//! - A [`CloverField`] gives the [`SiteOperator`]s; a [`Dirac`] gives the stencils and the solver.
//!
//! The crate `twisted-clover-io` reads and writes files. Nothing here prints, exits or panics on
//! bad input: every fault is an [`Error`].

mod array;
mod backend;
mod convention;
mod device;
mod dirac;
mod error;
mod faults;
mod field;
mod lattice;
mod launch;
mod memory;
#[cfg(feature = "mpi")]
pub mod mpi;
mod precision;
#[doc(hidden)]
pub mod probe;
pub mod quda;
#[cfg_attr(not(feature = "mpi"), path = "ranks/alone.rs")]
mod ranks;
mod reduction;
mod scratch;
mod site_operator;
mod sites;
mod solver;
mod tuning;

pub use array::{Array, DeviceArray};
pub use convention::{
    Boundary, CloverPacking, Convention, Normalisation, SiteOrder, kappa_from_mass,
};
pub use device::{Device, MemoryUse};
pub use dirac::{Dirac, Operator, Parameters, SchurForm};
pub use error::{Error, Result, StopCause};
pub use field::{CloverField, CloverParameters, GaugeField, SpinorField, StoredInverse};
pub use half::f16;
pub use lattice::Lattice;
pub use num_complex::Complex;
pub use precision::{Fixed16, LinkPrecision, Precision, Real};
pub use site_operator::SiteOperator;
pub use sites::{Parity, Shape, Sites};
pub use solver::{InnerPrecision, SolveOptions, SolveReport, SourceReport};
pub use twisted_clover_kernels::layout::caller::LinkOrder;
pub use twisted_clover_primitives::soft::SoftF64;
pub use twisted_clover_site::{Extents, ParseExtentsError, basis::Basis};
