//! What follows the hopping term of a doublet. Both flavours must be active, or neither.

use core::marker::PhantomData;

use twisted_clover_site::{complex::VectorOps, format::Format, spinor::Spinor};

use super::{
    block_operator::{Multiply, Solve},
    doublet::{OnFlavours, SolveHermitian},
    flavour_stencil::{HopPlusTwist, Twisting},
    stencil::{Epilogue, StencilArgs},
};
use crate::{
    launch::{Lanes, Thread},
    layout::{Store, clover::Compact, tiles::Tiled},
};

/// With a few more registers, a quarter fewer warps fit, and `T⁻¹ H` takes 7 % longer.
const F32_REGISTERS: u32 = 128;

/// `output = x + T⁻¹ hop`, where `x` may be none.
pub(crate) struct Inverting<Op>(PhantomData<Op>);

pub(crate) type DoubletInverse = Inverting<Solve>;
pub(crate) type DoubletInverseHermitian = Inverting<SolveHermitian>;

impl<Op: OnFlavours<N>, const N: usize> Epilogue<N> for Inverting<Op> {
    type Output = ();
    const F32_REGISTERS: Option<u32> = Some(F32_REGISTERS);

    #[inline(always)]
    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) {
        // SAFETY: the caller's threads have these sites to themselves; `x` is read first.
        unsafe {
            let mut results = Op::on_flavours::<F, V, Compact>(
                &args.clover,
                &args.flavour_matrix,
                threads[0],
                hops,
            );
            if !args.x.base.is_null() {
                for k in 0..N {
                    results[k] = results[k].plus_scaled(V::ONE, &args.x::<F, V>(threads[k]));
                }
            }
            for k in 0..N {
                Tiled::<F>::scatter(&args.output, threads[k], &results[k]);
            }
        }
    }
}

/// The T of a doublet.
pub(crate) struct Doublet;

pub(crate) type DoubletTwisted = Twisting<Doublet>;

impl<const N: usize> HopPlusTwist<N> for Doublet
where
    Multiply: OnFlavours<N>,
{
    const FLAVOURS: u32 = 2;
    const F32_REGISTERS: Option<u32> = Some(F32_REGISTERS);

    #[inline(always)]
    unsafe fn hop_plus_twist<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        thread: Thread,
        hops: &[Spinor<V>; N],
        x: &[Spinor<V>; N],
    ) -> [Spinor<V>; N] {
        // SAFETY: the clover term has the site of the caller's thread.
        let mut sums = unsafe {
            Multiply::on_flavours::<F, V, Compact>(&args.clover, &args.flavour_matrix, thread, x)
        };
        for k in 0..N {
            sums[k] = hops[k].plus_scaled(V::ONE, &sums[k]);
        }
        sums
    }
}
