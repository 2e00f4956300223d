//! A batch as a set of vectors: their combinations, and all their inner products.

use num_complex::Complex;
use twisted_clover_kernels::contraction::{mix::MixArgs, table};

use crate::{
    base::{
        error::{Error, Result, finite},
        precision::Precision,
    },
    device::launch::Call,
    field::spinor::SpinorField,
};

/// # Batches as sets of vectors
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let vectors = SpinorField::<f64>::random(&lattice, Sites::All.batch(2), 1)?;
/// let gram = vectors.gram(&vectors)?;
/// let mut orthogonal = SpinorField::zeros(&lattice, Sites::All)?;
/// orthogonal.set_combinations(&[-gram[0][1] / gram[0][0], Complex::ONE], &vectors)?;
/// assert!(vectors.gram(&orthogonal)?[0][0].norm() < 1e-12);
/// # Ok::<(), Error>(())
/// ```
///
/// # Errors
/// A mismatch of device, lattice or sites.
impl<P: Precision> SpinorField<P> {
    /// `self_i = Σ_j matrix[i][j] x_j`. The matrix lies by rows: one for each source of `self`, with a
    /// finite coefficient for each source of `x`.
    pub fn set_combinations(&mut self, matrix: &[Complex<f64>], x: &Self) -> Result<()> {
        let parts: &[f64] = bytemuck::cast_slice(matrix);
        self.lattice()
            .arguments_of("set_combinations")
            .fields("the fields of a combination", [self.identity(), x.identity()])
            .reals("the matrix", parts.iter().copied())
            .compare()?;
        let mut field = self.view_mut();
        let (space, columns) = (field.space(), x.shape().sources);
        let input = x.view().tiles_in("x", space.batch(columns))?;
        let expected = space.shape.sources * columns;
        if matrix.len() != expected {
            return Err(Error::WrongLength { expected, found: matrix.len() });
        }
        parts.iter().try_for_each(|&part| finite("a coefficient", part).map(drop))?;
        let matrix = space.lattice.upload(matrix)?;
        let args = MixArgs {
            input,
            columns: columns as u32,
            matrix: matrix.start(),
            output: field.tiles(),
        };
        let call = Call::new(table::mix_sources(P::STORAGE.hardware()), space.grid(), args)?;
        // SAFETY: both fields have the grid's sites, and the matrix their shape. Freeing it waits for
        // the kernel.
        unsafe { call.run(space.lattice.device()) }
    }

    /// `G[i][j] = self_i† other_j`, for all sources of both.
    pub fn gram(&self, other: &Self) -> Result<Vec<Vec<Complex<f64>>>> {
        self.lattice()
            .arguments_of("gram")
            .fields("the fields of an inner product", [self.identity(), other.identity()])
            .compare()?;
        let row =
            |i| self.view().source(i)?.repeated(other.shape().sources).inner_products(other.view());
        (0..self.shape().sources).map(row).collect()
    }
}
