//! Sums of products of patches, from a list: nearly all the arithmetic of a set-up.

use bytemuck::{Pod, Zeroable};
use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{Complex, complex::VectorOps};

use super::panel::{Accumulator, Line, Panel, conjugated, unit_row};
use crate::{
    launch::team::{Private, TeamBody, rolled},
    layout::patches::{PatchArray, SEGMENT, Segment},
};

/// A patch of an array, its adjoint, or the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Operand(u32);

impl Operand {
    const ADJOINT: u32 = 1 << 31;

    /// The unit matrix.
    pub const IDENTITY: Self = Self(Self::ADJOINT - 1);

    /// The patch with this number.
    pub const fn patch(patch: u32) -> Self {
        Self(patch)
    }

    /// The adjoint of the patch with this number.
    pub const fn adjoint(patch: u32) -> Self {
        Self(patch | Self::ADJOINT)
    }

    /// How many patches an array must have to hold this operand.
    pub fn reach(self) -> u32 {
        if self == Self::IDENTITY { 0 } else { (self.0 & !Self::ADJOINT) + 1 }
    }

    /// The operand this many patches on.
    #[inline(always)]
    pub fn after(self, patches: u32) -> Self {
        if self == Self::IDENTITY { self } else { Self(self.0 + patches) }
    }

    #[inline(always)]
    fn is_adjoint(self) -> bool {
        self.0 & Self::ADJOINT != 0
    }

    /// A row of the patch as it is stored, conjugated for an adjoint: then it is a column.
    #[inline(always)]
    unsafe fn line(self, array: &PatchArray, lane: u32) -> Segment {
        if self == Self::IDENTITY {
            return unit_row(lane);
        }
        // SAFETY: the host has checked each operand's `reach` against its array.
        let row = unsafe { array.row(self.0 & !Self::ADJOINT, lane) };
        if self.is_adjoint() { conjugated(&row) } else { row }
    }
}

/// `weight left right`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// From the left array.
    pub left: Operand,
    /// From the right array.
    pub right: Operand,
    /// Usually a sign.
    pub weight: f32,
}

/// The terms that make up one patch of the output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Assignment {
    /// The patch.
    pub output: u32,
    /// Its first term.
    pub first: u32,
    /// One past its last.
    pub end: u32,
}

/// Regular repeats, which spare a list most of its length.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Runs {
    /// The consecutive patches of the output that each assignment stands for.
    pub outputs: Divisor,
    /// By how many patches its left and its right factors move on from one of those to the next.
    pub steps: [u32; 2],
    /// The products that each term stands for, with both factors moving on by a patch.
    pub depth: u32,
}

impl Runs {
    /// Everything is listed.
    pub const NONE: Self = Self { outputs: Divisor::constant::<1>(), steps: [0; 2], depth: 1 };
}

/// For each assignment, `output = scale Σ terms`, or `output += scale Σ terms`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ProductArgs {
    /// The list.
    pub assignments: *const Assignment,
    /// The terms that the assignments refer to.
    pub terms: *const Term,
    /// How the list is drawn out.
    pub runs: Runs,
    /// The left factors.
    pub left: PatchArray,
    /// The right factors.
    pub right: PatchArray,
    /// The result. It may be `left` or `right`, if no assignment reads the patch of another.
    pub output: PatchArray,
    /// The coefficient of each sum.
    pub scale: Complex<f32>,
    /// Whether the sum is added to the output.
    pub adds: bool,
}

/// A warp for each patch of the output.
pub(crate) struct Products;

impl TeamBody for Products {
    type Args = ProductArgs;

    const WARPS: u32 = 1;
    // Twelve warps to a multiprocessor, as its shared memory allows.
    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &ProductArgs, team: u32) {
        // The left factor is held transposed, so that a step of the product reads a row of each.
        let mut left: Panel = Panel::new();
        let mut right: Panel = Panel::new();
        let mut sums = Private::<_, SEGMENT>::new(Accumulator::ZERO);
        let Runs { outputs, steps, depth } = args.runs;
        let (assignment, repeat) = outputs.div_rem(team);
        // SAFETY: each team alone writes its patch; lanes and steps are rows of the panels.
        unsafe {
            let Assignment { output, first, end } = *args.assignments.add(assignment as usize);
            let output = output + repeat;
            let mut listed = first;
            let mut level = 0;
            while listed < end {
                let mut term = *args.terms.add(listed as usize);
                term.left = term.left.after(repeat * steps[0] + level);
                term.right = term.right.after(repeat * steps[1] + level);
                (listed, level) =
                    if level + 1 < depth { (listed, level + 1) } else { (listed + 1, 0) };
                let is_product = term.right != Operand::IDENTITY;
                Self::warp_phase(
                    #[inline(always)]
                    |lane| {
                        let (row, column) = (Line::row(lane), Line::column(lane));
                        let values = term.left.line(&args.left, lane).scaled(term.weight);
                        left.set_line(if term.left.is_adjoint() { row } else { column }, &values);
                        if is_product {
                            let values = term.right.line(&args.right, lane);
                            right.set_line(
                                if term.right.is_adjoint() { column } else { row },
                                &values,
                            );
                        }
                    },
                );
                Self::warp_phase(
                    #[inline(always)]
                    |lane| {
                        let mut sum = *sums.of(lane);
                        if is_product {
                            for step in 0..rolled(SEGMENT as u32 / 4) {
                                for k in 0..4 {
                                    let k = 4 * step + k;
                                    sum.add_outer_product(lane, (&left, k), (&right, k));
                                }
                            }
                        } else {
                            sum.add_transposed(lane, &left);
                        }
                        *sums.of(lane) = sum;
                    },
                );
            }
            Self::warp_phase(
                #[inline(always)]
                |lane| sums.of(lane).write(lane, &mut left, 0),
            );
            Self::warp_phase(
                #[inline(always)]
                |lane| {
                    let mut row = left.row(lane).times(args.scale);
                    if args.adds {
                        row = row.plus_scaled(1.0, &args.output.row(output, lane));
                    }
                    args.output.set_row(output, lane, &row);
                },
            );
        }
    }
}
