//! What follows the hopping term of a doublet. Both flavours must be active, or neither.

use core::marker::PhantomData;

use twisted_clover_site::{
    Real,
    complex::{VectorOps, zeros},
    format::Format,
    spinor::Spinor,
};

use super::{
    doublet::{OnFlavours, SolveHermitian},
    site_operator::{Multiply, Solve},
    stencil::{Epilogue, StencilArgs},
};
use crate::{
    launch::{Sum, Thread},
    layout::{Store, clover::Compact, tiles::Tiled},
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

/// `output = scales (hop + T x)`.
pub(crate) struct DoubletTwisted;

impl DoubletTwisted {
    /// Stores the results, and returns them.
    #[inline(always)]
    unsafe fn results<F: Format, const N: usize>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<F::Real>; N],
    ) -> [Spinor<F::Real>; N]
    where
        Multiply: OnFlavours<N>,
    {
        // SAFETY: the launch contract.
        unsafe {
            let mut x = [zeros(); N];
            for k in 0..N {
                x[k] = args.x::<F>(threads[k]);
            }
            let mut results = Multiply::on_flavours::<F, Compact>(
                &args.clover,
                &args.flavour_matrix,
                threads[0],
                &x,
            );
            for k in 0..N {
                let sum = hops[k].plus_scaled(Real::ONE, &results[k]);
                results[k] = args.store_scaled::<F>(threads[k], &sum);
            }
            results
        }
    }
}

impl<const N: usize> Epilogue<N> for DoubletTwisted
where
    Multiply: OnFlavours<N>,
{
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

impl Epilogue<2> for DoubletTwistedNorms {
    type Output = Sum<2>;
    const NOTHING: Sum<2> = Sum([0.0; 2]);

    #[inline(always)]
    unsafe fn finish<F: Format>(
        args: &StencilArgs,
        threads: [Thread; 2],
        hops: &[Spinor<F::Real>; 2],
    ) -> Sum<2> {
        // SAFETY: the launch contract.
        let [up, down] = unsafe { &DoubletTwisted::results::<F, 2>(args, threads, hops) };
        Sum([up.inner(up).re.to_f64(), down.inner(down).re.to_f64()])
    }
}
