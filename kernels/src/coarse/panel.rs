//! Patches in shared memory, and their product in the registers of a warp.

use twisted_clover_site::{
    Complex,
    complex::{Vector, VectorOps, conj, zeros},
};

use crate::{
    gpu::shared_array::SharedArray,
    layout::patches::{SEGMENT, Segment},
};

/// The rows of a panel lie this far apart. Being even keeps pairs aligned, and being over
/// [`SEGMENT`] spreads a column over the banks.
const PITCH: u32 = SEGMENT as u32 + 2;

/// The numbers in a panel of this many rows.
pub(super) const fn panel_size(rows: usize) -> usize {
    rows * PITCH as usize
}

/// Rows of a segment and two spare numbers each, in shared memory: by default those of a patch.
pub(super) struct Panel<const SIZE: usize = { panel_size(SEGMENT) }>(SharedArray<SIZE>);

/// A line of a panel: the row or the column that a lane reads or writes.
#[derive(Clone, Copy)]
pub(super) struct Line {
    start: u32,
    stride: u32,
}

impl Line {
    #[inline(always)]
    pub(super) fn row(row: u32) -> Self {
        Self { start: row * PITCH, stride: 1 }
    }

    #[inline(always)]
    pub(super) fn column(column: u32) -> Self {
        Self { start: column, stride: PITCH }
    }

    /// The line this many rows further down.
    #[inline(always)]
    pub(super) fn below(self, rows: u32) -> Self {
        Self { start: self.start + rows * PITCH, ..self }
    }
}

impl<const SIZE: usize> Panel<SIZE> {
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

    /// The first `N` entries of a line.
    #[inline(always)]
    pub(super) unsafe fn line<const N: usize>(&self, line: Line) -> Vector<f32, N> {
        let mut values = zeros();
        for k in 0..N {
            // SAFETY: the line is within the panel.
            values[k] = unsafe { self.0.get(line.start + k as u32 * line.stride) };
        }
        values
    }

    #[inline(always)]
    pub(super) unsafe fn add_to_line<const N: usize>(
        &mut self,
        line: Line,
        values: &Vector<f32, N>,
    ) {
        // SAFETY: the line is within the panel.
        unsafe { self.set_line(line, &self.line(line).plus_scaled(1.0, values)) }
    }

    /// Writes the first `N` entries of a line.
    #[inline(always)]
    pub(super) unsafe fn set_line<const N: usize>(&mut self, line: Line, values: &Vector<f32, N>) {
        for k in 0..N {
            // SAFETY: the line is within the panel.
            unsafe { self.0.set(line.start + k as u32 * line.stride, values[k]) };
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

/// One lane's 4 x 8 entries of a patch. They come in pairs that alternate with those of the other
/// lanes, so that a warp reads each pair of a panel's row without a conflict of banks.
#[derive(Clone, Copy)]
pub(super) struct Accumulator([Vector<f32, 8>; 4]);

impl Accumulator {
    pub(super) const ZERO: Self = Self([zeros(); 4]);

    #[inline(always)]
    fn row(lane: u32, i: usize) -> u32 {
        lane / 4 * 2 + (i / 2 * 16 + i % 2) as u32
    }

    #[inline(always)]
    fn column(lane: u32, j: usize) -> u32 {
        lane % 4 * 2 + (j / 2 * 8 + j % 2) as u32
    }

    /// Adds `left[row] right[column]` to each entry, for a row of each of two panels.
    #[inline(always)]
    pub(super) unsafe fn add_outer_product<const SIZE: usize>(
        &mut self,
        lane: u32,
        (left, left_row): (&Panel<SIZE>, u32),
        (right, right_row): (&Panel<SIZE>, u32),
    ) {
        let mut rows: Vector<f32, 4> = zeros();
        let mut columns: Vector<f32, 8> = zeros();
        // SAFETY: the rows are within their panels, and the pairs within those.
        unsafe {
            for pair in 0..2 {
                let at = left_row * PITCH + Self::row(lane, 2 * pair);
                [rows[2 * pair], rows[2 * pair + 1]] = left.0.pair(at);
            }
            for pair in 0..4 {
                let at = right_row * PITCH + Self::column(lane, 2 * pair);
                [columns[2 * pair], columns[2 * pair + 1]] = right.0.pair(at);
            }
        }
        for i in 0..4 {
            self.0[i] = self.0[i].plus_times(rows[i], &columns);
        }
    }

    /// Adds `left[column][row]` to each entry: the product with the identity on the right.
    #[inline(always)]
    pub(super) unsafe fn add_transposed(&mut self, lane: u32, left: &Panel) {
        for i in 0..4 {
            for j in 0..8 {
                // SAFETY: both are within the panel.
                self.0[i][j] += unsafe { left.get(Self::column(lane, j), Self::row(lane, i)) };
            }
        }
    }

    /// Writes the patch to a panel, from `first_row` on.
    #[inline(always)]
    pub(super) unsafe fn write<const SIZE: usize>(
        &self,
        lane: u32,
        panel: &mut Panel<SIZE>,
        first_row: u32,
    ) {
        for i in 0..4 {
            for j in 0..8 {
                // SAFETY: both are within the panel.
                unsafe {
                    panel.set(first_row + Self::row(lane, i), Self::column(lane, j), self.0[i][j])
                };
            }
        }
    }
}
