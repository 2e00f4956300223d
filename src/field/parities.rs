//! Spinors from and to a code that keeps its even and odd sites in separate arrays.

use std::ops::Range;

use num_complex::Complex;

use crate::{
    base::{
        error::Result,
        precision::{Precision, Real},
        sites::Parity,
    },
    device::array::Array,
    field::spinor::{SpinorField, export, import},
};

/// # Separate even and odd arrays
///
/// Each array is that of a field on one parity. No second field is made on the way.
///
/// ```
/// use twisted_clover::*;
///
/// let lattice = Lattice::new(&Device::cpu(), Extents::new(2, 2, 2, 2))?;
/// let [even, odd] = [1.0, 2.0].map(|value| vec![Complex::new(value, 0.0); 8 * 12]);
/// let mut psi = SpinorField::<f64>::zeros(&lattice, Sites::All.batch(2))?;
/// psi.overwrite_parity(Parity::Even, 1..2, &even)?;
/// psi.overwrite_parity(Parity::Odd, 1..2, &odd)?;
/// assert_eq!(psi.norms_squared()?, [0.0, 96.0 + 4.0 * 96.0]);
/// # Ok::<(), Error>(())
/// ```
impl<P: Precision> SpinorField<P> {
    /// As [`Self::overwrite`], for one parity of these sources. The rest of the field stays, also
    /// after an error.
    ///
    /// # Errors
    /// Also for a parity or a source that the field does not have.
    pub fn overwrite_parity<R: Real>(
        &mut self,
        parity: Parity,
        sources: Range<usize>,
        values: &(impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("overwrite_parity", (parity, &sources))?;
        let mut sources = self.view_mut().into_sources(sources)?;
        import(&mut sources.on(parity)?, None, values.raw(), R::STORAGE)
    }

    /// As [`Self::export`], for one parity of these sources.
    ///
    /// # Errors
    /// Also for a parity or a source that the field does not have.
    pub fn export_parity<R: Real>(
        &self,
        parity: Parity,
        sources: Range<usize>,
        values: &mut (impl Array<Complex<R>> + ?Sized),
    ) -> Result<()> {
        self.compare_part("export_parity", (parity, &sources))?;
        let part = self.view().sources(sources)?.on(parity)?;
        // SAFETY: the array is borrowed exclusively.
        unsafe { export(part, None, values.raw_mut(), R::STORAGE) }
    }
}
