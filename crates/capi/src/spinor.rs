//! Spinor fields and their vector algebra.

use std::{iter::Sum, mem::MaybeUninit};

use twisted_clover::{Complex, Error, Precision, SpinorField};

use crate::{
    array::{Arrays, check_count, twc_array, with_views},
    choice::chosen,
    lattice::{twc_lattice, twc_sites},
    pointer::{check, destroy, exclusive, input_and_output, place, shared},
    precision::{Erased, dispatch, twc_precision},
    status::{Outcome, guard, twc_status},
};

/// A spinor on each site of one parity or both, for one source or a batch of them.
pub struct twc_spinor(pub(crate) Erased);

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

impl twc_spinor {
    pub(crate) fn field<P: Precision>(&self) -> Outcome<&SpinorField<P>> {
        self.0.get()
    }

    pub(crate) fn field_mut<P: Precision>(&mut self) -> Outcome<&mut SpinorField<P>> {
        self.0.get_mut()
    }
}

unsafe fn spinor_arrays<'a, P: Precision>(
    field: &SpinorField<P>,
    arrays: (*const twc_array, usize),
) -> Outcome<Arrays<'a>> {
    let (lattice, shape) = (field.lattice(), field.shape());
    let reals = 24 * lattice.local_sites(shape.sites) * shape.sources;
    // SAFETY: the header's rules.
    unsafe { Arrays::equal(lattice, arrays, reals, shape.sources) }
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

/// A field of zeros, for 1 to 1024 sources.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_create(
    lattice: *const twc_lattice,
    precision: MaybeUninit<twc_precision>,
    sites: MaybeUninit<twc_sites>,
    sources: usize,
    spinor: *mut *mut twc_spinor,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (lattice, spinor) = unsafe { (shared(lattice, "lattice")?, place(spinor, "spinor")?) };
        let (precision, shape) = (chosen(precision)?, chosen(sites)?.batch(sources));
        dispatch!(Precision P = precision => {
            let field = SpinorField::<P>::zeros(&lattice.0, shape)?;
            spinor.put_handle(twc_spinor(Erased::new(precision, field)))
        })
    })
}

/// Takes a caller's values, `[source][site][spin][colour]` in the lattice's convention: 24 reals a
/// site. `count` is 1, or the number of sources for an array each. After TWC_NOT_FINITE the field
/// is zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_import(
    spinor: *mut twc_spinor,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let spinor = unsafe { exclusive(spinor, "spinor") }?;
        dispatch!(Precision P = spinor.0.precision => {
            let field = spinor.field_mut::<P>()?;
            // SAFETY: the header's rules.
            let arrays = unsafe { spinor_arrays(field, (arrays, count)) }?;
            with_views!(read arrays as Complex<R>, |views| {
                if let [whole] = views[..] {
                    return Ok(field.overwrite(whole)?);
                }
                let mut sources = views.into_iter().enumerate();
                let outcome = sources.try_for_each(|(k, view)| field.overwrite_source(k, view));
                if let Err(Error::NotFinite { .. }) = outcome {
                    field.set_zero()?;
                }
                Ok(outcome?)
            })
        })
    })
}

/// Writes the field to arrays like those of twc_spinor_import.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_export(
    spinor: *const twc_spinor,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let spinor = unsafe { shared(spinor, "spinor") }?;
        dispatch!(Precision P = spinor.0.precision => {
            let field = spinor.field::<P>()?;
            // SAFETY: the header's rules.
            let arrays = unsafe { spinor_arrays(field, (arrays, count)) }?;
            with_views!(write arrays as Complex<R>, |mut views| {
                if count == 1 {
                    return Ok(field.export(views.remove(0))?);
                }
                let mut sources = views.into_iter().enumerate();
                Ok(sources.try_for_each(|(k, view)| field.export_source(k, view))?)
            })
        })
    })
}

/// Sets every value to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_zero(spinor: *mut twc_spinor) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let spinor = unsafe { exclusive(spinor, "spinor") }?;
        dispatch!(Precision P = spinor.0.precision => Ok(spinor.field_mut::<P>()?.set_zero()?))
    })
}

/// Sets every real to seeded noise in [-1, 1), the same on every device. Source k uses `seed` + k.
/// The call needs memory for a second field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_random(spinor: *mut twc_spinor, seed: u64) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let spinor = unsafe { exclusive(spinor, "spinor") }?;
        dispatch!(Precision P = spinor.0.precision => {
            let field = spinor.field_mut::<P>()?;
            *field = SpinorField::random(field.lattice(), field.shape(), seed)?;
            Ok(())
        })
    })
}

/// `output = input`, in any two precisions. If one field covers all sites and the other one
/// parity, that parity is copied and the rest stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_copy(
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (Some(input), output) = unsafe { input_and_output(input, output) }? else {
            return Ok(());
        };
        dispatch!(Precision P = output.0.precision => dispatch!(Precision Q = input.0.precision => {
            let (from, to) = (input.field::<Q>()?, output.field_mut::<P>()?);
            Ok(match from.shape().sites.parity().or(to.shape().sites.parity()) {
                Some(parity) => to.copy_parity_from(parity, from),
                None => to.copy_from(from),
            }?)
        }))
    })
}

/// `y = alpha y`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_scale(alpha: twc_complex, y: *mut twc_spinor) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let y = unsafe { exclusive(y, "y") }?;
        dispatch!(Precision P = y.0.precision => Ok(y.field_mut::<P>()?.scale(alpha)?))
    })
}

/// `y = alpha x + beta y`, in any two precisions. The fields may be the same.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_axpby(
    alpha: twc_complex,
    x: *const twc_spinor,
    beta: f64,
    y: *mut twc_spinor,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let (x, y) = unsafe { input_and_output(x, y) }?;
        dispatch!(Precision P = y.0.precision => {
            let y = y.field_mut::<P>()?;
            let Some(x) = x else { return Ok(y.scale(Complex::from(alpha) + beta)?) };
            dispatch!(Precision Q = x.0.precision => Ok(y.axpby(alpha, x.field::<Q>()?, beta)?))
        })
    })
}

/// The sum of `|x|^2`, in `double` and with the same bits on every run. `count` is 1 for the sum
/// over all sources, or their number for a result each.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_norm_squared(
    x: *const twc_spinor,
    results: *mut f64,
    count: usize,
) -> twc_status {
    guard(|| {
        // SAFETY: the header's rules.
        let x = unsafe { shared(x, "x") }?;
        let norms = dispatch!(Precision P = x.0.precision => Ok(x.field::<P>()?.norms_squared()?))?;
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
    guard(|| {
        // SAFETY: the header's rules.
        let (x, y) = unsafe { (shared(x, "x")?, shared(y, "y")?) };
        let products = dispatch!(Precision P = x.0.precision => {
            Ok(x.field::<P>()?.inner_products(y.field()?)?)
        })?;
        // SAFETY: the header's rules; the two complex types have one layout.
        unsafe { report(products, results.cast(), count) }
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_destroy(spinor: *mut twc_spinor) {
    // SAFETY: the header's rules.
    unsafe { destroy(spinor) }
}
