//! The plain values that every layer speaks of.

pub(crate) mod convention;
pub(crate) mod error;
pub(crate) mod gamma;
pub(crate) mod geometry;
pub(crate) mod pool;
pub(crate) mod precision;
pub(crate) mod report;
pub(crate) mod sites;
