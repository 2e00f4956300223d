//! Why a call fails, and the end of the job that follows.

use std::fmt;

use crate::{output, ranks};

pub(crate) type Outcome<T = ()> = Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Failure {
    #[error(transparent)]
    Library(#[from] twisted_clover::Error),
    #[error("{member} is {value}, but must be {wanted}")]
    Refused { member: &'static str, value: String, wanted: String },
    #[error("{0} must be called first")]
    TooEarly(&'static str),
    #[error("{0}")]
    Other(String),
}

impl Failure {
    pub(crate) fn refused(
        member: &'static str,
        value: impl fmt::Debug,
        wanted: impl fmt::Display,
    ) -> Self {
        Self::Refused { member, value: format!("{value:?}"), wanted: wanted.to_string() }
    }
}

/// What the body of the function `call` gives, unless it fails.
pub(crate) fn or_abort<T>(call: &str, body: impl FnOnce() -> Outcome<T>) -> T {
    body().unwrap_or_else(|failure| {
        output::flush();
        eprintln!("twisted-clover, in place of QUDA: {call}: {failure}");
        ranks::abort()
    })
}
