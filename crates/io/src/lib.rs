//! Lattice QCD gauge-field and propagator files.
//!
//! Reads gauge fields in ILDG, SciDAC, NERSC, MILC, openQCD, DDalphaAMG and NumPy form, and spinors
//! in tmLQCD/SciDAC and NumPy form. Files are recognised by content, and every checksum and
//! plaquette that they store is verified. Output appears under its name only when it is whole.
//!
//! Whatever the file's own order, a field is a flat slice of [`Complex`] numbers:
//!
//! | field | indices, slowest first | numbers a site |
//! |---|---|---|
//! | links | t, z, y, x, direction (x, y, z, t), row, column | 36 |
//! | spinor | t, z, y, x, spin, colour | 12 |
//!
//! Values pass through as they are: no gamma basis is changed and no factor of 2 kappa applied.
//!
//! ```
//! use twisted_clover_io::{Check, Complex, Extents, Format, WriteOptions, read_gauge, write_gauge};
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("unit.ildg");
//! let identity = [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0].map(Complex::from);
//! let links = identity.repeat(4 * 256);
//! write_gauge(&path, Format::Ildg, Extents::new(4, 4, 4, 4), &links, &WriteOptions::new())?;
//!
//! let gauge = read_gauge::<f64>(&path)?;
//! assert_eq!(gauge.checksum, Check::Passed);
//! assert_eq!(gauge.values, links);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! [`GaugeFile`] and [`SpinorFile`] describe a file before it is read, and read a [`SubLattice`] of
//! it. [`GaugeWriter`] and [`SpinorWriter`] let several processes write one file.

#![forbid(unsafe_code)]
#![warn(missing_debug_implementations, clippy::missing_errors_doc)]

mod check;
mod checksum;
mod error;
mod field;
mod format;
mod formats;
mod gauge;
mod input;
mod link;
mod measure;
mod number;
mod options;
mod output;
mod part_writing;
mod payload;
mod progress;
mod provenance;
mod spinor;
mod sub_lattice;

pub use num_complex::Complex;
pub use twisted_clover_site::Extents;

pub use check::{Check, Concern, Mismatch, Warning};
pub use checksum::ChecksumPart;
pub use error::{Cause, Error};
pub use field::{Field, FieldKind, Part};
pub use format::Format;
pub use gauge::{
    BoundarySign, GaugeFile, GaugeInfo, GaugeWriter, LinkSurvey, read_gauge, write_gauge,
    write_gauge_part,
};
pub use measure::{LinkMeans, link_trace};
pub use number::{FilePrecision, Real};
pub use options::{ReadOptions, WriteOptions};
pub use output::{
    Reservation, remove_unfinished_files, write_bytes, write_bytes_without_replacing,
};
pub use progress::Progress;
pub use provenance::Provenance;
pub use spinor::{SpinorFile, SpinorWriter, read_spinors, write_spinor_part, write_spinors};
pub use sub_lattice::SubLattice;
