//! The pairs of layouts between which records are copied.

use super::copy::{CopyArgs, CopyRecords};
use crate::{
    launch::table::table,
    layout::{
        caller::{CallerLinks, CallerSpinors, LinkMajor, SiteMajor},
        caller_clover::{CallerClover, PackedClover},
        clover::{Compact, General, TiledClover},
        links::{Compressible, Links, ThreeRows, TiledLinks, TwoRows},
        random::{Random, RandomArray},
        tiles::{Layered, Layers, Tiled, Tiles},
    },
    variant::{CloverForm, F16, F32, F64, Fixed16, LinkForm, Storage},
};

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
    fn export_links(from: Storage, form: LinkForm, caller: Storage) -> CopyArgs<Links, CallerLinks> {
        (F64 | F32 | Fixed16, TwoRows | ThreeRows, F64 | F32)
            => <F, Form, R> CopyRecords<TiledLinks<F, Form>, LinkMajor<R>, 9>;
    }

    /// Seeded links.
    fn random_links(to: Storage) -> CopyArgs<RandomArray, Links> {
        (F64 | F32) => <F> CopyRecords<Random, TiledLinks<F, ThreeRows>, 9>;
    }

    /// Links in another precision or form. Two rows become three only within a precision.
    fn convert_links(from: Storage, from_form: LinkForm, to: Storage, to_form: LinkForm)
        -> CopyArgs<Links, Links>
    {
        (F64 | F32 | Fixed16, ThreeRows, F64 | F32 | Fixed16, TwoRows | ThreeRows)
        | (F64 | F32 | Fixed16, TwoRows, F64 | F32 | Fixed16, TwoRows)
        | (F64, TwoRows, F64, ThreeRows)
        | (F32, TwoRows, F32, ThreeRows)
        | (Fixed16, TwoRows, Fixed16, ThreeRows)
            => <F, A, G, B> CopyRecords<TiledLinks<F, A>, TiledLinks<G, B>, 9>;
    }

    /// A clover term, or a part of one, from a caller.
    fn import_clover(caller: Storage, to: Storage) -> CopyArgs<CallerClover, Layers> {
        (F64 | F32, F64 | F32 | Fixed16 | F16)
            => <R, F> CopyRecords<PackedClover<R>, Layered<F>, 36>;
    }

    /// A clover term to a caller.
    fn export_clover(from: Storage, form: CloverForm, caller: Storage)
        -> CopyArgs<Tiles, CallerClover>
    {
        (F64 | F32 | Fixed16 | F16, Compact | General, F64 | F32)
            => <F, Form, R> CopyRecords<TiledClover<F, Form>, PackedClover<R>, 36>;
    }

    /// A compact clover term in another precision.
    fn convert_compact(from: Storage, to: Storage) -> CopyArgs<Tiles, Tiles> {
        (F64 | F32 | Fixed16 | F16, F64 | F32 | Fixed16 | F16)
            => <F, G> CopyRecords<Tiled<F>, Tiled<G>, 27>;
    }

    /// A general clover term in another precision.
    fn convert_general(from: Storage, to: Storage) -> CopyArgs<Tiles, Tiles> {
        (F64 | F32 | Fixed16 | F16, F64 | F32 | Fixed16 | F16)
            => <F, G> CopyRecords<Tiled<F>, Tiled<G>, 36>;
    }
}
