//! Links in tiles, in 12 or 18 reals.

use core::marker::PhantomData;

use bytemuck::{Pod, must_cast};
use twisted_clover_site::{
    Complex, Real,
    color::{ColorMatrix, ColorVector, third_row},
    complex::{Vector, VectorOps},
    format::{Format, Packed, Unscaled},
};

use super::{Check, Layout, Load, Store, tiles::Tiles};
use crate::{
    geometry::{Placement, Site},
    gpu::memory::Access,
    launch::{Lanes, Thread},
};

/// A gauge field. Each direction is a member of the tiles.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Links {
    /// The links of `frame.outer`.
    pub tiles: Tiles,
    /// This rank's sites within the stored ones, which include layers of its neighbours.
    pub frame: Placement,
}

/// How a link is stored.
pub(crate) trait LinkForm {
    type Record<F: Format>: Pod;

    /// The links of a gang, from the record of each lane.
    fn unscaled<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> Self::Record<F>,
    ) -> Unscaled<ColorMatrix<V>, V>;
    fn pack<F: Format>(link: &ColorMatrix<F::Real>) -> Self::Record<F>;
}

/// The first two rows of a link whose third is their conjugate cross product. Its entries are at most 1,
/// so it needs no scale. It need not be unitary: a file in `f32` leaves its rows a little oblique.
pub(crate) struct TwoRows;

/// Any matrix.
pub(crate) struct ThreeRows;

impl LinkForm for TwoRows {
    type Record<F: Format> = [F::Pair; 6];

    #[inline(always)]
    fn unscaled<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> [F::Pair; 6],
    ) -> Unscaled<ColorMatrix<V>, V> {
        let (factor, bias) = (V::splat(F::STEP), V::splat(F::BIAS));
        let rows = V::vector(
            #[inline(always)]
            |lane| F::decode_all_biased(&record(lane)),
        );
        let rows = F::unbiased(&rows, &[Complex::new(bias, bias); 6]);
        let [first, second]: [ColorVector<V>; 2] = must_cast(rows);
        let third = third_row(&first, &second).scaled(factor);
        Unscaled { value: ColorMatrix::from_rows([first, second, third]), factor }
    }

    #[inline(always)]
    fn pack<F: Format>(link: &ColorMatrix<F::Real>) -> [F::Pair; 6] {
        let [first, second, _] = link.rows();
        F::encode_all(&must_cast([first, second]), F::FULL_SCALE)
    }
}

impl LinkForm for ThreeRows {
    type Record<F: Format> = Packed<F, 9>;

    #[inline(always)]
    fn unscaled<F: Format, V: Lanes<Real = F::Real>>(
        record: impl Fn(usize) -> Packed<F, 9>,
    ) -> Unscaled<ColorMatrix<V>, V> {
        let links = V::each(
            #[inline(always)]
            |lane| record(lane).unscaled(),
        );
        let value = ColorMatrix(V::interleave(|lane| &links[lane].value));
        Unscaled { value, factor: V::from_fn(|lane| links[lane].factor) }
    }

    #[inline(always)]
    fn pack<F: Format>(link: &ColorMatrix<F::Real>) -> Packed<F, 9> {
        Packed::pack(&link.0)
    }
}

/// [`Links`] in the format `F`.
pub(crate) struct TiledLinks<F, Form>(PhantomData<(F, Form)>);

impl<F: Format, Form: LinkForm> TiledLinks<F, Form> {
    /// The links that leave some sites of the frame in `direction`. `site` gives the parity and the
    /// index for each lane.
    #[inline(always)]
    pub(crate) unsafe fn unscaled<V: Lanes<Real = F::Real>>(
        links: &Links,
        direction: u32,
        site: impl Fn(usize) -> (u32, u32),
        access: Access,
    ) -> Unscaled<ColorMatrix<V>, V> {
        Form::unscaled::<F, V>(
            #[inline(always)]
            |lane| {
                let (parity, index) = site(lane);
                let slot = links.tiles.slot(size_of::<Form::Record<F>>(), direction, parity, index);
                // SAFETY: the caller passes a direction and sites of the frame.
                unsafe { slot.load(access) }
            },
        )
    }

    /// As [`Self::unscaled`] for one site, with the factor applied.
    #[inline(always)]
    pub(crate) unsafe fn link(
        links: &Links,
        direction: u32,
        parity: u32,
        index: u32,
        access: Access,
    ) -> ColorMatrix<F::Real> {
        // SAFETY: the caller passes a direction and a site of the frame.
        let link =
            unsafe { Self::unscaled::<F::Real>(links, direction, |_| (parity, index), access) };
        ColorMatrix(link.value.0.scaled(link.factor))
    }

    /// Writes the link that leaves `site` of the frame in `direction`.
    #[inline(always)]
    pub(crate) unsafe fn set_link(
        links: &Links,
        direction: u32,
        site: Site,
        link: &ColorMatrix<F::Real>,
    ) {
        let record = Form::pack::<F>(link);
        let slot = links.tiles.slot(size_of_val(&record), direction, site.parity, site.index());
        // SAFETY: the caller passes a link of the frame that no other thread uses.
        unsafe { slot.store(&record) }
    }
}

impl<F: Format, Form: LinkForm> Layout for TiledLinks<F, Form> {
    type Real = F::Real;
    type Array = Links;
}

impl<F: Format, Form: LinkForm> Load<9> for TiledLinks<F, Form> {
    #[inline(always)]
    unsafe fn load(links: &Links, thread: Thread) -> Vector<F::Real, 9> {
        let site = links.frame.site(thread.index, thread.parity);
        // SAFETY: the frame holds every site of the grid, and the member is a direction.
        unsafe { Self::link(links, thread.member, site.parity, site.index(), Access::Coherent) }.0
    }
}

impl<F: Format, Form: LinkForm> Store<9> for TiledLinks<F, Form> {
    #[inline(always)]
    unsafe fn store(links: &Links, thread: Thread, values: &Vector<F::Real, 9>) {
        let site = links.frame.site(thread.index, thread.parity);
        // SAFETY: the frame holds every site of the grid, and each thread has its own link.
        unsafe { Self::set_link(links, thread.member, site, &ColorMatrix(*values)) }
    }
}

/// Two rows are enough if no entry of the rebuilt link is further than this many epsilon from the
/// given one.
pub const COMPRESSION_TOLERANCE: f64 = 16.0;

/// The worst error that storing two rows would make.
#[inline(always)]
pub(crate) fn compression_error(link: &ColorMatrix<f64>) -> f64 {
    let [first, second, third] = link.rows();
    let third_row_error = third_row(&first, &second).plus_scaled(-1.0, &third).largest();
    // Two rows are stored without a scale, so the entries must be of order 1, and none above it.
    // A zero link, as an open boundary has, is stored exactly.
    let largest = link.0.largest();
    let shortfall = if largest == 0.0 { 0.0 } else { 0.25 - largest };
    third_row_error.max(largest - 1.0).max(shortfall)
}

/// Links that two rows hold to within the tolerance.
pub(crate) struct Compressible;

impl<R: Real> Check<R, 9> for Compressible {
    #[inline(always)]
    fn accepts(values: &Vector<R, 9>) -> bool {
        let tolerance = COMPRESSION_TOLERANCE * R::EPSILON.to_f64();
        values.is_finite() & (compression_error(&ColorMatrix(values.cast())) <= tolerance)
    }
}
