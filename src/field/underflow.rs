//! Refusing a source that a narrower precision loses as a whole. A tail that underflows is no loss.

use twisted_clover_kernels::variant::Storage;

use crate::{
    base::error::{Error, Result},
    field::{
        tiled::Workspace,
        view::{View, ViewMut},
    },
};

/// A source with a squared norm over this lies far above the smallest numbers of every precision.
const SAFE_NORM_SQUARED: f64 = 1e-40;

impl View<'_> {
    /// Fails if a source of this field, just narrowed from numbers in `from`, is far from the values
    /// that `original` writes for it. Only a tiny or zero source is compared.
    pub(super) fn check_not_lost(
        self,
        from: Storage,
        mut original: impl FnMut(usize, &mut ViewMut<'_>) -> Result<()>,
    ) -> Result<()> {
        let space = self.space();
        let tolerance: f64 = match (from.hardware(), space.storage.hardware()) {
            (Storage::F64, Storage::F32) => 1e-6,
            (Storage::F64 | Storage::F32, Storage::Fixed16 | Storage::F16) => 1e-3,
            _ => return Ok(()),
        };
        let mut memory = Workspace::default();
        for (source, norm_squared) in self.norms_squared(1.0)?.into_iter().enumerate() {
            if norm_squared > SAFE_NORM_SQUARED {
                continue;
            }
            let mut exact = memory.reserve(space.batch(1).stored_as(Storage::F64))?;
            original(source, &mut exact)?;
            let scale = exact.view().peaks()?[0].max(f64::MIN_POSITIVE).recip();
            let whole = exact.view().norms_squared(scale)?[0];
            exact.axpby(-1.0, self.source(source)?, 1.0)?;
            if exact.view().norms_squared(scale)?[0] > tolerance.powi(2) * whole {
                return Err(Error::Underflow);
            }
        }
        Ok(())
    }
}
