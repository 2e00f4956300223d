//! The variants of the site operators, the stencils and the kernels that read links.

use super::{
    block_operator::{Multiply, Pivoted, Solve, Stored},
    clover::CloverArgs,
    doublet::{DoubletArgs, DoubletSite, InLanePairs, SolveHermitian},
    doublet_stencil::{DoubletInverse, DoubletInverseHermitian, DoubletTwisted},
    flavour_stencil::{CgBackward, CgForward, Inverse, InversePlus, Plain, Twisted},
    gauge::{BuildClover, GaugeArgs},
    halo::{ListedArgs, PackArgs},
    hop::{Neighbours, Phased, Unphased},
    normal_stencil::{DoubletNormalBackward, DoubletNormalForward, NormalBackward, NormalForward},
    site_operator::{
        AllSources, AllSourcesByChirality, EachSource, EachSourceLoadingFirst, SiteArgs,
    },
    stencil::{FusedHop, StencilArgs},
};
use crate::{
    launch::{
        InGangs, Largest, Single, Sum, Wide,
        table::{halo_table, table},
    },
    layout::{
        caller::{CallerSpinors, SiteMajor},
        clover::{Compact, General, TiledClover},
        links::{ThreeRows, TwoRows},
        quda::{Quda, QudaArray},
        tiles::{Tiled, Tiles},
    },
    variant::{
        CloverForm, Epilogue, F16, F32, F64, Fixed16, LinkForm, Phases, SiteOp, Soft, Storage,
    },
};

/// A body whose first parameter is its numbers, for both sizes of gang in this format.
macro_rules! in_gangs {
    ($format:ident, $body:ident<$($parameter:ty),*>) => {
        InGangs<$body<Single<$format>, $($parameter),*>, $body<Wide<$format>, $($parameter),*>>
    };
}

type HopOfOne<V, In, F, Form, Then> = FusedHop<V, In, F, Form, Then, 1>;
type HopOfTwo<V, In, F, Form, Then> = FusedHop<V, In, F, Form, Then, 2>;

/// A stencil of a doublet whose flavours lie in neighbouring lanes.
type HopInLanes<V, In, F, Form, Then> =
    InLanePairs<HopOfOne<V, In, F, Form, Then>, HopOfTwo<V, In, F, Form, Then>>;

/// A site operator of a doublet whose flavours lie in neighbouring lanes.
type SiteInLanes<V, F, Form, Op> =
    InLanePairs<DoubletSite<V, F, Form, Op, 1>, DoubletSite<V, F, Form, Op, 2>>;

/// Lists the stencils once for the interior of a rank, and once for its edges, which share a grid.
///
/// Unphased variants exist where instructions set the speed, not memory. The `f32` ones are no
/// quicker, but give a single source the bits that it has in a pair.
macro_rules! stencils {
    ($table:ident, halo: $halo:literal, $singles:ident, $pairs:ident) => { $table! {
        /// The hopping term and what follows it. In `f64`, `CgForward` would not fit the registers.
        fn $singles(phases: Phases, storage: Storage, form: LinkForm, epilogue: Epilogue)
            -> StencilArgs
        {
            (Phased, F64 | F32 | Fixed16, TwoRows | ThreeRows, Plain | Twisted | Inverse | InversePlus | CgBackward)
            | (Phased, F32 | Fixed16, TwoRows | ThreeRows, CgForward)
            | (Phased, F32 | Fixed16, TwoRows, NormalForward | NormalBackward)
            | (Unphased, F32 | Fixed16, TwoRows, Inverse | InversePlus)
            | (Unphased, Fixed16, TwoRows, CgForward | CgBackward)
                => <P, F, Form, Then> in_gangs!(F, HopOfOne<Neighbours<$halo, P>, F, Form, Then>);
            (Phased, F64 | F32, TwoRows, DoubletTwisted | DoubletInverse | DoubletInverseHermitian)
            | (Phased, F64, ThreeRows, DoubletTwisted | DoubletInverse | DoubletInverseHermitian)
            | (Phased, F32, TwoRows, DoubletNormalForward | DoubletNormalBackward)
                => <P, F, Form, Then> in_gangs!(F, HopInLanes<Neighbours<$halo, P>, F, Form, Then>);
        }

        /// The same with two members to a thread. CG's own kernels gain under 2 % that way, and a
        /// doublet's Schur operator in `f32` loses 6 %.
        fn $pairs(phases: Phases, storage: Storage, form: LinkForm, epilogue: Epilogue)
            -> StencilArgs
        {
            (Phased | Unphased, F32 | Fixed16, TwoRows, Inverse | InversePlus)
            | (Phased | Unphased, Fixed16, TwoRows, DoubletTwisted | DoubletInverse | DoubletInverseHermitian)
            | (Phased | Unphased, Fixed16, TwoRows, DoubletNormalForward | DoubletNormalBackward)
                => <P, F, Form, Then> in_gangs!(F, HopOfTwo<Neighbours<$halo, P>, F, Form, Then>);
        }
    }};
}

