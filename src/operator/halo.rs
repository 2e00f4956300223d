//! A stencil on a split lattice: send projected spinors, compute the interior while they travel, and
//! then the tiles that touch an edge.

use twisted_clover_kernels::{
    launch::{Grid, Kernel},
    layout::halo::Halo,
    variant::Storage,
    wilson::{halo::PackArgs, stencil::StencilArgs, table},
};

use crate::{
    base::{
        error::Result,
        geometry::grid,
        pool::lend,
        sites::{Parity, Sites},
    },
    comm::{exchange::Exchange, split::Split},
    device::launch::Call,
    lattice::{
        halo::{HaloPlan, TileList},
        handle::Lattice,
    },
};

/// Runs `whole` with `near_edges` in its place on the tiles that need a halo. The launch contract
/// applies, and a reduction must be on one parity.
pub(super) unsafe fn run_with_halos(
    lattice: &Lattice,
    (split, plan): (&Split, &HaloPlan),
    storage: Storage,
    whole: &Call<StencilArgs>,
    near_edges: Option<Kernel<StencilArgs>>,
) -> Result<()> {
    let device = lattice.device();
    let all = whole.launch.grid;
    let members = whole.launch.args.members;
    let site_bytes = storage.half_spinor_bytes() * members as usize;
    let face_bytes = plan.faces.map(|pair| pair.map(|face| face.length as usize * site_bytes));
    lend(&lattice.scratch().faces, |buffers| {
        let mut exchange = Exchange::new(split, device, buffers, face_bytes)?;
        let halo = |base| Halo { base, members, faces: plan.faces };
        let mut args = whole.launch.args;
        args.hop.halo = halo(exchange.incoming());
        for parity in all.first_parity..all.first_parity + all.parities {
            let own = parity as usize;
            let other = 1 - own;
            let part = |kernel, tiles: &TileList| -> Result<_> {
                let grid = Grid { first_parity: parity, parities: 1, walk: tiles.walk(), ..all };
                Ok(Call::new(kernel, grid, args)?.in_blocks_of(whole.warps_per_block))
            };
            let interior = part(Some(whole.kernel), &plan.interior[own])?;
            let boundary = part(near_edges, &plan.boundary[own])?;
            let pack = PackArgs {
                input: args.hop.input,
                sites: plan.sent[other].start(),
                halo: halo(exchange.outgoing()),
                sign: args.hop.sign,
            };
            let senders =
                grid(plan.sites, Sites::from(Parity::BOTH[other]).batch(members as usize));
            // SAFETY: the launch contract; the buffers hold every face of every source.
            unsafe {
                Call::new(table::pack_halo(storage), senders, pack)?.run(device)?;
                exchange.run(|| interior.run(device))?;
                boundary.run(device)?;
            }
        }
        Ok(())
    })
}
