//! The variants of the multigrid's kernels.

use super::{
    apply::{Adjoint, Apply, ApplyArgs, Eight, Four, Sixteen, SomeColumns, Twelve, Whole},
    combine::{Combine, CombineArgs},
    elimination::{CholeskyArgs, InverseCholesky, PivotArgs, Pivots},
    galerkin::{Galerkin, GalerkinArgs},
    mix::MixArgs,
    one_pass::{
        gather_scatter::{GatherScatter, GatherScatterArgs},
        slots::{SumSlots, SumSlotsArgs},
    },
    products::{ProductArgs, Products},
    reorder::{ReorderArgs, RowArgs, TwistedReorderArgs},
    select::SelectArgs,
    site_matrix::SiteMatrixArgs,
};
use crate::{
    launch::{InTeams, table::table},
    layout::{
        clover::{Compact, General},
        links::{ThreeRows, TwoRows},
        patches::{Int8, Int16},
    },
    variant::{Applied, CloverForm, LinkForm, PatchFormat, WarpSources},
};

table! {
    /// A matrix of patches times a batch of vectors.
    fn coarse_apply(format: PatchFormat, applied: Applied, sources: WarpSources) -> ApplyArgs {
        (Int16, Whole, Four | Eight | Twelve | Sixteen)
            | (Int8, Whole | SomeColumns | Adjoint, Four | Eight | Twelve | Sixteen)
            => <R, A, S> InTeams<Apply<R, A, S>>;
    }

    /// Both hops of a coarse Schur operator, from the links of the odd sites.
    fn coarse_gather_scatter() -> GatherScatterArgs {
        () => <> InTeams<GatherScatter>;
    }

    /// The even sites' part of that operator.
    fn coarse_sum_slots() -> SumSlotsArgs {
        () => <> InTeams<SumSlots>;
    }

    /// The matrices of sites, in 8 bits but for their diagonals.
    fn coarse_site_matrices() -> SiteMatrixArgs {
        () => fn site_matrix::round;
    }

    /// Sums of products of patches.
    fn coarse_products() -> ProductArgs {
        () => <> InTeams<Products>;
    }

    /// The rows of a basis, combined anew on each aggregate.
    fn coarse_combine() -> CombineArgs {
        () => <> InTeams<Combine>;
    }

    /// The inverse Cholesky factors of patches.
    fn coarse_cholesky() -> CholeskyArgs {
        () => <> InTeams<InverseCholesky>;
    }

    /// The pivots of a step of Gauss-Jordan inversion.
    fn coarse_pivots() -> PivotArgs {
        () => <> InTeams<Pivots>;
    }

    /// The first coarse operator.
    fn coarse_galerkin(links: LinkForm, clover: CloverForm) -> GalerkinArgs {
        (TwoRows | ThreeRows, Compact | General) => <L, C> InTeams<Galerkin<L, C>>;
    }

    /// Spinors into the order of blocks.
    fn coarse_to_blocks() -> ReorderArgs {
        () => fn reorder::to_blocks;
    }

    /// T times spinors, into the order of blocks.
    fn coarse_multiply_to_blocks(form: CloverForm) -> TwistedReorderArgs {
        (Compact | General) => fn reorder::multiply_to_blocks;
    }

    /// Spinors out of the order of blocks.
    fn coarse_from_blocks() -> ReorderArgs {
        () => fn reorder::from_blocks;
    }

    /// Vectors into the rows of a basis.
    fn coarse_to_rows() -> RowArgs {
        () => fn reorder::to_rows;
    }

    /// A matrix in flavour times doublets.
    fn coarse_mix() -> MixArgs {
        () => fn mix::mix;
    }

    /// Chosen segments or patches.
    fn coarse_select() -> SelectArgs {
        () => fn select::select;
    }
}
