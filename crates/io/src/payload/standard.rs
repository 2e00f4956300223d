//! Transfers for files that keep their sites in the standard order.

use std::fs::File;
use std::ops::Range;

use positioned_io::WriteAt;
use rayon::prelude::*;

use super::description::{Layout, Payload};
use num_complex::Complex;

use crate::checksum::ChecksumPart;
use crate::error::Outcome;
use crate::input::Input;
use crate::link::rebuild_third_row;
use crate::number::Real;
use crate::progress::Meter;
use crate::sub_lattice::SubLattice;

/// A block stays in the L2 cache between its transfer, its checksum and its conversion.
pub(super) const BLOCK_SITES: usize = 512;

pub(super) fn read<R: Real>(
    payload: &Payload,
    input: &Input,
    part: SubLattice,
    values: &mut [Complex<R>],
    meter: &Meter,
) -> Outcome<ChecksumPart> {
    let site_len = payload.kind().site_len();
    let block_len = BLOCK_SITES.div_ceil(payload.layout.fields_per_site());
    let blocks = values.par_chunks_mut(block_len * site_len).enumerate();
    let sums = blocks.map_init(Vec::new, |bytes, (index, block)| {
        let sites = index * block_len..index * block_len + block.len() / site_len;
        bytes.resize(sites.len() * payload.site_bytes(), 0);
        let sum = transfer(payload, part, sites, bytes, |at, run| input.fill(at, run))?;
        decode(payload, bytes, block);
        meter.advance(bytes.len() as u64);
        Ok(sum)
    });
    sums.sum()
}

pub(super) fn write<R: Real>(
    payload: &Payload,
    file: &File,
    part: SubLattice,
    values: &[Complex<R>],
    meter: &Meter,
) -> Outcome<ChecksumPart> {
    let site_len = payload.kind().site_len();
    let blocks = values.par_chunks(BLOCK_SITES * site_len).enumerate();
    let sums = blocks.map_init(Vec::new, |bytes, (index, block)| {
        let sites = index * BLOCK_SITES..index * BLOCK_SITES + block.len() / site_len;
        bytes.resize(sites.len() * payload.site_bytes(), 0);
        payload.encoding.encode(block, bytes);
        // `write_all_at` takes `&mut File`, so each thread needs its own handle.
        let mut file = file.try_clone()?;
        let put = |at, run: &mut [u8]| Ok(file.write_all_at(at, run)?);
        let sum = transfer(payload, part, sites, bytes, put)?;
        meter.advance(bytes.len() as u64);
        Ok(sum)
    });
    sums.sum()
}

/// Moves the `bytes` of some of `part`'s `sites`, one contiguous run at a time, and sums them.
fn transfer(
    payload: &Payload,
    part: SubLattice,
    sites: Range<usize>,
    bytes: &mut [u8],
    mut move_run: impl FnMut(u64, &mut [u8]) -> Outcome<()>,
) -> Outcome<ChecksumPart> {
    let algorithm = payload.checksum.map(|checksum| checksum.algorithm);
    let first = sites.start;
    let site_bytes = payload.site_bytes();
    let sums = part.runs(payload.extents, sites).map(|run| {
        let lexicographic = part.lexicographic_in(payload.extents, run.start);
        let bytes = &mut bytes[(run.start - first) * site_bytes..(run.end - first) * site_bytes];
        move_run(payload.offset + payload.bytes_of(lexicographic), bytes)?;
        let sum =
            algorithm.map(|it| it.sum(bytes, lexicographic as u64, site_bytes, payload.encoding.1));
        Ok(sum.unwrap_or_default())
    });
    sums.sum()
}

fn decode<R: Real>(payload: &Payload, bytes: &[u8], values: &mut [Complex<R>]) {
    let number_bytes = payload.precision().complex_bytes();
    let stored_sites = bytes.chunks_exact(payload.site_bytes());
    match payload.layout {
        Layout::TwoRows => {
            let stored_links = bytes.chunks_exact(payload.site_bytes() / 4);
            for (link, rows) in values.as_chunks_mut::<9>().0.iter_mut().zip(stored_links) {
                payload.encoding.decode(rows, &mut link[..6]);
                rebuild_third_row(link);
            }
        }
        Layout::Vectors { index, .. } => {
            for (spinor, site) in values.chunks_exact_mut(12).zip(stored_sites) {
                payload.encoding.decode(&site[12 * index * number_bytes..], spinor);
            }
        }
        Layout::Propagator { column } => {
            for (spinor, site) in values.chunks_exact_mut(12).zip(stored_sites) {
                for (row, value) in spinor.chunks_exact_mut(1).enumerate() {
                    let spins = 4 * (row / 3) + column / 3;
                    let colours = 3 * (row % 3) + column % 3;
                    payload.encoding.decode(&site[(9 * spins + colours) * number_bytes..], value);
                }
            }
        }
        _ => payload.encoding.decode(bytes, values),
    }
    if payload.layout == Layout::ReversedDirections {
        values.as_chunks_mut::<9>().0.chunks_exact_mut(4).for_each(<[_]>::reverse);
    }
}
