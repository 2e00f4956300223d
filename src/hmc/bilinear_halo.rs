//! The first stage of a fermion force on a split lattice: a parity at a time, each with the halos
//! of both X and Y.

use twisted_clover_kernels::{
    launch::Grid,
    md::{
        bilinear::{BilinearArgs, BilinearSide},
        table,
    },
    variant::Storage,
};

use crate::{
    base::{error::Result, sites::Parity},
    comm::exchange::Writer,
    device::{launch::Call, tuning},
    field::links::LinkField,
    lattice::halo::HaloPlan,
    operator::halo::SpinorFaces,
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
        let faces = SpinorFaces {
            spinors: [side.even, side.odd][parity as usize],
            storage: Storage::F64,
            parity,
            members: self.args.terms,
            sign: sign.into(),
            writer: Writer::Any,
        };
        // SAFETY: the caller vouches for `side`.
        unsafe {
            faces.exchange(self.links.lattice(), self.plan, |exchange, halo| {
                exchange.transfer()?;
                exchange.finish()?;
                work(BilinearSide { halo, ..side })
            })
        }
    }
}
