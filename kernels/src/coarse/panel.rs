//! A patch in shared memory.

use twisted_clover_site::{
    Complex,
    complex::{Vector, conj, zeros},
};

use crate::{
    gpu::shared_array::SharedArray,
    layout::patches::{SEGMENT, Segment},
};

/// The rows of a panel lie this far apart. Being even keeps pairs aligned, and being over
/// [`SEGMENT`] spreads a column over the banks.
const PITCH: u32 = SEGMENT as u32 + 2;

/// The rows of a patch, with two spare numbers each.
pub(super) struct Panel(SharedArray<Complex<f32>, { PITCH as usize }, SEGMENT>);

impl Panel {
    #[inline(always)]
    pub(super) fn new() -> Self {
        Self(SharedArray::new())
    }

    #[inline(always)]
    pub(super) unsafe fn get(&self, row: u32, column: u32) -> Complex<f32> {
        // SAFETY: the row and column are within the panel.
        unsafe { self.0.get(row * PITCH + column) }
    }

    #[inline(always)]
    pub(super) unsafe fn set(&mut self, row: u32, column: u32, value: Complex<f32>) {
        // SAFETY: the row and column are within the panel.
        unsafe { self.0.set(row * PITCH + column, value) }
    }

    #[inline(always)]
    pub(super) unsafe fn row(&self, row: u32) -> Segment {
        let mut values = zeros();
        for pair in 0..SEGMENT / 2 {
            // SAFETY: the row is within the panel.
            [values[2 * pair], values[2 * pair + 1]] =
                unsafe { self.0.pair(row * PITCH + 2 * pair as u32) };
        }
        values
    }

    #[inline(always)]
    pub(super) unsafe fn set_row(&mut self, row: u32, values: &Segment) {
        for column in 0..SEGMENT {
            // SAFETY: the row is within the panel.
            unsafe { self.set(row, column as u32, values[column]) };
        }
    }
}

/// The complex conjugates.
#[inline(always)]
pub(super) fn conjugated<const N: usize>(values: &Vector<f32, N>) -> Vector<f32, N> {
    let mut out = *values;
    for k in 0..N {
        out[k] = conj(out[k]);
    }
    out
}

/// A row of the identity.
#[inline(always)]
pub(super) fn unit_row(row: u32) -> Segment {
    let mut values = zeros();
    for column in 0..SEGMENT {
        values[column].re = if column as u32 == row { 1.0 } else { 0.0 };
    }
    values
}
