//! One module for each subcommand: its arguments, and a function `run`.

pub(crate) mod bench;
