//! Launching a stencil: its variant and its grid.

use twisted_clover_kernels::{
    launch::Kernel,
    variant::Epilogue,
    wilson::{stencil::StencilArgs, table},
};

#[cfg(feature = "mpi")]
use super::halo::run_with_halos;
use crate::{
    base::error::Result,
    device::{launch::Call, tuning},
    field::view::Space,
    lattice::reduction::Sums,
    operator::terms::DiracTerms,
};

/// A stencil whose fields have been checked against `space`, that of its output's spinors.
/// They stay borrowed for `'a`.
pub(super) struct PendingStencil<'a> {
    pub(super) terms: &'a DiracTerms,
    pub(super) space: Space<'a>,
    pub(super) args: StencilArgs,
}

impl PendingStencil<'_> {
    /// The quickest variant that serves, and how many sources a thread of it takes.
    fn kernel(&self, epilogue: Epilogue) -> (Option<Kernel<StencilArgs>>, usize) {
        let Space { lattice, storage, shape, .. } = self.space;
        let form = self.terms.links.form();
        let is_unphased = self.terms.boundary.is_real();
        let pairs = table::stencil_pairs_unphased(storage, form, epilogue)
            .filter(|_| is_unphased)
            .or(table::stencil_pairs(storage, form, epilogue));
        // The kernels for the edges of a split lattice share the grid, and take single sources.
        if pairs.is_some() && tuning::pairs_pay(shape.sources) && !lattice.ranks().is_split() {
            return (pairs, 2);
        }
        let single = table::stencil_unphased(storage, form, epilogue)
            .filter(|_| is_unphased)
            .or(table::stencil(storage, form, epilogue));
        (single, 1)
    }

    /// Queues it. An epilogue that reduces leaves its values in `sums`.
    pub(super) fn launch(self, epilogue: Epilogue, sums: Option<&mut Sums>) -> Result<()> {
        let Space { lattice, storage, shape, .. } = self.space;
        let (kernel, group) = self.kernel(epilogue);
        let mut grid = self.space.batch(shape.sources.div_ceil(group)).grid();
        let bytes_per_site = storage.spinor_bytes() * shape.sources * shape.sites.parities().len();
        grid.walk = tuning::stencil_walk(lattice.geometry(), bytes_per_site);
        let warps = tuning::stencil_warps(storage, epilogue, shape.sources, group);
        let call = Call::new(kernel, grid, self.args)?.in_blocks_of(warps);
        let Some(sums) = sums else { return self.run(epilogue, &call) };
        self.run(epilogue, &sums.collect(call, lattice.summing())?)?;
        if self.terms.flavours() > group {
            sums.join_pairs();
        }
        sums.finish_on_device(lattice.summing())
    }

    #[cfg_attr(not(feature = "mpi"), expect(unused_variables))]
    fn run(&self, epilogue: Epilogue, call: &Call<StencilArgs>) -> Result<()> {
        let Space { lattice, storage, .. } = self.space;
        #[cfg(feature = "mpi")]
        if let Some(halos) = lattice.halos() {
            let near_edges = table::halo_stencil(storage, self.terms.links.form(), epilogue);
            // SAFETY: as below.
            return unsafe { run_with_halos(lattice, halos, storage, call, near_edges) };
        }
        // SAFETY: the fields cover the grid, and the input is not written.
        unsafe { call.run(lattice.device()) }
    }
}
