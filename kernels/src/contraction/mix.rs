//! A matrix times the sources of a batch.

use twisted_clover_site::{
    Complex,
    complex::{VectorOps, zeros},
    format::Format,
    spinor::Spinor,
};

use crate::{
    launch::Thread,
    layout::{
        Store,
        tiles::{Tiled, Tiles},
    },
    vector::algebra::widened,
};

/// `output[i] = Σ_j matrix[i][j] input[j]`, where i is the member.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct MixArgs {
    /// The sources.
    pub input: Tiles,
    /// How many there are.
    pub columns: u32,
    /// By rows.
    pub matrix: *const Complex<f64>,
    /// Takes the combinations.
    pub output: Tiles,
}

#[inline(always)]
pub(crate) unsafe fn mix<F: Format>(args: &MixArgs, thread: Thread) {
    let mut sum: Spinor<f64> = zeros();
    // SAFETY: the matrix has a row for each member, and the input a source for each column.
    unsafe {
        let row = args.matrix.add((thread.member * args.columns) as usize);
        for member in 0..args.columns {
            let source = widened::<F>(&args.input, Thread { member, ..thread });
            sum = sum.plus_times(row.add(member as usize).read(), &source);
        }
        Tiled::<F>::store(&args.output, thread, &sum.cast());
    }
}
