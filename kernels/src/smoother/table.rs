//! The variants of the smoother's kernels.

use super::{
    forms::{Precise, Rough},
    stencil::{SmootherArgs, SmootherHop},
    terms::{SiteInverseArgs, SiteLinkArgs},
    vectors::{InLanes, NarrowArgs},
};
use crate::{
    launch::{
        Largest, Sum,
        table::{halo_table, table},
    },
    layout::{
        clover::{Compact, General},
        links::{ThreeRows, TwoRows},
        random::{Random, RandomArray},
        tiles::Tiles,
    },
    transfer::copy::{CopyArgs, CopyRecords},
    variant::{CloverForm, LinkForm, Phases, SmootherForm},
    wilson::{
        halo::PackArgs,
        hop::{Neighbours, Phased, Unphased},
    },
};

/// Lists the stencils once for the interior of a rank, and once for its edges, which share a grid.
macro_rules! stencils {
    ($table:ident, halo: $halo:literal, grouped: $($grouped:ident)|+, $singles:ident, $pairs:ident, $doublets:ident) => { $table! {
        /// The smoother's `T⁻¹ H`, within a sum.
        fn $singles(phases: Phases, form: SmootherForm) -> SmootherArgs {
            (Phased, Rough | Precise) | (Unphased, Rough)
                => <P, Stored> SmootherHop<Neighbours<$halo, P>, Stored, 1>;
        }

        /// The same with two members to a thread.
        fn $pairs(phases: Phases, form: SmootherForm) -> SmootherArgs {
            ($($grouped)|+, Rough) => <P, Stored> SmootherHop<Neighbours<$halo, P>, Stored, 2>;
        }

        /// The same with a doublet to a thread.
        fn $doublets(phases: Phases, form: SmootherForm) -> SmootherArgs {
            ($($grouped)|+, Rough)
                => <P, Stored> SmootherHop<Neighbours<$halo, P>, Stored, 2, true>;
        }
    }};
}

stencils!(table, halo: false, grouped: Phased | Unphased, smoother_hop, smoother_hop_pairs, smoother_hop_doublets);
// On the edges, two members without phases would spill.
stencils!(
    halo_table, halo: true, grouped: Phased,
    halo_smoother_hop, halo_smoother_hop_pairs, halo_smoother_hop_doublets
);

table! {
    /// Projects the smoother's spinors that other ranks need.
    fn smoother_pack_halo() -> PackArgs {
        () => fn stencil::pack_halo;
    }

    /// The smoother's links.
    fn smoother_links(to: SmootherForm, from: LinkForm) -> SiteLinkArgs {
        (Rough | Precise, TwoRows | ThreeRows) => fn terms::site_links;
    }

    /// The smoother's `T⁻¹`.
    fn smoother_pivoted_inverse(to: SmootherForm, from: CloverForm) -> SiteInverseArgs {
        (Rough | Precise, Compact | General) => fn terms::site_inverse -> Largest<1>;
    }

    /// Spinors from `f32` into lanes.
    fn smoother_narrow() -> NarrowArgs {
        () => fn vectors::narrow;
    }

    /// Seeded spinors in lanes.
    fn smoother_noise() -> CopyArgs<RandomArray, Tiles> {
        () => <> CopyRecords<Random, InLanes, 12>;
    }

    /// The real part of an inner product of spinors in lanes.
    fn smoother_overlap() -> [Tiles; 2] {
        () => fn vectors::real_overlap -> Sum<1>;
    }
}
