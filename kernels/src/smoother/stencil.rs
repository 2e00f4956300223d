//! The smoother's stencil, and the packing of its halo.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_site::{
    Complex,
    color::ColorMatrix,
    complex::{self, VectorOps, mul, zeros},
    half2::Half2,
    lane_spinor::{HopSum, LaneProjection, LaneProjector, LaneSpinor},
};

use super::{forms::Form, vectors::InLanes};
use crate::{
    geometry::{Geometry, Sense, Site},
    gpu::{memory::Access, warp},
    launch::{Body, Thread},
    layout::{
        Store,
        halo::Halo,
        mixing::{FlavourRows, Mixing, mixed},
        per_source::PerSource,
        tiles::{Tiled, Tiles},
    },
    wilson::{
        halo::PackArgs,
        hop::{Reach, Weight},
    },
};

/// `output = hop_weight T⁻¹ H input + x_weight x + old_weight output`, on spinors in lanes.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct SmootherArgs {
    /// This rank's sites.
    pub geometry: Geometry,
    /// The eight links of each site.
    pub links: Tiles,
    /// `T⁻¹`, for the magnitude of its twist.
    pub inverse: Tiles,
    /// The sign of the twist.
    pub twist_sign: f32,
    /// For each doublet, what turns the stored inverse into its `T⁻¹`. One flavour has none.
    pub mixings: PerSource<Mixing>,
    /// The boundary phases, by direction and then by [`Sense`].
    pub phases: [[Weight; 2]; 4],
    /// On the other parity. The launch must not write it.
    pub input: Tiles,
    /// The projected input from other ranks.
    pub halo: Halo,
    /// It is not read if its weight is zero, and may be the output.
    pub x: Tiles,
    /// It is not read if its weight is zero.
    pub output: Tiles,
    /// Unless this is [`Tiles::NONE`], it takes the result in place of `output`, in `f32`.
    pub widened: Tiles,
    /// The size of the batch.
    pub members: u32,
    /// The coefficient of the hop.
    pub hop_weight: f32,
    /// The coefficient of `x`.
    pub x_weight: f32,
    /// The coefficient of the old output.
    pub old_weight: f32,
    /// What a widened result is multiplied by.
    pub widening: f32,
}

/// As it travels.
type PackedProjection = [u32; 6];

#[inline(always)]
fn projector(direction: usize, sense: Sense) -> LaneProjector {
    LaneProjector::new(direction, sense == Sense::Forward)
}

impl SmootherArgs {
    #[inline(always)]
    unsafe fn projected<In: Reach>(
        &self,
        thread: Thread,
        site: Site,
        direction: usize,
        sense: Sense,
    ) -> LaneProjection {
        let face = self.halo.face(direction, sense);
        let is_ghost =
            In::HALO && (face.length > 0) & self.geometry.is_edge(site, direction, sense);
        let index = self.geometry.neighbour(site, direction, sense);
        let slot =
            self.input.own::<[u32; 12]>(Thread { index, parity: thread.parity ^ 1, ..thread });
        // SAFETY: a neighbour wraps round within this rank's sites, and the input is not written. A
        // face has each member's record for every site on its edge.
        let words = unsafe {
            if In::HALO {
                let in_face = self.geometry.index_in_slice(site, direction);
                let ghost = self.halo.slot::<PackedProjection>(face, thread.member, in_face);
                slot.load_or_ghost(ghost, is_ghost, size_of::<PackedProjection>())
            } else {
                slot.load(Access::ReadOnly)
            }
        };
        projector(direction, sense).project_unless(is_ghost, &LaneSpinor::unpack(&words))
    }

    /// `pair` has the links of this direction.
    #[inline(always)]
    unsafe fn add_hop<In: Reach, const N: usize>(
        &self,
        threads: [Thread; N],
        site: Site,
        direction: usize,
        sense: Sense,
        pair: &ColorMatrix<Half2>,
        sums: &mut [HopSum; N],
    ) {
        let lane = usize::from(sense == Sense::Backward);
        let mut link = *pair;
        for entry in &mut link.0 {
            *entry = Complex::new(entry.re.broadcast(lane), entry.im.broadcast(lane));
        }
        let Weight { bulk, edge } = self.phases[direction][sense as usize];
        let (bulk, edge) = (complex::from_scalar(bulk), complex::from_scalar(edge));
        let phase: Complex<f32> =
            if self.geometry.is_edge(site, direction, sense) { edge } else { bulk };
        let phase = Complex::new(Half2::splat(phase.re), Half2::splat(phase.im));
        let weight =
            if In::COMPLEX_WEIGHTS { const { Half2::constant([1.0; 2]) } } else { phase.re };
        for k in 0..N {
            // SAFETY: `site` is that of the caller's threads.
            let mut half = unsafe { self.projected::<In>(threads[k], site, direction, sense) };
            if In::COMPLEX_WEIGHTS {
                for z in &mut half {
                    *z = mul(phase, *z);
                }
            }
            projector(direction, sense).accumulate(weight, &link.apply(&half), &mut sums[k]);
        }
    }

