//! Links that are not what they are taken for are read rightly, are refused, or draw a warning.

use twisted_clover_io::{Concern, Extents, GaugeFile, ReadOptions, SubLattice, Warning};
use twisted_clover_testkit::files::{
    fields::{C, Links},
    samples::{BIG_64, direction_first, ildg, npy_links},
};

use crate::scratch::{Scratch, assert_refused, gauge, gauge_with, given};

const EXTENTS: Extents = Extents::new(4, 4, 6, 4);

/// The concerns of a whole read, with which `info` must agree.
fn concerns(bytes: &[u8]) -> Vec<Concern> {
    let scratch = Scratch::holding(bytes);
    let file = GaugeFile::open(&scratch).unwrap();
    let warnings = file.read::<f64>().unwrap().warnings;
    assert_eq!(warnings, file.info().unwrap().warnings);
    warnings.iter().map(Warning::concern).cloned().collect()
}

#[test]
fn the_plaquette_tells_where_the_direction_is() {
    let links = Links::thermal(EXTENTS);
    for fortran in [false, true] {
        let theirs = direction_first(&links, fortran);
        assert_eq!(gauge(&theirs).unwrap().values, links.values);
        assert_eq!(concerns(&theirs), [Concern::DirectionFirst]);
        assert_eq!(gauge_with(&theirs, given(EXTENTS)).unwrap().warnings, []);
    }
    for links in [links, Links::random(EXTENTS, 0.0, 1), Links::random(EXTENTS, 0.5, 1)] {
        let ours = gauge(&npy_links(&links, BIG_64, false)).unwrap();
        assert_eq!((ours.values, ours.warnings), (links.values, vec![]));
    }
}

#[test]
fn a_plaquette_near_zero_is_doubted_unless_the_file_is_verified() {
    let hot = Links::random(EXTENTS, 100.0, 1);
    let bytes = npy_links(&hot, BIG_64, false);
    assert!(matches!(concerns(&bytes)[..], [Concern::PlaquetteNearZero { .. }]));
    assert_eq!(concerns(&ildg(&hot, BIG_64)), []);

    let scratch = Scratch::holding(&bytes);
    let half = SubLattice::new([0; 4], Extents { t: 2, ..EXTENTS });
    let part = GaugeFile::open(&scratch).unwrap().read_part::<f32>(half).unwrap();
    assert!(matches!(part.warnings[0].concern(), Concern::PlaquetteNearZero { .. }));
}

#[test]
fn zero_links_are_damage_unless_they_open_the_boundary() {
    let mut links = Links::thermal(EXTENTS);
    for site in links.values.rchunks_mut(36).take(4 * 4 * 6) {
        site[27..].fill(C::ZERO);
    }
    assert_eq!(concerns(&ildg(&links, BIG_64)), [Concern::OpenBoundaryInLinks]);
    links.values[..9].fill(C::ZERO);
    let found = concerns(&ildg(&links, BIG_64));
    assert!(matches!(found[..], [_, Concern::FarFromSu3 { departure: 1.0, .. }]));
}

#[test]
fn exchanged_directions_show_in_a_smooth_gauge() {
    // Pure gauge, with links near 1: the plaquette is 1, and stays large in any order.
    let extents = Extents::new(6, 6, 6, 6);
    let mut links = Links::random(extents, 0.0, 1).rotated_by(&Links::random(extents, 0.4, 2));
    assert_eq!(concerns(&npy_links(&links, BIG_64, false)), []);
    links.values.chunks_mut(36).for_each(|site| site.rotate_right(9));
    assert_eq!(concerns(&npy_links(&links, BIG_64, false)), [Concern::SmootherInAnotherOrder]);
}

#[test]
fn links_that_are_evidently_in_another_order_are_refused() {
    let transpose = |site: &mut [C]| {
        for link in site.chunks_mut(9) {
            [(1, 3), (2, 6), (5, 7)].into_iter().for_each(|(above, below)| link.swap(above, below));
        }
    };
    let time_first = |site: &mut [C]| site.rotate_right(9);
    let x_for_y = |site: &mut [C]| site[..18].rotate_right(9);
    for (reorder, cause) in [
        (transpose as fn(&mut [C]), "order: the matrices are transposed"),
        (time_first, "the directions 1, 2, 3 and 0"),
        (x_for_y, "the directions 1, 0, 2 and 3"),
    ] {
        // Pure gauge and far from 1, so that only the right order has a plaquette.
        let mut links =
            Links::random(EXTENTS, 0.0, 1).rotated_by(&Links::random(EXTENTS, 100.0, 2));
        links.values.chunks_mut(36).for_each(reorder);
        assert_refused(gauge(&direction_first(&links, false)), cause);
        let bytes = npy_links(&links, BIG_64, false);
        assert_refused(gauge(&bytes), cause);
        assert_refused(GaugeFile::open(Scratch::holding(&bytes)).unwrap().info(), cause);
        let field = gauge_with(&bytes, ReadOptions::new().with_ignore_mismatch(true)).unwrap();
        assert_eq!((field.values, field.warnings.len()), (links.values, 1));
    }
}

#[test]
fn a_rough_field_in_another_order_is_refused_in_a_smooth_gauge_and_on_a_tiny_lattice() {
    for (extents, spread) in [(Extents::new(6, 6, 6, 6), 0.8), (Extents::new(2, 2, 2, 4), 100.0)] {
        let mut links =
            Links::random(extents, 0.4, 1).rotated_by(&Links::random(extents, spread, 2));
        assert_eq!(concerns(&npy_links(&links, BIG_64, false)), []);
        links.values.chunks_mut(36).for_each(|site| site.rotate_right(9));
        assert_refused(gauge(&npy_links(&links, BIG_64, false)), "the directions 1, 2, 3 and 0");
    }
}
