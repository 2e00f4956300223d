//! `pion` with a smeared source and sink.

use twisted_clover::{Device, Lattice, PionSource};
use twisted_clover_oracle::{Complex64, Links, norm_squared, spinor_field, spinor_stored};

use crate::folder::*;

#[test]
fn either_end_is_smeared_as_the_oracle_does_it() {
    let fat = Links::stored(EXTENTS, links()).ape(0.4, 3).to_stored();
    let step = |psi: Vec<Complex64>, _| {
        spinor_field(EXTENTS, |site| {
            fat.gaussian(site, 2.0, [0.0; 3], &spinor_stored(EXTENTS, &psi))
        })
    };
    let lattice = Lattice::new(&Device::cpu(), EXTENTS.into()).unwrap();
    let wall = PionSource::Wall { time: 0, seed: 1, draw: 0 }.spinors(&lattice, 0..4).unwrap();
    let wall = wall.to_vec().unwrap();
    let folder = Folder::new();
    for (ends, at_source, at_sink) in [("source", 3, 0), ("sink", 0, 3), ("both", 3, 3)] {
        let mut expected = [0.0; EXTENTS[3]];
        for source in wall.chunks(psi().len()).map(<[_]>::to_vec) {
            let x =
                (0..at_sink).fold(oracle().solve(&(0..at_source).fold(source, step), 1e-12), step);
            for (sum, slice) in expected.iter_mut().zip(x.chunks(x.len() / EXTENTS[3])) {
                *sum += norm_squared(slice) / 48.0;
            }
        }
        let flags = "--smear-alpha 2 --smear-steps 3 --ape-alpha 0.4 --ape-steps 1";
        let report = folder.report(&format!("pion {PROBLEM} --wall 0 --smear {ends} {flags}"));
        for (found, expected) in numbers(&report, "correlator").into_iter().zip(expected) {
            assert!((found / expected - 1.0).abs() < 1e-8, "{ends}");
        }
        assert_eq!(report["smearing"]["ends"], ends);
        assert_eq!(numbers(&report, "pcac_mass")[1].is_finite(), at_sink == 0);
        assert!(numbers(&report, "decay_constant").iter().all(|it| it.is_nan()));
    }
    folder.refuses(2, &format!("pion {PROBLEM} --smear-steps 3"), "--smear <ENDS>");
}
