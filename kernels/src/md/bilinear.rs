//! The first stage of a fermion force: what `Σ w Re <Y, M X>` gives within a link or a site.
//!
//! The four directions are the members. Each sums the hopping part of its link over all terms, and
//! the three spatial ones the insertions of their axis too.

use core::marker::PhantomData;

use twisted_clover_site::{
    color::ColorMatrix,
    complex::{self, VectorOps, zeros},
    format::Packed,
    gradient::{PauliGradient, insertions, plus_outer_product},
    momentum::Momentum,
    spinor::{self, HalfSpinor, Projector, Spinor},
};

use super::{insertions::Insertions, momenta::momentum};
use crate::{
    geometry::{Geometry, Sense, Site},
    gpu::memory::Access,
    launch::{Body, Outlined, Thread, team::rolled},
    layout::{
        Load, Store,
        halo::Halo,
        links::{LinkForm, Links, TiledLinks},
        tiles::{Tiled, Tiles},
    },
    wilson::hop::{Reach, Weight},
};

/// The most terms of one launch.
pub const MOST_TERMS: usize = 20;

/// One side of the terms: a spinor field for each, whose two parities may lie apart.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BilinearSide {
    /// The even sites.
    pub even: Tiles,
    /// The odd sites.
    pub odd: Tiles,
    /// The neighbours on other ranks of the one parity of the launch, already projected.
    pub halo: Halo,
}

impl BilinearSide {
    #[inline(always)]
    unsafe fn at(&self, term: u32, parity: u32, index: u32) -> Spinor<f64> {
        let tiles = if parity == 0 { self.even } else { self.odd };
        // SAFETY: the caller passes a term of the launch and a site of this rank.
        unsafe { tiles.slot(size_of::<Spinor<f64>>(), term, 0, index).load(Access::ReadOnly) }
    }

    /// The projection of the neighbour ahead of `site`.
    #[inline(always)]
    unsafe fn ahead<In: Reach>(
        &self,
        term: u32,
        lattice: &Geometry,
        site: Site,
        projector: Projector<f64>,
    ) -> HalfSpinor<f64> {
        let direction = projector.direction;
        let face = self.halo.face(direction, Sense::Forward);
        if In::HALO && face.length > 0 && lattice.is_edge(site, direction, Sense::Forward) {
            let slot = self.halo.slot::<Packed<f64, 6>>(
                face,
                term,
                lattice.index_in_slice(site, direction),
            );
            // SAFETY: a face has each term's record for every site on its edge.
            return unsafe { slot.load::<Packed<f64, 6>>(Access::ReadOnly) }.unpack();
        }
        let index = lattice.neighbour(site, direction, Sense::Forward);
        // SAFETY: a neighbour wraps round within this rank's sites.
        projector.project(&unsafe { self.at(term, site.parity ^ 1, index) })
    }
}

/// The arguments.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct BilinearArgs {
    /// The links.
    pub links: Links,
    /// X, whose halo is projected as for H.
    pub x: BilinearSide,
    /// Y, whose halo is projected as for the adjoint of H.
    pub y: BilinearSide,
    /// The number of terms.
    pub terms: u32,
    /// The w of each term.
    pub weights: [f64; MOST_TERMS],
    /// By direction, kappa times the phase of a forward hop.
    pub hops: [Weight; 4],
    /// The coefficient of the clover term.
    pub kappa_csw: f64,
    /// The sum of the hopping parts, laid out as momenta.
    pub hopping: Tiles,
    /// The sum of the clover parts.
    pub insertions: Insertions,
    /// Whether both sums hold nothing yet.
    pub is_first: bool,
}

impl BilinearArgs {
    /// A term's w, by selection: an index would have all arguments copied to local memory.
    #[inline(always)]
    fn weight(&self, term: u32) -> f64 {
        let mut bits = 0;
        for k in 0..MOST_TERMS {
            bits |= self.weights[k].to_bits() * u64::from(k as u32 == term);
        }
        f64::from_bits(bits)
    }
}

pub(crate) struct AddBilinears<In, Form>(PhantomData<(In, Form)>);

impl<In: Reach, Form: LinkForm> AddBilinears<In, Form> {
    #[inline(always)]
    unsafe fn along<const M: usize>(args: &BilinearArgs, thread: Thread) {
        let frame = &args.links.frame;
        let lattice = &frame.inner;
        let site = lattice.site(thread.index, thread.parity);
        let minus = Projector { direction: M, sign: -1.0 };
        let plus = Projector { direction: M, sign: 1.0 };

        let mut outer = ColorMatrix(zeros());
        let mut gradients = [PauliGradient::ZERO; 2];
        let mut term = 0;
        while term < args.terms {
            // The neighbours come first, so that no whole spinor is held across a halo's branch.
            // SAFETY: `term` is below the number of terms, and `site` is this thread's.
            let (x_ahead, y_ahead, x, y) = unsafe {
                (
                    args.x.ahead::<In>(term, lattice, site, minus),
                    args.y.ahead::<In>(term, lattice, site, plus),
                    args.x.at(term, site.parity, thread.index),
                    args.y.at(term, site.parity, thread.index),
                )
            };
            let weight = args.weight(term);
            let x = x.scaled(weight);
            if M < 3 {
                let (x, y) = (spinor::split(&x), spinor::split(&y));
                for side in 0..2 {
                    gradients[side].add_outer_product(M, &x[side], &y[side]);
                }
            }
            // `y† (1 ± γ) x` is the product of the upper halves of both projections.
            outer = plus_outer_product(&outer, &x_ahead, &minus.project(&y).scaled(weight));
            outer = plus_outer_product(&outer, &y_ahead, &plus.project(&x));
            term = rolled(term + 1);
        }

        let Weight { bulk, edge } = args.hops[M];
        let (bulk, edge) = (complex::from_scalar(bulk), complex::from_scalar(edge));
        let hop = if lattice.is_edge(site, M, Sense::Forward) { edge } else { bulk };
        // SAFETY: each thread has its own link, and the two planes of its own site and axis.
        unsafe {
            let link = ColorMatrix(TiledLinks::<f64, Form>::load(&args.links, thread));
            let mut force = Momentum::projected(&ColorMatrix(link.product(&outer).0.times(hop))).0;
            if !args.is_first {
                force = force.plus_scaled(1.0, &momentum(&args.hopping, thread).0);
            }
            Tiled::<f64>::store(&args.hopping, thread, &force);
            if M < 3 {
                let terms = insertions(M as u32, args.kappa_csw, &gradients);
                let framed = frame.outer.embed(site, frame.origin);
                args.insertions.add(framed, M as u32, terms, args.is_first);
            }
        }
    }
}

impl<In: Reach, Form: LinkForm> Body for AddBilinears<In, Form> {
    type Args = BilinearArgs;
    type Output = ();

    const MAX_REGISTERS: Option<u32> = Some(255);

    #[inline(always)]
    unsafe fn run(args: &BilinearArgs, thread: Thread) {
        Self::outlined(
            #[inline(always)]
            // SAFETY: `M` is the thread's member, so no two threads take the same link.
            || unsafe {
                // Spin indices must be constants, for the spinors to stay in registers.
                match thread.member {
                    0 => Self::along::<0>(args, thread),
                    1 => Self::along::<1>(args, thread),
                    2 => Self::along::<2>(args, thread),
                    _ => Self::along::<3>(args, thread),
                }
            },
        );
    }
}
