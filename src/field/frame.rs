//! The layers of neighbouring ranks' sites around a rank's own, and how they are fetched.

use std::ops::Range;

use twisted_clover_kernels::{
    geometry::{Geometry, Placement},
    layout::tiles::{TILE, Tiles},
    wilson::{halo::ListedArgs, table},
};

use crate::{
    base::{
        error::Result,
        geometry::{grid, slice},
        sites::Sites,
    },
    comm::{
        exchange::{Exchange, FaceBuffers, Writer},
        split::FaceBytes,
    },
    device::{buffer::Buffer, handle::Device, launch::Call},
    field::view::{Space, ViewMut},
    lattice::handle::Lattice,
};

/// The lists of sites and the buffers that fill a frame, kept for as long as its field may change.
pub(super) struct FrameExchange {
    borders: Vec<Border>,
    buffers: FaceBuffers,
}

/// What crosses between ranks along one axis, by the edge of the receiver that it is for.
struct Border {
    axis: usize,
    sent: [Layer; 2],
    received: [Layer; 2],
}

impl FrameExchange {
    pub(super) fn new(lattice: &Lattice, frame: &Placement) -> Result<Self> {
        let border = |axis: usize| {
            let depth = frame.origin[axis];
            let length = frame.inner.extents[axis];
            let layer =
                |first| Layer::new(lattice.device(), &frame.outer, axis, first..first + depth);
            let sent = [layer(length)?, layer(depth)?];
            let received = [layer(0)?, layer(depth + length)?];
            Ok(Border { axis, sent, received })
        };
        let borders = (0..4).filter(|&axis| frame.origin[axis] > 0).map(border).collect();
        Ok(Self { borders: lattice.ranks().agree(borders)?, buffers: FaceBuffers::default() })
    }

    /// Fetches the members that `field` covers. Each axis passes on what the earlier ones
    /// received, and so the corners arrive too.
    ///
    /// The field's records must have `bytes` bytes, and lie in the frame that this was made for.
    pub(super) unsafe fn fill<Record>(
        &mut self,
        field: &mut ViewMut<'_, Record>,
        bytes: usize,
    ) -> Result<()> {
        let Space { lattice, shape, .. } = field.space();
        let Some(split) = lattice.ranks().with_halos() else { return Ok(()) };
        let device = lattice.device();
        let field = field.tiles();
        for Border { axis, sent, received } in &self.borders {
            let member_stride = sent[0].count.next_multiple_of(TILE) * bytes;
            let face_bytes = shape.sources * member_stride;
            let mut faces = FaceBytes::default();
            faces[*axis] = [face_bytes; 2];
            let exchange = Exchange::start(split, device, &mut self.buffers, faces, Writer::Any)?;

            let move_layers = |layers: &[Layer; 2], messages: *mut u8, outgoing| {
                layers.iter().enumerate().try_for_each(|(edge, layer)| {
                    let base = messages.wrapping_add(edge * face_bytes);
                    let message = Tiles { base, parity_stride: 0, member_stride };
                    let sites = layer.sites.start();
                    let args = ListedArgs { field, sites, message, bytes, outgoing };
                    let threads = grid(layer.count as u32, Sites::Even.batch(shape.sources));
                    // SAFETY: the layer lies in the frame, and each end of the exchange holds two.
                    unsafe { Call::new(table::move_listed(), threads, args)?.run(exchange.queue()) }
                })
            };
            move_layers(sent, exchange.outgoing(), true)?;
            exchange.transfer()?;
            move_layers(received, exchange.incoming(), false)?;
            exchange.finish()?;
        }
        Ok(())
    }
}

/// Adjacent slices of the frame.
struct Layer {
    sites: Buffer,
    count: usize,
}

impl Layer {
    fn new(device: &Device, frame: &Geometry, axis: usize, slices: Range<u32>) -> Result<Self> {
        let sites = slices.flat_map(|at| slice(frame, axis, at));
        let sites: Vec<_> = sites.map(|site| site.parity << 31 | site.lexicographic).collect();
        Ok(Self { sites: Buffer::holding(device, &sites)?, count: sites.len() })
    }
}
