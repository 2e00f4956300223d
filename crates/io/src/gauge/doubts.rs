//! Signs that links are in another order than they are taken for, in a file that nothing verifies.

use std::array;

use num_complex::Complex;
use twisted_clover_site::{
    Extents,
    link_order::{evident_plaquette, permutations},
};

use crate::check::Concern;
use crate::error::{Cause, Outcome};
use crate::formats::GaugeHeader;
use crate::input::Input;
use crate::link::sites;
use crate::measure::plaquette_from;
use crate::payload::Payload;
use crate::progress::Meter;

/// Scrambled links give about zero, and simulations at any usual coupling more than 0.4.
const NEAR_ZERO: f64 = 0.15;

/// The side of the box in which other orders are tried. It gives a plaquette to about 0.004.
const SAMPLE_SIDE: usize = 5;

/// A way to read a file's links, with the plaquette that it gives in a corner of the lattice.
struct Order {
    /// The place in the file of the link in x, y, z and t.
    directions: [usize; 4],
    is_transposed: bool,
    plaquette: f64,
}

/// The doubt about links with this `plaquette`. If `is_strict`, they are refused where another order
/// is evidently the right one.
pub(super) fn of_order(
    input: &Input,
    header: &GaugeHeader,
    plaquette: f64,
    is_strict: bool,
) -> Outcome<Option<Concern>> {
    // A fault in the sample is for the part that has it to report.
    let smoother = smoother_order(input, header).unwrap_or(None);
    let is_evident = |other: &Order| evident_plaquette(plaquette) < other.plaquette;
    match &smoother {
        Some(other) if is_strict && is_evident(other) => Err(other.refusal(plaquette)),
        _ if plaquette.abs() < NEAR_ZERO => Ok(Some(Concern::PlaquetteNearZero { plaquette })),
        _ => Ok(smoother.map(|_| Concern::SmootherInAnotherOrder)),
    }
}

/// The best order, if it beats the file's own by ten times what chance would give.
fn smoother_order(input: &Input, header: &GaugeHeader) -> Outcome<Option<Order>> {
    let (mut orders, sites) = every_order(input, &header.payload)?;
    let to_beat = orders[0].plaquette + (sites as f64).sqrt().recip();
    if let Some(payload) = &header.other_reading {
        orders.extend(every_order(input, payload)?.0);
    }
    let best = orders.into_iter().max_by(|a, b| a.plaquette.total_cmp(&b.plaquette));
    Ok(best.filter(|best| best.plaquette > to_beat))
}

/// Every order of the directions, with and without transposing, after the file's own; and the number
/// of sites that they were tried on. Exchanged axes are undone by exchanging the directions alike.
fn every_order(input: &Input, payload: &Payload) -> Outcome<(Vec<Order>, usize)> {
    let lengths = payload.extents.to_array();
    let corner = Extents::from(lengths.map(|length| length.min(SAMPLE_SIDE + 1)));
    let starts = lengths.map(|length| length.min(SAMPLE_SIDE));
    let sample = payload.read_metered::<f64>(input, corner.into(), &Meter::default())?.values;
    let tried = |directions, is_transposed| {
        let links = reordered(&sample, directions, is_transposed);
        Order {
            directions,
            is_transposed,
            plaquette: plaquette_from(starts.into(), corner, &links),
        }
    };
    let orders =
        permutations().flat_map(|directions| [tried(directions, false), tried(directions, true)]);
    Ok((orders.collect(), starts.iter().product()))
}

impl Order {
    fn refusal(&self, own: f64) -> Cause {
        let [x, y, z, t] = self.directions;
        let exchanged = format!(
            "the axes or the directions are exchanged (x, y, z and t fit the directions {x}, {y}, {z} and {t})"
        );
        let fault = match (self.directions.is_sorted(), self.is_transposed) {
            (true, true) => "the matrices are transposed".into(),
            (true, false) => "the direction is on another axis of the array".into(),
            (false, false) => exchanged,
            (false, true) => exchanged + ", and the matrices are transposed",
        };
        let other = self.plaquette;
        Cause::Malformed(format!(
            "the links have a plaquette of {own:.3}, but {other:.2} in another order: {fault}"
        ))
    }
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
