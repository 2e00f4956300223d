//! The two kernels of a step of GCR. They work in `f32`, with sums in `f64`.

use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{
    Complex,
    complex::{VectorOps, zeros},
    spinor::Spinor,
};

use crate::{
    launch::{Sum, Thread},
    layout::{
        Load, Store,
        tiles::{Tiled, Tiles},
    },
};

/// The most steps between two restarts.
pub const MAX_STEPS: usize = 8;

/// The inner products of a step, for a whole batch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct OverlapArgs {
    /// The residuals r of all sources, and then the images w of each step for all sources.
    pub vectors: Tiles,
    /// The size of the batch.
    pub sources: Divisor,
    /// The steps, this one included.
    pub steps: u32,
}

/// `v† w` for each vector v and the newest w of its source, and then `r† r` for each source.
#[inline(always)]
pub(crate) unsafe fn step_overlaps(args: &OverlapArgs, thread: Thread) -> Sum<2> {
    let (vector, source) = args.sources.div_rem(thread.member);
    let newest = args.steps * args.sources.get() + source;
    let [left, right] = if vector > args.steps { [source; 2] } else { [thread.member, newest] };
    // SAFETY: both members are at most `newest` of the last source, the last of `vectors`.
    let overlap = unsafe {
        let left: Spinor<f32> =
            Tiled::<f32>::load(&args.vectors, Thread { member: left, ..thread });
        left.inner(&Tiled::<f32>::load(&args.vectors, Thread { member: right, ..thread }))
    };
    Sum([overlap.re.into(), overlap.im.into()])
}

/// `output = old_weight output + Σ coefficient vector`, for one source.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SpanArgs {
    /// The vectors, as members.
    pub vectors: Tiles,
    /// How many there are.
    pub count: u32,
    /// One for each.
    pub coefficients: [Complex<f32>; MAX_STEPS],
    /// The result.
    pub output: Tiles,
    /// The coefficient of the old output, which is not read if this is zero.
    pub old_weight: f32,
}

#[inline(always)]
pub(crate) unsafe fn span(args: &SpanArgs, thread: Thread) {
    // SAFETY: `k` is below `count`, and each thread writes its own site.
    unsafe {
        let mut sum: Spinor<f32> = zeros();
        if args.old_weight != 0.0 {
            sum = sum.plus_scaled(args.old_weight, &Tiled::<f32>::load(&args.output, thread));
        }
        for k in 0..MAX_STEPS {
            if (k as u32) < args.count {
                let vector =
                    Tiled::<f32>::load(&args.vectors, Thread { member: k as u32, ..thread });
                sum = sum.plus_times(args.coefficients[k], &vector);
            }
        }
        Tiled::<f32>::store(&args.output, thread, &sum);
    }
}
