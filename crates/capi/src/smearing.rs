//! Smearing of links and quarks.

use std::{ffi::c_int, mem::MaybeUninit};

use twisted_clover::{Directions, GaussianSmearing, Projection};

use crate::{
    choice::{chosen, meanings},
    gauge::twc_gauge,
    handle::{apart, exclusive, shared},
    pointer::{out, plain},
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::twc_status,
};

/// The links that are smeared, and the directions in which their staples lie.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_directions {
    /// x, y and z. The time links stay.
    TWC_SPACE = 2800,
    /// All four.
    TWC_SPACETIME = 2801,
}

meanings!(twc_directions as Directions {
    TWC_SPACE => Directions::Space,
    TWC_SPACETIME => Directions::Spacetime,
});

/// How APE smearing returns to SU(3) from the sum M of a link and its staples.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_projection {
    /// M (M^H M)^-1/2, over the principal cube root of its determinant, as in QUDA.
    TWC_PROJECTION_POLAR = 2900,
    /// The V with the largest Re tr(V^H M), as in Chroma, MILC and tmLQCD.
    TWC_PROJECTION_LARGEST_TRACE = 2901,
}

meanings!(twc_projection as Projection {
    TWC_PROJECTION_POLAR => Projection::Polar,
    TWC_PROJECTION_LARGEST_TRACE => Projection::LargestTrace,
});

/// The links after steps of U = project(U + alpha staples). `gauge` must be in TWC_F64, and in SU(3) to
/// 1e-5 but for the zeros of an open boundary. A sum that has no projection gives TWC_SINGULAR.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_ape(
    gauge: *const twc_gauge,
    alpha: f64,
    directions: MaybeUninit<twc_directions>,
    projection: MaybeUninit<twc_projection>,
    steps: u32,
    smeared: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, smeared) = unsafe { (shared(gauge, "gauge")?, out(smeared, "smeared")?) };
        let links =
            gauge.0.typed::<f64>()?.ape(alpha, chosen(directions)?, chosen(projection)?, steps)?;
        smeared.put_handle(twc_gauge(links.into()))
    })
}

/// The same for stout smearing, U = exp(rho A(staples U^H)) U, where A is the traceless anti-Hermitian
/// part.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_stout(
    gauge: *const twc_gauge,
    rho: f64,
    directions: MaybeUninit<twc_directions>,
    steps: u32,
    smeared: *mut *mut twc_gauge,
) -> twc_status {
    guard_on_all_ranks!([gauge], || {
        // SAFETY: the header's rules.
        let (gauge, smeared) = unsafe { (shared(gauge, "gauge")?, out(smeared, "smeared")?) };
        let links = gauge.0.typed::<f64>()?.stout(rho, chosen(directions)?, steps)?;
        smeared.put_handle(twc_gauge(links.into()))
    })
}

/// Smears `psi` in place by Gaussian steps, psi = (psi + alpha (six shifts in space)) / (1 + 6 alpha).
/// Both fields must be in TWC_F64, and `psi` on all sites.
///
/// `momentum[3]` is favoured, in units of 2 pi / L; null means none. Only the time slices from
/// `slices[0]` to `slices[1] - 1` are smeared; with null, all on which a source is not zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_smear(
    gauge: *const twc_gauge,
    psi: *mut twc_spinor,
    alpha: f64,
    steps: u32,
    momentum: *const f64,
    slices: *const usize,
) -> twc_status {
    guard_on_all_ranks!([gauge, psi], || {
        let mut smearing = GaussianSmearing::new(alpha);
        // SAFETY: the header's rules.
        let (gauge, mut psi) = unsafe {
            if !momentum.is_null() {
                smearing.momentum = *plain(momentum.cast(), "momentum")?;
            }
            if !slices.is_null() {
                let &[start, end] = plain(slices.cast::<[usize; 2]>(), "slices")?;
                smearing.slices = Some(start..end);
            }
            (shared(gauge, "gauge")?, exclusive(psi, "psi")?)
        };
        Ok(gauge.0.typed::<f64>()?.smear(psi.0.typed_mut()?, &smearing, steps)?)
    })
}

/// output(x) = U_m(x) input(x + m) for the `sign` 1, and U_m(x - m)^H input(x - m) for -1. The
/// `direction` m is 0 to 3 for x, y, z, t. No boundary phase is applied. The fields are as for
/// twc_gauge_smear, and it cannot work in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_gauge_shift(
    gauge: *const twc_gauge,
    direction: usize,
    sign: c_int,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([gauge, input, output], || {
        // SAFETY: the header's rules.
        let (gauge, (input, mut output)) =
            unsafe { (shared(gauge, "gauge")?, apart(input, output)?) };
        Ok(gauge.0.typed::<f64>()?.shift(
            direction,
            sign,
            input.0.typed()?,
            output.0.typed_mut()?,
        )?)
    })
}
