//! New rows for a basis, as combinations of the old ones on each aggregate: a round of Cholesky QR.

use bytemuck::Zeroable;

use super::{
    blocks::is_even_aggregate,
    patch_sum::{Factor, LeftFactor, PatchSum},
};
use crate::{
    gpu::memory::listed, launch::team::TeamBody, layout::patches::PatchArray, variant::PatchFormat,
};

/// Multiplies each patch of a basis from the left, by the factor of its coarse segment.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CombineArgs {
    /// In 16 bits, in the order of [`first_basis_patch`](super::blocks::first_basis_patch).
    pub basis: PatchArray,
    /// The patches of an aggregate.
    pub size: u32,
    /// The coarse segment of each aggregate.
    pub owners: *const u32,
    /// For each coarse segment, in `f32`.
    pub factors: PatchArray,
    /// Unless null, this also takes the even aggregates in 8 bits, in the order of their owners.
    pub restriction: PatchArray,
}

/// A warp for each aggregate, which keeps the factor in its registers.
pub(crate) struct Combine;

impl TeamBody for Combine {
    type Args = CombineArgs;

    const WARPS: u32 = 1;
    const MAX_REGISTERS: Option<u32> = Some(255);

    #[inline(always)]
    unsafe fn run(args: &CombineArgs, aggregate: u32) {
        let basis = args.basis.known_as(PatchFormat::Int16);
        let restriction = args.restriction.known_as(PatchFormat::Int8);
        let is_restricted = !restriction.base.is_null() && is_even_aggregate(aggregate);
        let first = aggregate * args.size;
        // SAFETY: the arrays have each aggregate and its owner, and each team writes only its own.
        unsafe {
            basis.patch(first).prefetch();
            let owner = listed(args.owners, aggregate);
            let factor = args.factors.known_as(PatchFormat::Float32).patch(owner);
            let left = LeftFactor::of(Factor { patch: factor, is_adjoint: false });
            for k in 0..args.size {
                let patch = basis.patch(first + k);
                if k + 1 < args.size {
                    basis.patch(first + k + 1).prefetch();
                }
                let mut product = PatchSum::zeroed();
                product.add_product_with(1.0, &left, Factor { patch, is_adjoint: false });
                product.store(patch);
                if is_restricted {
                    product.store(restriction.patch(owner * args.size + k));
                }
            }
        }
    }
}
