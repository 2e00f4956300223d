//! Spinor fields.

use std::mem::MaybeUninit;

use twisted_clover::{Complex, Error, dynamic::AnySpinorField};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::chosen,
    handle::{Handle, apart, destroy, exclusive, input_and_output, shared},
    lattice::{twc_lattice, twc_sites},
    pointer::out,
    precision::twc_precision,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::{Outcome, twc_status},
};

/// A spinor on each site of one parity or both, for one source or a batch of them.
pub struct twc_spinor(pub(crate) AnySpinorField);

impl Handle for twc_spinor {}

impl OnLattice for twc_spinor {
    fn lattice(&self) -> &twisted_clover::Lattice {
        self.0.lattice()
    }
}

/// The header's rules must hold for the arrays.
unsafe fn spinor_arrays<'a>(
    field: &AnySpinorField,
    arrays: *const twc_array,
    count: usize,
) -> Outcome<Arrays<'a>> {
    let lattice = field.lattice();
    let shape = field.shape();
    let reals = 24 * lattice.local_sites(shape.sites) * shape.sources;
    // SAFETY: the header's rules.
    unsafe { Arrays::equal(lattice, arrays, count, reals, shape.sources) }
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
    guard_on_all_ranks!([lattice], || {
        // SAFETY: the header's rules.
        let (lattice, spinor) = unsafe { (shared(lattice, "lattice")?, out(spinor, "spinor")?) };
        let shape = chosen(sites)?.batch(sources);
        let field = AnySpinorField::zeros(&lattice.0, chosen(precision)?, shape)?;
        spinor.put_handle(twc_spinor(field))
    })
}

/// A field of zeros with the lattice, precision, sites and number of sources of `model`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_create_like(
    model: *const twc_spinor,
    spinor: *mut *mut twc_spinor,
) -> twc_status {
    guard_on_all_ranks!([model], || {
        // SAFETY: the header's rules.
        let (model, spinor) = unsafe { (&shared(model, "model")?.0, out(spinor, "spinor")?) };
        spinor.put_handle(twc_spinor(model.zeros_like()?))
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
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &mut unsafe { exclusive(spinor, "spinor") }?.0;
        // SAFETY: the header's rules.
        let arrays = unsafe { spinor_arrays(field, arrays, count) }?;
        with_views!(read arrays as Complex<R>, |views| {
            if let [whole] = views[..] {
                return Ok(field.overwrite(whole)?);
            }
            let mut sources = views.into_iter().enumerate();
            let outcome = sources.try_for_each(|(k, view)| field.overwrite_source(k, view));
            if let Err(Error::NotFinite { .. } | Error::Underflow) = outcome {
                field.set_zero()?;
            }
            Ok(outcome?)
        })
    })
}

/// Writes the field to arrays like those of twc_spinor_import. From `double` to `float` it waits for
/// the device, and gives TWC_NOT_FINITE for a source that would overflow, or underflow throughout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_export(
    spinor: *const twc_spinor,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &unsafe { shared(spinor, "spinor") }?.0;
        // SAFETY: the header's rules.
        let arrays = unsafe { spinor_arrays(field, arrays, count) }?;
        with_views!(write arrays as Complex<R>, |mut views| {
            if count == 1 {
                return Ok(field.export(views.remove(0))?);
            }
            let mut sources = views.into_iter().enumerate();
            Ok(sources.try_for_each(|(k, view)| field.export_source(k, view))?)
        })
    })
}

/// Sets every value to zero.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_zero(spinor: *mut twc_spinor) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([spinor], || Ok(unsafe { exclusive(spinor, "spinor") }?
        .0
        .set_zero()?))
}

/// Sets every real to seeded noise in [-1, 1), the same on every device. The sources of a batch
/// follow one another in one stream, so the first is the same alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_random(spinor: *mut twc_spinor, seed: u64) -> twc_status {
    // SAFETY: the header's rules.
    guard_without_messages!([spinor], || Ok(unsafe { exclusive(spinor, "spinor") }?
        .0
        .set_random(seed)?))
}

/// Draws spinors with the weight exp(-|eta|^2). Give each pseudofermion of each trajectory a `draw`
/// of its own. They share no numbers with momenta.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_set_gaussian(
    spinor: *mut twc_spinor,
    seed: u64,
    draw: u32,
) -> twc_status {
    // SAFETY: the header's rules.
    guard_on_all_ranks!([spinor], || Ok(unsafe { exclusive(spinor, "spinor") }?
        .0
        .set_gaussian(seed, draw)?))
}

/// `output = input`, in any two precisions. If one field covers all sites and the other one
/// parity, that parity is copied and the rest stays.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_copy(
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    guard_without_messages!([output, input], || {
        // SAFETY: the header's rules.
        let (Some(input), mut output) = unsafe { input_and_output(input, output) }? else {
            return Ok(());
        };
        let (from, to) = (&input.0, &mut output.0);
        match from.shape().sites.parity().or(to.shape().sites.parity()) {
            Some(parity) => to.copy_parity_from(parity, from)?,
            None => to.copy_from(from)?,
        }
        Ok(())
    })
}

/// Copies `count` sources of `input`, from its source `from` on, to those of `output` from `to` on:
/// one shift's solution out of a batch, say. They are different fields on the same sites, in any two
/// precisions.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_copy_sources(
    input: *const twc_spinor,
    from: usize,
    count: usize,
    output: *mut twc_spinor,
    to: usize,
) -> twc_status {
    guard_without_messages!([output, input], || {
        // SAFETY: the header's rules.
        let (input, mut output) = unsafe { apart(input, output) }?;
        Ok(output.0.copy_sources_from(to, &input.0, from..from.saturating_add(count))?)
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_destroy(spinor: *mut twc_spinor) {
    // SAFETY: the header's rules.
    unsafe { destroy(spinor) }
}
