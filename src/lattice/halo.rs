//! The sites and tiles at the edges of a rank.

use twisted_clover_kernels::{
    geometry::Geometry,
    launch::Walk,
    layout::{halo::Face, tiles::TILE},
    variant::Storage,
    wilson::halo::NO_SITE,
};

use crate::{
    base::{error::Result, geometry::slice},
    device::{buffer::Buffer, handle::Device, tuning},
};

/// Which sites are sent, and which tiles wait for what is received.
pub(crate) struct HaloPlan {
    pub(crate) faces: [[Face; 2]; 4],
    /// The sites in all faces.
    pub(crate) sites: u32,
    /// By the parity of the input: for each site of the halo, its index there.
    pub(crate) sent: [Buffer; 2],
    /// By the parity of the output.
    pub(crate) interior: [TileList; 2],
    pub(crate) boundary: [TileList; 2],
}

pub(crate) struct TileList {
    tiles: Buffer,
    count: u32,
}

impl TileList {
    pub(crate) fn walk(&self) -> Walk {
        Walk::listed(self.tiles.start(), self.count)
    }
}

impl HaloPlan {
    pub(crate) fn new(device: &Device, geometry: &Geometry, has_halo: [bool; 4]) -> Result<Self> {
        let tiles = (geometry.half_volume() as usize).div_ceil(TILE);
        let mut faces = [[Face::default(); 2]; 4];
        let mut sent = [Vec::new(), Vec::new()];
        let mut on_edge = [vec![false; tiles], vec![false; tiles]];
        for direction in (0..4).filter(|&direction| has_halo[direction]) {
            // The backward edge of the receiver adjoins our last slice, its forward edge our first.
            for (face, at) in faces[direction].iter_mut().zip([geometry.extents[direction] - 1, 0])
            {
                let start = sent[0].len();
                for site in slice(geometry, direction, at) {
                    sent[site.parity as usize].push(site.index());
                    on_edge[site.parity as usize][site.index() as usize / TILE] = true;
                }
                let end = sent[0].len().next_multiple_of(TILE);
                sent.iter_mut().for_each(|sites| sites.resize(end, NO_SITE));
                *face = Face { start: start as u32, length: (end - start) as u32 };
            }
        }

        let walk = tuning::stencil_walk(geometry, Storage::F64.spinor_bytes());
        let list = |parity: usize, edge: bool| {
            // SAFETY: this walk is a formula, and reads no memory.
            let in_order = (0..tiles as u32).map(|step| unsafe { walk.tile(step) });
            let chosen: Vec<_> =
                in_order.filter(|&tile| on_edge[parity][tile as usize] == edge).collect();
            Buffer::holding(device, &chosen)
                .map(|tiles| TileList { tiles, count: chosen.len() as u32 })
        };
        Ok(Self {
            faces,
            sites: sent[0].len() as u32,
            sent: [Buffer::holding(device, &sent[0])?, Buffer::holding(device, &sent[1])?],
            interior: [list(0, false)?, list(1, false)?],
            boundary: [list(0, true)?, list(1, true)?],
        })
    }
}
