//! The operators that act within each site.

use std::mem::MaybeUninit;

use twisted_clover::{
    Complex, Lattice,
    dynamic::{AnyCloverField, AnySiteOperator},
};

use crate::{
    array::{twc_array, with_real},
    choice::{chosen, meanings},
    clover::twc_clover,
    handle::{Handle, destroy, input_and_output, shared},
    lattice::twc_sites,
    pointer::{out, plain},
    spinor::twc_spinor,
    split_call::{OnLattice, guard_on_all_ranks, guard_without_messages},
    status::twc_status,
};

/// A function of C that acts within each site. Applying it allocates no device memory.
pub struct twc_site_operator {
    operator: AnySiteOperator,
    lattice: Lattice,
}

impl Handle for twc_site_operator {}

impl OnLattice for twc_site_operator {
    fn lattice(&self) -> &Lattice {
        &self.lattice
    }
}

/// Which function of C a site operator is, with a = 2 kappa mu. The adjoint of each is the same at
/// -mu.
#[repr(C)]
#[derive(Clone, Copy)]
pub enum twc_site_action {
    /// T = C + i a g5.
    TWC_TWIST = 1100,
    /// T^-1, solved at each site as it is applied.
    TWC_TWIST_INVERSE = 1101,
    /// T^-1 as (C^2 + a^2)^-1 (C - i a g5), with the first factor stored in the operator.
    TWC_TWIST_STORED_INVERSE = 1102,
    /// (1 + i a g5) C.
    TWC_TWIST_PRODUCT = 1103,
}

meanings!(twc_site_action as fn(&AnyCloverField, f64) -> twisted_clover::Result<AnySiteOperator> {
    TWC_TWIST => AnyCloverField::twist,
    TWC_TWIST_INVERSE => AnyCloverField::twist_inverse,
    TWC_TWIST_STORED_INVERSE => AnyCloverField::twist_stored_inverse,
    TWC_TWIST_PRODUCT => AnyCloverField::twist_product,
});

/// A site operator in the precision of `clover`, whose memory it shares.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_site_operator_create(
    clover: *const twc_clover,
    action: MaybeUninit<twc_site_action>,
    mu: f64,
    site_operator: *mut *mut twc_site_operator,
) -> twc_status {
    guard_on_all_ranks!([clover], || {
        // SAFETY: the header's rules.
        let (clover, result) =
            unsafe { (&shared(clover, "clover")?.0, out(site_operator, "site_operator")?) };
        let make_operator = chosen(action)?;
        let operator = make_operator(clover, mu)?;
        result.put_handle(twc_site_operator { operator, lattice: clover.lattice().clone() })
    })
}

/// `output = site_operator input`, for fields of the operator's precision with the same sites and
/// number of sources. They may be the same field.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_site_operator_apply(
    site_operator: *const twc_site_operator,
    input: *const twc_spinor,
    output: *mut twc_spinor,
) -> twc_status {
    guard_without_messages!([site_operator, input, output], || {
        // SAFETY: the header's rules.
        let (operator, (input, mut output)) = unsafe {
            (&shared(site_operator, "site_operator")?.operator, input_and_output(input, output)?)
        };
        match input {
            Some(input) => operator.apply(&input.0, &mut output.0)?,
            None => operator.apply_in_place(&mut output.0)?,
        }
        Ok(())
    })
}

/// The same with no copy, directly on device arrays like those of twc_spinor_import. They must have
/// the operator's precision, TWC_F64 or TWC_F32, and be apart or exactly the same. Their values are
/// not checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_site_operator_apply_to_arrays(
    site_operator: *const twc_site_operator,
    sites: MaybeUninit<twc_sites>,
    sources: usize,
    input: *const twc_array,
    output: *const twc_array,
) -> twc_status {
    guard_without_messages!([site_operator], || {
        // SAFETY: the header's rules.
        let twc_site_operator { operator, lattice } =
            &*unsafe { shared(site_operator, "site_operator") }?;
        let precision = operator.precision();
        let shape = chosen(sites)?.batch(sources);
        let count = (12 * lattice.local_sites(shape.sites)).saturating_mul(sources);
        with_real!(R = precision => {
            // SAFETY: the header's rules. A view holds no reference, so two may be of one array.
            let view = |array, name| unsafe {
                let array: &twc_array = plain(array, name)?;
                array.direct::<Complex<R>>(lattice.device(), precision, count)
            };
            let (input, mut output) = (view(input, "input")?, view(output, "output")?);
            Ok(operator.typed::<R>()?.apply_to_arrays(shape, &input, &mut output)?)
        })
    })
}

/// Releases the handle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_site_operator_destroy(site_operator: *mut twc_site_operator) {
    // SAFETY: the header's rules.
    unsafe { destroy(site_operator) }
}
