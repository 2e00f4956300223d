//! The site operator on device arrays in the layout of QUDA's original twisted-clover kernels.
//!
//! These replace `twistCloverGamma5Kernel` and `twistCloverGamma5InvKernel` with no copy. Each array
//! covers one parity:
//!
//! - Real `k` of site `x` is element `((k / w) stride + x) w + k % w`, with `w` = 2 for `f64` and 4
//!   for `f32` and `i16`. Padding beyond the sites is neither read nor written.
//! - A spinor has `k = 6 spin + 2 colour + part`, in the UKQCD basis.
//! - A clover term has `k = 36 block + position`, packed as [`CloverPacking::Quda`](crate::CloverPacking::Quda)
//!   in the DeGrand-Rossi basis. It holds `C / 2`, and its inverse `(C² + a²)⁻¹ / 2`.
//! - An `i16` stands for `value / 32767 norm`. A spinor's norm is at `x`, and a block's at
//!   `x + block stride`. Results are rounded to nearest.
//!
//! ```
//! use twisted_clover::{Device, DeviceArray, quda};
//!
//! let device = Device::cpu();
//! let (mut half_identity, mut spinor) = ([0.0; 72], [0.0; 24]);
//! half_identity[..6].fill(0.5);
//! half_identity[36..42].fill(0.5);
//! spinor[0] = 1.0;
//! // SAFETY: the arrays outlive the call, and the CPU has finished when it returns.
//! let (clover, values) = unsafe {
//!     (
//!         DeviceArray::new(&device, half_identity.as_mut_ptr(), 72)?,
//!         DeviceArray::new(&device, spinor.as_mut_ptr(), 24)?,
//!     )
//! };
//! let clover = quda::Field::new(clover, 1);
//! quda::Operator::twist(&clover, 1, 0.5)?.apply_in_place(&mut quda::Field::new(values, 1))?;
//! assert!((spinor[0] - 1.0_f64).abs() < 1e-15 && (spinor[13] - 0.5).abs() < 1e-15);
//! # Ok::<(), twisted_clover::Error>(())
//! ```

use bytemuck::Pod;
use num_complex::Complex;
use twisted_clover_kernels::{
    layout::quda::QudaArray,
    variant::{SiteOp, Storage},
    wilson::{
        site_operator::{Coefficients, SiteArgs},
        table,
    },
};

use crate::{
    base::{
        error::{Error, Result, require},
        geometry::grid,
        precision::{Real, representable},
        sites::Sites,
    },
    device::{
        array::{DeviceArray, RawArray, sealed::Array as _},
        handle::Device,
        launch::Call,
    },
};

/// One parity of a spinor or clover field, whose elements are `f64`, `f32` or `i16`.
#[derive(Debug)]
pub struct Field<'a, T> {
    values: DeviceArray<'a, T>,
    norms: Option<DeviceArray<'a, f32>>,
    stride: usize,
    storage: Storage,
}

impl<'a, R: Real> Field<'a, R> {
    /// A field of `24 stride` reals for spinors, or `72 stride` for clover terms.
    pub fn new(values: DeviceArray<'a, R>, stride: usize) -> Self {
        Self { values, norms: None, stride, storage: R::STORAGE }
    }
}

impl<'a> Field<'a, i16> {
    /// A 16-bit field, with `stride` norms for spinors or `2 stride` for clover terms.
    pub fn with_norms(
        values: DeviceArray<'a, i16>,
        norms: DeviceArray<'a, f32>,
        stride: usize,
    ) -> Self {
        Self { values, norms: Some(norms), stride, storage: Storage::Fixed16 }
    }
}

/// What a site of a field holds.
#[derive(Clone, Copy)]
struct Contents {
    reals: usize,
    norms: usize,
}

const SPINOR: Contents = Contents { reals: 24, norms: 1 };
const CLOVER: Contents = Contents { reals: 72, norms: 2 };

