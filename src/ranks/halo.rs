//! A stencil on a split lattice: send projected spinors, compute the interior while they travel, and
//! then the tiles that touch an edge.

use twisted_clover_kernels::{
    body::{
        halo::{NO_SITE, PackArgs},
        stencil::StencilArgs,
    },
    geometry::{Geometry, Sense},
    launch::{Grid, Kernel, Walk},
    layout::{
        halo::{Face, Halo},
        tiles::TILE,
    },
    table,
    variant::Storage,
};

use super::{Split, split::slice};
use crate::{
    Device, Lattice, Parity, Result, Sites,
    backend::Place,
    lattice::grid,
    launch::Call,
    memory::Buffer,
    mpi::{Message, Transport},
    scratch::lend,
    tuning,
};

/// Which sites are sent, and which tiles wait for what is received.
pub(super) struct HaloPlan {
    faces: [[Face; 2]; 4],
    /// The sites in all faces.
    sites: u32,
    /// By the parity of the input: for each site of the halo, its index there.
    sent: [Buffer; 2],
    /// By the parity of the output.
    interior: [TileList; 2],
    boundary: [TileList; 2],
}

struct TileList {
    tiles: Buffer,
    count: u32,
}

impl TileList {
    fn walk(&self) -> Walk {
        Walk::listed(self.tiles.start(), self.count)
    }
}

impl HaloPlan {
    pub(super) fn new(device: &Device, geometry: &Geometry, has_halo: [bool; 4]) -> Result<Self> {
        let tiles = (geometry.half_volume() as usize).div_ceil(TILE);
        let (mut faces, mut sent) = ([[Face::default(); 2]; 4], [Vec::new(), Vec::new()]);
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

/// What is sent and what is received, on the device and in pinned host memory.
#[derive(Default)]
pub(crate) struct HaloBuffers {
    device: [Option<Buffer>; 2],
    host: [Option<Buffer>; 2],
}

/// Two buffers of one size.
#[derive(Clone, Copy)]
struct Ends {
    outgoing: *mut u8,
    incoming: *mut u8,
}

fn reserve(
    lattice: &Lattice,
    place: Place,
    slots: &mut [Option<Buffer>; 2],
    bytes: usize,
) -> Result<Ends> {
    let [outgoing, incoming] = slots;
    Ok(Ends {
        outgoing: lattice.reserve_in(place, outgoing, bytes)?.start(),
        incoming: lattice.reserve_in(place, incoming, bytes)?.start(),
    })
}

impl Split {
    /// Runs `whole` with `near_edges` in its place on the tiles that need a halo. The launch contract
    /// applies, and a reduction must be on one parity.
    pub(crate) unsafe fn run_stencil(
        &self,
        lattice: &Lattice,
        storage: Storage,
        whole: &Call<StencilArgs>,
        near_edges: Option<Kernel<StencilArgs>>,
    ) -> Result<()> {
        let (device, plan, all) = (lattice.device(), &self.plan, whole.launch.grid);
        let sources = all.sources.get();
        let site_bytes = storage.half_spinor_bytes() * sources as usize;
        let parity_by_parity = |buffers: &mut HaloBuffers| {
            let ends = reserve(
                lattice,
                Place::Device,
                &mut buffers.device,
                plan.sites as usize * site_bytes,
            )?;
            let halo = |base| Halo { base, sources, faces: plan.faces };
            let mut args = whole.launch.args;
            args.hop.halo = halo(ends.incoming);
            (all.first_parity..all.first_parity + all.parities).try_for_each(|parity| {
                let (own, other) = (parity as usize, 1 - parity as usize);
                let part = |kernel, tiles: &TileList| {
                    let grid =
                        Grid { first_parity: parity, parities: 1, walk: tiles.walk(), ..all };
                    Call::new(kernel, grid, args)
                        .map(|call| call.in_blocks_of(whole.warps_per_block))
                };
                let pack = PackArgs {
                    input: args.hop.input,
                    sites: plan.sent[other].start(),
                    halo: halo(ends.outgoing),
                    sign: args.hop.sign,
                };
                let senders =
                    grid(plan.sites, Sites::from(Parity::BOTH[other]).batch(sources as usize));
                let (interior, boundary) = (
                    part(Some(whole.kernel), &plan.interior[own])?,
                    part(near_edges, &plan.boundary[own])?,
                );
                // SAFETY: the launch contract; the buffers hold every face of every source.
                unsafe {
                    Call::new(table::pack_halo(storage), senders, pack)?.run(device)?;
                    self.exchange(lattice, ends, &mut buffers.host, site_bytes, || {
                        interior.run(device)
                    })?;
                    boundary.run(device)
                }
            })
        };
        lend(&lattice.scratch().halos, parity_by_parity)
    }

    /// Moves each face from `ends.outgoing` to its receiver's `ends.incoming`, and does `meanwhile`.
    unsafe fn exchange(
        &self,
        lattice: &Lattice,
        ends: Ends,
        host: &mut [Option<Buffer>; 2],
        site_bytes: usize,
        meanwhile: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (backend, bytes) = (lattice.device().backend(), self.plan.sites as usize * site_bytes);
        // SAFETY: both ends are `bytes` long. No kernel is queued on what MPI or a copy aside touches:
        // waiting for the packing also waits for the last reader of the incoming halo.
        unsafe {
            if self.transport == Transport::Device && self.communicator.size() == 1 {
                return backend
                    .copy(ends.outgoing, ends.incoming, bytes)
                    .and_then(|()| meanwhile());
            }
            backend.synchronize()?;
            if self.transport == Transport::Device || backend.is_host() {
                return self.communicator.exchange(&self.messages(ends, site_bytes), meanwhile);
            }
            let staged = reserve(lattice, Place::Host, host, bytes)?;
            // A new buffer is still being zeroed.
            backend.synchronize()?;
            meanwhile()?;
            backend.copy_aside(ends.outgoing, staged.outgoing, bytes)?;
            self.communicator.exchange(&self.messages(staged, site_bytes), || Ok(()))?;
            backend.copy_aside(staged.incoming, ends.incoming, bytes)
        }
    }

    fn messages(&self, ends: Ends, site_bytes: usize) -> Vec<Message> {
        let edges = (0..4).flat_map(|direction| Sense::BOTH.map(|edge| (direction, edge)));
        let message = |(direction, edge): (usize, Sense)| {
            let face = self.plan.faces[direction][edge as usize];
            let (offset, (to, from)) =
                (face.start as usize * site_bytes, self.route(direction, edge));
            Message {
                outgoing: ends.outgoing.wrapping_add(offset),
                incoming: ends.incoming.wrapping_add(offset),
                bytes: face.length as usize * site_bytes,
                to,
                from,
            }
        };
        edges.map(message).filter(|message| message.bytes > 0).collect()
    }
}
