//! Sums of products of patches, from a list: nearly all the arithmetic of a set-up.

use bytemuck::{Pod, Zeroable};
use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::Complex;

use super::patch_sum::{Factor, PatchSum};
use crate::{gpu::memory::listed, launch::team::TeamBody, layout::patches::PatchArray};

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

    /// This operand, which is not the identity, in an array.
    #[inline(always)]
    fn of(self, array: PatchArray) -> Factor {
        Factor {
            patch: array.patch(self.0 & !Self::ADJOINT),
            is_adjoint: self.0 & Self::ADJOINT != 0,
        }
    }

    #[inline(always)]
    fn prefetch(self, array: PatchArray) {
        if self != Self::IDENTITY {
            self.of(array).patch.prefetch();
        }
    }
}

/// `weight left right`.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Term {
    /// From the left array. It may be the identity only if `right` is.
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
    // Eight warps to a multiprocessor. Twelve spill, and are no quicker.
    const MAX_REGISTERS: Option<u32> = Some(255);

    #[inline(always)]
    unsafe fn run(args: &ProductArgs, team: u32) {
        let Runs { outputs, steps: [left_step, right_step], depth } = args.runs;
        let (assignment, repeat) = outputs.div_rem(team);
        let mut sum = PatchSum::zeroed();
        // SAFETY: the host has checked each operand's reach, and each team alone writes its patch.
        unsafe {
            let Assignment { output, first, end } = listed(args.assignments, assignment);
            for index in first..end {
                let Term { left, right, weight } = listed(args.terms, index);
                let (mut left, mut right) =
                    (left.after(repeat * left_step), right.after(repeat * right_step));
                for level in 0..depth {
                    // A product reads its factors in four parts, which should not each wait for memory.
                    let ahead = u32::from(level + 1 < depth);
                    left.after(ahead).prefetch(args.left);
                    right.after(ahead).prefetch(args.right);
                    match (left, right) {
                        (Operand::IDENTITY, _) => sum.add_identity(weight),
                        (_, Operand::IDENTITY) => sum.add(weight, left.of(args.left)),
                        _ => sum.add_product(weight, left.of(args.left), right.of(args.right)),
                    }
                    (left, right) = (left.after(1), right.after(1));
                }
            }
            if args.scale != Complex::ONE {
                sum.multiply(args.scale);
            }
            if args.adds {
                sum.add(1.0, Operand::patch(output + repeat).of(args.output));
            }
            sum.store(args.output.patch(output + repeat));
        }
    }
}
