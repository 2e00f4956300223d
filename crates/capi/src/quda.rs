//! The site operator on arrays in the layout of QUDA's original kernels.

use bytemuck::Pod;
use twisted_clover::{
    Device,
    dynamic::PrecisionTag,
    quda::{Field, Operator},
};

use crate::{
    array::{twc_array, with_real},
    choice::chosen,
    device::twc_device,
    handle::shared,
    pointer::plain,
    status::{Outcome, guard, twc_status},
};

/// One parity of a field in device memory, laid out as QUDA's original kernels have it.
///
/// Real k of site x is element `((k / w) stride + x) w + k % w`, with w = 2 for TWC_F64 and
/// otherwise 4. A spinor has k = 6 spin + 2 colour + part, in the UKQCD basis. A clover term has
/// k = 36 block + position, packed as TWC_CLOVER_QUDA in the DeGrand-Rossi basis, and is halved.
/// Padding beyond the sites is neither read nor written.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct twc_quda_field {
    /// 24 `stride` numbers for a spinor, or 72 `stride` for a clover term. Here the precision may
    /// also be TWC_FIXED16, for an `int16_t` that stands for value / 32767 * norm.
    pub values: twc_array,
    /// Used with TWC_FIXED16 only: a TWC_F32 norm for each spinor at x, or for each block at
    /// `x + block stride`. That is `stride` or 2 `stride` numbers.
    pub norms: twc_array,
    /// The number of sites plus the padding.
    pub stride: usize,
}

/// What a site of a field holds.
#[derive(Clone, Copy)]
struct PerSite {
    reals: usize,
    norms: usize,
}

const SPINOR: PerSite = PerSite { reals: 24, norms: 1 };
const CLOVER: PerSite = PerSite { reals: 72, norms: 2 };

struct Call<'a> {
    device: Device,
    clover: &'a twc_quda_field,
    inverse: Option<&'a twc_quda_field>,
    sites: usize,
    a: f64,
    input: &'a twc_quda_field,
    output: &'a twc_quda_field,
}

impl Call<'_> {
    /// The header's rules must hold for the arrays.
    unsafe fn run(&self) -> Outcome {
        let device = &self.device;
        let precision = chosen(self.clover.values.precision)?;
        if precision == PrecisionTag::Fixed16 {
            return self.apply(|&twc_quda_field { values, norms, stride }, per_site| {
                // SAFETY: the function's contract.
                let (values, norms) = unsafe {
                    (
                        values.direct(device, precision, stride.saturating_mul(per_site.reals))?,
                        norms.direct(
                            device,
                            PrecisionTag::F32,
                            stride.saturating_mul(per_site.norms),
                        )?,
                    )
                };
                Ok(Field::with_norms(values, norms, stride))
            });
        }
        with_real!(R = precision => self.apply(|field, per_site| {
            let count = field.stride.saturating_mul(per_site.reals);
            // SAFETY: the function's contract.
            let values = unsafe { field.values.direct::<R>(device, precision, count) }?;
            Ok(Field::new(values, field.stride))
        }))
    }

    fn apply<'v, T: Pod>(
        &self,
        view: impl Fn(&twc_quda_field, PerSite) -> Outcome<Field<'v, T>>,
    ) -> Outcome {
        let clover = view(self.clover, CLOVER)?;
        let inverse = self.inverse.map(|inverse| view(inverse, CLOVER)).transpose()?;
        let operator = match &inverse {
            Some(inverse) => Operator::twist_inverse(&clover, inverse, self.sites, self.a)?,
            None => Operator::twist(&clover, self.sites, self.a)?,
        };
        Ok(operator.apply(&view(self.input, SPINOR)?, &mut view(self.output, SPINOR)?)?)
    }
}

/// `output = (C + i a g5) input` on `sites` sites, where `clover` holds C / 2. For the adjoint,
/// negate `a`. The fields must have one precision, and the spinors be apart or exactly the same.
/// Values are not checked.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_quda_twist(
    device: *const twc_device,
    clover: *const twc_quda_field,
    sites: usize,
    a: f64,
    input: *const twc_quda_field,
    output: *const twc_quda_field,
) -> twc_status {
    // SAFETY: the header's rules.
    guard(|| unsafe { call(device, clover, sites, a, input, output)?.run() })
}

/// The inverse of twc_quda_twist with the same `a`, where QUDA's kernel takes -a. `inverse` holds
/// `(C^2 + a^2)^-1 / 2` for this `a`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn twc_quda_twist_inverse(
    device: *const twc_device,
    clover: *const twc_quda_field,
    inverse: *const twc_quda_field,
    sites: usize,
    a: f64,
    input: *const twc_quda_field,
    output: *const twc_quda_field,
) -> twc_status {
    // SAFETY: the header's rules.
    guard(|| unsafe {
        let inverse = Some(plain(inverse, "inverse")?);
        Call { inverse, ..call(device, clover, sites, a, input, output)? }.run()
    })
}

/// The header's rules must hold for the pointers.
unsafe fn call<'a>(
    device: *const twc_device,
    clover: *const twc_quda_field,
    sites: usize,
    a: f64,
    input: *const twc_quda_field,
    output: *const twc_quda_field,
) -> Outcome<Call<'a>> {
    // SAFETY: the header's rules.
    unsafe {
        let device = shared(device, "device")?.device.clone();
        let clover = plain(clover, "clover")?;
        let (input, output) = (plain(input, "input")?, plain(output, "output")?);
        Ok(Call { device, clover, inverse: None, sites, a, input, output })
    }
}
