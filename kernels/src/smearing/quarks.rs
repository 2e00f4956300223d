//! Covariant shifts of spinors, and the step of Gaussian smearing that sums six of them.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_primitives::magic::Divisor;
use twisted_clover_site::{
    Complex,
    color::{ColorMatrix, ColorVector},
    complex::{VectorOps, conj, mul_add, zeros},
    spinor::Spinor,
};

use super::faces::{Stretch, Surrounded};
use crate::{
    geometry::{Sense, Site},
    gpu::memory::Access,
    launch::{Body, Thread},
    layout::{
        links::{LinkForm, Links},
        neighbourhood::Neighbourhood,
    },
};

/// The fields of a shift.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Shifting {
    /// The links.
    pub links: Links,
    /// What is shifted.
    pub input: Surrounded,
    /// Takes the result.
    pub output: Stretch,
}

impl Shifting {
    /// The link towards a neighbour, and the spinor there.
    #[inline(always)]
    unsafe fn hop<Form: LinkForm, const HAS_FACES: bool>(
        &self,
        source: u32,
        site: Site,
        direction: usize,
        sense: Sense,
    ) -> (ColorMatrix<f64>, Spinor<f64>) {
        let frame = &self.links.frame;
        let around =
            Neighbourhood::<f64, Form>::at(&self.links, frame.outer.embed(site, frame.origin));
        // SAFETY: the frame and the faces hold every neighbour, and the launch writes neither.
        unsafe {
            let link = around.along(around.step(direction as u32, sense), None);
            let slot =
                self.input.neighbour::<HAS_FACES>(&frame.inner, source, site, direction, sense);
            (link, slot.load(Access::ReadOnly))
        }
    }
}

/// `sum + link spinor`.
#[inline(always)]
fn plus_transported(
    sum: &Spinor<f64>,
    link: &ColorMatrix<f64>,
    spinor: &Spinor<f64>,
) -> Spinor<f64> {
    let (rows, spins): (_, [ColorVector<f64>; 4]) = (link.rows(), must_cast(*spinor));
    let mut sum = *sum;
    for spin in 0..4 {
        for row in 0..3 {
            for k in 0..3 {
                sum[3 * spin + row] = mul_add(rows[row][k], spins[spin][k], sum[3 * spin + row]);
            }
        }
    }
    sum
}

/// The arguments of one shift, on all sites.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct ShiftArgs {
    /// The fields.
    pub fields: Shifting,
    /// From 0 to 3.
    pub direction: u32,
    /// Whether a site takes the spinor ahead of it, or that behind.
    pub is_forward: bool,
}

#[inline(always)]
pub(crate) unsafe fn shift<Form: LinkForm>(args: &ShiftArgs, thread: Thread) {
    let fields = &args.fields;
    let site = fields.links.frame.inner.site(thread.index, thread.parity);
    let (mut link, mut spinor) = (ColorMatrix(zeros()), zeros());
    for direction in 0..4 {
        for side in 0..2 {
            if direction as u32 == args.direction && (side == 1) == args.is_forward {
                // SAFETY: the face of this shift has arrived.
                (link, spinor) = unsafe {
                    fields.hop::<Form, true>(thread.member, site, direction, Sense::BOTH[side])
                };
            }
        }
    }
    let slot = fields.output.slot(thread.member, site.parity, site.index());
    // SAFETY: each thread has its own site of the output.
    unsafe { slot.store(&plus_transported(&zeros(), &link, &spinor)) }
}

/// The arguments of a Gaussian step on consecutive time slices.
///
/// The grid's members are one group of sources, and its sites are those of the slices, padded to
/// whole tiles, once for each group. A walk can so choose which sites and sources share a block.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GaussianArgs {
    /// The fields.
    pub fields: Shifting,
    /// The factor of a site's own spinor.
    pub centre: f64,
    /// The factor of the forward shift along x, y and z. The backward one takes its conjugate.
    pub hops: [Complex<f64>; 3],
    /// The index of the first site.
    pub first: u32,
    /// The sites of one parity.
    pub sites: u32,
    /// The same with their padding.
    pub padded_sites: Divisor,
    /// The sources in a group.
    pub group: u32,
    /// The sources in all.
    pub sources: u32,
}

pub(crate) struct Gaussian<Form, const HAS_FACES: bool>(PhantomData<Form>);

impl<Form: LinkForm, const HAS_FACES: bool> Body for Gaussian<Form, HAS_FACES> {
    type Args = GaussianArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(168);

    #[inline(always)]
    unsafe fn run(args: &GaussianArgs, thread: Thread) {
        let (group, within) = args.padded_sites.div_rem(thread.index);
        let source = group * args.group + thread.member;
        if within >= args.sites || source >= args.sources {
            return;
        }
        let fields = &args.fields;
        let site = fields.links.frame.inner.site(args.first + within, thread.parity);
        // SAFETY: both fields have the site and the source, and spatial shifts stay on their slices.
        unsafe {
            let own = fields.input.own.slot(source, site.parity, site.index());
            let mut sum = own.load::<Spinor<f64>>(Access::ReadOnly).scaled(args.centre);
            // Written out, as the CPU's compiler would not unroll a loop of this size. Most other orders spill.
            macro_rules! hops {
                ($($direction:literal $sense:ident)*) => {$(
                    let (link, spinor) = fields.hop::<Form, HAS_FACES>(source, site, $direction, Sense::$sense);
                    let weight = args.hops[$direction];
                    let weight = if Sense::$sense == Sense::Forward { weight } else { conj(weight) };
                    sum = plus_transported(&sum, &ColorMatrix(link.0.times(weight)), &spinor);
                )*};
            }
            hops!(0 Forward 0 Backward 1 Forward 2 Forward 1 Backward 2 Backward);
            fields.output.slot(source, site.parity, site.index()).store(&sum);
        }
    }
}
