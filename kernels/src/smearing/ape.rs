//! A step of APE smearing.

use twisted_clover_site::{color::ColorMatrix, complex::VectorOps};

use super::staples::{LinkStep, Stored};
use crate::{
    faults::{Fault, Faults},
    launch::{Body, Thread, team::rolled},
};

/// Limits that only a nearly singular sum comes close to.
const MOST_NEWTON_STEPS: u32 = 40;
const MOST_SWEEPS: u32 = 500;

/// `U' = project(link_weight U + staple_weight Σ)`. The larger weight must be of order 1.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ApeArgs {
    /// The old links and the new.
    pub step: LinkStep,
    /// The factor of the link.
    pub link_weight: f64,
    /// The factor of its staples.
    pub staple_weight: f64,
    /// Whether the projection goes on from the polar one to that of the largest trace.
    pub maximises_trace: bool,
    /// Takes [`Fault::Unprojectable`].
    pub faults: Faults,
}

pub(crate) struct Ape;

impl Body for Ape {
    type Args = ApeArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &ApeArgs, thread: Thread) {
        let (step, m) = (&args.step, thread.member);
        let site = step.site(thread);
        // SAFETY: the member is a direction.
        let (staples, mut link) = unsafe { (step.staples(site, m, false), step.link(site, m)) };
        let sum = ColorMatrix(link.0.scaled(args.link_weight))
            .plus_scaled(args.staple_weight, &staples.adjoint());
        if sum.is_projectable() {
            link = sum.polar_projection(rolled(MOST_NEWTON_STEPS));
            if args.maximises_trace {
                link = sum.trace_projection(&link, rolled(MOST_SWEEPS));
            }
        } else if link.rows()[0].largest() != 0.0 {
            // A zero link, at an open boundary, has no staples either and stays.
            // SAFETY: the slot outlives the launch.
            unsafe { args.faults.report(Fault::Unprojectable, thread) };
        }
        // SAFETY: each thread has its own link of the new field.
        unsafe { Stored::set_link(&step.to, m, site, &link) }
    }
}
