//! The fields that these tests share.

use twisted_clover::{Complex, GaugeField};
use twisted_clover_oracle::{self as oracle, Extents, Links};
use twisted_clover_testkit::{device::lattice, fields::Values};

/// No two neighbours are equal, and a time slice ends within a tile.
pub(crate) const EXTENTS: Extents = [4, 2, 6, 4];

pub(crate) fn rough_links(extents: Extents) -> Links {
    Links::formula(extents, 1, 0.35).to_stored()
}

/// As in openQCD's files, the last time links are zero.
pub(crate) fn open_links(extents: Extents) -> Links {
    let rough = rough_links(extents);
    let is_cut = move |time, direction| direction == 3 && time + 1 == extents[3];
    Links::from_fn(extents, move |site, m| rough.at(site, m) * f64::from(!is_cut(site[3], m)))
}

pub(crate) fn import(links: &Links) -> GaugeField<f64> {
    GaugeField::import(&lattice(links.extents()), &links.to_vec()).unwrap()
}

pub(crate) fn export(gauge: &GaugeField<f64>) -> Links {
    Links::stored(gauge.lattice().extents().to_array(), gauge.to_vec().unwrap())
}

pub(crate) fn repeated(start: &Links, steps: u32, step: impl Fn(&Links) -> Links) -> Links {
    (0..steps).fold(start.clone(), |links, _| step(&links).to_stored())
}

#[track_caller]
pub(crate) fn assert_links_match(found: &GaugeField<f64>, expected: &Links) {
    assert_within(&found.to_vec().unwrap(), &expected.to_vec(), 1e-14);
}

#[track_caller]
pub(crate) fn assert_within(found: &[Complex<f64>], expected: &[Complex<f64>], tolerance: f64) {
    let error = oracle::relative_error(found, expected);
    assert!(error < tolerance, "it is off by {error:e}");
}

#[track_caller]
pub(crate) fn assert_reals_within(found: &[f64], expected: &[f64], tolerance: f64) {
    let widened = |reals: &[f64]| reals.iter().map(Complex::from).collect::<Values>();
    assert_within(&widened(found), &widened(expected), tolerance);
}
