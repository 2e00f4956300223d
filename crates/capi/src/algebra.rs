//! The vector algebra that a caller's own solver needs.

use std::iter::Sum;

use twisted_clover::Complex;

use crate::{
    array::check_count,
    handle::{exclusive, input_and_output, shared},
    pointer::{check, list},
    spinor::twc_spinor,
    split_call::{guard_on_all_ranks, guard_without_messages},
    status::{Outcome, twc_status},
};

/// A complex number.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_complex {
    /// The real part.
    pub re: f64,
    /// The imaginary part.
    pub im: f64,
}

impl From<twc_complex> for Complex<f64> {
    fn from(twc_complex { re, im }: twc_complex) -> Self {
        Self { re, im }
    }
}

/// Writes the value of each source, or their sum, to a caller's `count` places.
unsafe fn report<T: Sum>(by_source: Vec<T>, results: *mut T, count: usize) -> Outcome {
    check(results, "results")?;
    check_count(count, by_source.len())?;
    let values = if count == 1 { vec![by_source.into_iter().sum()] } else { by_source };
    // SAFETY: the header's rules; there are `count` values.
    unsafe { results.copy_from_nonoverlapping(values.as_ptr(), count) };
    Ok(())
}

/// `y = alpha y`. `alpha` must be finite, and serves every source.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_scale(alpha: twc_complex, y: *mut twc_spinor) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([y], || Ok(unsafe { exclusive(y, "y") }?.0.scale(alpha.into())?))
}

/// `y = alpha x + beta y`, for fields in any two precisions with the same sites and number of
/// sources. They may be the same field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_axpby(
    alpha: twc_complex,
    x: *const twc_spinor,
    beta: twc_complex,
    y: *mut twc_spinor,
) -> twc_status {
    guard_without_messages!([y, x], || {
        // SAFETY: the header's rules.
        let (x, mut y) = unsafe { input_and_output(x, y) }?;
        let (alpha, beta) = (Complex::from(alpha), Complex::from(beta));
        match x {
            Some(x) => y.0.axpby(alpha, &x.0, beta)?,
            None => y.0.scale(alpha + beta)?,
        }
        Ok(())
    })
}

/// `y = alpha x + y`, with the rules of twc_spinor_axpby.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_axpy(
    alpha: twc_complex,
    x: *const twc_spinor,
    y: *mut twc_spinor,
) -> twc_status {
    // SAFETY: the header's rules.
    unsafe { twc_spinor_axpby(alpha, x, twc_complex { re: 1.0, im: 0.0 }, y) }
}

/// A caller's `count` coefficients, as one for each source of `field`.
unsafe fn coefficients(
    values: *const twc_complex,
    count: usize,
    name: &str,
    field: &twc_spinor,
) -> Outcome<Vec<Complex<f64>>> {
    let sources = field.0.shape().sources;
    check_count(count, sources)?;
    // SAFETY: the header's rules.
    let values = unsafe { list(values, count, name) }?;
    Ok(values.iter().cycle().take(sources).map(|&value| value.into()).collect())
}

/// As twc_spinor_scale, with `count` coefficients: one for each source, or 1 for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_scale_each(
    alpha: *const twc_complex,
    y: *mut twc_spinor,
    count: usize,
) -> twc_status {
    guard_without_messages!([y], || {
        // SAFETY: the header's rules.
        let mut y = unsafe { exclusive(y, "y") }?;
        // SAFETY: the header's rules.
        let alphas = unsafe { coefficients(alpha, count, "alpha", &y) }?;
        Ok(y.0.scale_each(&alphas)?)
    })
}

/// As twc_spinor_axpby, with `count` of each coefficient: one for each source, or 1 for all.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_axpby_each(
    alpha: *const twc_complex,
    x: *const twc_spinor,
    beta: *const twc_complex,
    y: *mut twc_spinor,
    count: usize,
) -> twc_status {
    guard_without_messages!([y, x], || {
        // SAFETY: the header's rules.
        let (x, mut y) = unsafe { input_and_output(x, y) }?;
        // SAFETY: the header's rules.
        let alphas = unsafe { coefficients(alpha, count, "alpha", &y) }?;
        // SAFETY: the header's rules.
        let betas = unsafe { coefficients(beta, count, "beta", &y) }?;
        match x {
            Some(x) => y.0.axpby_each(&alphas, &x.0, &betas)?,
            None => {
                let sums: Vec<_> = alphas.iter().zip(betas).map(|(a, b)| a + b).collect();
                y.0.scale_each(&sums)?;
            }
        }
        Ok(())
    })
}

/// `y = g5 y`, with the g5 of the lattice's basis.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_apply_gamma5(y: *mut twc_spinor) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([y], || Ok(unsafe { exclusive(y, "y") }?.0.apply_gamma5()?))
}

/// The sum of `|x|^2`, in `double` and with the same bits on every run. `count` is 1 for the sum
/// over all sources, or their number for a result each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_norm_squared(
    x: *const twc_spinor,
    results: *mut f64,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([x], || {
        // SAFETY: the header's rules.
        let x = unsafe { shared(x, "x") }?;
        let norms = x.0.norms_squared()?;
        // SAFETY: the header's rules.
        unsafe { report(norms, results, count) }
    })
}

/// The sum of `conj(x) y`, for fields of one precision; otherwise as twc_spinor_norm_squared.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_inner_product(
    x: *const twc_spinor,
    y: *const twc_spinor,
    results: *mut twc_complex,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([x, y], || {
        // SAFETY: the header's rules.
        let (x, y) = unsafe { (shared(x, "x")?, shared(y, "y")?) };
        let products = x.0.inner_products(&y.0)?;
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe { report(products, results.cast(), count) }
    })
}
