//! Arrays of links that are not in the order which their convention declares.

use twisted_clover::{Convention, Error, Fixed16, GaugeField, Result};
use twisted_clover_oracle::{self as dense, Complex64, Extents, Site, reference};
use twisted_clover_testkit::{
    device::{device, lattice, lattice_with},
    fields::scaled,
    files::fields::Links,
};

use crate::{caller_memory::CallerMemory, host_code::Code, support::narrowed};

const EXTENTS: Extents = [4, 2, 6, 8];

fn import(links: &[Complex64]) -> Result<GaugeField<f64>> {
    GaugeField::import(&lattice(EXTENTS), links)
}

/// The links, sorted by what `place` makes of their site and direction.
fn sorted<Key: Ord>(links: &Links, place: impl Fn(Site, usize) -> Key) -> Vec<Complex64> {
    let mut all: Vec<_> =
        dense::sites(EXTENTS).flat_map(|x| [0, 1, 2, 3].map(|m| (x, m))).collect();
    all.sort_by_key(|&(site, direction)| place(site, direction));
    all.into_iter().flat_map(|(site, direction)| links.at(site, direction)).collect()
}

fn transposed(links: &[Complex64]) -> Vec<Complex64> {
    links.chunks(9).flat_map(|link| [0, 3, 6, 1, 4, 7, 2, 5, 8].map(|k| link[k])).collect()
}

#[test]
fn another_order_is_refused_and_named() {
    let links = Links::thermal(EXTENTS.into());
    import(&links.values).unwrap();
    let direction_first = sorted(&links, |[x, y, z, t], m| [m, t, z, y, x]);
    for (array, expected) in [
        (
            transposed(&links.values),
            "(8, 6, 2, 4, direction, column, row), with the directions 3, 2, 1, 0",
        ),
        (transposed(&direction_first), "(direction, 8, 6, 2, 4, column, row)"),
        (direction_first, "(direction, 8, 6, 2, 4, row, column)"),
        (
            sorted(&links, |[x, y, z, t], m| [t, x, y, z, (m + 1) % 4]),
            "(8, 4, 2, 6, direction, row, column), with the directions 0, 1, 2, 3",
        ),
        (sorted(&links, |[x, y, z, t], m| [x, y, z, t, m]), "(4, 2, 6, 8, direction"),
        (sorted(&links, |[x, y, z, t], m| [t, z, y, x, [1, 0, 2, 3][m]]), "directions 3, 2, 0, 1"),
        (
            sorted(&links, |[x, y, z, t], m| [m, (x + y + z + t) % 2, t, z, y, x]),
            "(direction, parity, 8, 6, 2, 2,",
        ),
    ] {
        assert_error!(import(&array), Error::LinksInAnotherOrder { order, .. } if order.contains(expected));
    }
}

#[test]
fn so_it_is_in_a_gauge_that_leaves_some_plaquette_in_every_order() {
    let near_one = |spread, seed| Links::random(EXTENTS.into(), spread, seed);
    let links = near_one(0.3, 1).rotated_by(&near_one(1.4, 2)).values;
    import(&links).unwrap();
    let outcome = import(&transposed(&links));
    assert_error!(outcome, Error::LinksInAnotherOrder { declared, .. } if declared > 0.2);
}

#[test]
fn so_it_is_in_every_convention_and_from_a_narrow_array_on_the_device() {
    let links = Links::thermal(reference::EXTENTS.into()).values;
    for code in [Code::Quda, Code::Tmlqcd, Code::OpenQcd] {
        let memory =
            CallerMemory::new(&device(), narrowed::<f32, twisted_clover::Complex<f32>>(&links));
        let outcome = GaugeField::<Fixed16>::import(&code.lattice(), &memory.array());
        assert_error!(outcome, Error::LinksInAnotherOrder { .. });
    }
    let quda = lattice_with(reference::EXTENTS, Convention::quda());
    let quarters = std::array::from_fn(|m| &links[m * links.len() / 4..][..links.len() / 4]);
    let outcome = GaugeField::<f64>::import_directions(&quda, quarters);
    assert_error!(outcome, Error::LinksInAnotherOrder { .. });
}

#[test]
fn links_with_no_better_order_pass_whatever_their_plaquette() {
    for seed in 0..4 {
        let hot = Links::random([2; 4].into(), 100.0, seed).values;
        for size in [1.0, 1e3] {
            GaugeField::<f64>::import(&lattice([2; 4]), &scaled(size, &hot)).unwrap();
        }
        let tiled = dense::sites([8; 4]).flat_map(|site| {
            hot[36 * dense::site_index([2; 4], site.map(|it| it % 2))..][..36].to_vec()
        });
        GaugeField::<f64>::import(&lattice([8; 4]), &tiled.collect::<Vec<_>>()).unwrap();
    }
    let thermal = Links::thermal(EXTENTS.into()).values;
    for size in [0.0, 0.5, 0.85] {
        import(&scaled(size, &thermal)).unwrap();
    }
    let [hot, smooth] = [100.0, 0.3].map(|spread| Links::random(EXTENTS.into(), spread, 1).values);
    import(&[&hot[..hot.len() / 2], &smooth[hot.len() / 2..]].concat()).unwrap();
}

#[test]
fn a_constant_flux_passes_though_it_is_flat_in_another_order() {
    let near_one = |spread, seed| Links::random(EXTENTS.into(), spread, seed);
    let mut flux = near_one(0.0, 1);
    for ([x, ..], site) in dense::sites(EXTENTS).zip(flux.values.chunks_mut(36)) {
        // Two colours of the link along y change sign with x.
        site[9..15].iter_mut().for_each(|entry| *entry *= [1.0, -1.0][x % 2]);
    }
    let gauge = import(&flux.rotated_by(&near_one(0.05, 2)).values).unwrap();
    assert!((gauge.plaquette().unwrap() - 7.0 / 9.0).abs() < 1e-12);
}

#[test]
fn open_boundaries_are_seen_in_every_convention() {
    let [x, y, z, _] = reference::EXTENTS;
    for (zeroed_sites, is_open) in [(x * y * z, true), (1, false)] {
        let mut links = reference::links();
        links.rchunks_mut(36).take(zeroed_sites).for_each(|site| site[27..].fill(0.0.into()));
        for code in [Code::Quda, Code::Tmlqcd, Code::Grid, Code::OpenQcd] {
            let lattice = code.lattice();
            let array = GaugeField::<f64>::import_file_order(&lattice, &links).unwrap().to_vec();
            let gauge = GaugeField::<f64>::import(&lattice, &array.unwrap()).unwrap();
            assert_eq!(gauge.convert::<f32>().unwrap().has_open_boundary(), is_open, "{code:?}");
        }
    }
}
