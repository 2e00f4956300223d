//! The hopping term, fused with what follows it at the same site.

use core::marker::PhantomData;

use twisted_clover_site::{
    Scalar,
    complex::{VectorOps, zeros},
    doublet::FlavourMatrix,
    format::Format,
    spinor::{self, Spinor},
};

use super::hop::{HopArgs, Reach};
use crate::{
    launch::{Body, Lanes, Partial, Thread},
    layout::{
        Load, Store,
        links::LinkForm,
        per_source::{ActiveMask, PerSource},
        tiles::{Tiled, Tiles},
    },
};

/// The arguments of a stencil. Below, `hop` is the weighted hopping term and T is `C + i a γ5`.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct StencilArgs {
    /// The hopping term.
    pub hop: HopArgs,
    /// A field on the sites of the output. It may be the output.
    pub x: Tiles,
    /// The result.
    pub output: Tiles,
    /// A second result, or a second input.
    pub extra: Tiles,
    /// C, compact; safely definite if it is inverted.
    pub clover: Tiles,
    /// The size of the batch, in which a doublet counts twice.
    pub members: u32,
    /// The twist.
    pub a: Scalar,
    /// A last factor for each chirality, where a stencil has one.
    pub scales: [Scalar; 2],
    /// The members to work on. The others keep their values.
    pub active: ActiveMask,
    /// The step length of each source, where a stencil has one.
    pub steps: PerSource<f64>,
    /// What CG adds to `S† S`.
    pub shift: f64,
    /// For a doublet, what T has in place of `i a`.
    pub flavour_matrix: FlavourMatrix<Scalar>,
}

impl StencilArgs {
    #[inline(always)]
    pub(super) unsafe fn x<F: Format, V: Lanes<Real = F::Real>>(
        &self,
        thread: Thread,
    ) -> Spinor<V> {
        // SAFETY: `x` has the site and member of the caller's thread.
        unsafe { Tiled::<F>::gather(&self.x, thread) }
    }

    #[inline(always)]
    pub(super) unsafe fn x_of_each<F: Format, V: Lanes<Real = F::Real>, const N: usize>(
        &self,
        threads: [Thread; N],
    ) -> [Spinor<V>; N] {
        let mut x = [zeros(); N];
        for k in 0..N {
            // SAFETY: `x` has the site and member of each of the caller's threads.
            x[k] = unsafe { self.x::<F, V>(threads[k]) };
        }
        x
    }

    #[inline(always)]
    pub(super) unsafe fn store_scaled<F: Format, V: Lanes<Real = F::Real>>(
        &self,
        thread: Thread,
        spinor: &Spinor<V>,
    ) {
        let mut halves = spinor::split(spinor);
        for side in 0..2 {
            halves[side] = halves[side].scaled(V::from_scalar(self.scales[side]));
        }
        // SAFETY: the caller's thread has this site of the output to itself.
        unsafe { Tiled::<F>::scatter(&self.output, thread, &spinor::join(halves)) };
    }

    /// This thread's site in each member of its group, unless none is active. An active one stands
    /// in for one that is inactive or past the batch, and is then stored twice. With a branch round
    /// the store, the compiler would move that member's arithmetic there, and spill all it loaded.
    #[inline(always)]
    unsafe fn group<const N: usize>(&self, thread: Thread) -> Option<[Thread; N]> {
        let first = thread.member * N as u32;
        let mut runs = [false; N];
        let mut stand_in = None;
        for k in 0..N {
            let member = first + k as u32;
            // SAFETY: a group's first member is in the batch, and the others are checked.
            runs[k] = (k == 0 || member < self.members) && unsafe { self.active.includes(member) };
            stand_in = if runs[k] { Some(member) } else { stand_in };
        }
        let mut threads = [Thread { member: stand_in?, ..thread }; N];
        for k in 0..N {
            threads[k].member = if runs[k] { first + k as u32 } else { threads[k].member };
        }
        Some(threads)
    }
}

/// What a stencil does with the hopping terms of `N` members. Each thread is the first of a gang.
pub(crate) trait Epilogue<const N: usize> {
    type Output: Partial;

    /// The best cap on registers in 16 bits without phases, where one was found.
    const TUNED_REGISTERS: Option<u32> = None;
    /// A cap in `f32` within a rank.
    const F32_REGISTERS: Option<u32> = None;
    /// A cap for links of 18 `f64`, where the assembler's own choice spills.
    const FULL_LINK_REGISTERS: Option<u32> = None;

    unsafe fn finish<F: Format, V: Lanes<Real = F::Real>>(
        args: &StencilArgs,
        threads: [Thread; N],
        hops: &[Spinor<V>; N],
    ) -> Self::Output;
}

/// A thread takes `N` members, which then share the decoding of links and the factors of T. The
/// grid has a member for each such group.
pub(crate) struct FusedHop<V, In, F, Form, Then, const N: usize>(
    PhantomData<(V, In, F, Form, Then)>,
);

impl<
    In: Reach,
    F: Format,
    V: Lanes<Real = F::Real>,
    Form: LinkForm,
    Then: Epilogue<N>,
    const N: usize,
> Body for FusedHop<V, In, F, Form, Then, N>
{
    type Args = StencilArgs;
    type Output = Then::Output;

    const THREADS: usize = V::COUNT;
    const MAX_REGISTERS: Option<u32> = if F::IS_BIASED && !In::COMPLEX_WEIGHTS && !In::HALO {
        Then::TUNED_REGISTERS
    } else if size_of::<F::Pair>() == size_of::<[f32; 2]>() && !In::HALO {
        Then::F32_REGISTERS
    } else if size_of::<Form::Record<F>>() == size_of::<[f64; 18]>() {
        Then::FULL_LINK_REGISTERS
    } else {
        None
    };

    #[inline(always)]
    unsafe fn run(args: &StencilArgs, thread: Thread) -> Then::Output {
        // SAFETY: `group` gives members of the batch, at a site that no other thread has for them.
        unsafe {
            let Some(threads) = args.group::<N>(thread) else { return Partial::NOTHING };
            Then::finish::<F, V>(args, threads, &args.hop.sums::<F, V, Form, In, N>(threads))
        }
    }
}
