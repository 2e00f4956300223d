//! Launching a stencil: its variant and its grid.

use twisted_clover_kernels::{
    launch::Kernel,
    variant::{CloverForm, Epilogue, LinkForm, Phases, Storage},
    wilson::{stencil::StencilArgs, table},
};

use super::halo::run_with_halos;
use crate::{
    base::error::{Error, Result},
    device::{launch::Call, tuning},
    field::view::Space,
    lattice::reduction::Sums,
    operator::terms::DiracTerms,
};

/// Queues work that needs nothing of a stencil. It follows the interior, and so hides behind the edges.
pub(crate) type Meanwhile<'a> = &'a dyn Fn() -> Result<()>;

/// A stencil whose fields have been checked against `space`, that of its output's spinors.
/// They stay borrowed for `'a`.
pub(super) struct PendingStencil<'a> {
    pub(super) terms: &'a DiracTerms,
    pub(super) space: Space<'a>,
    pub(super) args: StencilArgs,
    pub(super) meanwhile: Option<Meanwhile<'a>>,
}

/// The variants of a stencil for the interior of a rank and for its edges, which share a grid.
#[derive(Clone, Copy)]
struct Variant {
    interior: Kernel<StencilArgs>,
    near_edges: Option<Kernel<StencilArgs>>,
    /// How many sources a thread takes.
    group: usize,
}

impl Variant {
    /// The quickest that serves these terms and this many spinors.
    fn of(terms: &DiracTerms, epilogue: Epilogue, spinors: usize) -> Option<Self> {
        type Table = fn(Phases, Storage, LinkForm, Epilogue) -> Option<Kernel<StencilArgs>>;

        let (storage, form) = (terms.links.storage(), terms.links.form());
        let in_tables = |interior: Table, near_edges: Table, group| {
            let with = |phases| {
                let near_edges = near_edges(phases, storage, form, epilogue);
                Some(Self {
                    interior: interior(phases, storage, form, epilogue)?,
                    near_edges,
                    group,
                })
            };
            with(Phases::Unphased).filter(|_| terms.boundary.is_real()).or(with(Phases::Phased))
        };
        in_tables(table::stencil_pairs, table::halo_stencil_pairs, 2)
            .filter(|_| tuning::pairs_pay(spinors))
            .or_else(|| in_tables(table::stencil, table::halo_stencil, 1))
    }
}

/// Whether a kernel does this after the hop of these terms.
pub(super) fn has_stencil(terms: &DiracTerms, epilogue: Epilogue) -> bool {
    terms.clover.form() == CloverForm::Compact
        && Variant::of(terms, epilogue, terms.flavours()).is_some()
}

impl PendingStencil<'_> {
    /// Queues it. An epilogue that reduces has `sums` collect its values.
    pub(super) fn launch(self, epilogue: Epilogue, sums: Option<&mut Sums>) -> Result<()> {
        let Space { lattice, storage, shape, .. } = self.space;
        let Variant { interior, near_edges, group } =
            Variant::of(self.terms, epilogue, shape.sources)
                .ok_or(Error::Unsupported("this combination of precisions"))?;
        let mut grid = self.space.batch(shape.sources.div_ceil(group)).grid();
        let bytes_per_site = storage.spinor_bytes() * shape.sources * shape.sites.parities().len();
        grid.walk = tuning::stencil_walk(lattice.geometry(), bytes_per_site);
        let warps = tuning::stencil_warps(storage, epilogue, shape.sources, group);
        let call = Call::new(Some(interior), grid, self.args)?.in_blocks_of(warps);
        let Some(sums) = sums else { return self.run(near_edges, &call) };
        self.run(near_edges, &sums.collect(call, lattice.summing())?)?;
        if self.terms.flavours() > group {
            sums.join_pairs();
        }
        Ok(())
    }

    fn run(&self, near_edges: Option<Kernel<StencilArgs>>, call: &Call<StencilArgs>) -> Result<()> {
        let Space { lattice, storage, .. } = self.space;
        let meanwhile = self.meanwhile.unwrap_or(&|| Ok(()));
        // SAFETY: the fields cover the grid, and the input is not written.
        unsafe {
            match lattice.halo_plan() {
                Some(plan) => run_with_halos(lattice, plan, storage, call, near_edges, meanwhile),
                None => call.run(lattice.device()).and_then(|()| meanwhile()),
            }
        }
    }
}
