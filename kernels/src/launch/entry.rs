//! From a body to a kernel that either device can run.

use core::marker::PhantomData;

#[cfg(not(target_arch = "nvptx64"))]
use super::body::Outlined;
use super::{
    body::{Body, Launch},
    gang::InGangs,
    reduction::{Partial, Reduction},
    team::TeamBody,
};

/// What a table can list: a [`Body`], two as [`InGangs`], or a [`TeamBody`] as [`InTeams`].
pub(crate) trait Entry {
    type Args: Copy;
    type Output: Partial;

    const WARPS_PER_BLOCK: Option<u32>;

    #[cfg(target_arch = "nvptx64")]
    unsafe fn run_on_device(launch: &Launch<Self::Args>);

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<Self::Args>, warps: core::ops::Range<u32>);
}

impl<B: Body> Entry for B {
    type Args = B::Args;
    type Output = B::Output;

    const WARPS_PER_BLOCK: Option<u32> = if B::NEEDS_OWN_BLOCK { Some(1) } else { None };

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    unsafe fn run_on_device(launch: &Launch<B::Args>) {
        // SAFETY: the host has launched this kernel under the launch contract.
        unsafe { super::device::run::<B>(launch) }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<B::Args>, warps: core::ops::Range<u32>) {
        B::outlined(
            #[inline(always)]
            // SAFETY: the backend keeps the launch contract, and gives each warp to one CPU thread.
            || unsafe { super::host::run::<B>(launch, warps) },
        );
    }
}

impl<OnSingle: Body, OnWide: Body<Args = OnSingle::Args>> Entry for InGangs<OnSingle, OnWide> {
    type Args = OnSingle::Args;
    type Output = OnSingle::Output;

    const WARPS_PER_BLOCK: Option<u32> = OnSingle::WARPS_PER_BLOCK;

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    unsafe fn run_on_device(launch: &Launch<Self::Args>) {
        // SAFETY: the caller's promise.
        unsafe { OnSingle::run_on_device(launch) }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<Self::Args>, warps: core::ops::Range<u32>) {
        #[cfg(target_arch = "x86_64")]
        if super::body::has_avx2() {
            // SAFETY: the processor has those instructions, and the backend keeps the launch contract.
            return unsafe {
                OnWide::with_avx2(
                    #[inline(always)]
                    || super::host::run::<OnWide>(launch, warps),
                )
            };
        }
        // SAFETY: the backend keeps the launch contract, and gives each warp to one CPU thread.
        unsafe { super::host::run::<OnSingle>(launch, warps) }
    }
}

/// A kernel whose grid has the warps of its teams, and says nothing else.
pub(crate) struct InTeams<B>(PhantomData<B>);

impl<B: TeamBody> Entry for InTeams<B> {
    type Args = B::Args;
    type Output = ();

    const WARPS_PER_BLOCK: Option<u32> = Some(B::WARPS);

    #[cfg(target_arch = "nvptx64")]
    #[inline(always)]
    unsafe fn run_on_device(launch: &Launch<B::Args>) {
        super::device::cap_registers!(B::MAX_REGISTERS);
        // SAFETY: the host has launched a block for each team, under the launch contract.
        unsafe { B::run(&launch.args, launch.block()) }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    unsafe fn run_on_host(launch: &Launch<B::Args>, warps: core::ops::Range<u32>) {
        B::outlined(
            #[inline(always)]
            // SAFETY: the backend keeps the launch contract, and passes one whole team.
            || unsafe { B::run(&launch.args, warps.start / B::WARPS) },
        );
    }
}

/// A compiled variant of a body.
#[derive(Clone, Copy)]
pub struct Kernel<Args> {
    /// The name of its PTX entry.
    pub name: &'static str,
    /// How many values it reduces for each member.
    pub values: usize,
    /// How the values combine.
    pub reduction: Reduction,
    /// The warps that a block must have, if it matters.
    pub warps_per_block: Option<u32>,
    /// Runs the warps of one block on this CPU thread.
    #[cfg(not(target_arch = "nvptx64"))]
    pub run_on_host: unsafe fn(&Launch<Args>, core::ops::Range<u32>),
    #[cfg(target_arch = "nvptx64")]
    pub(crate) args: PhantomData<Args>,
}
