//! The hopping term at one site: the sum over its eight neighbours.

use core::marker::PhantomData;

use twisted_clover_site::{
    Complex, Real, Scalar,
    complex::{self, VectorOps, zeros},
    format::{Format, Packed, Unscaled},
    spinor::{self, HalfSpinor, Projector, Spinor, transport},
};

use crate::{
    geometry::{Sense, Site},
    gpu::memory::Access,
    launch::{Outlined, Thread},
    layout::{
        halo::Halo,
        links::{LinkForm, Links, TiledLinks},
        tiles::Tiles,
    },
};

/// What one of the eight hops is multiplied by: its boundary phase, and any overall factor.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Weight {
    /// For a neighbour within this rank's sites.
    pub bulk: Complex<Scalar>,
    /// For a neighbour across the edge of this rank's sites.
    pub edge: Complex<Scalar>,
}

/// The hopping term and the field that it acts on.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct HopArgs {
    /// The links.
    pub links: Links,
    /// The spinors on the other parity, which the launch must not write.
    pub input: Tiles,
    /// The projected spinors from other ranks.
    pub halo: Halo,
    /// By direction, then by [`Sense`].
    pub weights: [[Weight; 2]; 4],
    /// 1 for H, -1 for its adjoint.
    pub sign: Scalar,
}

/// The spin projector of the hop from the neighbour in this direction and sense.
#[inline(always)]
pub(crate) fn projector<R: Real>(sign: Scalar, direction: usize, sense: Sense) -> Projector<R> {
    let sign = R::from_scalar(sign);
    Projector { direction, sign: if sense == Sense::Forward { -sign } else { sign } }
}

/// What the hops must allow for.
pub(crate) trait Reach {
    const HALO: bool;
    const COMPLEX_WEIGHTS: bool;
}

/// As [`Phases`](crate::variant::Phases).
pub(crate) struct Phasing<const COMPLEX: bool>;

pub(crate) type Phased = Phasing<true>;
pub(crate) type Unphased = Phasing<false>;

/// Neighbours on this rank, and with `HALO` those beyond an edge in a split direction.
pub(crate) struct Neighbours<const HALO: bool, Phases>(PhantomData<Phases>);

impl<const HALO: bool, const COMPLEX: bool> Reach for Neighbours<HALO, Phasing<COMPLEX>> {
    const HALO: bool = HALO;
    const COMPLEX_WEIGHTS: bool = COMPLEX;
}

impl HopArgs {
    /// The weighted sum of the eight hops into one site, for each of these members.
    #[inline(always)]
    pub(super) unsafe fn sums<F: Format, Form: LinkForm, In: Reach, const N: usize>(
        &self,
        threads: [Thread; N],
    ) -> [Spinor<F::Real>; N] {
        Self::outlined(
            #[inline(always)]
            || {
                let frame = &self.links.frame;
                let site = frame.inner.site(threads[0].index, threads[0].parity);
                let framed = frame.outer.embed(site, frame.origin);
                let mut sums = [zeros(); N];
                // Written out, as the CPU's compiler would not unroll a loop of this size.
                macro_rules! hops {
                    ($($direction:literal $sense:ident)*) => {$(
                        // SAFETY: `site` is that of the caller's threads, and `framed` its place.
                        unsafe {
                            let (direction, sense) = ($direction, Sense::$sense);
                            self.add_hop::<F, Form, In, N>(threads, site, framed, direction, sense, &mut sums);
                        }
                    )*};
                }
                hops!(0 Forward 0 Backward 1 Forward 1 Backward 2 Forward 2 Backward 3 Forward 3 Backward);
                sums
            },
        )
    }

    #[inline(always)]
    unsafe fn add_hop<F: Format, Form: LinkForm, In: Reach, const N: usize>(
        &self,
        threads: [Thread; N],
        site: Site,
        framed: Site,
        direction: usize,
        sense: Sense,
        sums: &mut [Spinor<F::Real>; N],
    ) {
        let frame = &self.links.frame;
        let projector = projector(self.sign, direction, sense);
        let (parity, index) = match sense {
            Sense::Forward => (framed.parity, framed.index()),
            Sense::Backward => (framed.parity ^ 1, frame.outer.neighbour(framed, direction, sense)),
        };
        let mut halves = [Unscaled { value: zeros(), factor: Real::ONE }; N];
        // SAFETY: neighbours wrap round within the frame, and the launch writes no link or input.
        let link = unsafe {
            for k in 0..N {
                halves[k] = self.projected::<F, In>(threads[k], site, projector, sense);
            }
            let direction = direction as u32;
            TiledLinks::<F, Form>::unscaled(
                &self.links,
                direction,
                parity,
                index,
                Access::Streaming,
            )
        };
        let matrix = if sense == Sense::Forward { link.value } else { link.value.adjoint() };

        let Weight { bulk, edge } = self.weights[direction][sense as usize];
        let (bulk, edge) = (complex::from_scalar(bulk), complex::from_scalar(edge));
        let weight = if frame.inner.is_edge(site, direction, sense) { edge } else { bulk };
        for k in 0..N {
            let half = &halves[k];
            let sum = &mut sums[k];
            // The scales of 16-bit storage ride along with the weight.
            let weight = complex::scale(half.factor * link.factor, weight);
            if In::COMPLEX_WEIGHTS {
                projector.accumulate(
                    Real::ONE,
                    &transport(&matrix, &half.value.times(weight)),
                    sum,
                );
            } else {
                projector.accumulate(weight.re, &transport(&matrix, &half.value), sum);
            }
        }
    }

    #[inline(always)]
    unsafe fn projected<F: Format, In: Reach>(
        &self,
        thread: Thread,
        site: Site,
        projector: Projector<F::Real>,
        sense: Sense,
    ) -> Unscaled<HalfSpinor<F::Real>, F::Real> {
        let lattice = &self.links.frame.inner;
        let direction = projector.direction;
        let face = self.halo.face(direction, sense);
        let is_ghost = In::HALO && (face.length > 0) & lattice.is_edge(site, direction, sense);
        let index = lattice.neighbour(site, direction, sense);
        let slot =
            self.input.own::<Packed<F, 12>>(Thread { index, parity: thread.parity ^ 1, ..thread });
        // SAFETY: a neighbour wraps round within this rank's sites, and the input is not written. A
        // face has each member's record for every site on its edge.
        let Packed { pairs, scale }: Packed<F, 12> = unsafe {
            if In::HALO {
                let in_face = lattice.index_in_slice(site, direction);
                let ghost = self.halo.slot::<F>(face, thread.member, in_face);
                slot.load_or_ghost(ghost, is_ghost, size_of::<[F::Pair; 6]>())
            } else {
                slot.load(Access::ReadOnly)
            }
        };
        // A ghost is projected already, and takes nothing from the lower spins that came with it.
        let projector =
            Projector { sign: if is_ghost { F::Real::ZERO } else { projector.sign }, ..projector };
        // The projection is linear, so the bias of both halves can come off the upper one alone.
        let [upper, lower] = spinor::split(&F::decode_all_biased(&pairs));
        let bias = projector.project(&[Complex::new(F::BIAS, F::BIAS); 12]);
        let value = projector.project(&spinor::join([F::unbiased(&upper, &bias), lower]));
        Unscaled { value, factor: F::factor(scale) }
    }
}
