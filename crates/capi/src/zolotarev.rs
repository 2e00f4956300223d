//! Zolotarev's rational approximation to the inverse square root.

use twisted_clover::Zolotarev;

use crate::{
    pointer::optional_out,
    status::{guard, twc_status},
};

/// Where twc_zolotarev puts a run of the factors of R(x), the product of (x + z_k) / (x + s_k), which
/// count from the largest shift down. Each array is null or has room for `count` numbers.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_rational {
    /// The first factor of the run.
    pub first: usize,
    /// How many it has.
    pub count: usize,
    /// The z_k.
    pub zeros: *mut f64,
    /// The s_k.
    pub shifts: *mut f64,
    /// The r_k, with which the product of the run is 1 plus the sum of r_k / (x + s_k).
    pub residues: *mut f64,
    /// The t_k of its heatbath: eta plus the sum of t_k (i Q + sqrt(z_k)) (Q^2 + z_k)^-1 eta.
    pub heatbath_residues: *mut f64,
}

/// The best approximation A R(x) to 1 / sqrt(x) from `low` to `high`, with `degree` factors, from 1 to
/// 64. It gives A in `normalisation`, and in `error` the largest relative error within that range.
/// Either may be null.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_zolotarev(
    degree: usize,
    low: f64,
    high: f64,
    rational: twc_rational,
    normalisation: *mut f64,
    error: *mut f64,
) -> twc_status {
    guard(|| {
        let fit = Zolotarev::new(degree, low..=high)?;
        let twc_rational { first, count, .. } = rational;
        let run = fit.rational.factors(first..first.saturating_add(count))?;
        // SAFETY: the header's rules.
        let arrays = unsafe {
            [
                optional_out(rational.zeros, count, "zeros")?,
                optional_out(rational.shifts, count, "shifts")?,
                optional_out(rational.residues, count, "residues")?,
                optional_out(rational.heatbath_residues, count, "heatbath_residues")?,
                optional_out(normalisation, 1, "normalisation")?,
                optional_out(error, 1, "error")?,
            ]
        };
        let values: [&[f64]; 6] = [
            run.zeros(),
            run.shifts(),
            &run.residues(),
            &run.heatbath_residues(),
            &[fit.normalisation],
            &[fit.error],
        ];
        for (array, values) in arrays.into_iter().zip(values) {
            array.fill(values.iter().copied());
        }
        Ok(())
    })
}
