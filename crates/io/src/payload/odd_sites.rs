//! Reading openQCD's order, in which every link is stored with the odd site at one of its ends.

use rayon::prelude::*;

use super::description::{Payload, zeroed};
use crate::error::Outcome;
use crate::input::Input;
use crate::progress::Meter;
use crate::{Complex, Extents, Real, SubLattice};

/// The directions t, x, y, z in which a site's pairs of links follow each other.
const DIRECTIONS: [usize; 4] = [3, 0, 1, 2];

/// Fills each time slice of `part` on one thread, from the file's contiguous rows along z.
pub(super) fn read<R: Real>(
    payload: &Payload,
    input: &Input,
    part: SubLattice,
    values: &mut [Complex<R>],
    meter: &Meter,
) -> Outcome<()> {
    let lattice = payload.extents;
    let [x0, y0, z0, t0] = part.origin;
    let extents = Extents { t: 1, ..part.extents };
    let slices = values.as_chunks_mut::<9>().0.par_chunks_mut(4 * part.volume() / part.extents.t);
    slices.enumerate().try_for_each(|(step, links)| {
        let slice = SubLattice::new([x0, y0, z0, t0 + step], extents);
        let mut row = zeroed(payload.bytes_of(lattice.z) as usize)?;
        for t in with_next(t0 + step, 1, lattice.t) {
            for x in with_next(x0, extents.x, lattice.x) {
                for y in with_next(y0, extents.y, lattice.y) {
                    let sites_before = lattice.z * (y + lattice.y * (x + lattice.x * t));
                    input.fill(payload.offset + payload.bytes_of(sites_before), &mut row)?;
                    scatter(payload, &row, [x, y, t], slice, links);
                }
            }
        }
        meter.advance(payload.bytes_of(slice.volume()));
        Ok(())
    })
}

/// A range of coordinates and the one after it, where the links that leave the range end.
fn with_next(start: usize, length: usize, period: usize) -> impl Iterator<Item = usize> {
    (start..start + period.min(length + 1)).map(move |coordinate| coordinate % period)
}

/// Decodes those links of one `row` of the file that start within `slice`.
fn scatter<R: Real>(
    payload: &Payload,
    row: &[u8],
    [x, y, t]: [usize; 3],
    slice: SubLattice,
    links: &mut [[Complex<R>; 9]],
) {
    let periods = payload.extents.to_array();
    for (index, stored) in row.chunks_exact(payload.site_bytes() / 4).enumerate() {
        let odd_site = index / 8;
        let mu = DIRECTIONS[index / 2 % 4];
        let arriving = index % 2 == 1;
        let mut start = [x, y, 2 * odd_site + (x + y + t + 1) % 2, t];
        if arriving {
            start[mu] = start[mu].checked_sub(1).unwrap_or(periods[mu] - 1);
        }
        if let Some(site) = slice.site_at(start) {
            payload.encoding.decode(stored, &mut links[4 * site + mu]);
        }
    }
}