    /// The mixing of a doublet, with the chiralities in the lanes.
    #[inline(always)]
    unsafe fn mixing(&self, doublet: u32) -> FlavourRows<Half2> {
        // SAFETY: the caller passes a doublet of the batch.
        let Mixing([upper, lower]) = unsafe { self.mixings.get(doublet) };
        let mut rows = [zeros(); 2];
        for to in 0..2 {
            for from in 0..2 {
                let (a, b) = (upper[to][from], lower[to][from]);
                rows[to][from] = Complex::new(Half2::new([a.re, b.re]), Half2::new([a.im, b.im]));
            }
        }
        rows
    }

    #[inline(always)]
    unsafe fn add_term<const N: usize>(
        weight: f32,
        field: &Tiles,
        threads: [Thread; N],
        results: &mut [LaneSpinor; N],
    ) {
        if weight != 0.0 {
            for k in 0..N {
                // SAFETY: a field with a weight has the site and member of each of the caller's threads.
                let term = unsafe { InLanes::get(field, threads[k], Access::Coherent) };
                results[k] = results[k].plus_scaled(Half2::splat(weight), &term);
            }
        }
    }
}

/// A thread takes `N` members, which share the decoding of the links and of `T⁻¹`. The grid has a
/// member for each such group, and the last of the batch fills up the last group. With `MIXES`, a
/// group is the two flavours of a doublet.
pub(crate) struct SmootherHop<In, Stored, const N: usize, const MIXES: bool = false>(
    PhantomData<(In, Stored)>,
);

impl<In: Reach, Stored: Form, const N: usize, const MIXES: bool> Body
    for SmootherHop<In, Stored, N, MIXES>
{
    type Args = SmootherArgs;
    type Output = ();

    // Four blocks to a multiprocessor, or three where that would spill.
    const MAX_REGISTERS: Option<u32> =
        Some(if N == 1 || !(In::COMPLEX_WEIGHTS || MIXES) { 128 } else { 168 });

    #[inline(always)]
    unsafe fn run(args: &SmootherArgs, thread: Thread) {
        let mut threads = [thread; N];
        for k in 0..N {
            threads[k].member = (thread.member * N as u32 + k as u32).min(args.members - 1);
        }
        let shared = Thread { member: 0, ..thread };
        let access = if N == 1 { Access::Streaming } else { Access::ReadOnly };
        let site = args.geometry.site(thread.index, thread.parity);
        // SAFETY: the terms have the thread's site, and the fields its members too. A member that
        // fills up a group is read before either copy is written.
        unsafe {
            let links = args.links.own::<[Stored::Direction; 4]>(shared);
            let mut sums = [HopSum::ZERO; N];
            // Written out, as the CPU's compiler would not unroll a loop of this size.
            macro_rules! hops {
                ($half:literal: $($direction:literal)*) => {
                    let words: [Stored::Direction; 2] = links.half($half).load(access);
                    $(
                        let pair = Stored::links(&words[$direction - 2 * $half]);
                        args.add_hop::<In, N>(threads, site, $direction, Sense::Forward, &pair, &mut sums);
                        args.add_hop::<In, N>(threads, site, $direction, Sense::Backward, &pair, &mut sums);
                    )*
                };
            }
            hops!(0: 0 1);
            if N > 1 {
                // With all eight links loaded at once, the registers would spill.
                warp::synchronize(thread);
            }
            hops!(1: 2 3);

            let mut halves = [zeros(); N];
            for k in 0..N {
                halves[k] = sums[k].total().by_chirality();
            }
            let inverse = args.inverse.own::<Stored::Inverse>(shared).load(access);
            let sign = Half2::new([args.twist_sign, -args.twist_sign]);
            Stored::apply_inverse(&inverse, Half2::splat(args.hop_weight), sign, &mut halves);
            if MIXES {
                [halves[0], halves[N - 1]] =
                    mixed(&args.mixing(thread.member), [&halves[0], &halves[N - 1]]);
            }
            let mut results = [LaneSpinor::ZERO; N];
            for k in 0..N {
                results[k] = LaneSpinor::from_chiralities(&halves[k]);
            }
            SmootherArgs::add_term(args.x_weight, &args.x, threads, &mut results);
            SmootherArgs::add_term(args.old_weight, &args.output, threads, &mut results);
            if args.widened.base.is_null() {
                for k in 0..N {
                    InLanes::set(&args.output, threads[k], &results[k]);
                }
            } else {
                for k in 0..N {
                    Tiled::<f32>::store(
                        &args.widened,
                        threads[k],
                        &results[k].widened().scaled(args.widening),
                    );
                }
            }
        }
    }
}

/// Projects as for H, whatever the sign in the arguments: the smoother needs no adjoint.
#[inline(always)]
pub(crate) unsafe fn pack_halo(args: &PackArgs, thread: Thread) {
    // SAFETY: the list has an entry for each thread, and a listed site has a record of its own.
    unsafe {
        let Some(site) = args.site(thread) else { return };
        let spinor = InLanes::get(&args.input, site, Access::Coherent);
        args.store(
            thread,
            #[inline(always)]
            |direction, sense| -> PackedProjection {
                Half2::pack(&must_cast(projector(direction, sense).project(&spinor)))
            },
        );
    }
}
