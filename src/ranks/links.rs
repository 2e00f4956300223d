//! The layer of neighbouring ranks' links that the stencil, the clover term and the plaquette read.

use twisted_clover_kernels::{
    body::halo::ListedArgs,
    geometry::Sense,
    layout::tiles::{TILE, Tiles},
    table,
};

use super::{Split, split::slice};
use crate::{
    Result, Sites, field::LinkField, lattice::grid, launch::Call, memory::Buffer, mpi::Message,
};

impl Split {
    /// Each direction passes on what the earlier ones received, and so the corners arrive too.
    pub(super) fn fill_frame(&self, links: &LinkField) -> Result<()> {
        for direction in (0..4).filter(|&direction| self.has_halo[direction]) {
            let last = self.frame.inner.extents[direction];
            for (edge, sent, received) in
                [(Sense::Backward, last, 0), (Sense::Forward, 1, last + 1)]
            {
                let layer = |at| self.communicator.agree(Layer::new(links, direction, at));
                let (sent, received) = (layer(sent)?, layer(received)?);
                let outgoing = self.communicator.agree(sent.read())?;
                let mut incoming = vec![0_u8; outgoing.len()];
                let (to, from) = self.route(direction, edge);
                let message = Message {
                    outgoing: outgoing.as_ptr(),
                    incoming: incoming.as_mut_ptr(),
                    bytes: outgoing.len(),
                    to,
                    from,
                };
                // SAFETY: both arrays are that long.
                unsafe { self.communicator.exchange(&[message], || Ok(())) }?;
                self.communicator.agree(received.write(&incoming))?;
            }
        }
        Ok(())
    }
}

/// One slice of the frame, and a buffer for its links.
struct Layer<'a> {
    links: &'a LinkField,
    sites: Buffer,
    count: usize,
    message: Buffer,
}

impl<'a> Layer<'a> {
    fn new(links: &'a LinkField, direction: usize, at: u32) -> Result<Self> {
        let (device, frame) = (links.lattice().device(), links.links().frame.outer);
        let sites: Vec<_> =
            slice(&frame, direction, at).map(|site| site.parity << 31 | site.rank).collect();
        let bytes =
            4 * sites.len().next_multiple_of(TILE) * links.storage().link_bytes(links.form());
        Ok(Self {
            links,
            sites: Buffer::holding(device, &sites)?,
            count: sites.len(),
            message: Buffer::zeroed(device, bytes)?,
        })
    }

    fn read(&self) -> Result<Vec<u8>> {
        self.transfer(true)?;
        let mut bytes = vec![0; self.message.bytes()];
        self.message.read(&mut bytes).map(|()| bytes)
    }

    fn write(&self, bytes: &[u8]) -> Result<()> {
        self.message.write(bytes)?;
        self.transfer(false)
    }

    fn transfer(&self, outgoing: bool) -> Result<()> {
        let args = ListedArgs {
            field: self.links.links().tiles,
            sites: self.sites.start(),
            message: Tiles {
                base: self.message.start(),
                parity_stride: 0,
                source_stride: self.message.bytes() / 4,
            },
            bytes: self.links.storage().link_bytes(self.links.form()),
            outgoing,
        };
        let call =
            Call::new(table::move_listed(), grid(self.count as u32, Sites::Even.batch(4)), args)?;
        // SAFETY: the sites lie in the frame of a field that is not yet shared, and the message holds them.
        unsafe { call.run(self.links.lattice().device()) }
    }
}
