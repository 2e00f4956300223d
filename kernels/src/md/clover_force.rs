//! The second stage of a fermion force: each link's plaquettes, with an insertion at each corner in
//! turn. The four directions are the members.

use core::marker::PhantomData;

use twisted_clover_site::{
    color::ColorMatrix,
    complex::{VectorOps, zeros},
    momentum::Momentum,
};

use super::{
    insertions::{Insertions, Plane},
    momenta::{Kicked, momentum},
};
use crate::{
    geometry::Sense,
    launch::{Body, Thread, team::rolled},
    layout::{
        links::{LinkForm, Links},
        neighbourhood::Neighbourhood,
        tiles::Tiles,
    },
};

/// The arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct CloverForceArgs {
    /// The links.
    pub links: Links,
    /// The clover part, with its frame filled.
    pub insertions: Insertions,
    /// The hopping part, laid out as momenta.
    pub hopping: Tiles,
    /// The factor of the force.
    pub weight: f64,
    /// The momenta that the force is added to.
    pub momenta: Kicked,
}

pub(crate) struct AddFermionForce<Form>(PhantomData<Form>);

impl<Form: LinkForm> Body for AddFermionForce<Form> {
    type Args = CloverForceArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(255);

    #[inline(always)]
    unsafe fn run(args: &CloverForceArgs, thread: Thread) {
        let around = Neighbourhood::<f64, Form>::new(&args.links, thread);
        let m = thread.member;
        let forward = around.step(m, Sense::Forward);
        let zero = ColorMatrix(zeros());

        let mut sum = zero;
        // In this order the two directions of a plane reach it together, and share it in the cache.
        for partner in 1..rolled(4) {
            let n = m ^ partner;
            let plane = Plane::new(m, n);
            let mut staples = zero;
            for side in 0..2 {
                let sideways = around.step(n, Sense::BOTH[side]);
                // SAFETY: the corners are one step away in each direction, within the filled frame.
                unsafe {
                    let back = around.along(forward, Some(sideways)).adjoint();
                    let before = args.insertions.get(plane, around.reached([forward, sideways]));
                    let after = args.insertions.get(plane, around.reached([sideways]));
                    let inserted = zero.plus_flanked(&before, &back, &after);
                    let sign = [-plane.sign, plane.sign][side];
                    let home = ColorMatrix(around.along(sideways, None).adjoint().0.scaled(sign));
                    // From the right: taken from the left, these products spill.
                    let (inserted, plain) = (inserted.product(&home), back.product(&home));
                    let out = around.along(sideways, Some(forward));
                    sum = sum.plus_product(&out, &inserted);
                    staples = staples.plus_product(&out, &plain);
                }
            }
            // The corners at the link's own ends serve both sides at once.
            // SAFETY: both ends of the link lie in the frame.
            unsafe {
                let before = args.insertions.get(plane, around.reached([forward]));
                let after = args.insertions.get(plane, around.reached([]));
                sum = sum.plus_flanked(&before, &staples, &after);
            }
        }

        // SAFETY: the link and its momentum are this thread's own.
        unsafe {
            // A loop Q enters the field strength as `-i (Q - Q†)`, and the force is minus the gradient.
            let loops = around.along(forward, None).product(&sum);
            let clover = Momentum::projected(&ColorMatrix(zero.0.plus_imaginary(2.0, &loops.0)));
            let force = momentum(&args.hopping, thread).0.plus_scaled(1.0, &clover.0);
            args.momenta.combine(thread, 1.0, args.weight, &Momentum(force));
        }
    }
}
