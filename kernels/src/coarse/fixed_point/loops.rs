//! The product on a CPU, in loops that its compiler turns into vector instructions.

use core::array;

use twisted_clover_site::{
    Complex,
    complex::{scale, scale_add, zeros},
};

use super::factors::{BINADE_CODE, Factors, GROUP, code, joined};
use crate::{
    coarse::binade::Binade,
    gpu::memory::Access,
    launch::Outlined,
    layout::patches::{IntegerRow, SEGMENT, Segment},
};

/// The real and the imaginary part of each number of a segment, or of one digit of a row.
type Line = [[i16; 2]; SEGMENT];

/// A segment of sums for each of a warp's sources.
pub(crate) struct Sums<const GROUPS: usize>([[Segment; GROUP]; GROUPS]);

impl<const GROUPS: usize> Sums<GROUPS> {
    pub(crate) const ZERO: Self = Self([[zeros(); GROUP]; GROUPS]);

    /// Adds the product of the patch, or of its adjoint.
    #[inline(always)]
    pub(crate) unsafe fn add<R: IntegerRow, const ADJOINT: bool>(&mut self, factors: Factors) {
        // SAFETY: the caller's promise.
        unsafe { add::<R, ADJOINT>(factors, self.0.as_flattened_mut()) }
    }

    /// Gives `take` the source, the place in its segment and the value of each sum.
    #[inline(always)]
    pub(crate) fn for_each<const ADJOINT: bool>(
        &self,
        mut take: impl FnMut(u32, u32, Complex<f32>),
    ) {
        for (source, sums) in (0..).zip(self.0.as_flattened()) {
            (0..).zip(sums).for_each(|(entry, &sum)| take(source, entry, sum));
        }
    }
}

/// Not inlined, so that all sizes of batch share its code.
#[inline(never)]
unsafe fn add<R: IntegerRow, const ADJOINT: bool>(factors: Factors, sums: &mut [Segment]) {
    let Factors { patches, patch, input, sources: [first, last], .. } = factors;
    R::outlined(
        #[inline(always)]
        || {
            let mut digits = [[[[0; 2]; SEGMENT]; SEGMENT]; 2];
            let mut row_scales = [0.0; SEGMENT];
            for row in 0..SEGMENT {
                // SAFETY: the caller passes a patch of the array.
                let stored: R =
                    unsafe { patches.slot::<R>(patch, row as u32).load(Access::ReadOnly) };
                row_scales[row] = stored.factor();
                for digit in 0..R::DIGITS {
                    digits[digit][row] = digit_of(&stored, digit);
                }
            }
            if ADJOINT {
                for lines in &mut digits[..R::DIGITS] {
                    *lines = array::from_fn(|column| array::from_fn(|row| lines[row][column]));
                }
            }
            for (source, sums) in (first..=last).zip(sums) {
                // SAFETY: the caller passes a segment that each of its sources has.
                let mut values: Segment = unsafe { input.load(source, 0) };
                if ADJOINT {
                    for row in 0..SEGMENT {
                        values[row] = scale(row_scales[row], values[row]);
                    }
                }
                let binade = Binade::LEAST.with(&values);
                let step = binade.step(BINADE_CODE);
                let [for_re, for_im] = rounded::<ADJOINT>(&values, binade.gain(BINADE_CODE));
                for row in 0..SEGMENT {
                    let mut exact = [[0; 2]; 2];
                    for digit in 0..R::DIGITS {
                        let line = &digits[digit][row];
                        exact[digit] = [dot(line, &for_re), dot(line, &for_im)];
                    }
                    let factor = if ADJOINT { step } else { step * row_scales[row] };
                    sums[row] = scale_add(factor, joined(R::DIGITS, exact), sums[row]);
                }
            }
        },
    );
}

/// The high digits of a row, which are signed, or its low ones, which are not.
#[inline(always)]
fn digit_of<R: IntegerRow>(row: &R, digit: usize) -> Line {
    let bytes = bytemuck::bytes_of(row);
    let offset = if digit == 0 { 128 } else { 0 };
    let mut line = [[0; 2]; SEGMENT];
    for (k, part) in line.as_flattened_mut().iter_mut().enumerate() {
        *part = i16::from(bytes[(k + 1) * R::DIGITS - 1 - digit]) - offset;
    }
    line
}

/// What a line is multiplied by, to give the real and the imaginary part of its product.
#[inline(always)]
fn rounded<const CONJUGATE: bool>(values: &Segment, gain: f32) -> [Line; 2] {
    let mut lines = [[[0; 2]; SEGMENT]; 2];
    for k in 0..SEGMENT {
        let [re, im] = [code(values[k].re, gain) as i16, code(values[k].im, gain) as i16];
        lines[0][k] = [re, if CONJUGATE { im } else { im.wrapping_neg() }];
        lines[1][k] = [im, if CONJUGATE { re.wrapping_neg() } else { re }];
    }
    lines
}

#[inline(always)]
fn dot(a: &Line, b: &Line) -> i32 {
    let pairs = a.as_flattened().iter().zip(b.as_flattened());
    pairs.map(|(&a, &b)| i32::from(a) * i32::from(b)).sum()
}
