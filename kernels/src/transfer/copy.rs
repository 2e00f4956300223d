//! Import, export and change of format: a copy from one layout to another.

use core::marker::PhantomData;

use twisted_clover_site::complex::VectorOps;

use crate::{
    faults::{Fault, Faults},
    gpu::warp,
    launch::{Body, Thread},
    layout::{Check, Finite, Load, Store},
};

/// The arguments of a copy.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CopyArgs<From, To> {
    /// What is read.
    pub from: From,
    /// What is written.
    pub to: To,
    /// Takes [`Fault::NotFinite`] for values that fail the copy's check.
    pub faults: Faults,
}

pub(crate) struct CopyRecords<From, To, const N: usize, C = Finite>(PhantomData<(From, To, C)>);

impl<From: Load<N>, To: Store<N>, const N: usize, C: Check<To::Real, N>> Body
    for CopyRecords<From, To, N, C>
{
    type Args = CopyArgs<From::Array, To::Array>;
    type Output = ();

    const NEEDS_OWN_BLOCK: bool = To::NEEDS_OWN_BLOCK;

    #[inline(always)]
    unsafe fn run(args: &Self::Args, thread: Thread) {
        // SAFETY: each thread copies its own record. Lanes cooperate only in a caller's layout,
        // whose other side is tiles that hold every site, so the whole warp makes those calls.
        unsafe {
            let readable = From::holds(&args.from, thread);
            if !warp::vote_any(thread, readable && To::holds(&args.to, thread)) {
                return;
            }
            let values = From::load(&args.from, thread).cast::<To::Real>();
            if readable {
                To::store(&args.to, thread, &values);
                if !C::accepts(&values) {
                    args.faults.report(Fault::NotFinite, thread);
                }
            }
        }
    }
}
