//! Fields and operators whose precision is chosen at run time, as by a flag or another language.
//!
//! Each type is an enum over the typed ones, and its methods do what theirs of the same name do.
//! `From` makes one of a typed value, and `typed` gives that back for everything else, such as
//! the solver, which exists in `f64` only. The fields of one call must have one precision, unless
//! the method says otherwise.
//!
//! ```
//! use twisted_clover::dynamic::{AnyDirac, AnyGaugeField, AnySpinorField, DynamicError, PrecisionTag};
//! use twisted_clover::{Device, Extents, Lattice, Operator, Parameters, Sites};
//!
//! let lattice = Lattice::new(&Device::cpu(), Extents::new(4, 4, 4, 4))?;
//! let gauge = AnyGaugeField::random(&lattice, PrecisionTag::F32, 1, 0.35)?;
//! let mut dirac = AnyDirac::new(&gauge, Parameters { kappa: 0.125, mu: 0.1, csw: 1.5 })?;
//!
//! let mut psi = AnySpinorField::zeros(&lattice, PrecisionTag::F32, Sites::All.into())?;
//! psi.set_random(2)?;
//! let mut chi = psi.zeros_like()?;
//! dirac.apply(Operator::Dirac, &psi, &mut chi)?;
//! assert!(chi.typed::<f32>()?.norm_squared()? > 0.0);
//!
//! let mut wide = AnySpinorField::zeros(&lattice, PrecisionTag::F64, Sites::All.into())?;
//! let refusal = dirac.apply(Operator::Dirac, &psi, &mut wide);
//! assert_eq!(refusal, Err(DynamicError::PrecisionMismatch(PrecisionTag::F64)));
//! # Ok::<(), DynamicError>(())
//! ```

mod clover;
mod dirac;
mod dispatch;
mod error;
#[cfg(feature = "io")]
mod file;
mod gauge;
#[cfg(feature = "io")]
mod gauge_file;
mod precision;
mod ranks;
mod site_operator;
mod spinor;
#[cfg(feature = "io")]
mod spinor_file;

pub use clover::AnyCloverField;
pub use dirac::AnyDirac;
pub use error::{DynamicError, ErrorKind};
#[cfg(feature = "io")]
pub use file::{FileError, own_part, whole_checksum};
pub use gauge::AnyGaugeField;
pub use precision::PrecisionTag;
pub use ranks::agree;
pub use site_operator::AnySiteOperator;
pub use spinor::AnySpinorField;
#[cfg(feature = "io")]
pub use spinor_file::SharedSpinorWriter;
