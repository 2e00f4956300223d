//! The C interface of `twisted-clover`. cbindgen turns the public items here, with their comments,
//! into `twisted_clover.h`; the rules that all functions share are in `cbindgen.toml`.

#![allow(non_camel_case_types, reason = "the types have their C names")]
#![allow(clippy::missing_safety_doc, reason = "the header states one contract for all pointers")]
// The library's enums are `non_exhaustive`, so only this lint finds a variant that a match has left out.
#![deny(clippy::wildcard_enum_match_arm)]

mod callback;
mod choice;
mod handle;
mod pointer;
mod sized;
mod solve_call;
mod split_call;

// In the order of the header.
pub mod status;

pub mod device;

pub mod convention;
pub mod lattice;
pub mod ranks;

pub mod array;
pub mod file;
pub mod gauge;
pub mod gauge_file;
pub mod precision;
pub mod spinor;
pub mod spinor_file;

pub mod parities;

pub mod algebra;
pub mod measure;

pub mod clover;
pub mod site_operator;

pub mod quda;

pub mod dirac;
pub mod solver;
pub mod systems;

pub mod multigrid;

pub mod pion;

pub mod smearing;

pub mod contraction;
pub mod flow;

pub mod shifts;
pub mod spectrum;
pub mod zolotarev;

pub mod heatbath;

pub mod momentum;

pub mod evolving_gauge;
pub mod fermion_force;

use std::ffi::c_char;

/// The version of this header. Any later library with the same major number serves it.
pub const TWC_VERSION_MAJOR: u32 = 0;
/// Its second number.
pub const TWC_VERSION_MINOR: u32 = 3;
/// Its third number.
pub const TWC_VERSION_PATCH: u32 = 0;

/// The library's version, such as "0.3.0". The text is static.
#[unsafe(no_mangle)]
pub extern "C" fn twc_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}
