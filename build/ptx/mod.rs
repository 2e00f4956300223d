//! From the kernel crate to one PTX module for each kernel. `build.rs` and `xtask` both include it.

pub(crate) mod compile;
pub(crate) mod ready;
pub(crate) mod split;
pub(crate) mod syntax;

pub(crate) use compile::DeviceBuild;
pub(crate) use split::cut;
