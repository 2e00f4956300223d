//! Reading links that lie one direction after another, each with its sites in the standard order.

use rayon::prelude::*;

use super::description::Payload;
use super::standard::BLOCK_SITES;
use crate::error::Outcome;
use crate::input::Input;
use crate::link::Site;
use crate::progress::Meter;
use crate::{Complex, Real, SubLattice};

pub(super) fn read<R: Real>(
    payload: &Payload,
    input: &Input,
    part: SubLattice,
    values: &mut [Complex<R>],
    meter: &Meter,
) -> Outcome<()> {
    let link_bytes = payload.site_bytes() / 4;
    let sites: &mut [Site<R>] = values.as_chunks_mut().0.as_chunks_mut().0;
    let blocks = sites.par_chunks_mut(BLOCK_SITES).enumerate();
    blocks.try_for_each_init(Vec::new, |bytes, (index, block)| {
        let first = index * BLOCK_SITES;
        for run in part.runs(payload.extents, first..first + block.len()) {
            let start = part.lexicographic_in(payload.extents, run.start) * link_bytes;
            bytes.resize(run.len() * link_bytes, 0);
            for mu in 0..4 {
                let direction = payload.offset + mu as u64 * (payload.bytes() / 4);
                input.fill(direction + start as u64, bytes)?;
                let sites = block[run.start - first..].iter_mut();
                for (site, link) in sites.zip(bytes.chunks_exact(link_bytes)) {
                    payload.encoding.decode(link, &mut site[mu]);
                }
            }
        }
        meter.advance(payload.bytes_of(block.len()));
        Ok(())
    })
}
