//! Every variant of every kernel, and how the host finds one.
//!
//! A variant is chosen by the enums of [`crate::variant`]. Each enum value is also the name of the
//! type that the body is instantiated with, and the entry's name joins those names.

#[cfg(feature = "halo")]
use crate::body::{
    halo::{ListedArgs, MoveListed, Pack, PackArgs},
    hop::Remote,
};
use crate::{
    body::{
        cg::{Advance, Overlaps, Update, UpdateArgs},
        clover::{CloverArgs, Invert, LogDet, NeedsPivoting},
        gauge::{BuildClover, GaugeArgs, NegateLastLinks, Plaquette, SurveyLinks},
        hop::{Local, Unphased},
        probe::{CoordinatesBy, Hardware, Magic},
        site_operator::{
            AllSources, AllSourcesByChirality, EachSource, EachSourceLoadingFirst, Multiply,
            Pivoted, SiteArgs, Solve, Stored,
        },
        stencil::{
            CgBackward, CgForward, Inverse, InversePlus, Plain, Stencil, StencilArgs, Twisted,
        },
        transfer::{Transfer, TransferArgs},
        vector::{Combine, CombineArgs, Inner, MeasureArgs, Norm, Peak},
    },
    geometry::Geometry,
    launch::{Kernel, kernel},
    layout::{
        caller::{CallerLinks, CallerSpinors, LinkMajor, SiteMajor},
        caller_clover::{CallerClover, PackedClover},
        clover::{Compact, General, TiledClover},
        links::{Compressing, Links, ThreeRows, TiledLinks, TwoRows},
        quda::{Quda, QudaArray},
        random::{Random, RandomArray},
        tiles::{Layered, Layers, Tiled, Tiles},
    },
    variant::{CloverForm, Epilogue, F16, F32, F64, Fixed16, LinkForm, SiteOp, Soft, Storage},
};

/// Matches each value against its listed variants, and gives the kernel for the body with those
/// types; `None` for a combination that is not listed.
macro_rules! variants {
    ($name:ident, $body:ident, $($value:ident: $kind:ident $listed:tt),*) => {
        variants!(@choose $name $body [] [$($value $kind $listed)*])
    };
    (@choose $name:ident $body:ident [$($chosen:ident)*] []) => {
        Some(kernel!(concat!(stringify!($name) $(, "_", stringify!($chosen))*), $body<$($chosen),*>))
    };
    (@choose $name:ident $body:ident $chosen:tt [$value:ident $kind:ident $listed:tt $($rest:tt)*]) => {
        variants!(@match $name $body $chosen $value $kind $listed [$($rest)*])
    };
    (@match $name:ident $body:ident $chosen:tt $value:ident $kind:ident [$($variant:ident)|*] $rest:tt) => {
        match $value {
            $($kind::$variant => variants!(@append $name $body $chosen $variant $rest),)*
            #[allow(unreachable_patterns)]
            _ => None,
        }
    };
    (@append $name:ident $body:ident [$($chosen:ident)*] $variant:ident $rest:tt) => {
        variants!(@choose $name $body [$($chosen)* $variant] $rest)
    };
}

