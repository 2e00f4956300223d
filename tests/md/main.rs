//! What moves the links, on the device that `TWISTED_CLOVER_DEVICE` names.

#[path = "../common/mod.rs"]
mod common;

mod bad_input;
mod chain;
mod distribution;
mod gpu;
mod setup;
