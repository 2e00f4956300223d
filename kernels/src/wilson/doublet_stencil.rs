//! What follows the hopping term of a doublet. Both flavours must be active, or neither.

use core::marker::PhantomData;

use twisted_clover_site::{
    Real,
    complex::{VectorOps, zeros},
    format::Format,
    spinor::{self, Spinor},
};

use super::{
    doublet::{OnFlavours, SolveHermitian},
    site_operator::Solve,
    stencil::{Epilogue, StencilArgs},
};
use crate::{
    launch::{Outlined, Sum, Thread},
    layout::{
        Store,
        clover::{CloverLayout, Compact, TiledClover},
        tiles::Tiled,
    },
};

/// `output = x + T⁻¹ hop`, where `x` may be none.
pub(crate) struct Inverting<Op>(PhantomData<Op>);

pub(crate) type DoubletInverse = Inverting<Solve>;
pub(crate) type DoubletInverseHermitian = Inverting<SolveHermitian>;

impl<Op: OnFlavours<N>, const N: usize> Epilogue<N> for Inverting<Op> {
    type Output = ();
    const NOTHING: () = ();

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) {
        // SAFETY: the launch contract.
        unsafe {
            let mut results =
                Op::on_flavours::<F, Compact>(&args.clover, &args.flavour_matrix, threads[0], hops);
            if !args.x.base.is_null() {
                for k in 0..N {
                    results[k] = results[k].plus_scaled(Real::ONE, &args.x::<F>(threads[k]));
                }
            }
            for k in 0..N {
                Tiled::<F>::store(&args.output, threads[k], &results[k]);
            }
        }
    }
}

/// `output = scales (hop + T x)`, where `x` is not the output. A thread with one flavour reads the
/// other's `x` too, and so needs no neighbour.
pub(crate) struct DoubletTwisted;

impl DoubletTwisted {
    /// Stores the results, and returns them.
    #[inline(always)]
    unsafe fn results<F: Format, const N: usize>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) -> [Spinor<F::Real>; N] {
        let thread = threads[0];
        let starts_with_down = N == 1 && thread.member % 2 == 1;
        Self::outlined(
            #[inline(always)]
            // SAFETY: the launch contract.
            || unsafe {
                let other = Thread { member: thread.member ^ 1, ..thread };
                let x = [spinor::split(&args.x::<F>(thread)), spinor::split(&args.x::<F>(other))];
                let blocks = TiledClover::<F, Compact>::blocks(&args.clover, thread);
                let mut twisted = [[zeros(); 2]; N];
                for side in 0..2 {
                    for k in 0..N {
                        let is_down = starts_with_down || k == 1;
                        let matrix = args.flavour_matrix.signed(is_down != (side == 1));
                        twisted[k][side] =
                            matrix.first_row(&blocks[side], &x[k][side], &x[1 - k][side]);
                    }
                }
                let mut results = *hops;
                for k in 0..N {
                    let sum = hops[k].plus_scaled(Real::ONE, &spinor::join(twisted[k]));
                    results[k] = args.store_scaled::<F>(threads[k], &sum);
                }
                results
            },
        )
    }
}

impl<const N: usize> Epilogue<N> for DoubletTwisted {
    type Output = ();
    const NOTHING: () = ();

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) {
        // SAFETY: the launch contract.
        unsafe { Self::results::<F, N>(args, threads, hops) };
    }
}

/// As [`DoubletTwisted`], with the squared norm of each flavour.
pub(crate) struct DoubletTwistedNorms;

impl<const N: usize> Epilogue<N> for DoubletTwistedNorms {
    type Output = Sum<N>;
    const NOTHING: Sum<N> = Sum([0.0; N]);

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) -> Sum<N> {
        // SAFETY: the launch contract.
        let results = unsafe { DoubletTwisted::results::<F, N>(args, threads, hops) };
        let mut norms = [0.0; N];
        for k in 0..N {
            norms[k] = results[k].inner(&results[k]).re.to_f64();
        }
        Sum(norms)
    }
}
