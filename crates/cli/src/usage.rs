//! Wrong usage that clap cannot see. Like the rest, it gives the exit status 2.

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(crate) struct Usage(pub(crate) String);
