//! The parts of the command `hmc`. Its manual is `docs/hmc.md`.

pub(crate) mod checkpoint;
mod counter;
pub(crate) mod description;
pub(crate) mod history;
pub(crate) mod input;
pub(crate) mod logs;
pub(crate) mod measurements;
pub(crate) mod spectrum;