stencils!(table, halo: false, stencil, stencil_pairs);
stencils!(halo_table, halo: true, halo_stencil, halo_stencil_pairs);

table! {
    /// A site operator on our fields.
    fn site(storage: Storage, form: CloverForm, op: SiteOp) -> SiteArgs<Tiles, Tiles> {
        (F64 | F32 | Fixed16 | F16 | Soft, Compact | General, Multiply | Pivoted | Stored)
        | (F64 | F32 | Soft, Compact | General, Solve)
        | (Fixed16 | F16, Compact, Solve)
            => <F, Form, Op> in_gangs!(F, EachSource<Tiled<F>, TiledClover<F, Form>, Op>);
        (Fixed16 | F16, General, Solve) => <F, Form, Op> EachSourceLoadingFirst<F, Form, Op>;
    }

    /// [`site`] with a loop over the batch, in 16 bits.
    fn site_batch(storage: Storage, form: CloverForm, op: SiteOp) -> SiteArgs<Tiles, Tiles> {
        (Fixed16 | F16, Compact | General, Multiply | Solve | Stored)
            => <F, Form, Op> in_gangs!(F, AllSources<F, Form, Op>);
    }

    /// [`site`] with a loop over the batch and a thread for each chirality.
    fn site_batch_by_chirality(storage: Storage, form: CloverForm, op: SiteOp)
        -> SiteArgs<Tiles, Tiles>
    {
        (F64 | F32, Compact | General, Multiply | Solve | Stored)
            => <R, Form, Op> in_gangs!(R, AllSourcesByChirality<Form, Op>);
    }

    /// A site operator on a caller's site-major spinors.
    fn site_on_caller(storage: Storage, form: CloverForm, op: SiteOp)
        -> SiteArgs<CallerSpinors, Tiles>
    {
        (F64 | F32, Compact | General, Multiply | Solve | Pivoted | Stored)
            => <R, Form, Op> in_gangs!(R, EachSource<SiteMajor<R>, TiledClover<R, Form>, Op>);
    }

    /// A site operator on QUDA's arrays.
    fn site_on_quda(storage: Storage, op: SiteOp) -> SiteArgs<QudaArray, QudaArray> {
        (F64 | F32 | Fixed16, Multiply | Stored)
            => <F, Op> in_gangs!(F, EachSource<Quda<F>, Quda<F>, Op>);
    }

    /// A site operator of a doublet. Both flavours in a thread are no quicker.
    fn doublet_site(storage: Storage, form: CloverForm, op: SiteOp) -> DoubletArgs {
        (F64 | F32 | Fixed16, Compact | General, Multiply | Solve | SolveHermitian | Pivoted)
            => <F, Form, Op> in_gangs!(F, SiteInLanes<F, Form, Op>);
    }

    /// Projects the spinors that other ranks need.
    fn pack_halo(storage: Storage) -> PackArgs {
        (F64 | F32 | Fixed16) => fn halo::pack;
    }

    /// Moves links to or from a message.
    fn move_listed() -> ListedArgs {
        () => fn halo::move_listed;
    }

    /// Whether a clover term needs the inverse with pivoting.
    fn survey_clover(arithmetic: Storage) -> CloverArgs {
        (F64 | F32) => fn clover::needs_pivoting -> Largest<1>;
    }

    /// A clover term's log-determinant, or its first singular site.
    fn pivoted_log_det(arithmetic: Storage) -> CloverArgs {
        (F64 | F32) => fn clover::log_det -> Sum<1>;
    }

    /// A clover term's stored inverse.
    fn pivoted_invert(storage: Storage) -> CloverArgs {
        (F64 | F32 | Fixed16 | F16) => fn clover::invert;
    }

    /// The clover term of a gauge field.
    fn build_clover(storage: Storage, form: LinkForm) -> GaugeArgs {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows) => <F, Form> BuildClover<F, Form>;
    }

    /// The plaquette of a gauge field.
    fn plaquette(storage: Storage, form: LinkForm) -> GaugeArgs {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows) => fn gauge::plaquette -> Sum<1>;
    }

    /// Whether links can be compressed, and whether they carry a boundary sign.
    fn survey_links(storage: Storage, form: LinkForm) -> GaugeArgs {
        (F64 | F32 | Fixed16, ThreeRows) => fn gauge::survey_links -> Largest<2>;
    }

    /// Takes the boundary sign off the last time links.
    fn negate_last_links(storage: Storage) -> GaugeArgs {
        (F64 | F32) => fn gauge::negate_last_links;
    }
}
