//! Stencils on a split lattice: projected spinors travel, and the tiles that touch an edge follow
//! them, in the queue of the halos. Meanwhile the main queue computes the interior.

use twisted_clover_kernels::{
    launch::{Grid, Kernel},
    layout::{halo::Halo, tiles::Tiles},
    variant::Storage,
    wilson::{halo::PackArgs, stencil::StencilArgs, table},
};
use twisted_clover_site::Scalar;

use crate::{
    base::{
        error::Result,
        geometry::grid,
        sites::{Parity, Sites},
    },
    comm::exchange::Exchange,
    device::launch::Call,
    lattice::{
        halo::{HaloPlan, TileList},
        handle::Lattice,
    },
};

/// One parity of a batch of spinors, whose faces the neighbouring ranks need.
pub(crate) struct SpinorFaces {
    pub(crate) spinors: Tiles,
    pub(crate) storage: Storage,
    pub(crate) parity: Parity,
    pub(crate) members: u32,
    /// 1 to project them as for H, -1 as for its adjoint.
    pub(crate) sign: Scalar,
}

impl SpinorFaces {
    /// Starts an exchange, queues the packing, and gives `work` the halo that is to arrive. The
    /// launch contract applies to the spinors.
    pub(crate) unsafe fn exchange(
        &self,
        lattice: &Lattice,
        plan: &HaloPlan,
        work: impl FnOnce(Exchange<'_>, Halo) -> Result<()>,
    ) -> Result<()> {
        let Self { spinors, storage, parity, members, sign } = *self;
        let site_bytes = storage.half_spinor_bytes() * members as usize;
        let bytes = plan.faces.map(|pair| pair.map(|face| face.length as usize * site_bytes));
        let halo = |base| Halo { base, members, faces: plan.faces };
        lattice.exchange_faces(bytes, |exchange| {
            let sites = plan.sent[parity as usize].start();
            let args = PackArgs { input: spinors, sites, halo: halo(exchange.outgoing()), sign };
            let senders = grid(plan.sites, Sites::from(parity).batch(members as usize));
            // SAFETY: the list has sites of the spinors, and the buffer every face of every member.
            unsafe { Call::new(table::pack_halo(storage), senders, args)?.run(exchange.queue()) }?;
            let arriving = halo(exchange.incoming());
            work(exchange, arriving)
        })
    }
}

/// Runs `whole` with `near_edges` in its place on the tiles that need a halo. The launch contract
/// applies, and a reduction or work `meanwhile` must be on one parity.
pub(super) unsafe fn run_with_halos(
    lattice: &Lattice,
    plan: &HaloPlan,
    storage: Storage,
    whole: &Call<StencilArgs>,
    near_edges: Option<Kernel<StencilArgs>>,
    meanwhile: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let all = whole.launch.grid;
    let mut args = whole.launch.args;
    for parity in all.first_parity..all.first_parity + all.parities {
        let own = parity as usize;
        let faces = SpinorFaces {
            spinors: args.hop.input,
            storage,
            parity: Parity::BOTH[own].opposite(),
            members: args.members,
            sign: args.hop.sign,
        };
        // SAFETY: the launch contract. The two launches write different tiles, and neither the input.
        unsafe {
            faces.exchange(lattice, plan, |exchange, halo| {
                args.hop.halo = halo;
                let part = |kernel, tiles: &TileList| -> Result<_> {
                    let grid =
                        Grid { first_parity: parity, parities: 1, walk: tiles.walk(), ..all };
                    Ok(Call::new(kernel, grid, args)?.in_blocks_of(whole.warps_per_block))
                };
                part(Some(whole.kernel), &plan.interior[own])?.run(lattice.device())?;
                exchange.transfer()?;
                part(near_edges, &plan.boundary[own])?.run(exchange.queue())?;
                meanwhile()?;
                exchange.finish().map(drop)
            })
        }?;
    }
    Ok(())
}
