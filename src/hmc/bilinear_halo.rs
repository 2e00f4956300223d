//! The first pass of a fermion force on a split lattice: a parity at a time, each with the halos of
//! both its factors.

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
pub(super) struct SplitPass<'a> {
    pub(super) links: &'a LinkField,
    pub(super) plan: &'a HaloPlan,
    pub(super) args: BilinearArgs,
}

impl SplitPass<'_> {
    /// Queues the part of `whole` that lies on one parity.
    pub(super) unsafe fn run(&self, whole: Grid, parity: Parity) -> Result<()> {
        let own = Grid { first_parity: parity as u32, parities: 1, ..whole };
        let kernel = table::halo_bilinear_force(self.links.form());
        // SAFETY: the launch contract; both halos have arrived.
        unsafe {
            self.with_halo(self.args.x, 1.0, parity.opposite(), |x| {
                self.with_halo(self.args.y, -1.0, parity.opposite(), |y| {
                    let call = Call::new(kernel, own, BilinearArgs { x, y, ..self.args })?;
                    call.in_blocks_of(tuning::BILINEAR_WARPS).run(self.links.lattice().device())
                })
            })
        }
    }

    /// Fetches the neighbours' faces of one parity of `factor`, projected as for H if `sign` is 1 and
    /// as for its adjoint if it is -1, and lends them to `work`.
    unsafe fn with_halo(
        &self,
        factor: BilinearSide,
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
                input: [factor.even, factor.odd][parity as usize],
                sites: sent[parity as usize].start(),
                halo: Halo { base: outgoing, members, faces },
                sign: sign.into(),
            };
            let senders = grid(sites, Sites::from(parity).batch(members as usize));
            let call = Call::new(wilson::table::pack_halo(Storage::F64), senders, args)?;
            // SAFETY: the launch contract; the buffer holds every face of every source.
            unsafe { call.run(lattice.device()) }
        };
        let read = |base| work(BilinearSide { halo: Halo { base, members, faces }, ..factor });
        lattice.exchange_faces(bytes, BufferRetention::Kept, pack, read)
    }
}
