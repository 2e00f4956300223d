//! Arrays of 32 x 32 patches on the device, and sums of their products.

use num_complex::Complex;
use twisted_clover_kernels::{
    coarse::{
        elimination::CholeskyArgs,
        products::{Assignment, Operand, ProductArgs, Runs, Term},
        table,
    },
    layout::patches::PatchArray,
    variant::PatchFormat,
};

use crate::{
    base::{
        error::{Error, Result},
        geometry::divisor,
        precision::narrowed,
    },
    device::{buffer::Buffer, launch::Call},
    lattice::handle::Lattice,
};

/// Patches, one after another.
pub(super) struct Patches {
    lattice: Lattice,
    buffer: Buffer,
    format: PatchFormat,
    count: u32,
}

/// Which patches are multiplied and added up for each patch of a result. Its lists are on the device.
pub(super) struct Plan {
    assignments: Buffer,
    terms: Buffer,
    runs: Runs,
    /// The patches that it writes.
    count: u32,
    /// How many patches it needs on the left, on the right and in the result.
    reach: [u32; 3],
}

/// `left right`.
pub(super) fn product(left: Operand, right: Operand) -> Term {
    Term { left, right, weight: 1.0 }
}

/// `left` alone.
pub(super) fn alone(left: Operand) -> Term {
    product(left, Operand::IDENTITY)
}

impl Plan {
    /// A plan from each patch of the result, and its terms.
    pub(super) fn new<Sum: IntoIterator<Item = Term>>(
        lattice: &Lattice,
        sums: impl IntoIterator<Item = (u32, Sum)>,
    ) -> Result<Self> {
        Self::in_runs(lattice, Runs::NONE, sums)
    }

    /// A plan from only the first patch and the first product of each run.
    pub(super) fn in_runs<Sum: IntoIterator<Item = Term>>(
        lattice: &Lattice,
        runs: Runs,
        sums: impl IntoIterator<Item = (u32, Sum)>,
    ) -> Result<Self> {
        let outputs = runs.outputs.get();
        let [left_run, right_run] = runs.steps.map(|step| (outputs - 1) * step + runs.depth - 1);
        let mut assignments = Vec::new();
        let mut terms = Vec::new();
        let mut reach = [0; 3];
        for (output, own) in sums {
            let first = terms.len() as u32;
            terms.extend(own);
            assignments.push(Assignment { output, first, end: terms.len() as u32 });
            reach[2] = reach[2].max(output + outputs);
        }
        for term in &terms {
            reach[0] = reach[0].max(term.left.after(left_run).reach());
            reach[1] = reach[1].max(term.right.after(right_run).reach());
        }
        Ok(Self {
            runs,
            count: assignments.len() as u32 * outputs,
            assignments: lattice.upload(&assignments)?,
            terms: lattice.upload(&terms)?,
            reach,
        })
    }

    /// A plan for a result whose patches are these sums, in order.
    pub(super) fn in_order<Sum: IntoIterator<Item = Term>>(
        lattice: &Lattice,
        sums: impl IntoIterator<Item = Sum>,
    ) -> Result<Self> {
        Self::new(lattice, (0..).zip(sums))
    }
}

impl Patches {
    pub(super) fn zeros(lattice: &Lattice, format: PatchFormat, count: u32) -> Result<Self> {
        let buffer = lattice
            .ranks()
            .agree(Buffer::zeroed(lattice.device(), count as usize * format.bytes()))?;
        Ok(Self { lattice: lattice.clone(), buffer, format, count })
    }

    pub(super) fn zeros_like(&self) -> Result<Self> {
        Self::zeros(&self.lattice, self.format, self.count)
    }

    pub(super) fn count(&self) -> u32 {
        self.count
    }

    pub(super) fn format(&self) -> PatchFormat {
        self.format
    }

    /// The array for a kernel that reads the first `count` patches.
    pub(super) fn array(&self, count: u32) -> Result<PatchArray> {
        if count > self.count {
            return Err(Error::WrongLength {
                expected: count as usize,
                found: self.count as usize,
            });
        }
        Ok(PatchArray { base: self.buffer.start(), format: self.format })
    }

    /// The array for a kernel that writes the first `count` patches.
    pub(super) fn array_mut(&mut self, count: u32) -> Result<PatchArray> {
        self.array(count)
    }

    /// Takes the first patches of `other`, in its own format.
    pub(super) fn copy_from(&mut self, other: &Self) -> Result<()> {
        let runs = Runs { outputs: divisor(self.count), steps: [1, 0], depth: 1 };
        let plan = Plan::in_runs(&self.lattice, runs, [(0, [alone(Operand::patch(0))])])?;
        self.assign(&plan, other, other)
    }

    /// Sets the patches of `plan` to their sums.
    pub(super) fn assign(&mut self, plan: &Plan, left: &Self, right: &Self) -> Result<()> {
        self.evaluate(plan, [Some(left), Some(right)], None)
    }

    /// As [`Self::assign`], with each of these patches as the right factor of its own sum.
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
            runs: plan.runs,
            left: left.unwrap_or(self).array(plan.reach[0])?,
            right: right.unwrap_or(self).array(plan.reach[1])?,
            output: self.array_mut(plan.reach[2])?,
            scale: added_times.map_or(Complex::ONE, narrowed),
            adds: added_times.is_some(),
        };
        // SAFETY: the arrays have every patch that the plan names.
        unsafe {
            Call::in_teams(table::coarse_products(), plan.count, args)?.run(self.lattice.device())
        }
    }

    /// Takes `L⁻¹` for each patch `L L†` of `grams`, with its diagonal raised by `regularisation`.
    pub(super) fn set_inverse_cholesky(&mut self, grams: &Self, regularisation: f32) -> Result<()> {
        let count = self.count;
        let args = CholeskyArgs {
            grams: grams.array(count)?,
            inverses: self.array_mut(count)?,
            regularisation,
        };
        // SAFETY: both arrays have a patch for each team.
        unsafe { Call::in_teams(table::coarse_cholesky(), count, args)?.run(self.lattice.device()) }
    }
}
