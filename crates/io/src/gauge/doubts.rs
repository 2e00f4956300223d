//! Signs that links are not what they are taken for.

use std::array;

use num_complex::Complex;
use rayon::prelude::*;
use twisted_clover_site::Extents;
use twisted_clover_threads::with_threads;

use crate::check::Concern;
use crate::input::Input;
use crate::link::{Site, determinant, sites, su3_departure};
use crate::measure::interior_plaquette;
use crate::number::{Real, widened};
use crate::payload::Payload;
use crate::progress::Meter;
use crate::sub_lattice::SubLattice;

/// Links in f32 are off by 1e-6, and those that were once in 16 bits by 1e-4.
const FAR_FROM_SU3: f64 = 1e-3;

/// Scrambled links give about zero, and simulations at any usual coupling more than 0.4.
const NEAR_ZERO: f64 = 0.15;

/// The side of the box in which other orders are tried. It gives a plaquette to about 0.004.
const SAMPLE_SIDE: usize = 6;

/// What the links of a part show without their neighbours.
#[derive(Default)]
pub(super) struct Survey {
    boundary: Option<Concern>,
    /// The largest departure from SU(3) that the boundary does not explain.
    departure: f64,
}

impl Survey {
    pub(super) fn add<R: Real>(
        &mut self,
        lattice: Extents,
        part: SubLattice,
        links: &[Complex<R>],
    ) {
        let sites = sites(links);
        let has_last_slice = part.origin[3] + part.extents.t == lattice.t;
        let last_sites = if has_last_slice { part.volume() / part.extents.t } else { 0 };
        let (earlier, last_slice) = sites.split_at(sites.len() - last_sites);
        if has_last_slice {
            self.boundary = boundary(last_slice);
        }
        let last_directions = if self.boundary.is_some() { 3 } else { 4 };
        for (sites, directions) in [(earlier, 4), (last_slice, last_directions)] {
            let links = sites.par_iter().flat_map_iter(|site| &site[..directions]);
            self.departure =
                with_threads(|| links.map(su3_departure).reduce(|| self.departure, f64::max));
        }
    }

    pub(super) fn concerns(self) -> impl Iterator<Item = Concern> {
        let departure = self.departure;
        let far = (departure > FAR_FROM_SU3).then_some(Concern::FarFromSu3 { departure });
        self.boundary.into_iter().chain(far)
    }
}

fn boundary<R: Real>(last_slice: &[Site<R>]) -> Option<Concern> {
    let time_links = || last_slice.iter().map(|site| &site[3]);
    if time_links().all(|link| (determinant(link) + 1.0).norm_sqr() < 1e-6) {
        Some(Concern::BoundarySignInLinks)
    } else if time_links().flatten().all(|&entry| widened(entry) == Complex::ZERO) {
        Some(Concern::OpenBoundaryInLinks)
    } else {
        None
    }
}

pub(super) fn of_plaquette(plaquette: f64) -> Option<Concern> {
    (plaquette.abs() < NEAR_ZERO).then_some(Concern::PlaquetteNearZero { plaquette })
}

/// Tries every order of the directions, with and without transposing, in a corner of the lattice.
/// A gauge-fixed field needs this, as its plaquette stays far from zero in any order. Exchanged
/// axes show too: they are undone by exchanging the directions alike.
pub(super) fn of_order(input: &Input, payload: &Payload) -> Option<Concern> {
    let lengths = payload.extents.to_array().map(|length| length.min(SAMPLE_SIDE));
    let interior_sites: usize = lengths.iter().map(|length| length - 1).product();
    if interior_sites == 0 {
        return None;
    }
    let corner = Extents::from(lengths);
    let sample = payload.read_metered::<f64>(input, corner.into(), &Meter::default()).ok()?.values;
    // Ten times what chance would give.
    let to_beat = interior_plaquette(corner, &sample) + (interior_sites as f64).sqrt().recip();
    let is_smoother = |directions, transposed| {
        interior_plaquette(corner, &reordered(&sample, directions, transposed)) > to_beat
    };
    permutations()
        .any(|directions| is_smoother(directions, false) || is_smoother(directions, true))
        .then_some(Concern::SmootherInAnotherOrder)
}

fn permutations() -> impl Iterator<Item = [usize; 4]> {
    let tuples = (0..256).map(|digits: usize| array::from_fn(|place| (digits >> (2 * place)) % 4));
    tuples.filter(|tuple: &[usize; 4]| (0..4).all(|mu| tuple.contains(&mu)))
}

fn reordered(
    links: &[Complex<f64>],
    directions: [usize; 4],
    transposed: bool,
) -> Vec<Complex<f64>> {
    let entries: [usize; 9] = array::from_fn(|i| if transposed { i % 3 * 3 + i / 3 } else { i });
    let links = sites(links).iter().flat_map(|site| directions.map(|mu| &site[mu]));
    links.flat_map(|link| entries.map(|entry| link[entry])).collect()
}
