//! openQCD's and DDalphaAMG's formats, which share one header and differ in their order.

use super::header::GaugeHeader;
use twisted_clover_site::Extents;

use crate::error::{Cause, Outcome};
use crate::field::FieldKind;
use crate::format::Format;
use crate::input::Input;
use crate::measure::{LinkMeans, interior_plaquette};
use crate::number::{ByteOrder, Encoding, FilePrecision};
use crate::payload::{Layout, Payload};
use crate::progress::Meter;
use crate::sub_lattice::SubLattice;

const HEADER_BYTES: usize = 24;

/// The box whose 486 inner plaquettes estimate the mean, to about 0.01.
const SAMPLE: Extents = Extents::new(4, 4, 4, 4);

/// How much nearer to the header one order's estimate must be, to decide without measuring all.
const DECISIVE: f64 = 0.2;

/// The four lengths, time first, and the plaquette.
fn parse(header: [u8; HEADER_BYTES]) -> ([usize; 4], f64) {
    let lengths = [0, 1, 2, 3].map(|i| u32::from_le_bytes(header.as_chunks().0[i]) as usize);
    (lengths, f64::from_le_bytes(header.as_chunks().0[2]) / 3.0)
}

fn links(lengths: [usize; 4], layout: Layout) -> Outcome<Payload> {
    let encoding = Encoding(FilePrecision::F64, ByteOrder::Little);
    let payload = Payload::new(FieldKind::Links, HEADER_BYTES as u64, lengths.into(), encoding)?;
    Ok(Payload { layout, ..payload })
}

/// There is no magic number. A file of the wrong length still counts if its header is plausible,
/// so that it is reported as cut and not as unknown.
pub(super) fn recognises(start: &[u8], file_length: u64) -> bool {
    let Some((lengths, plaquette)) = start.first_chunk().copied().map(parse) else { return false };
    let plausible = lengths.iter().all(|&length| length <= 4096) && plaquette.abs() < 1.01;
    links(lengths, Layout::Standard)
        .is_ok_and(|payload| plausible || payload.offset + payload.bytes() == file_length)
}

pub(super) fn header(input: &Input) -> Outcome<GaugeHeader> {
    let (lengths @ [t, a, b, c], plaquette) = parse(input.array(0)?);
    let openqcd = links([a, b, c, t], Layout::OddSites)?;
    let ddalphaamg = links([c, b, a, t], Layout::ReversedDirections)?;
    openqcd.require_rest(input, 1)?;

    let all_even = lengths.iter().all(|length| length % 2 == 0);
    let (format, payload) = if all_even && is_openqcd(input, [openqcd, ddalphaamg], plaquette)? {
        (Format::OpenQcd, openqcd)
    } else {
        (Format::DdAlphaAmg, ddalphaamg)
    };
    input.options.settle_extents(Some(payload.extents))?;
    Ok(GaugeHeader { plaquette: Some(plaquette), ..GaugeHeader::new(format, payload) })
}

/// Asks which order gives the header's plaquette. The wrong one scrambles the links and gives about
/// zero, so a sample decides for any thermalised field; a hot or a very smooth one is measured whole.
fn is_openqcd(input: &Input, orders: [Payload; 2], plaquette: f64) -> Outcome<bool> {
    if let [Some(openqcd), Some(ddalphaamg)] = orders.map(|payload| estimate(input, &payload)) {
        let lead = (ddalphaamg - plaquette).abs() - (openqcd - plaquette).abs();
        if lead.abs() > DECISIVE {
            return Ok(lead > 0.0);
        }
    }
    let [openqcd, ddalphaamg] = orders;
    let miss = |payload| -> Outcome<f64> {
        let means = LinkMeans::of_file(input, payload, &Meter::default(), |_, _| ());
        let means = means.map_err(site_in_doubt)?;
        Ok((means.plaquette - plaquette).abs())
    };
    let (openqcd_miss, ddalphaamg_miss) = (miss(&openqcd)?, miss(&ddalphaamg)?);
    if (openqcd_miss - ddalphaamg_miss).abs() < Format::OpenQcd.header_tolerance(FilePrecision::F64)
    {
        // The plaquette cannot tell the two formats apart, as on the unit field. Only extents that
        // the caller gave still can.
        return Ok(input.options.extents.is_none_or(|given| given == openqcd.extents));
    }
    Ok(openqcd_miss < ddalphaamg_miss)
}

/// A NaN hides the plaquette, and with it the order in which to name its site.
fn site_in_doubt(cause: Cause) -> Cause {
    match cause {
        Cause::NotFinite { .. } => Cause::Malformed(format!(
            "{cause}; the site is by openQCD's order, and is another in a DDalphaAMG file"
        )),
        _ => cause,
    }
}

/// Samples the middle of the lattice, away from open or fixed boundaries in time.
fn estimate(input: &Input, payload: &Payload) -> Option<f64> {
    let origin = [0, 0, 0, payload.extents.t.saturating_sub(SAMPLE.t) / 2];
    let part = SubLattice::new(origin, SAMPLE);
    payload.check_within(part).ok()?;
    let sample = payload.read_metered::<f64>(input, part, &Meter::default()).ok()?;
    Some(interior_plaquette(SAMPLE, &sample.values))
}
