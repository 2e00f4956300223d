//! The variants of the multigrid's kernels.

use super::{
    apply::{Apply, ApplyArgs, GROUP},
    elimination::{CholeskyArgs, InverseCholesky, PivotArgs, Pivots},
    galerkin::{Galerkin, GalerkinArgs},
    products::{ProductArgs, Products},
    reorder::{ReorderArgs, RowArgs},
    select::SelectArgs,
};
use crate::{
    launch::{InTeams, table::table},
    layout::{
        clover::{Compact, General},
        links::{ThreeRows, TwoRows},
        patches::{Int8, Int16},
    },
    variant::{CloverForm, LinkForm, PatchFormat},
};

table! {
    /// A matrix of patches times one vector.
    fn coarse_apply(format: PatchFormat) -> ApplyArgs {
        (Int16 | Int8) => <R> InTeams<Apply<R, 1>>;
    }

    /// A matrix of patches times a batch of vectors.
    fn coarse_apply_batch(format: PatchFormat) -> ApplyArgs {
        (Int16 | Int8) => <R> InTeams<Apply<R, GROUP>>;
    }

    /// [`coarse_apply`] with some of the terms: a rank's own, or those of its ghost sites.
    fn coarse_apply_terms(format: PatchFormat) -> ApplyArgs {
        (Int8) => <R> InTeams<Apply<R, 1, true>>;
    }

    /// [`coarse_apply_batch`] with some of the terms.
    fn coarse_apply_terms_batch(format: PatchFormat) -> ApplyArgs {
        (Int8) => <R> InTeams<Apply<R, GROUP, true>>;
    }

    /// Sums of products of patches.
    fn coarse_products() -> ProductArgs {
        () => <> InTeams<Products>;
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

    /// Spinors out of the order of blocks.
    fn coarse_from_blocks() -> ReorderArgs {
        () => fn reorder::from_blocks;
    }

    /// Vectors into the rows of a basis.
    fn coarse_to_rows() -> RowArgs {
        () => fn reorder::to_rows;
    }

    /// Chosen segments or patches.
    fn coarse_select() -> SelectArgs {
        () => fn select::select;
    }
}
