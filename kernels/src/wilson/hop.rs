//! The hopping term at one site: the sum over its eight neighbours.

use core::marker::PhantomData;

use twisted_clover_site::{
    Arithmetic, Complex, Number, Scalar,
    complex::{self, VectorOps, zeros},
    format::{Format, Packed, Unscaled},
    spinor::{self, HalfSpinor, Projector, Spinor, transport},
};

use crate::{
    geometry::{Sense, Site},
    gpu::memory::Access,
    launch::{Lanes, Thread},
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
pub(crate) fn projector<R: Number>(sign: Scalar, direction: usize, sense: Sense) -> Projector<R> {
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

/// A site among this rank's, and among those of the links' frame.
#[derive(Clone, Copy)]
struct Place {
    site: Site,
    framed: Site,
}

impl HopArgs {
    /// The weighted sum of the eight hops into the sites of a gang, for each of these members.
    #[inline(always)]
    pub(super) unsafe fn sums<
        F: Format,
        V: Lanes<Real = F::Real>,
        Form: LinkForm,
        In: Reach,
        const N: usize,
    >(
        &self,
        threads: [Thread; N],
    ) -> [Spinor<V>; N] {
        V::outlined::<Self, _>(
            #[inline(always)]
            || {
                let frame = &self.links.frame;
                let places = V::each(
                    #[inline(always)]
                    |lane| {
                        let thread = V::thread(threads[0], lane);
                        let site = frame.inner.site(thread.index, thread.parity);
                        Place { site, framed: frame.outer.embed(site, frame.origin) }
                    },
                );
                let mut sums = [zeros(); N];
                // Written out, as the CPU's compiler would not unroll a loop of this size.
                macro_rules! hops {
                    ($($direction:literal $sense:ident)*) => {$(
                        // SAFETY: the places are those of the caller's gang.
                        unsafe {
                            let (direction, sense) = ($direction, Sense::$sense);
                            self.add_hop::<F, V, Form, In, N>(threads, &places, direction, sense, &mut sums);
                        }
                    )*};
                }
                hops!(0 Forward 0 Backward 1 Forward 1 Backward 2 Forward 2 Backward 3 Forward 3 Backward);
                sums
            },
        )
    }

    #[inline(always)]
    unsafe fn add_hop<
        F: Format,
        V: Lanes<Real = F::Real>,
        Form: LinkForm,
        In: Reach,
        const N: usize,
    >(
        &self,
        threads: [Thread; N],
        places: &V::Each<Place>,
        direction: usize,
        sense: Sense,
        sums: &mut [Spinor<V>; N],
    ) {
        let frame = &self.links.frame;
        let projector = projector(self.sign, direction, sense);
        let starts = V::each(
            #[inline(always)]
            |lane| {
                let framed = places[lane].framed;
                match sense {
                    Sense::Forward => (framed.parity, framed.index()),
                    Sense::Backward => {
                        (framed.parity ^ 1, frame.outer.neighbour(framed, direction, sense))
                    }
                }
            },
        );
        let mut halves = [Unscaled { value: zeros(), factor: V::ONE }; N];
        // SAFETY: neighbours wrap round within the frame, and the launch writes no link or input.
        let link = unsafe {
            for k in 0..N {
                halves[k] = self.projected::<F, V, In>(threads[k], places, direction, sense);
            }
            TiledLinks::<F, Form>::unscaled::<V>(
                &self.links,
                direction as u32,
                |lane| starts[lane],
                Access::Streaming,
            )
        };
        let matrix = if sense == Sense::Forward { link.value } else { link.value.adjoint() };

        let Weight { bulk, edge } = self.weights[direction][sense as usize];
        let (bulk, edge) = (complex::from_scalar(bulk), complex::from_scalar(edge));
        let [weight] = V::vector(
            #[inline(always)]
            |lane| {
                [if frame.inner.is_edge(places[lane].site, direction, sense) { edge } else { bulk }]
            },
        );
        for k in 0..N {
            let half = &halves[k];
            let sum = &mut sums[k];
            // The scales of 16-bit storage ride along with the weight.
            let weight = complex::scale(half.factor * link.factor, weight);
            if In::COMPLEX_WEIGHTS {
                projector.accumulate(V::ONE, &transport(&matrix, &half.value.times(weight)), sum);
            } else {
                projector.accumulate(weight.re, &transport(&matrix, &half.value), sum);
            }
        }
    }

    /// The projected neighbours of `places`, in the member of `thread`.
    #[inline(always)]
    unsafe fn projected<F: Format, V: Lanes<Real = F::Real>, In: Reach>(
        &self,
        thread: Thread,
        places: &V::Each<Place>,
        direction: usize,
        sense: Sense,
    ) -> Unscaled<HalfSpinor<V>, V> {
        let neighbours = V::each(
            #[inline(always)]
            // SAFETY: the places are those of the caller's gang.
            |lane| unsafe { self.neighbour::<F, In>(thread, places[lane].site, direction, sense) },
        );
        let projector = Projector { direction, sign: V::from_fn(|lane| neighbours[lane].sign) };
        // The projection is linear, so the bias of both halves can come off the upper one alone.
        let [upper, lower] = spinor::split(&V::interleave(|lane| &neighbours[lane].biased));
        let bias = projector.project(&[Complex::new(V::splat(F::BIAS), V::splat(F::BIAS)); 12]);
        let value = projector.project(&spinor::join([F::unbiased(&upper, &bias), lower]));
        Unscaled { value, factor: V::from_fn(|lane| neighbours[lane].factor) }
    }

    #[inline(always)]
    unsafe fn neighbour<F: Format, In: Reach>(
        &self,
        thread: Thread,
        site: Site,
        direction: usize,
        sense: Sense,
    ) -> Neighbour<F::Real> {
        let lattice = &self.links.frame.inner;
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
                let ghost = self.halo.slot::<Packed<F, 6>>(face, thread.member, in_face);
                slot.load_or_ghost(ghost, is_ghost, size_of::<[F::Pair; 6]>())
            } else {
                slot.load(Access::ReadOnly)
            }
        };
        // A ghost is projected already, and takes nothing from the lower spins that came with it.
        let own_sign = projector(self.sign, direction, sense).sign;
        let sign = if is_ghost { F::Real::ZERO } else { own_sign };
        Neighbour { biased: F::decode_all_biased(&pairs), factor: F::factor(scale), sign }
    }
}

/// The spinor that a hop starts from.
#[derive(Clone, Copy)]
struct Neighbour<R> {
    biased: Spinor<R>,
    factor: R,
    /// The sign of its projector.
    sign: R,
}
