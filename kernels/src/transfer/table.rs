//! The pairs of layouts between which records are copied.

use twisted_clover_site::format::Format;

use super::copy::{CopyArgs, CopyRecords};
use crate::{
    launch::table::table,
    layout::{
        caller::{CallerLinks, CallerSpinors, LinkMajor, SiteMajor},
        caller_clover::{CallerClover, PackedClover},
        links::{Compressible, Links, ThreeRows, TiledLinks, TwoRows},
        random::{Random, RandomArray},
        tagged::{AnyClover, AnyLinks, AnyRecord, TaggedClover, TaggedLinks},
        tiles::{Layered, Layers, Tiled, Tiles},
    },
    variant::{F16, F32, F64, Fixed16, LinkForm, Storage},
};

type RealOf<F> = <F as Format>::Real;

table! {
    /// Spinors from a caller.
    fn import_spinors(caller: Storage, to: Storage) -> CopyArgs<CallerSpinors, Tiles> {
        (F64 | F32, F64 | F32 | Fixed16 | F16) => <R, F> CopyRecords<SiteMajor<R>, Tiled<F>, 12>;
    }

    /// Spinors to a caller.
    fn export_spinors(from: Storage, caller: Storage) -> CopyArgs<Tiles, CallerSpinors> {
        (F64 | F32 | Fixed16 | F16, F64 | F32) => <F, R> CopyRecords<Tiled<F>, SiteMajor<R>, 12>;
    }

    /// Seeded spinors.
    fn random_spinors(to: Storage) -> CopyArgs<RandomArray, Tiles> {
        (F64 | F32 | Fixed16 | F16) => <F> CopyRecords<Random, Tiled<F>, 12>;
    }

    /// Links from a caller.
    fn import_links(caller: Storage, to: Storage) -> CopyArgs<CallerLinks, Links> {
        (F64 | F32, F64 | F32) => <R, F> CopyRecords<LinkMajor<R>, TiledLinks<F, ThreeRows>, 9>;
    }

    /// Links from a caller straight into two rows, with a fault if a link needs three.
    fn import_compressed_links(caller: Storage, to: Storage) -> CopyArgs<CallerLinks, Links> {
        (F64 | F32, F64 | F32 | Fixed16)
            => <R, F> CopyRecords<LinkMajor<R>, TiledLinks<F, TwoRows>, 9, Compressible>;
    }

    /// Links to a caller.
    fn export_links(caller: Storage) -> CopyArgs<TaggedLinks, CallerLinks> {
        (F64 | F32) => <R> CopyRecords<AnyLinks<R>, LinkMajor<R>, 9>;
    }

    /// Seeded links.
    fn random_links(to: Storage) -> CopyArgs<RandomArray, Links> {
        (F64 | F32) => <F> CopyRecords<Random, TiledLinks<F, ThreeRows>, 9>;
    }

    /// Links in another precision or form.
    fn convert_links(to: Storage, form: LinkForm) -> CopyArgs<TaggedLinks, Links> {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows)
            => <F, Form> CopyRecords<AnyLinks<RealOf<F>>, TiledLinks<F, Form>, 9>;
    }

    /// A clover term, or a part of one, from a caller.
    fn import_clover(caller: Storage, to: Storage) -> CopyArgs<CallerClover, Layers> {
        (F64 | F32, F64 | F32 | Fixed16 | F16)
            => <R, F> CopyRecords<PackedClover<R>, Layered<F>, 36>;
    }

    /// A clover term to a caller.
    fn export_clover(caller: Storage) -> CopyArgs<TaggedClover, CallerClover> {
        (F64 | F32) => <R> CopyRecords<AnyClover<R>, PackedClover<R>, 36>;
    }

    /// A compact clover term in another precision.
    fn convert_compact(to: Storage) -> CopyArgs<TaggedClover, Tiles> {
        (F64 | F32 | Fixed16 | F16) => <F> CopyRecords<AnyRecord<RealOf<F>>, Tiled<F>, 27>;
    }

    /// A general clover term in another precision.
    fn convert_general(to: Storage) -> CopyArgs<TaggedClover, Tiles> {
        (F64 | F32 | Fixed16 | F16) => <F> CopyRecords<AnyRecord<RealOf<F>>, Tiled<F>, 36>;
    }
}
