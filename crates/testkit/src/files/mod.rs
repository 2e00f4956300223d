//! What the tests and the fuzz targets of the file formats share.

pub mod exercise;
pub mod fields;
pub mod samples;
