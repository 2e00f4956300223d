//! `libquda`: the part of QUDA's C interface that tmLQCD calls, over the public API of twisted-clover.
//!
//! The names are QUDA's. Its calls return no errors and share one state, so this crate alone prints, ends
//! the process, and keeps anything global.
//!
//! Every pointer of a call must be null, or point to what `quda.h` says. That is the safety rule of each
//! function here.

#![allow(non_snake_case, non_camel_case_types, reason = "the names are QUDA's")]
#![allow(clippy::missing_safety_doc, reason = "one rule holds for all, and is stated above")]

pub mod constants;
pub mod parameters;

mod failure;
mod host;
mod member;
pub mod output;
mod ranks;

mod couplings;
mod gauge_paths;
mod resident;
mod spinors;

pub mod process;

pub mod flow;
pub mod forces;
pub mod links;
pub mod multigrid;
pub mod solves;
pub mod spectrum;
