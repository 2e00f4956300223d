//! One exchange of faces with the neighbouring ranks, from packing to reading.

use crate::{base::error::Result, lattice::handle::Lattice};
#[cfg(feature = "mpi")]
use crate::{
    base::pool::lend,
    comm::exchange::{Exchange, FaceBuffers},
};

/// What becomes of the buffers of an exchange.
#[derive(Clone, Copy)]
pub(crate) enum BufferRetention {
    /// The lattice keeps them, for its stencils too.
    Kept,
    Freed,
}

impl Lattice {
    /// Has `pack` queue the writing of faces with these bytes, by direction and then by the edge of
    /// the receiver, and `read` its work on those that arrive. Does nothing without halos.
    #[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
    pub(crate) fn exchange_faces(
        &self,
        bytes: [[usize; 2]; 4],
        retention: BufferRetention,
        pack: impl FnOnce(*mut u8) -> Result<()>,
        read: impl FnOnce(*mut u8) -> Result<()>,
    ) -> Result<()> {
        #[cfg(feature = "mpi")]
        if let Some(split) = self.ranks().with_halos() {
            let through = |buffers: &mut FaceBuffers| {
                let mut exchange = Exchange::new(split, self.device(), buffers, bytes)?;
                pack(exchange.outgoing())?;
                // SAFETY: nothing is done meanwhile.
                unsafe { exchange.run(|| Ok(())) }?;
                read(exchange.incoming())
            };
            return match retention {
                BufferRetention::Kept => lend(&self.scratch().faces, through),
                BufferRetention::Freed => through(&mut FaceBuffers::default()),
            };
        }
        Ok(())
    }
}
