//! Arrays of 32 x 32 patches on the device, and sums of their products.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        elimination::CholeskyArgs,
        products::{Assignment, Factor, ProductArgs, Term},
        table,
    },
    layout::patches::PatchArray,
    variant::PatchFormat,
};

use crate::{
    base::{
        error::{Error, Result},
        precision::narrowed,
    },
    device::{buffer::Buffer, handle::Device, launch::Call},
    lattice::handle::Lattice,
};

/// Patches, one after another.
pub(super) struct Patches {
    device: Device,
    buffer: Buffer,
    format: PatchFormat,
    count: u32,
}

/// Which patches are multiplied and added up for each patch of a result. Its lists are on the device.
pub(super) struct Plan {
    assignments: Buffer,
    terms: Buffer,
    count: u32,
    /// How many patches it needs on the left, on the right and in the result.
    reach: [u32; 3],
}

/// `left right`.
pub(super) fn product(left: Factor, right: Factor) -> Term {
    Term { left, right, weight: 1.0 }
}

/// `left` alone.
pub(super) fn alone(left: Factor) -> Term {
    product(left, Factor::IDENTITY)
}

impl Plan {
    /// From each patch of the result, and its terms.
    pub(super) fn new<Sum: IntoIterator<Item = Term>>(
        lattice: &Lattice,
        sums: impl IntoIterator<Item = (u32, Sum)>,
    ) -> Result<Self> {
        let mut assignments = Vec::new();
        let mut terms = Vec::new();
        let mut reach = [0; 3];
        for (output, own) in sums {
            let first = terms.len() as u32;
            terms.extend(own);
            assignments.push(Assignment { output, first, end: terms.len() as u32 });
            reach[2] = reach[2].max(output + 1);
        }
        for term in &terms {
            reach[0] = reach[0].max(term.left.reach());
            reach[1] = reach[1].max(term.right.reach());
        }
        Ok(Self {
            count: assignments.len() as u32,
            assignments: lattice.upload(&assignments)?,
            terms: lattice.upload(&terms)?,
            reach,
        })
    }

    /// For a result whose patches are these, in order.
    pub(super) fn in_order<Sum: IntoIterator<Item = Term>>(
        lattice: &Lattice,
        sums: impl IntoIterator<Item = Sum>,
    ) -> Result<Self> {
        Self::new(lattice, (0..).zip(sums))
    }
}

impl Patches {
    pub(super) fn zeros(lattice: &Lattice, format: PatchFormat, count: u32) -> Result<Self> {
        let device = lattice.device().clone();
        let buffer =
            lattice.ranks().agree(Buffer::zeroed(&device, count as usize * format.bytes()))?;
        Ok(Self { device, buffer, format, count })
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn format(&self) -> PatchFormat {
        self.format
    }

    /// For a kernel that reads the first `count`.
    pub(super) fn array(&self, count: u32) -> Result<PatchArray> {
        if count > self.count {
            return Err(Error::WrongLength {
                expected: count as usize,
                found: self.count as usize,
            });
        }
        Ok(PatchArray { base: self.buffer.start(), format: self.format })
    }

    /// For one that writes them.
    pub(super) fn array_mut(&mut self, count: u32) -> Result<PatchArray> {
        self.array(count)
    }

    /// Takes the first patches of `other`, in its own format.
    pub(super) fn copy_from(&mut self, other: &Self) -> Result<()> {
        let args = ProductArgs {
            assignments: std::ptr::null(),
            terms: std::ptr::null(),
            left: other.array(self.count)?,
            right: PatchArray::NONE,
            output: self.array_mut(self.count)?,
            scale: Complex::ONE,
            adds: false,
        };
        // SAFETY: both arrays have a patch for each team.
        unsafe { Call::in_teams(table::coarse_products(), self.count, args)?.run(&self.device) }
    }

    /// Sets the patches of `plan` to their sums.
    pub(super) fn assign(&mut self, plan: &Plan, left: &Self, right: &Self) -> Result<()> {
        self.evaluate(plan, [Some(left), Some(right)], None)
    }

    /// The same with these patches as the right factors, each for its own sum only.
    pub(super) fn multiply_from_left(&mut self, plan: &Plan, left: &Self) -> Result<()> {
        self.evaluate(plan, [Some(left), None], None)
    }

    /// Adds `scale` times their sums to the patches of `plan`.
    pub(super) fn add(
        &mut self,
        scale: Complex<f64>,
        plan: &Plan,
        left: &Self,
        right: &Self,
    ) -> Result<()> {
        self.evaluate(plan, [Some(left), Some(right)], Some(scale))
    }

    fn evaluate(
        &mut self,
        plan: &Plan,
        [left, right]: [Option<&Self>; 2],
        added_times: Option<Complex<f64>>,
    ) -> Result<()> {
        let args = ProductArgs {
            assignments: plan.assignments.start(),
            terms: plan.terms.start(),
            left: left.unwrap_or(self).array(plan.reach[0])?,
            right: right.unwrap_or(self).array(plan.reach[1])?,
            output: self.array_mut(plan.reach[2])?,
            scale: added_times.map_or(Complex::ONE, narrowed),
            adds: added_times.is_some(),
        };
        // SAFETY: the arrays have every patch that the plan names.
        unsafe { Call::in_teams(table::coarse_products(), plan.count, args)?.run(&self.device) }
    }

    /// Takes `L⁻¹` for each patch `L L†` of `grams`, after `shift` times its diagonal is added to it.
    pub(super) fn set_inverse_cholesky(&mut self, grams: &Self, shift: f32) -> Result<()> {
        let count = self.count;
        let args =
            CholeskyArgs { grams: grams.array(count)?, inverses: self.array_mut(count)?, shift };
        // SAFETY: both arrays have a patch for each team.
        unsafe { Call::in_teams(table::coarse_cholesky(), count, args)?.run(&self.device) }
    }
}
