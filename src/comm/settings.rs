//! Settings that every rank must have alike. Left unchecked, one that differs gives a plausible
//! wrong result, or ranks that wait for each other for ever.

use crate::{
    base::{
        convention::boundary::Boundary,
        error::{Error, Result},
    },
    comm::ranks::Ranks,
};

impl Ranks {
    /// Fails on every rank unless all give the same `words`. One rank alone does nothing.
    ///
    /// Call it before checking their range, so that a value that is bad on one rank stops all.
    pub(crate) fn compare<const N: usize>(
        &self,
        name: &'static str,
        words: [u64; N],
    ) -> Result<()> {
        if self.count() == 1 {
            return Ok(());
        }
        let own: &[u32] = bytemuck::cast_slice(&words);
        let are_alike = self.gather(own)?.chunks(own.len()).all(|other| other == own);
        if are_alike { Ok(()) } else { Err(Error::DiffersBetweenRanks(name)) }
    }

    /// As [`Self::compare`], with the two zeros alike.
    pub(crate) fn compare_reals<const N: usize>(
        &self,
        name: &'static str,
        values: [f64; N],
    ) -> Result<()> {
        self.compare(name, values.map(|value| if value == 0.0 { 0 } else { value.to_bits() }))
    }

    /// As [`Self::compare`], for all its numbers.
    pub(crate) fn compare_boundary(&self, boundary: &Boundary) -> Result<()> {
        let Boundary { theta, last_slice, open } = *boundary;
        self.compare_reals("the boundary", theta)?;
        self.compare_reals("the boundary", last_slice)?;
        self.compare_reals("the boundary", [open.is_some().into(), open.unwrap_or(0.0)])
    }
}
