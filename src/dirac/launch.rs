//! Launching a stencil: its arguments, its variant and its grid.

use std::array;

use twisted_clover_kernels::{
    body::{
        hop::{HopArgs, Weight},
        stencil::StencilArgs,
    },
    launch::Kernel,
    layout::{halo::Halo, tiles::Tiles},
    table,
    variant::Epilogue,
};

use super::Stencil;
use crate::{Complex, Result, field::View, launch::Call, reduction::Sums, tuning};

impl Stencil<'_> {
    pub(super) fn args(self, weight: f64, input: View<'_>, output: View<'_>) -> StencilArgs {
        debug_assert!(input.shape == output.shape.sites.opposite().batch(output.shape.sources));
        debug_assert!(
            input.storage == output.storage && input.storage == self.terms.links.storage()
        );
        StencilArgs {
            hop: HopArgs {
                links: self.terms.links.links(),
                input: input.tiles,
                halo: Halo::NONE,
                weights: self.weights(weight),
                sign: self.sign.into(),
            },
            x: Tiles::NONE,
            output: output.tiles,
            extra: Tiles::NONE,
            clover: self.terms.clover.tiles(),
            sources: output.shape.sources as u32,
            a: self.a.into(),
            scales: [1.0.into(); 2],
            cg: self.cg,
        }
    }

    fn weights(self, weight: f64) -> [[Weight; 2]; 4] {
        let (lattice, boundary) = (self.terms.lattice(), &self.terms.boundary);
        let weighted = |phase: Complex<f64>| {
            Complex::new((weight * phase.re).into(), (weight * phase.im).into())
        };
        array::from_fn(|direction| {
            let [first, last] = lattice.has_ends(direction);
            let [bulk, leaving] =
                [false, true].map(|leaves| boundary.phase(lattice, direction, leaves));
            let across = |is_end: bool| if is_end { leaving } else { bulk };
            [
                Weight { bulk: weighted(bulk.conj()), edge: weighted(across(first).conj()) },
                Weight { bulk: weighted(bulk), edge: weighted(across(last)) },
            ]
        })
    }

    /// The quickest variant that serves, and how many sources a thread of it takes.
    fn kernel(self, epilogue: Epilogue, output: View<'_>) -> (Option<Kernel<StencilArgs>>, usize) {
        let (storage, form) = (output.storage, self.terms.links.form());
        let is_unphased = self.terms.boundary.is_real();
        let pairs = table::stencil_pairs_unphased(storage, form, epilogue)
            .filter(|_| is_unphased)
            .or(table::stencil_pairs(storage, form, epilogue));
        // The kernels for the edges of a split lattice share the grid, and take single sources.
        if pairs.is_some()
            && tuning::pairs_pay(output.shape.sources)
            && !output.lattice.ranks().is_split()
        {
            return (pairs, 2);
        }
        let single = table::stencil_unphased(storage, form, epilogue)
            .filter(|_| is_unphased)
            .or(table::stencil(storage, form, epilogue))
            .or(table::stencil_32(storage, form, epilogue));
        (single, 1)
    }

    pub(super) fn launch(
        self,
        epilogue: Epilogue,
        args: StencilArgs,
        output: View<'_>,
        sums: Option<&mut Sums>,
    ) -> Result<()> {
        let (lattice, storage, shape) = (self.terms.lattice(), output.storage, output.shape);
        let (kernel, group) = self.kernel(epilogue, output);
        let mut grid = lattice.grid(shape.sites.batch(shape.sources.div_ceil(group)));
        let bytes_per_site = storage.spinor_bytes() * shape.sources * shape.sites.parities().len();
        grid.walk = tuning::stencil_walk(lattice.geometry(), bytes_per_site);
        let warps = tuning::stencil_warps(storage, epilogue, shape.sources, group);
        let mut call = Call::new(kernel, grid, args)?.in_blocks_of(warps);
        if let Some(sums) = sums {
            call = sums.collect(call, lattice)?;
        }
        #[cfg(feature = "mpi")]
        if let Some(split) = lattice.ranks().with_halos() {
            let form = self.terms.links.form();
            let kernel = table::halo_stencil(storage, form, epilogue)
                .or(table::halo_stencil_32(storage, form, epilogue));
            // SAFETY: as below.
            return unsafe { split.run_stencil(lattice, storage, &call, kernel) };
        }
        // SAFETY: the fields cover the grid, and the input is not written.
        unsafe { call.run(lattice.device()) }
    }
}
