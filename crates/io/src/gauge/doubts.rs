//! Signs that links are in another order than they are taken for, in a file that nothing verifies.

use std::array;

use num_complex::Complex;
use twisted_clover_site::Extents;

use crate::check::Concern;
use crate::error::{Cause, Outcome};
use crate::input::Input;
use crate::link::sites;
use crate::measure::interior_plaquette;
use crate::payload::Payload;
use crate::progress::Meter;

/// Scrambled links give about zero, and simulations at any usual coupling more than 0.4.
const NEAR_ZERO: f64 = 0.15;

/// The side of the box in which other orders are tried. It gives a plaquette to about 0.004.
const SAMPLE_SIDE: usize = 6;

/// Another order of the directions, with a clearly larger plaquette than the file's own.
struct SmootherOrder {
    /// The place in the file of the link in x, y, z and t.
    directions: [usize; 4],
    is_transposed: bool,
    plaquette: f64,
}

/// The doubt about links with this `plaquette`. If `is_strict`, they are refused where another order
/// is evidently the right one. A gauge-fixed field keeps much of its plaquette in any order.
pub(super) fn of_order(
    input: &Input,
    payload: &Payload,
    plaquette: f64,
    is_strict: bool,
) -> Outcome<Option<Concern>> {
    let smoother = smoother_order(input, payload);
    match &smoother {
        Some(other) if is_strict && plaquette < other.plaquette / 2.0 => {
            Err(other.refusal(plaquette))
        }
        _ if plaquette.abs() < NEAR_ZERO => Ok(Some(Concern::PlaquetteNearZero { plaquette })),
        _ => Ok(smoother.map(|_| Concern::SmootherInAnotherOrder)),
    }
}

/// Tries every order of the directions, with and without transposing, in a corner of the lattice.
/// Exchanged axes show too: they are undone by exchanging the directions alike.
fn smoother_order(input: &Input, payload: &Payload) -> Option<SmootherOrder> {
    let lengths = payload.extents.to_array().map(|length| length.min(SAMPLE_SIDE));
    let interior_sites: usize = lengths.iter().map(|length| length - 1).product();
    if interior_sites == 0 {
        return None;
    }
    let corner = Extents::from(lengths);
    let sample = payload.read_metered::<f64>(input, corner.into(), &Meter::default()).ok()?.values;
    // Ten times what chance would give.
    let to_beat = interior_plaquette(corner, &sample) + (interior_sites as f64).sqrt().recip();
    let tried = |directions, is_transposed| {
        let plaquette = interior_plaquette(corner, &reordered(&sample, directions, is_transposed));
        SmootherOrder { directions, is_transposed, plaquette }
    };
    let orders =
        permutations().flat_map(|directions| [tried(directions, false), tried(directions, true)]);
    orders
        .max_by(|a, b| a.plaquette.total_cmp(&b.plaquette))
        .filter(|best| best.plaquette > to_beat)
}

impl SmootherOrder {
    fn refusal(&self, own: f64) -> Cause {
        let mut faults = Vec::new();
        if !self.directions.is_sorted() {
            let [x, y, z, t] = self.directions;
            faults.push(format!(
                "the axes or the directions are exchanged (x, y, z and t fit the directions {x}, {y}, {z} and {t})"
            ));
        }
        faults.extend(self.is_transposed.then(|| "the matrices are transposed".to_owned()));
        Cause::Malformed(format!(
            "the links have a plaquette of {own:.3}, but {:.2} in another order: {}",
            self.plaquette,
            faults.join(", and ")
        ))
    }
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
