//! A look from the host at some 3 x 3 matrices of a caller's arrays, wherever those lie.

use std::{
    collections::{HashMap, hash_map::Entry},
    ops::Range,
};

use num_complex::Complex;
use twisted_clover_kernels::variant::Storage;
use twisted_clover_site::color::ColorMatrix;

use crate::{base::error::Result, device::array::RawArray};

/// The matrices that are fetched together. It divides every volume.
const PAGE: usize = 16;

/// These matrices of an array of `f64` or `f32`.
pub(super) fn read_matrices(
    array: RawArray<'_>,
    caller: Storage,
    range: Range<usize>,
) -> Result<Vec<ColorMatrix<f64>>> {
    let reals = 18 * range.start..18 * range.end;
    let reals: Vec<f64> = if caller == Storage::F64 {
        array.read(reals)?
    } else {
        array.read::<f32>(reals)?.into_iter().map(f64::from).collect()
    };
    let matrices: &[[Complex<f64>; 9]] = bytemuck::cast_slice(&reals);
    Ok(matrices.iter().copied().map(ColorMatrix).collect())
}

/// Equal parts of one complex array of links, of which it keeps what it has read.
pub(super) struct CallerMatrices<'a> {
    arrays: &'a [RawArray<'a>],
    caller: Storage,
    pages: HashMap<usize, Vec<ColorMatrix<f64>>>,
}

impl<'a> CallerMatrices<'a> {
    pub(super) fn new(arrays: &'a [RawArray<'a>], caller: Storage) -> Self {
        Self { arrays, caller, pages: HashMap::new() }
    }

    pub(super) fn get(&mut self, record: usize) -> Result<ColorMatrix<f64>> {
        let page = match self.pages.entry(record / PAGE) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(room) => {
                let per_array = self.arrays[0].len / 9;
                let first = record % per_array / PAGE * PAGE;
                let array = self.arrays[record / per_array];
                room.insert(read_matrices(array, self.caller, first..first + PAGE)?)
            }
        };
        Ok(page[record % PAGE])
    }
}
