//! What correlators are made of: sources, gamma matrices, and sums over time slices.

use std::{ffi::c_int, mem::MaybeUninit};

use twisted_clover::Gamma;

use crate::{
    algebra::twc_complex,
    choice::{chosen, meanings},
    handle::{exclusive, shared},
    pointer::{check, list, plain},
    spinor::twc_spinor,
    split_call::{guard_on_all_ranks, guard_without_messages},
    status::{Outcome, twc_status, twc_status::*},
};

/// A product of gamma matrices of the lattice's basis, in the order of its name: TWC_GAMMA_T5 is
/// `g_t g5`.
#[repr(C)]
#[derive(Clone, Copy)]
#[allow(missing_docs, reason = "each name is its formula")]
pub enum twc_gamma {
    TWC_GAMMA_IDENTITY = 2600,
    TWC_GAMMA_X = 2601,
    TWC_GAMMA_Y = 2602,
    TWC_GAMMA_Z = 2603,
    TWC_GAMMA_T = 2604,
    TWC_GAMMA_XY = 2605,
    TWC_GAMMA_XZ = 2606,
    TWC_GAMMA_XT = 2607,
    TWC_GAMMA_YZ = 2608,
    TWC_GAMMA_YT = 2609,
    TWC_GAMMA_ZT = 2610,
    TWC_GAMMA_X5 = 2611,
    TWC_GAMMA_Y5 = 2612,
    TWC_GAMMA_Z5 = 2613,
    TWC_GAMMA_T5 = 2614,
    TWC_GAMMA_5 = 2615,
}

meanings!(twc_gamma as Gamma {
    TWC_GAMMA_IDENTITY => Gamma::Identity,
    TWC_GAMMA_X => Gamma::X,
    TWC_GAMMA_Y => Gamma::Y,
    TWC_GAMMA_Z => Gamma::Z,
    TWC_GAMMA_T => Gamma::T,
    TWC_GAMMA_XY => Gamma::XY,
    TWC_GAMMA_XZ => Gamma::XZ,
    TWC_GAMMA_XT => Gamma::XT,
    TWC_GAMMA_YZ => Gamma::YZ,
    TWC_GAMMA_YT => Gamma::YT,
    TWC_GAMMA_ZT => Gamma::ZT,
    TWC_GAMMA_X5 => Gamma::X5,
    TWC_GAMMA_Y5 => Gamma::Y5,
    TWC_GAMMA_Z5 => Gamma::Z5,
    TWC_GAMMA_T5 => Gamma::T5,
    TWC_GAMMA_5 => Gamma::Five,
});

/// For twc_spinor_set_wall_source: noise of its own in each spin.
pub const TWC_ALL_SPINS: c_int = -1;

/// What the length of sums by time slice counts.
const SLICES_OF_SOURCES: &str = "the sources times the time slices";

/// Writes `values` to a caller's `length` places, which must be as many as `what` says.
pub(crate) unsafe fn report<T: Copy>(
    values: &[T],
    results: *mut T,
    length: usize,
    what: &str,
) -> Outcome {
    check(results, "results")?;
    if length != values.len() {
        let expected = values.len();
        return Err(TWC_WRONG_LENGTH
            .because(format!("`length` is {length}, but must be {expected}: {what}")));
    }
    // SAFETY: the header's rules; there are `length` values.
    unsafe { results.copy_from_nonoverlapping(values.as_ptr(), length) };
    Ok(())
}

/// Makes one source of a batch 1 in one spin and colour of a site, and 0 everywhere else. `site[4]`
/// is the x, y, z, t in the whole lattice.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_point_source(
    spinor: *mut twc_spinor,
    source: usize,
    site: *const usize,
    spin: usize,
    colour: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let (mut spinor, site) =
            unsafe { (exclusive(spinor, "spinor")?, plain(site.cast(), "site")?) };
        Ok(spinor.0.set_point_source(source, *site, spin, colour)?)
    })
}

/// Makes one source of a batch Z2 x Z2 noise, `(+-1 +- i) / sqrt(2)`, on one time slice of the whole
/// lattice, and 0 on the others. `spin` is TWC_ALL_SPINS, or the one spin that gets noise, which is
/// then the same whichever it is. The noise of a site depends on `seed` and `draw` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_wall_source(
    spinor: *mut twc_spinor,
    source: usize,
    time: usize,
    spin: c_int,
    seed: u64,
    draw: u32,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let mut spinor = unsafe { exclusive(spinor, "spinor") }?;
        // Any other negative spin becomes too large, and is refused as that on every rank.
        let spin = (spin != TWC_ALL_SPINS).then_some(spin as usize);
        Ok(spinor.0.set_wall_source(source, time, spin, seed, draw)?)
    })
}

/// Makes every value of every source Z4 noise, `(+-1 +- i) / sqrt(2)`. The noise of a site and source
/// depends on `seed` and `draw` alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_z4_noise(
    spinor: *mut twc_spinor,
    seed: u64,
    draw: u32,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let mut spinor = unsafe { exclusive(spinor, "spinor") }?;
        Ok(spinor.0.set_z4_noise(seed, draw)?)
    })
}

/// Zeroes every source on all time slices of the whole lattice but the `count` in `times`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_keep_slices(
    spinor: *mut twc_spinor,
    times: *const usize,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let (mut spinor, times) =
            unsafe { (exclusive(spinor, "spinor")?, list(times, count, "times")?) };
        Ok(spinor.0.keep_slices(times)?)
    })
}

/// `y = gamma y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_apply_gamma(
    gamma: MaybeUninit<twc_gamma>,
    y: *mut twc_spinor,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([y], || Ok(unsafe { exclusive(y, "y") }?
        .0
        .apply_gamma(chosen(gamma)?)?))
}

/// The sum of `|x|^2` over each time slice of the whole lattice, into `results[source][t]`. `length`
/// is the number of those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_norm_squared_by_slice(
    x: *const twc_spinor,
    results: *mut f64,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([x], || {
        // SAFETY: the header's rules.
        let norms = unsafe { shared(x, "x") }?.0.norms_squared_by_slice()?;
        // SAFETY: the header's rules.
        unsafe { report(&norms.concat(), results, length, SLICES_OF_SOURCES) }
    })
}

/// The same for `conj(x) gamma y`, with fields of one precision.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_inner_product_by_slice(
    x: *const twc_spinor,
    gamma: MaybeUninit<twc_gamma>,
    y: *const twc_spinor,
    results: *mut twc_complex,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([x, y], || {
        // SAFETY: the header's rules.
        let (x, y) = unsafe { (shared(x, "x")?, shared(y, "y")?) };
        let products = x.0.inner_products_by_slice(chosen(gamma)?, &y.0)?;
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe { report(&products.concat(), results.cast(), length, SLICES_OF_SOURCES) }
    })
}
