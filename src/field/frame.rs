//! The layer of neighbouring ranks' links that the stencil, the clover term and the plaquette read.

use twisted_clover_kernels::{
    geometry::{Placement, Sense},
    layout::tiles::{TILE, Tiles},
    variant::LinkForm,
    wilson::{halo::ListedArgs, table},
};

use crate::{
    base::{
        error::Result,
        geometry::{grid, slice},
        sites::Sites,
    },
    comm::exchange::{Exchange, FaceBuffers, FaceBytes},
    device::{buffer::Buffer, handle::Device, launch::Call},
    field::view::{LinkMatrices, Space, ViewMut},
};

/// Each direction passes on what the earlier ones received, and so the corners arrive too.
pub(super) fn fill(links: &mut ViewMut<'_, LinkMatrices>, form: LinkForm) -> Result<()> {
    let Space { lattice, storage, .. } = links.space();
    let Some(split) = lattice.ranks().with_halos() else { return Ok(()) };
    let device = lattice.device();
    let link_bytes = storage.link_bytes(form);
    let mut buffers = FaceBuffers::default();
    for direction in (0..4).filter(|&direction| split.has_halo[direction]) {
        let last = split.frame.inner.extents[direction];
        for (edge, sent, received) in [(Sense::Backward, last, 0), (Sense::Forward, 1, last + 1)] {
            let layer = |at| lattice.ranks().agree(Layer::new(device, &split.frame, direction, at));
            let [sent, received] = [layer(sent)?, layer(received)?];
            let mut faces = FaceBytes::default();
            faces[direction][edge as usize] = 4 * sent.padded_sites() * link_bytes;
            let mut exchange = Exchange::new(split, device, &mut buffers, faces)?;
            // SAFETY: the layers lie in the frame, and each end of the exchange holds one.
            unsafe {
                sent.moving(links.tiles(), link_bytes, exchange.outgoing(), true)?.run(device)?;
                exchange.run(|| Ok(()))?;
                received
                    .moving(links.tiles(), link_bytes, exchange.incoming(), false)?
                    .run(device)?;
            }
        }
    }
    Ok(())
}

/// One slice of the frame.
struct Layer {
    sites: Buffer,
    count: usize,
}

impl Layer {
    fn new(device: &Device, frame: &Placement, direction: usize, at: u32) -> Result<Self> {
        let sites = slice(&frame.outer, direction, at);
        let sites: Vec<_> = sites.map(|site| site.parity << 31 | site.lexicographic).collect();
        Ok(Self { sites: Buffer::holding(device, &sites)?, count: sites.len() })
    }

    fn padded_sites(&self) -> usize {
        self.count.next_multiple_of(TILE)
    }

    /// The kernel that moves its links to or from `message`.
    fn moving(
        &self,
        field: Tiles,
        bytes: usize,
        message: *mut u8,
        outgoing: bool,
    ) -> Result<Call<ListedArgs>> {
        let member_stride = self.padded_sites() * bytes;
        let message = Tiles { base: message, parity_stride: 0, member_stride };
        let args = ListedArgs { field, sites: self.sites.start(), message, bytes, outgoing };
        Call::new(table::move_listed(), grid(self.count as u32, Sites::Even.batch(4)), args)
    }
}
