//! The gauge action and its force, with the four directions as members.

use core::marker::PhantomData;

use twisted_clover_site::{color::ColorMatrix, momentum::Momentum};

use super::{
    momenta::Kicked,
    staples::{Around, LoopWeights, Loops},
};
use crate::{
    geometry::Sense,
    launch::{Body, Outlined, Sum, Thread},
    layout::links::Links,
};

/// The loops through each link.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct LoopArgs {
    /// In two rows. The frame must be as deep as the loops reach.
    pub links: Links,
    /// What each kind of loop counts for.
    pub weights: LoopWeights,
}

impl LoopArgs {
    /// The weighted sum of the loops that start with this thread's link.
    #[inline(always)]
    unsafe fn sum<L: Loops>(&self, thread: Thread) -> ColorMatrix<f64> {
        L::outlined(
            #[inline(always)]
            // SAFETY: the frame is as deep as the loops reach, and the member is a direction.
            || unsafe {
                let around = Around::new(&self.links, thread);
                let staples = L::staples(&around, thread.member, self.weights);
                around.along(around.step(thread.member, Sense::Forward), None).product(&staples)
            },
        )
    }
}

/// The sum over links of `1 - Re tr / 3` of the loops that start with them, each with its weight.
pub(crate) struct LoopDeficits<L>(PhantomData<L>);

impl<L: Loops> Body for LoopDeficits<L> {
    type Args = LoopArgs;
    type Output = Sum<1>;

    const MAX_REGISTERS: Option<u32> = Some(L::REGISTERS);
    const GOES_FORWARDS: bool = L::HAS_RECTANGLES;

    #[inline(always)]
    unsafe fn run(args: &LoopArgs, thread: Thread) -> Sum<1> {
        // SAFETY: the thread is in the grid, and the links are only read.
        let rows = unsafe { args.sum::<L>(thread) }.rows();
        let trace = rows[0][0].re + rows[1][1].re + rows[2][2].re;
        Sum([args.weights.total() - trace / 3.0])
    }
}

/// The arguments of a force.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GaugeForceArgs {
    /// The action, but for beta.
    pub loops: LoopArgs,
    /// The factor of the traceless anti-Hermitian part of the sum of the loops.
    pub weight: f64,
    /// The momenta that the force is added to.
    pub momenta: Kicked,
}

pub(crate) struct AddGaugeForce<L>(PhantomData<L>);

impl<L: Loops> Body for AddGaugeForce<L> {
    type Args = GaugeForceArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(L::FORCE_REGISTERS);
    const GOES_FORWARDS: bool = L::HAS_RECTANGLES;

    #[inline(always)]
    unsafe fn run(args: &GaugeForceArgs, thread: Thread) {
        // SAFETY: the links are only read, and the momentum is this thread's own.
        unsafe {
            let force = Momentum::projected(&args.loops.sum::<L>(thread));
            args.momenta.combine(thread, 1.0, args.weight, &force);
        }
    }
}
