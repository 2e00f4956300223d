//! A field's numbers in a file: where they lie, and their transfer to and from memory.

mod description;
mod direction_first;
mod fortran;
mod odd_sites;
mod standard;
mod transfer;

pub(crate) use description::{Layout, Payload};
