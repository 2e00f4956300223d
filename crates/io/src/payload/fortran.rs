//! Reading an array whose indices lie in reverse: field fastest, then t, z, y, x, then the site's.

use rayon::prelude::*;

use super::description::{Layout, Payload, zeroed};
use crate::error::Outcome;
use crate::input::Input;
use crate::progress::Meter;
use crate::{Complex, Extents, Real, SubLattice};

/// Fills each y plane of `part` on one thread, from the file's contiguous (z, t) planes.
pub(super) fn read<R: Real>(
    payload: &Payload,
    fields: usize,
    input: &Input,
    part: SubLattice,
    values: &mut [Complex<R>],
    meter: &Meter,
) -> Outcome<()> {
    let lattice = payload.extents;
    let local = part.extents;
    let [x0, y0, z0, t0] = part.origin;
    let site_len = payload.kind().site_len();
    let number_bytes = payload.precision().complex_bytes();
    let stride = fields * number_bytes;
    let span = ((local.z - 1) * lattice.t + local.t - 1) * stride + number_bytes;

    let mut planes: Vec<Vec<&mut [Complex<R>]>> = (0..local.y).map(|_| Vec::new()).collect();
    for (index, row) in values.chunks_mut(local.x * site_len).enumerate() {
        planes[index % local.y].push(row);
    }
    planes.into_par_iter().enumerate().try_for_each(|(y, mut rows)| {
        let mut bytes = zeroed(span)?;
        for column in 0..local.x * site_len {
            let (field, component) = field_and_component(payload, column % site_len);
            let field_offset = payload.offset + (field * number_bytes) as u64;
            let first = position(lattice, component, [x0 + column / site_len, y0 + y, z0, t0]);
            input.fill(field_offset + first as u64 * stride as u64, &mut bytes)?;
            for (t, rows) in rows.chunks_mut(local.z).enumerate() {
                for (z, row) in rows.iter_mut().enumerate() {
                    let number = &bytes[(z * lattice.t + t) * stride..];
                    payload.encoding.decode(number, &mut row[column..=column]);
                }
            }
        }
        meter.advance(payload.bytes_of(rows.len() * local.x));
        Ok(())
    })
}

/// The fastest and the slowest index in the file of a site's number. Directions that come first
/// interleave as fields do.
fn field_and_component(payload: &Payload, number: usize) -> (usize, usize) {
    if payload.layout == Layout::FortranDirectionFirst {
        (number / 9, reversed(&[3, 3], number % 9))
    } else {
        (payload.spinor.unwrap_or(0), reversed(payload.kind().site_shape(), number))
    }
}

/// The index in Fortran order of the element of `shape` that has `index` in C order.
fn reversed(shape: &[usize], mut index: usize) -> usize {
    shape.iter().rev().fold(0, |reversed, length| {
        let digit = index % length;
        index /= length;
        reversed * length + digit
    })
}

fn position(lattice: Extents, component: usize, [x, y, z, t]: [usize; 4]) -> usize {
    t + lattice.t * (z + lattice.z * (y + lattice.y * (x + lattice.x * component)))
}