/// Defines the function that finds the variants of one body.
macro_rules! family {
    ($(
        $(#[$doc:meta])*
        fn $function:ident($($value:ident: $kind:ident $listed:tt),*) -> $args:ty
            = <$($parameter:ident),*> $body:ty;
    )*) => {$(
        $(#[$doc])*
        pub fn $function($($value: $kind),*) -> Option<Kernel<$args>> {
            type Variant<$($parameter),*> = $body;
            variants!($function, Variant, $($value: $kind $listed),*)
        }
    )*};
}

family! {
    /// A site operator on our fields.
    fn site(
        storage: Storage[F64 | F32 | Fixed16 | F16 | Soft],
        form: CloverForm[Compact | General],
        op: SiteOp[Multiply | Solve | Pivoted | Stored]
    ) -> SiteArgs<Tiles, Tiles>
        = <F, Form, Op> EachSource<Tiled<F>, TiledClover<F, Form>, Op>;

    /// The same with all loads first, where that is quicker.
    fn site_loading_first(storage: Storage[Fixed16 | F16], form: CloverForm[General], op: SiteOp[Solve])
        -> SiteArgs<Tiles, Tiles> = <F, Form, Op> EachSourceLoadingFirst<F, Form, Op>;

    /// [`site`] with a loop over the batch, in 16 bits.
    fn site_batch(
        storage: Storage[Fixed16 | F16],
        form: CloverForm[Compact | General],
        op: SiteOp[Multiply | Solve | Stored]
    ) -> SiteArgs<Tiles, Tiles> = <F, Form, Op> AllSources<F, Form, Op>;

    /// The same with a loop over the batch and a thread for each chirality.
    fn site_batch_by_chirality(
        storage: Storage[F64 | F32],
        form: CloverForm[Compact | General],
        op: SiteOp[Multiply | Solve | Stored]
    ) -> SiteArgs<Tiles, Tiles> = <R, Form, Op> AllSourcesByChirality<R, Form, Op>;

    /// A site operator on a caller's site-major spinors.
    fn site_on_caller(
        storage: Storage[F64 | F32],
        form: CloverForm[Compact | General],
        op: SiteOp[Multiply | Solve | Pivoted | Stored]
    ) -> SiteArgs<CallerSpinors, Tiles>
        = <R, Form, Op> EachSource<SiteMajor<R>, TiledClover<R, Form>, Op>;

    /// A site operator on QUDA's arrays.
    fn site_on_quda(storage: Storage[F64 | F32 | Fixed16], op: SiteOp[Multiply | Stored])
        -> SiteArgs<QudaArray, QudaArray> = <F, Op> EachSource<Quda<F>, Quda<F>, Op>;

    /// The hopping term and what follows it.
    fn stencil(
        storage: Storage[F64 | F32 | Fixed16],
        form: LinkForm[TwoRows | ThreeRows],
        epilogue: Epilogue[Plain | Twisted | Inverse | InversePlus | CgBackward]
    ) -> StencilArgs = <F, Form, Then> Stencil<Local, F, Form, Then>;

    /// The one that does not fit the registers in `f64`.
    fn stencil_32(
        storage: Storage[F32 | Fixed16],
        form: LinkForm[TwoRows | ThreeRows],
        epilogue: Epilogue[CgForward]
    ) -> StencilArgs = <F, Form, Then> Stencil<Local, F, Form, Then>;

    /// Those that instructions limit, for boundaries that need only signs.
    fn stencil_unphased(
        storage: Storage[F32 | Fixed16],
        form: LinkForm[TwoRows],
        epilogue: Epilogue[Inverse | InversePlus | CgForward | CgBackward]
    ) -> StencilArgs = <F, Form, Then> Stencil<Unphased, F, Form, Then>;

    /// Two sources to a thread. CG's own kernels gain under 2 % that way.
    fn stencil_pairs(
        storage: Storage[F32 | Fixed16],
        form: LinkForm[TwoRows],
        epilogue: Epilogue[Inverse | InversePlus]
    ) -> StencilArgs = <F, Form, Then> Stencil<Local, F, Form, Then, 2>;

    /// The same for boundaries that need only signs.
    fn stencil_pairs_unphased(
        storage: Storage[F32 | Fixed16],
        form: LinkForm[TwoRows],
        epilogue: Epilogue[Inverse | InversePlus]
    ) -> StencilArgs = <F, Form, Then> Stencil<Unphased, F, Form, Then, 2>;

    /// [`stencil`] on sites whose neighbours may be on another rank.
    #[cfg(feature = "halo")]
    fn halo_stencil(
        storage: Storage[F64 | F32 | Fixed16],
        form: LinkForm[TwoRows | ThreeRows],
        epilogue: Epilogue[Plain | Twisted | Inverse | InversePlus | CgBackward]
    ) -> StencilArgs = <F, Form, Then> Stencil<Remote, F, Form, Then>;

    /// [`stencil_32`] on such sites.
    #[cfg(feature = "halo")]
    fn halo_stencil_32(
        storage: Storage[F32 | Fixed16],
        form: LinkForm[TwoRows | ThreeRows],
        epilogue: Epilogue[CgForward]
    ) -> StencilArgs = <F, Form, Then> Stencil<Remote, F, Form, Then>;

    /// Projects the spinors that other ranks need.
    #[cfg(feature = "halo")]
    fn pack_halo(storage: Storage[F64 | F32 | Fixed16]) -> PackArgs = <F> Pack<F>;

    /// Moves links to or from a message.
    #[cfg(feature = "halo")]
    fn move_listed() -> ListedArgs = <> MoveListed;

    /// The overlaps of CG's residual with its low modes.
    fn cg_overlaps(storage: Storage[F32 | Fixed16]) -> UpdateArgs = <F> Overlaps<F>;

    /// CG's scalars at the end of an iteration.
    fn cg_advance() -> UpdateArgs = <> Advance;

    /// CG's solution and search direction.
    fn cg_update(storage: Storage[F64 | F32 | Fixed16]) -> UpdateArgs = <F> Update<F>;

    /// A linear combination of spinor fields.
    fn combine(x: Storage[F64 | F32 | Fixed16 | F16], y: Storage[F64 | F32 | Fixed16 | F16])
        -> CombineArgs = <X, Y> Combine<X, Y>;

    /// The squared norm of a spinor field.
    fn norm(storage: Storage[F64 | F32 | Fixed16 | F16]) -> MeasureArgs = <F> Norm<F>;

    /// The inner product of two.
    fn inner(storage: Storage[F64 | F32 | Fixed16 | F16]) -> MeasureArgs = <F> Inner<F>;

    /// The largest number in one.
    fn peak(storage: Storage[F64]) -> MeasureArgs = <F> Peak<F>;

    /// Whether a clover term needs the careful inverse.
    fn survey_clover(storage: Storage[F64 | F32 | Fixed16 | F16], form: CloverForm[Compact | General])
        -> CloverArgs = <F, Form> NeedsPivoting<F, Form>;

    /// Its log-determinant, or its first singular site.
    fn pivoted_log_det(storage: Storage[F64 | F32 | Fixed16 | F16], form: CloverForm[Compact | General])
        -> CloverArgs = <F, Form> LogDet<F, Form>;

    /// Its stored inverse.
    fn pivoted_invert(storage: Storage[F64 | F32 | Fixed16 | F16], form: CloverForm[Compact | General])
        -> CloverArgs = <F, Form> Invert<F, Form>;

    /// The clover term of a gauge field.
    fn build_clover(storage: Storage[F64 | F32 | Fixed16], form: LinkForm[TwoRows | ThreeRows])
        -> GaugeArgs = <F, Form> BuildClover<F, Form>;

    /// Its plaquette.
    fn plaquette(storage: Storage[F64 | F32 | Fixed16], form: LinkForm[TwoRows | ThreeRows])
        -> GaugeArgs = <F, Form> Plaquette<F, Form>;

    /// Whether its links can be compressed, and whether they carry a boundary sign.
    fn survey_links(storage: Storage[F64 | F32 | Fixed16], form: LinkForm[ThreeRows])
        -> GaugeArgs = <F, Form> SurveyLinks<F, Form>;

    /// Takes that sign off.
    fn negate_last_links(storage: Storage[F64 | F32]) -> GaugeArgs = <R> NegateLastLinks<R>;

    /// The sum of the coordinates of sites, by magic division.
    fn coordinates() -> Geometry = <> CoordinatesBy<Magic>;

    /// The same by the hardware's division, for comparison.
    fn coordinates_baseline() -> Geometry = <> CoordinatesBy<Hardware>;

    /// Spinors from a caller.
    fn import_spinors(caller: Storage[F64 | F32], to: Storage[F64 | F32 | Fixed16 | F16])
        -> TransferArgs<CallerSpinors, Tiles> = <R, F> Transfer<SiteMajor<R>, Tiled<F>, 12>;

    /// Spinors to a caller.
    fn export_spinors(from: Storage[F64 | F32 | Fixed16 | F16], caller: Storage[F64 | F32])
        -> TransferArgs<Tiles, CallerSpinors> = <F, R> Transfer<Tiled<F>, SiteMajor<R>, 12>;

    /// Seeded spinors.
    fn random_spinors(to: Storage[F64 | F32 | Fixed16 | F16])
        -> TransferArgs<RandomArray, Tiles> = <F> Transfer<Random, Tiled<F>, 12>;

    /// Links from a caller.
    fn import_links(caller: Storage[F64 | F32], to: Storage[F64 | F32])
        -> TransferArgs<CallerLinks, Links> = <R, F> Transfer<LinkMajor<R>, TiledLinks<F, ThreeRows>, 9>;

    /// The same straight into two rows, with a fault if a link needs three.
    fn import_compressed_links(caller: Storage[F64 | F32], to: Storage[F64 | F32 | Fixed16])
        -> TransferArgs<CallerLinks, Links> = <R, F> Transfer<LinkMajor<R>, Compressing<F>, 9>;

    /// Links to a caller.
    fn export_links(
        from: Storage[F64 | F32 | Fixed16],
        form: LinkForm[TwoRows | ThreeRows],
        caller: Storage[F64 | F32]
    ) -> TransferArgs<Links, CallerLinks> = <F, Form, R> Transfer<TiledLinks<F, Form>, LinkMajor<R>, 9>;

    /// Seeded links.
    fn random_links(to: Storage[F64 | F32])
        -> TransferArgs<RandomArray, Links> = <F> Transfer<Random, TiledLinks<F, ThreeRows>, 9>;

    /// Links in another precision or form.
    fn convert_links(
        from: Storage[F64 | F32 | Fixed16],
        from_form: LinkForm[TwoRows | ThreeRows],
        to: Storage[F64 | F32 | Fixed16],
        to_form: LinkForm[TwoRows | ThreeRows]
    ) -> TransferArgs<Links, Links> = <F, A, G, B> Transfer<TiledLinks<F, A>, TiledLinks<G, B>, 9>;

    /// A clover term, or a part of one, from a caller.
    fn import_clover(caller: Storage[F64 | F32], to: Storage[F64 | F32 | Fixed16 | F16])
        -> TransferArgs<CallerClover, Layers> = <R, F> Transfer<PackedClover<R>, Layered<F>, 36>;

    /// A clover term to a caller.
    fn export_clover(
        from: Storage[F64 | F32 | Fixed16 | F16],
        form: CloverForm[Compact | General],
        caller: Storage[F64 | F32]
    ) -> TransferArgs<Tiles, CallerClover>
        = <F, Form, R> Transfer<TiledClover<F, Form>, PackedClover<R>, 36>;

    /// A compact clover term in another precision.
    fn convert_compact(from: Storage[F64 | F32 | Fixed16 | F16], to: Storage[F64 | F32 | Fixed16 | F16])
        -> TransferArgs<Tiles, Tiles> = <F, G> Transfer<Tiled<F>, Tiled<G>, 27>;

    /// A general clover term in another precision.
    fn convert_general(from: Storage[F64 | F32 | Fixed16 | F16], to: Storage[F64 | F32 | Fixed16 | F16])
        -> TransferArgs<Tiles, Tiles> = <F, G> Transfer<Tiled<F>, Tiled<G>, 36>;
}
