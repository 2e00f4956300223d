//! The energy and the topological charge of each site. The three spatial axes are the members, each
//! with the plane normal to it and the plane that it spans with time.

use core::f64::consts::PI;

use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{
    complex::{VectorOps, zeros},
    momentum::Momentum,
};

use crate::{
    geometry::Sense,
    launch::{Body, Outlined, Partial, Sum, Thread, team::rolled},
    layout::links::Links,
    md::staples::Around,
    wilson::gauge::directions,
};

/// The arguments, for a grid in which each time slice is padded to whole tiles. The partial results
/// of a slice then lie together.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct DensityArgs {
    /// In SU(3), or zero, and in two rows.
    pub links: Links,
    /// The sites of one parity in a slice.
    pub slice_sites: u32,
    /// The same with their padding.
    pub padded_sites: Divisor,
}

/// Gives the plaquette's energy, the clover's, and the charge.
pub(crate) struct Densities;

impl Body for Densities {
    type Args = DensityArgs;
    type Output = Sum<3>;

    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &DensityArgs, thread: Thread) -> Sum<3> {
        let (slice, within) = args.padded_sites.div_rem(thread.index);
        if within >= args.slice_sites {
            return Sum::NOTHING;
        }
        let index = slice * args.slice_sites + within;
        let around = Around::new(&args.links, Thread { index, ..thread });
        let [mut magnetic, mut electric] = [zeros(); 2];
        let mut traces = 0.0;
        // Unrolled, or with its first turn peeled off, the loop spills.
        for plane in 0..rolled(2) {
            let plane = directions(thread.member, rolled(plane));
            let strength = Self::outlined(
                #[inline(always)]
                // SAFETY: the frame is one site deep wherever the lattice is split.
                || unsafe { leaves(&around, plane, &mut traces) },
            );
            (magnetic, electric) = (electric, strength.0);
        }
        // Each matrix is four times the field strength, and a kinetic energy is `-tr X² / 2`.
        let self_dual = Momentum(magnetic.plus_scaled(1.0, &electric)).kinetic_energy();
        let anti_self_dual = Momentum(magnetic.plus_scaled(-1.0, &electric)).kinetic_energy();
        let charge = (self_dual - anti_self_dual) * (1.0 / (128.0 * PI * PI));
        Sum([12.0 - 0.5 * traces, (self_dual + anti_self_dual) * (1.0 / 16.0), charge])
    }
}

/// The traceless anti-Hermitian part of the sum of the four plaquettes around a site that turn from
/// `m` to `n`. Their real traces are added to `traces`.
#[inline(always)]
unsafe fn leaves(around: &Around<'_>, (m, n): (u32, u32), traces: &mut f64) -> Momentum {
    let mut strength = zeros();
    let compass = [
        around.step(m, Sense::Forward),
        around.step(n, Sense::Forward),
        around.step(m, Sense::Backward),
        around.step(n, Sense::Backward),
    ];
    // Each leaf begins with the link that ends the one before, so few links wait in registers.
    for turn in 0..4 {
        let (first, second) = (compass[turn], compass[(turn + 1) % 4]);
        // SAFETY: a leaf reaches one step in each direction, which the caller's frame holds.
        let leaf = unsafe { around.then_staple(&around.along(first, None), first, second) };
        strength = strength.plus_scaled(1.0, &Momentum::projected(&leaf).0);
        *traces += leaf.0[0].re + leaf.0[4].re + leaf.0[8].re;
    }
    Momentum(strength)
}
