//! Launching the first pass of a fermion force.

use twisted_clover_kernels::{
    launch::Grid,
    layout::halo::Halo,
    md::{
        bilinear::{BilinearArgs, BilinearSide},
        table,
    },
};

#[cfg(feature = "mpi")]
use crate::hmc::bilinear_halo::SplitPass;
use crate::{
    base::{error::Result, sites::Parity},
    device::{launch::Call, tuning},
    field::{
        links::{DIRECTIONS, LinkField},
        view::{Space, View},
    },
};

/// Spinors on all sites, whose parities may lie in two fields.
#[derive(Clone, Copy)]
pub(crate) struct Whole<'a>(pub(crate) [View<'a>; 2]);

impl Whole<'_> {
    /// For the kernel, if these spinors, the caller's `argument`, are of the `expected` space.
    pub(super) fn factor_in(
        self,
        argument: &'static str,
        expected: Space<'_>,
    ) -> Result<BilinearSide> {
        let [first, second] = self.0;
        let is_even_first = first.space().parity()? == Parity::Even;
        let [even, odd] = if is_even_first { [first, second] } else { [second, first] };
        Ok(BilinearSide {
            even: even.tiles_in(argument, expected.on(Parity::Even))?,
            odd: odd.tiles_in(argument, expected.on(Parity::Odd))?,
            halo: Halo::NONE,
        })
    }
}

/// Queues the pass. The launch contract applies.
pub(super) unsafe fn run(links: &LinkField, args: BilinearArgs) -> Result<()> {
    let lattice = links.lattice();
    let walk = tuning::bilinear_walk(lattice.geometry(), args.terms as usize);
    let grid = Grid { walk, ..lattice.grid(DIRECTIONS) };
    #[cfg(feature = "mpi")]
    if let Some((_, plan)) = lattice.halos() {
        let pass = SplitPass { links, plan, args };
        // SAFETY: the launch contract.
        return Parity::BOTH.into_iter().try_for_each(|parity| unsafe { pass.run(grid, parity) });
    }
    let call = Call::new(table::bilinear_force(links.form()), grid, args)?;
    // SAFETY: the launch contract.
    unsafe { call.in_blocks_of(tuning::BILINEAR_WARPS).run(lattice.device()) }
}
