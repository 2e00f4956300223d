//! Mesons, spin bilinears, and batches as sets of vectors.

use std::mem::MaybeUninit;

use twisted_clover::SliceMomenta;

use crate::{
    algebra::twc_complex,
    choice::chosen,
    handle::{apart, shared},
    measure::{report, twc_gamma},
    pointer::{list, plain},
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status, twc_status::*},
};

/// The momenta p of a correlator, which sums over each time slice with exp(-i p (x - origin)). A null
/// pointer to this stands for the one momentum 0.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_slice_momenta {
    /// `momenta[count][3]`: each as x, y, z, in units of 2 pi / L.
    pub momenta: *const f64,
    /// How many there are.
    pub count: usize,
    /// The x, y, z of the source.
    pub origin: [usize; 3],
}

/// The pointers must follow the header's rules.
unsafe fn slice_momenta(given: *const twc_slice_momenta) -> Outcome<SliceMomenta> {
    if given.is_null() {
        return Ok(SliceMomenta::default());
    }
    // SAFETY: the function's contract.
    unsafe {
        let &twc_slice_momenta { momenta, count, origin } = plain(given, "momenta")?;
        Ok(SliceMomenta::new(list(momenta.cast::<[f64; 3]>(), count, "momenta")?, origin))
    }
}

/// The sums of tr(sink quark source g5 other^H g5), into `results[momentum][t]`. `length` is the number of
/// those. Both fields are in TWC_F64 and on all sites, with twelve solutions in the order 3 spin + colour.
/// The antiquark has the opposite mu of `other`, so one field for both gives the charged pion.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_meson(
    quark: *const twc_spinor,
    other: *const twc_spinor,
    sink: MaybeUninit<twc_gamma>,
    source: MaybeUninit<twc_gamma>,
    momenta: *const twc_slice_momenta,
    results: *mut twc_complex,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([quark, other], || {
        // SAFETY: the header's rules.
        let (quark, other, momenta) =
            unsafe { (shared(quark, "quark")?, shared(other, "other")?, slice_momenta(momenta)?) };
        let sums = quark.0.typed::<f64>()?.meson(
            other.0.typed()?,
            chosen(sink)?,
            chosen(source)?,
            &momenta,
        )?;
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe {
            report(&sums.concat(), results.cast(), length, "the momenta times the time slices")
        }
    })
}

/// For each of `pairs[count][2]`, a source i of `left` and a source j of `right`, the sums over colour
/// and each time slice of `conj(left_i[r]) right_j[s]`, into `results[pair][momentum][t][r][s]`. Otherwise
/// as twc_spinor_meson, with any number of sources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_bilinears(
    left: *const twc_spinor,
    right: *const twc_spinor,
    pairs: *const usize,
    count: usize,
    momenta: *const twc_slice_momenta,
    results: *mut twc_complex,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([left, right], || {
        // SAFETY: the header's rules.
        let (left, right, pairs, momenta) = unsafe {
            (
                shared(left, "left")?,
                shared(right, "right")?,
                list(pairs.cast(), count, "pairs")?,
                slice_momenta(momenta)?,
            )
        };
        let matrices =
            left.0.typed::<f64>()?.bilinears(right.0.typed()?, pairs, &momenta)?.concat().concat();
        let what = "16 for each pair, momentum and time slice";
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe { report(matrices.as_flattened().as_flattened(), results.cast(), length, what) }
    })
}

/// `output_i = sum_j matrix[i][j] input_j`, over the sources of fields of one precision. `length` is the
/// number of coefficients. It cannot work in place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_combinations(
    matrix: *const twc_complex,
    length: usize,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([input, output], || {
        // SAFETY: the header's rules.
        let (input, mut output) = unsafe { apart(input, output) }?;
        let expected = input.0.shape().sources * output.0.shape().sources;
        if length != expected {
            return Err(
                TWC_WRONG_LENGTH.because(format!("`length` is {length}, but must be {expected}"))
            );
        }
        // SAFETY: the header's rules; the two complex types have one layout.
        let matrix = unsafe { list(matrix.cast(), length, "matrix") }?;
        Ok(output.0.set_combinations(matrix, &input.0)?)
    })
}

/// The sum of `conj(x_i) y_j` for all sources of fields of one precision, into `results[i][j]`. `length`
/// is the number of those.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_gram(
    x: *const twc_spinor,
    y: *const twc_spinor,
    results: *mut twc_complex,
    length: usize,
) -> twc_status {
    guard_on_all_ranks!([x, y], || {
        // SAFETY: the header's rules.
        let (x, y) = unsafe { (shared(x, "x")?, shared(y, "y")?) };
        let products = x.0.gram(&y.0)?.concat();
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe {
            report(&products, results.cast(), length, "the sources of `x` times those of `y`")
        }
    })
}
