//! Stencils on a split lattice: projected spinors travel, and the tiles that touch an edge follow
//! them, in the queue of the halos. Meanwhile the main queue computes the interior. Those tiles hold
//! all the sites that the next stencil sends, so its halo need not wait for this interior.

use twisted_clover_kernels::{
    launch::{Grid, Kernel},
    layout::{halo::Halo, tiles::Tiles},
    smoother,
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
    comm::exchange::{Exchange, Writer},
    device::{launch::Call, queue::Queue},
    field::view::Space,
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
    pub(crate) writer: Writer,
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
        let Self { spinors, storage, parity, members, sign, writer } = *self;
        let site_bytes = storage.half_spinor_bytes() * members as usize;
        let bytes = plan.faces.map(|pair| pair.map(|face| face.length as usize * site_bytes));
        let pack = match storage {
            Storage::Half2 => smoother::table::smoother_pack_halo(),
            _ => table::pack_halo(storage),
        };
        let halo = |base| Halo { base, members, faces: plan.faces };
        lattice.exchange_faces(bytes, writer, |exchange| {
            let sites = plan.sent[parity as usize].start();
            let args = PackArgs { input: spinors, sites, halo: halo(exchange.outgoing()), sign };
            let senders = grid(plan.sites, Sites::from(parity).batch(members as usize));
            // SAFETY: the list has sites of the spinors, and the buffer every face of every member.
            unsafe { Call::new(pack, senders, args)?.run(exchange.queue()) }?;
            let arriving = halo(exchange.incoming());
            work(exchange, arriving)
        })
    }
}

/// The arguments of a kernel that reads its neighbours' spinors.
pub(super) trait StencilArguments: Copy {
    /// The spinors, how many there are in the batch, and the sign of their projection.
    fn input(&self) -> (Tiles, u32, Scalar);

    fn set_halo(&mut self, halo: Halo);
}

impl StencilArguments for StencilArgs {
    fn input(&self) -> (Tiles, u32, Scalar) {
        (self.hop.input, self.members, self.hop.sign)
    }

    fn set_halo(&mut self, halo: Halo) {
        self.hop.halo = halo;
    }
}

/// Queues work that needs nothing of a stencil. Under NCCL it follows the halo in its queue, and so hides
/// behind the interior. A sum there also precedes the next halo, which would wait for it in any queue.
pub(crate) type Meanwhile<'a> = &'a dyn Fn(Queue<'_>) -> Result<()>;

/// Runs `whole`, with `near_edges` in its place on any tiles that need a halo. The launch contract
/// applies, and a reduction or work `meanwhile` must be on one parity.
pub(super) unsafe fn run_stencil<Args: StencilArguments>(
    lattice: &Lattice,
    storage: Storage,
    writer: Writer,
    whole: &Call<Args>,
    near_edges: Option<Kernel<Args>>,
    meanwhile: Option<Meanwhile<'_>>,
) -> Result<()> {
    let meanwhile = meanwhile.unwrap_or(&|_| Ok(()));
    let Some(plan) = lattice.halo_plan() else {
        // SAFETY: the caller's promise.
        return unsafe { whole.run(lattice.device()) }
            .and_then(|()| meanwhile(lattice.device().into()));
    };
    let all = whole.launch.grid;
    let mut args = whole.launch.args;
    let (spinors, members, sign) = args.input();
    for parity in all.first_parity..all.first_parity + all.parities {
        let own = parity as usize;
        let input_parity = Parity::BOTH[own].opposite();
        let faces = SpinorFaces { spinors, storage, parity: input_parity, members, sign, writer };
        // SAFETY: the launch contract. The two launches write different tiles, and neither the input.
        unsafe {
            faces.exchange(lattice, plan, |exchange, halo| {
                args.set_halo(halo);
                let part = |kernel, tiles: &TileList| -> Result<_> {
                    let grid =
                        Grid { first_parity: parity, parities: 1, walk: tiles.walk(), ..all };
                    Ok(Call::new(kernel, grid, args)?.in_blocks_of(whole.warps_per_block))
                };
                let interior = part(Some(whole.kernel), &plan.interior[own])?;
                exchange.transfer_beside(|| interior.run(lattice.device()))?;
                let edges = part(near_edges, &plan.boundary[own])?;
                if exchange.waits_for_device() {
                    // A sum would hold the host up, so the device gets all its work first.
                    edges.run(exchange.queue())?;
                    meanwhile(lattice.device().into())?;
                } else {
                    meanwhile(exchange.queue())?;
                    edges.run(exchange.queue())?;
                }
                exchange.finish().map(drop)
            })
        }?;
    }
    Ok(())
}

/// Runs a kernel that writes fields of `space`, on one parity, and reads no neighbours. The halo of its
/// output can then leave before it has ended. The launch contract applies.
pub(crate) unsafe fn run_edges_first<Args: Copy>(
    space: Space<'_>,
    kernel: Option<Kernel<Args>>,
    args: Args,
) -> Result<Writer> {
    let (device, all) = (space.lattice.device(), space.grid());
    let Some(plan) = space.lattice.halo_plan() else {
        // SAFETY: the caller's promise.
        return unsafe { Call::new(kernel, all, args)?.run(device) }.map(|()| Writer::Any);
    };
    let parity = space.parity()? as usize;
    let part = |tiles: &TileList| Call::new(kernel, Grid { walk: tiles.walk(), ..all }, args);
    let [edges, interior] = [part(&plan.boundary[parity])?, part(&plan.interior[parity])?];
    let halos = Queue::for_halos(device);
    halos.wait_for_other()?;
    // SAFETY: the caller's promise. The two launches have different tiles.
    let queued = unsafe { edges.run(halos).and_then(|()| interior.run(device)) };
    Queue::main(device).wait_for_other().and(queued).map(|()| Writer::HaloQueue)
}
