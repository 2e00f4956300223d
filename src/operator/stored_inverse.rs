//! The inverse of T through a stored `(C² + a²)⁻¹`.

use std::{fmt, sync::Arc};

use crate::{
    base::{
        error::Result,
        precision::{Precision, Real},
    },
    device::array::Array,
    field::{clover::CloverField, clover_term::CloverTerm},
    operator::site::{Action, SiteOperator},
};

impl<P: Precision> CloverField<P> {
    /// Computes and stores `(C² + a²)⁻¹`, for inverting T as QUDA's original kernel does.
    ///
    /// # Errors
    /// [`Error::Singular`](crate::Error::Singular) or
    /// [`Error::InverseOutOfRange`](crate::Error::InverseOutOfRange), with the first such site.
    pub fn stored_inverse(&self, mu: f64) -> Result<StoredInverse<P>> {
        let squared = Arc::new(self.term.squared_inverse(self.term.twist("mu", mu)?)?);
        let operator = SiteOperator::new(&self.term, Action::Stored(Arc::clone(&squared)), mu)?;
        Ok(StoredInverse { operator, squared, mu })
    }
}

/// `(C² + a²)⁻¹` together with the C and the mu that it was made for, so that it cannot meet others.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let free = GaugeField::<f64>::random(&lattice, 1, 0.0)?; // where C = 1
/// let clover = CloverField::<f64>::from_gauge(&free, CloverParameters { kappa: 0.125, csw: 1.5 })?;
/// let mut packed = [0.0; 16 * 72];
/// clover.stored_inverse(4.0)?.export(&mut packed)?; // a = 1
/// assert!((packed[0] - 0.5_f64).abs() < 1e-15);
/// # Ok::<(), Error>(())
/// ```
pub struct StoredInverse<P: Precision> {
    operator: SiteOperator<P>,
    squared: Arc<CloverTerm>,
    mu: f64,
}

impl<P: Precision> StoredInverse<P> {
    /// `T⁻¹`, as `(C² + a²)⁻¹ (C - i a γ5)`.
    pub fn operator(&self) -> &SiteOperator<P> {
        &self.operator
    }

    /// The mu that it was made for.
    pub fn mu(&self) -> f64 {
        self.mu
    }

    /// Writes `(C² + a²)⁻¹` to a caller's array, packed like C.
    pub fn export<R: Real>(&self, packed: &mut (impl Array<R> + ?Sized)) -> Result<()> {
        // SAFETY: the array is borrowed exclusively.
        unsafe { self.squared.export(&[packed.raw_mut()], R::STORAGE) }
    }

    /// As [`Self::export`], to Grid's two arrays.
    pub fn export_split<R: Real, A: Array<R> + ?Sized>(
        &self,
        diagonal: &mut A,
        triangle: &mut A,
    ) -> Result<()> {
        // SAFETY: the arrays are borrowed exclusively.
        unsafe { self.squared.export(&[diagonal.raw_mut(), triangle.raw_mut()], R::STORAGE) }
    }

    /// The device memory that it takes, beside that of C.
    pub fn bytes(&self) -> usize {
        self.squared.bytes()
    }
}

impl<P: Precision> fmt::Debug for StoredInverse<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "StoredInverse<{}>({:?}, mu = {})", P::NAME, self.squared.lattice(), self.mu)
    }
}
