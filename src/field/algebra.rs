//! The vector algebra that a caller's own solver needs.

use num_complex::Complex;

use crate::{
    base::{
        error::{Error, Result, finite},
        precision::Precision,
    },
    field::spinor::SpinorField,
};

/// # Vector algebra
///
/// The arithmetic is `f64` in every precision. One coefficient serves every source of a batch,
/// except in the calls that end in `_each`. A sum waits for the device, and has the same bits on
/// every run; the other calls do not wait.
///
/// # Errors
/// A mismatch of device, lattice or shape between two fields, and
/// [`Error::InvalidParameter`] for a coefficient that is not finite, as after the breakdown of a
/// solver. [`Error::WrongLength`] unless a list of coefficients has one for each source.
impl<P: Precision> SpinorField<P> {
    /// Sets every value to zero.
    pub fn set_zero(&mut self) -> Result<()> {
        self.view_mut_in("set_zero").set_zero()
    }

    /// `self = alpha self`.
    pub fn scale(&mut self, alpha: impl Into<Complex<f64>>) -> Result<()> {
        let alpha = self.coefficient("alpha", alpha.into())?;
        self.view_mut().scale(alpha)
    }

    /// `self = alpha x + self`, where `x` may have any precision.
    pub fn axpy<Q: Precision>(
        &mut self,
        alpha: impl Into<Complex<f64>>,
        x: &SpinorField<Q>,
    ) -> Result<()> {
        self.axpby(alpha, x, 1.0)
    }

    /// `self = alpha x + beta self`, where `x` may have any precision. If `beta` is zero, `self` is
    /// not read.
    pub fn axpby<Q: Precision>(
        &mut self,
        alpha: impl Into<Complex<f64>>,
        x: &SpinorField<Q>,
        beta: impl Into<Complex<f64>>,
    ) -> Result<()> {
        let alpha = self.coefficient("alpha", alpha.into())?;
        let beta = self.coefficient("beta", beta.into())?;
        self.view_mut().axpby(alpha, x.view(), beta)
    }

    /// As [`Self::scale`], with a coefficient for each source.
    pub fn scale_each(&mut self, alphas: &[impl Into<Complex<f64>> + Copy]) -> Result<()> {
        let alphas = self.coefficients("alpha", alphas)?;
        for (source, alpha) in alphas.into_iter().enumerate() {
            self.view_mut().source(source)?.scale(alpha)?;
        }
        Ok(())
    }

    /// As [`Self::axpby`], with coefficients for each source.
    pub fn axpby_each<Q: Precision>(
        &mut self,
        alphas: &[impl Into<Complex<f64>> + Copy],
        x: &SpinorField<Q>,
        betas: &[impl Into<Complex<f64>> + Copy],
    ) -> Result<()> {
        let alphas = self.coefficients("alpha", alphas)?;
        let betas = self.coefficients("beta", betas)?;
        x.view().space().check_is("x", self.view().space().stored_as(Q::STORAGE))?;
        for (source, (alpha, beta)) in alphas.into_iter().zip(betas).enumerate() {
            self.view_mut().source(source)?.axpby(alpha, x.view().source(source)?, beta)?;
        }
        Ok(())
    }

    /// `self = γ5 self`, with the γ5 of the lattice's basis.
    pub fn apply_gamma5(&mut self) -> Result<()> {
        let sign = self.lattice().convention().gamma5_sign();
        self.view_mut_in("apply_gamma5").set_gamma5(sign, None)
    }

    /// The sum of `|value|²` over all sites and sources.
    pub fn norm_squared(&self) -> Result<f64> {
        Ok(self.norms_squared()?.into_iter().sum())
    }

    /// The squared norm of each source.
    pub fn norms_squared(&self) -> Result<Vec<f64>> {
        self.view().norms_squared(1.0)
    }

    /// The sum of `conj(self) other` over all sites and sources.
    pub fn inner_product(&self, other: &Self) -> Result<Complex<f64>> {
        Ok(self.inner_products(other)?.into_iter().sum())
    }

    /// The inner product of each source with the same source of `other`.
    pub fn inner_products(&self, other: &Self) -> Result<Vec<Complex<f64>>> {
        self.lattice()
            .arguments_of("inner_products")
            .fields("the fields of an inner product", [self.identity(), other.identity()])
            .compare()?;
        self.view().inner_products(other.view())
    }

    fn coefficients(
        &self,
        name: &'static str,
        values: &[impl Into<Complex<f64>> + Copy],
    ) -> Result<Vec<Complex<f64>>> {
        self.lattice().ranks().note(values.len());
        let expected = self.shape().sources;
        if values.len() != expected {
            return Err(Error::WrongLength { expected, found: values.len() });
        }
        values.iter().map(|&value| self.coefficient(name, value.into())).collect()
    }

    fn coefficient(&self, name: &'static str, value: Complex<f64>) -> Result<Complex<f64>> {
        self.lattice().ranks().note_reals([value.re, value.im]);
        Ok(Complex::new(finite(name, value.re)?, finite(name, value.im)?))
    }
}