impl<T: Pod> Field<'_, T> {
    fn arrays(&self) -> impl Iterator<Item = RawArray<'_>> {
        [self.values.raw()].into_iter().chain(self.norms.iter().map(|norms| norms.raw()))
    }

    fn checked(&self, device: &Device, sites: u32, contents: Contents) -> Result<QudaArray> {
        let stride = self.stride;
        require(
            stride >= sites as usize,
            "the stride",
            stride as f64,
            "at least the number of sites",
        )?;
        for (array, per_site) in self.arrays().zip([contents.reals, contents.norms]) {
            array.check(device, stride.saturating_mul(per_site))?;
        }
        let norms =
            self.norms.as_ref().map_or(std::ptr::null_mut(), |norms| norms.raw().start.cast());
        Ok(QudaArray { base: self.values.raw().start, norms, stride })
    }

    fn check_apart_from(&self, other: &Field<'_, T>) -> Result<()> {
        self.arrays()
            .try_for_each(|own| other.arrays().try_for_each(|other| own.check_apart_from(&other)))
    }

    fn is(&self, other: &Field<'_, T>) -> bool {
        self.stride == other.stride
            && self.arrays().zip(other.arrays()).all(|(a, b)| a.start == b.start)
    }
}

/// `C + i a γ5` or its inverse, on a caller's clover arrays. Values are not checked.
#[derive(Clone, Copy, Debug)]
pub struct Operator<'a, T> {
    clover: &'a Field<'a, T>,
    inverse: Option<&'a Field<'a, T>>,
    sites: u32,
    a: f64,
}

impl<'a, T: Pod> Operator<'a, T> {
    /// `C + i a γ5` on `sites` sites. For the adjoint, negate `a`.
    pub fn twist(clover: &'a Field<'a, T>, sites: usize, a: f64) -> Result<Self> {
        require(
            (1..=1 << 30).contains(&sites),
            "the number of sites",
            sites as f64,
            "from 1 to 2^30",
        )?;
        Ok(Self {
            clover,
            inverse: None,
            sites: sites as u32,
            a: representable(clover.storage, "a", a)?,
        })
    }

    /// The inverse of [`Self::twist`] with the same `a`, where QUDA's kernel takes `-a`. `inverse`
    /// must have been made for this `a`.
    pub fn twist_inverse(
        clover: &'a Field<'a, T>,
        inverse: &'a Field<'a, T>,
        sites: usize,
        a: f64,
    ) -> Result<Self> {
        Ok(Self { inverse: Some(inverse), ..Self::twist(clover, sites, a)? })
    }

    /// `output = self input`.
    ///
    /// # Errors
    /// [`Error::WrongLength`], [`Error::DeviceMismatch`], or [`Error::Overlap`] unless the fields are
    /// apart or exactly the same.
    pub fn apply(&self, input: &Field<'_, T>, output: &mut Field<'_, T>) -> Result<()> {
        self.launch(input, output)
    }

    /// `field = self field`.
    pub fn apply_in_place(&self, field: &mut Field<'_, T>) -> Result<()> {
        self.launch(field, field)
    }

    fn launch(&self, input: &Field<'_, T>, output: &Field<'_, T>) -> Result<()> {
        let device = self.clover.values.raw().device.ok_or(Error::DeviceMismatch)?;
        let inverse = self.inverse.unwrap_or(self.clover);
        let args = SiteArgs {
            input: input.checked(device, self.sites, SPINOR)?,
            output: output.checked(device, self.sites, SPINOR)?,
            clover: self.clover.checked(device, self.sites, CLOVER)?,
            inverse: inverse.checked(device, self.sites, CLOVER)?,
            coefficients: Coefficients {
                factor: Complex::new(1.0.into(), 0.0.into()),
                a: self.a.into(),
            },
            sites: self.sites,
            sources: 1,
            lookahead: 0,
        };
        output.check_apart_from(self.clover)?;
        output.check_apart_from(inverse)?;
        if let Some(norms) = &output.norms {
            output.values.raw().check_apart_from(&norms.raw())?;
        }
        if !output.is(input) {
            output.check_apart_from(input)?;
        }
        let op = if self.inverse.is_some() { SiteOp::Stored } else { SiteOp::Multiply };
        let call = Call::new(
            table::site_on_quda(input.storage, op),
            grid(self.sites, Sites::Even.into()),
            args,
        )?;
        // SAFETY: the arrays are this device's and long enough, and the output is apart or in place.
        unsafe { call.run(device) }
    }
}
