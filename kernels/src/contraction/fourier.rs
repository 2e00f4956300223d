//! Sums with a phase along one axis. Three in a row give a time slice its momenta, and momenta that
//! agree in their first components share the larger sums.

use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{Complex, complex::mul_add};

use crate::{
    gpu::memory::{Access, load_part},
    launch::Thread,
};

/// `output[m][row][column] = Σ_k phases[m][k] input[parents[m]][row][k][column]`, where m is the
/// member, and the grid has a site for each row and column.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct FourierArgs {
    /// What is summed.
    pub input: *const Complex<f64>,
    /// Which part of the input each member sums.
    pub parents: *const u32,
    /// The phases of each member.
    pub phases: *const Complex<f64>,
    /// The length of the axis.
    pub length: u32,
    /// The columns in a row.
    pub columns: Divisor,
    /// The rows times the columns.
    pub sums: u32,
    /// Takes the sums.
    pub output: *mut Complex<f64>,
}

#[inline(always)]
pub(crate) unsafe fn fourier(args: &FourierArgs, thread: Thread) {
    let (row, column) = args.columns.div_rem(thread.index);
    let [member, length, columns, sums] = [
        thread.member as usize,
        args.length as usize,
        args.columns.get() as usize,
        args.sums as usize,
    ];
    // SAFETY: each array has the shape of the formula, and each thread writes its own sum.
    unsafe {
        let parent = args.parents.add(member).read() as usize;
        let line =
            args.input.add((parent * sums + row as usize * columns) * length + column as usize);
        let phases = args.phases.add(member * length);
        let mut sum = Complex::new(0.0, 0.0);
        for k in 0..length {
            sum = mul_add(number(phases.add(k)), number(line.add(k * columns)), sum);
        }
        args.output.add(member * sums + thread.index as usize).write(sum);
    }
}

#[inline(always)]
unsafe fn number(address: *const Complex<f64>) -> Complex<f64> {
    let mut number = Complex::new(0.0, 0.0);
    // SAFETY: the caller passes a number of an array that the launch does not write.
    unsafe {
        load_part(&mut number, 0, size_of::<Complex<f64>>(), address.cast(), Access::ReadOnly)
    };
    number
}
