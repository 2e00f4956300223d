//! Tests of the public API, on small files that they write themselves.

mod bad_input;
mod copies;
mod doubts;
#[cfg(unix)]
mod large;
mod mutations;
mod output;
mod parts;
mod provenance;
mod quirks;
mod real_files;
mod round_trips;
mod scratch;
mod underflow;
