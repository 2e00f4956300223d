//! Spinors from and to a code that keeps its even and odd sites in separate arrays.

use std::{mem::MaybeUninit, ops::Range};

use twisted_clover::{Complex, Parity, dynamic::AnySpinorField};

use crate::{
    array::{Arrays, twc_array, with_views},
    choice::chosen,
    handle::{exclusive, shared},
    lattice::twc_sites,
    spinor::twc_spinor,
    split_call::guard_on_all_ranks,
    status::{Outcome, twc_status, twc_status::*},
};

/// One parity of a field, in a caller's arrays.
struct ParityArrays<'a> {
    parity: Parity,
    arrays: Arrays<'a>,
    sources_per_array: usize,
}

impl ParityArrays<'_> {
    /// The header's rules must hold for the arrays.
    unsafe fn new(
        field: &AnySpinorField,
        sites: MaybeUninit<twc_sites>,
        arrays: *const twc_array,
        count: usize,
    ) -> Outcome<Self> {
        let parity = chosen(sites)?
            .parity()
            .ok_or_else(|| TWC_INVALID_ARGUMENT.because("`parity` must be TWC_EVEN or TWC_ODD"))?;
        let lattice = field.lattice();
        let sources = field.shape().sources;
        let reals = 24 * lattice.local_sites(parity) * sources;
        // SAFETY: the function's contract.
        let arrays = unsafe { Arrays::equal(lattice, arrays, count, reals, sources) }?;
        Ok(Self { parity, arrays, sources_per_array: sources / count })
    }

    fn sources(&self, array: usize) -> Range<usize> {
        array * self.sources_per_array..(array + 1) * self.sources_per_array
    }
}

/// As twc_spinor_import, for one parity of the field, from arrays like those of a field on that
/// parity. The other parity stays. After a refused value, what its array was for is zero, and the
/// arrays before it have been taken.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_import_parity(
    spinor: *mut twc_spinor,
    parity: MaybeUninit<twc_sites>,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &mut unsafe { exclusive(spinor, "spinor") }?.0;
        // SAFETY: the header's rules.
        let layout = unsafe { ParityArrays::new(field, parity, arrays, count) }?;
        let arrays = &layout.arrays;
        with_views!(read arrays as Complex<R>, |views| {
            for (array, view) in views.into_iter().enumerate() {
                field.overwrite_parity(layout.parity, layout.sources(array), view)?;
            }
            Ok(())
        })
    })
}

/// Writes one parity of the field to arrays like those of twc_spinor_import_parity.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_spinor_export_parity(
    spinor: *const twc_spinor,
    parity: MaybeUninit<twc_sites>,
    arrays: *const twc_array,
    count: usize,
) -> twc_status {
    guard_on_all_ranks!([spinor], || {
        // SAFETY: the header's rules.
        let field = &unsafe { shared(spinor, "spinor") }?.0;
        // SAFETY: the header's rules.
        let layout = unsafe { ParityArrays::new(field, parity, arrays, count) }?;
        let arrays = &layout.arrays;
        with_views!(write arrays as Complex<R>, |views| {
            for (array, view) in views.into_iter().enumerate() {
                field.export_parity(layout.parity, layout.sources(array), view)?;
            }
            Ok(())
        })
    })
}
