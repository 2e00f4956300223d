//! The sum on a CPU, in loops that its compiler turns into vector instructions.

use core::array;

use bytemuck::Zeroable;
use twisted_clover_site::{Arithmetic, Complex, complex::conj, spinor::HalfSpinor};

use super::factors::{Factor, STRIP_SITES};
use crate::{
    coarse::blocks::CHIRAL,
    layout::patches::{Patch, SEGMENT, Segment},
};

/// A row, with its real and its imaginary parts apart.
#[derive(Clone, Copy, Zeroable)]
struct Row {
    re: [f32; SEGMENT],
    im: [f32; SEGMENT],
}

impl Row {
    #[inline(always)]
    fn get(&self, column: usize) -> Complex<f32> {
        Complex::new(self.re[column], self.im[column])
    }

    #[inline(always)]
    fn set(&mut self, column: usize, value: Complex<f32>) {
        (self.re[column], self.im[column]) = (value.re, value.im);
    }

    /// `self += z other`.
    #[inline(always)]
    fn add(&mut self, z: Complex<f32>, other: &Self) {
        for k in 0..SEGMENT {
            let (re, im) = (other.re[k], other.im[k]);
            self.re[k] = Arithmetic::mul_add(-z.im, im, Arithmetic::mul_add(z.re, re, self.re[k]));
            self.im[k] = Arithmetic::mul_add(z.im, re, Arithmetic::mul_add(z.re, im, self.im[k]));
        }
    }
}

impl Factor {
    #[inline(always)]
    unsafe fn rows(self) -> [Row; SEGMENT] {
        let mut rows = [Row::zeroed(); SEGMENT];
        for row in 0..SEGMENT {
            // SAFETY: the caller passes a patch that exists.
            let stored = unsafe { self.patch.row(row as u32) };
            for column in 0..SEGMENT {
                if self.is_adjoint {
                    rows[column].set(row, conj(stored[column]));
                } else {
                    rows[row].set(column, stored[column]);
                }
            }
        }
        rows
    }
}

/// A factor that is read once for many products.
pub(crate) struct LeftFactor([Row; SEGMENT]);

impl LeftFactor {
    #[inline(always)]
    pub(crate) unsafe fn of(factor: Factor) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { factor.rows() })
    }
}

const STRIP_ROWS: usize = (STRIP_SITES * CHIRAL) as usize;

/// `COUNT` strips that a team shares.
pub(crate) struct Strips<const COUNT: usize>([[Row; STRIP_ROWS]; COUNT]);

impl<const COUNT: usize> Strips<COUNT> {
    #[inline(always)]
    pub(crate) fn new() -> Self {
        Self(Zeroable::zeroed())
    }

    #[inline(always)]
    pub(crate) unsafe fn set(
        &mut self,
        strip: u32,
        site: u32,
        vector: u32,
        values: &HalfSpinor<f32>,
    ) {
        let rows = &mut self.0[strip as usize][(site * CHIRAL) as usize..];
        for (row, &value) in rows.iter_mut().zip(values) {
            row.set(vector as usize, value);
        }
    }
}

#[derive(Clone, Copy, Zeroable)]
pub(crate) struct PatchSum([Row; SEGMENT]);

impl PatchSum {
    #[inline(always)]
    pub(crate) fn add_identity(&mut self, weight: f32) {
        for row in 0..SEGMENT {
            self.0[row].re[row] += weight;
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn add(&mut self, weight: f32, factor: Factor) {
        // SAFETY: the caller's promise.
        for (sum, row) in self.0.iter_mut().zip(&unsafe { factor.rows() }) {
            sum.add(weight.into(), row);
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn add_product(&mut self, weight: f32, left: Factor, right: Factor) {
        // SAFETY: the caller's promise.
        unsafe { self.add_product_with(weight, &LeftFactor::of(left), right) }
    }

    #[inline(always)]
    pub(crate) unsafe fn add_product_with(
        &mut self,
        weight: f32,
        left: &LeftFactor,
        right: Factor,
    ) {
        // SAFETY: the caller's promise.
        let right = unsafe { right.rows() };
        for row in 0..SEGMENT {
            let mut sum = self.0[row];
            for k in 0..SEGMENT {
                sum.add(left.0[row].get(k) * weight, &right[k]);
            }
            self.0[row] = sum;
        }
    }

    /// Adds the transpose of one strip times another.
    #[inline(always)]
    pub(crate) unsafe fn add_strips<const COUNT: usize>(
        &mut self,
        strips: &Strips<COUNT>,
        left: u32,
        right: u32,
    ) {
        let (left, right) = (&strips.0[left as usize], &strips.0[right as usize]);
        for row in 0..SEGMENT {
            let mut sum = self.0[row];
            for k in 0..STRIP_ROWS {
                sum.add(left[k].get(row), &right[k]);
            }
            self.0[row] = sum;
        }
    }

    #[inline(always)]
    pub(crate) fn multiply(&mut self, z: Complex<f32>) {
        for row in &mut self.0 {
            let old = core::mem::replace(row, Row::zeroed());
            row.add(z, &old);
        }
    }

    #[inline(always)]
    pub(crate) unsafe fn store(&self, patch: Patch) {
        for (index, row) in (0..).zip(&self.0) {
            let values: Segment = array::from_fn(|column| row.get(column));
            // SAFETY: the caller has the patch to itself.
            unsafe { patch.set_row(index, &values) };
        }
    }
}
