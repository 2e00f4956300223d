//! The first stage of a fermion force on a split lattice: a parity at a time, each with the halos
//! of both X and Y.

use twisted_clover_kernels::{
    launch::Grid,
    layout::halo::Halo,
    md::{
        bilinear::{BilinearArgs, BilinearSide},
        table,
    },
    variant::Storage,
    wilson::{self, halo::PackArgs},
};

use crate::{
    base::{
        error::Result,
        geometry::grid,
        sites::{Parity, Sites},
    },
    device::{launch::Call, tuning},
    field::links::LinkField,
    lattice::{faces::BufferRetention, halo::HaloPlan},
};

/// The launch contract applies to its methods.
pub(super) struct SplitBilinears<'a> {
    pub(super) links: &'a LinkField,
    pub(super) plan: &'a HaloPlan,
    pub(super) args: BilinearArgs,
}

impl SplitBilinears<'_> {
    /// Queues the part of `whole` that lies on one parity.
    pub(super) unsafe fn run(&self, whole: Grid, parity: Parity) -> Result<()> {
        let own = Grid { first_parity: parity as u32, parities: 1, ..whole };
        let kernel = table::halo_bilinear_force(self.links.form());
        // SAFETY: the caller vouches for the arguments, and both halos have arrived.
        unsafe {
            self.with_halo(self.args.x, 1.0, parity.opposite(), |x| {
                self.with_halo(self.args.y, -1.0, parity.opposite(), |y| {
                    let call = Call::new(kernel, own, BilinearArgs { x, y, ..self.args })?;
                    call.in_blocks_of(tuning::BILINEAR_WARPS).run(self.links.lattice().device())
                })
            })
        }
    }

    /// Fetches the neighbours' faces of one parity of `side`, projected as for H if `sign` is 1 and
    /// as for its adjoint if it is -1, and lends them to `work`.
    unsafe fn with_halo(
        &self,
        side: BilinearSide,
        sign: f64,
        parity: Parity,
        work: impl FnOnce(BilinearSide) -> Result<()>,
    ) -> Result<()> {
        let lattice = self.links.lattice();
        let HaloPlan { faces, sites, ref sent, .. } = *self.plan;
        let members = self.args.terms;
        let site_bytes = Storage::F64.half_spinor_bytes() * members as usize;
        let bytes = faces.map(|pair| pair.map(|face| face.length as usize * site_bytes));
        let pack = |outgoing| {
            let args = PackArgs {
                input: [side.even, side.odd][parity as usize],
                sites: sent[parity as usize].start(),
                halo: Halo { base: outgoing, members, faces },
                sign: sign.into(),
            };
            let senders = grid(sites, Sites::from(parity).batch(members as usize));
            let call = Call::new(wilson::table::pack_halo(Storage::F64), senders, args)?;
            // SAFETY: the list has sites of `side`, and the buffer every face of every term.
            unsafe { call.run(lattice.device()) }
        };
        let read = |base| work(BilinearSide { halo: Halo { base, members, faces }, ..side });
        lattice.exchange_faces(bytes, BufferRetention::Kept, pack, read)
    }
}
