//! One exchange of faces with the neighbouring ranks, in buffers that the lattice keeps.

use crate::{
    base::{error::Result, pool::lend},
    comm::{
        exchange::{Exchange, Writer},
        split::FaceBytes,
    },
    lattice::handle::Lattice,
};

impl Lattice {
    /// Starts an exchange, and has `work` take it from there. Does nothing without halos.
    pub(crate) fn exchange_faces(
        &self,
        faces: FaceBytes,
        writer: Writer,
        work: impl FnOnce(Exchange<'_>) -> Result<()>,
    ) -> Result<()> {
        let Some(split) = self.ranks().with_halos() else { return Ok(()) };
        lend(&self.scratch().faces, |buffers| {
            work(Exchange::start(split, self.device(), buffers, faces, writer)?)
        })
    }
}
