//! Why a call fails.

use std::fmt;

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
