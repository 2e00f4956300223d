//! Kernels that read links alone: the clover term, the plaquette, and how near SU(3) they are.

use core::marker::PhantomData;

use bytemuck::must_cast;
use twisted_clover_site::{
    Arithmetic, Complex, Number, Real, Scalar,
    clover::{ColorHermitian, CompactClover, field_strength, pauli_component},
    color::ColorMatrix,
    complex::{Vector, VectorOps},
    format::Format,
    products::GeneralProducts,
};

use crate::{
    geometry::{Sense, TIME, pick},
    gpu::memory,
    launch::{Body, Largest, Outlined, Sum, Thread},
    layout::{
        Load, Store,
        links::{LinkForm, Links, ThreeRows, TiledLinks, compression_error},
        neighbourhood::Neighbourhood,
        tiles::Tiles,
    },
};

/// The arguments of the kernels here.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct GaugeArgs {
    /// The links.
    pub links: Links,
    /// Takes the compact clover term, in the real type of the links.
    pub clover: Tiles,
    /// The coefficient of the clover term.
    pub kappa_csw: Scalar,
    /// Whether this rank has the last time slice.
    pub has_last_slice: bool,
}

impl<F: Format, Form: LinkForm> Neighbourhood<'_, F, Form> {
    /// [`field_strength`] in a plane. A leaf run backwards only changes its sign there, so each
    /// pair of leaves can start with their common link, which saves two products in twelve.
    #[inline(always)]
    unsafe fn field_strength(&self, (m, n): (u32, u32)) -> ColorHermitian<F::Real> {
        let one = F::Real::ONE;
        let mut strength = ColorHermitian::ZERO;
        for side in 0..2 {
            let (sense, sign) = [(Sense::Forward, one), (Sense::Backward, -one)][side];
            let first = self.step(m, sense);
            // SAFETY: a leaf reaches one step in each direction, which the frame holds.
            let pair = unsafe {
                let ahead = self.staple::<GeneralProducts>(first, self.step(n, Sense::Forward));
                let behind = self.staple::<GeneralProducts>(first, self.step(n, Sense::Backward));
                self.along(first, None).product(&ColorMatrix(ahead.0.plus_scaled(-one, &behind.0)))
            };
            let part = field_strength(&pair);
            for k in 0..9 {
                strength.0[k] = sign.mul_add(part.0[k], strength.0[k]);
            }
        }
        strength
    }

    /// The real trace of the plaquette that starts forwards along `m`, then `n`.
    #[inline(always)]
    unsafe fn plaquette(&self, (m, n): (u32, u32)) -> f64 {
        let (first, second) = (self.step(m, Sense::Forward), self.step(n, Sense::Forward));
        // SAFETY: a plaquette reaches one step in each direction, which the frame holds.
        let (link, staple) =
            unsafe { (self.along(first, None), self.staple::<GeneralProducts>(first, second)) };
        link.adjoint().0.inner(&staple.0).re.to_f64()
    }
}

/// The directions of plane 0, normal to a spatial axis, or of plane 1, along that axis and time.
#[inline(always)]
pub(crate) fn directions(axis: u32, plane: u32) -> (u32, u32) {
    if plane == 0 { (pick([1, 2, 0, 0], axis), pick([2, 0, 1, 0], axis)) } else { (axis, TIME) }
}

/// Writes the clover term. The three spatial axes are the members, each with its Pauli component:
/// a whole site would not fit a thread's registers.
pub(crate) struct BuildClover<F, Form>(PhantomData<(F, Form)>);

impl<F: Format, Form: LinkForm> Body for BuildClover<F, Form> {
    type Args = GaugeArgs;
    type Output = ();

    // Left to itself, the assembler spills with 18 doubles a link.
    const MAX_REGISTERS: Option<u32> =
        if size_of::<Form::Record<F>>() == 18 * size_of::<f64>() { Some(255) } else { None };

    #[inline(always)]
    unsafe fn run(args: &GaugeArgs, thread: Thread) {
        let around = Neighbourhood::<F, Form>::new(&args.links, thread);
        let axis = thread.member;
        let [mut magnetic, mut electric] = [ColorHermitian::ZERO; 2];
        for plane in 0..2 {
            // The loop is too long to unroll, so its results move along instead of being indexed.
            magnetic = electric;
            electric = Self::outlined(
                #[inline(always)]
                // SAFETY: the frame is one site deep wherever the lattice is split.
                || unsafe { around.field_strength(directions(axis, plane)) },
            );
        }
        let component: Vector<F::Real, 9> = must_cast(pauli_component(
            axis,
            Number::from_scalar(args.kappa_csw),
            &magnetic,
            &electric,
        ));

        let slot = args.clover.own::<CompactClover<F::Real>>(Thread { member: 0, ..thread });
        let pair = size_of::<Complex<F::Real>>();
        for k in 0..9 {
            let address = slot.address((9 * axis as usize + k) * pair);
            // SAFETY: each axis has its own third of the site's record.
            unsafe { memory::store_part(&component, k * pair, pair, address) };
        }
    }
}

/// The sum of the real traces of the plaquettes, two planes for each of three members.
#[inline(always)]
pub(crate) unsafe fn plaquette<F: Format, Form: LinkForm>(
    args: &GaugeArgs,
    thread: Thread,
) -> Sum<1> {
    let around = Neighbourhood::<F, Form>::new(&args.links, thread);
    let mut sum = 0.0;
    for plane in 0..2 {
        // SAFETY: the frame is one site deep wherever the lattice is split.
        sum += unsafe { around.plaquette(directions(thread.member, plane)) };
    }
    Sum([sum])
}

impl GaugeArgs {
    #[inline(always)]
    fn is_last_time_link(&self, thread: Thread) -> bool {
        let lattice = &self.links.frame.inner;
        let site = lattice.site(thread.index, thread.parity);
        self.has_last_slice && thread.member == TIME && lattice.is_edge(site, 3, Sense::Forward)
    }
}

/// The worst error that storing two rows would make, and the worst `|det + 1|` on the last time
/// links.
#[inline(always)]
pub(crate) unsafe fn survey_links<F: Format, Form: LinkForm>(
    args: &GaugeArgs,
    thread: Thread,
) -> Largest<2> {
    // SAFETY: the grid has a thread for each link.
    let link =
        ColorMatrix(unsafe { TiledLinks::<F, Form>::load(&args.links, thread) }.cast::<f64>());
    let determinant = link.determinant();
    let from_minus_one = (determinant.re + 1.0).abs() + determinant.im.abs();
    // A determinant that overflowed is far from -1 too.
    let from_minus_one = if from_minus_one < 1.0 { from_minus_one } else { 1.0 };
    let on_last_slice = if args.is_last_time_link(thread) { from_minus_one } else { 0.0 };
    Largest([compression_error(&link), on_last_slice])
}

/// Negates the last time links, in place.
#[inline(always)]
pub(crate) unsafe fn negate_last_links<R: Real>(args: &GaugeArgs, thread: Thread) {
    if args.is_last_time_link(thread) {
        // SAFETY: each thread has its own link.
        unsafe {
            let link = TiledLinks::<R, ThreeRows>::load(&args.links, thread);
            TiledLinks::<R, ThreeRows>::store(&args.links, thread, &link.scaled(-R::ONE));
        }
    }
}
