//! The published test output of MILC and Chroma, on their fields in the folder `TWISTED_CLOVER_FILES`.

use std::{env, path::PathBuf};

use twisted_clover::{
    Dirac, Directions, Flow, Gamma, GaugeField, GaussianSmearing, Parameters, PionSource,
    Projection, SliceMomenta, SolveOptions, SpinorField,
};
use twisted_clover_io::read_gauge;
use twisted_clover_testkit::device::lattice;

use crate::setup::*;

fn read(name: &str) -> GaugeField<f64> {
    let folder = env::var_os("TWISTED_CLOVER_FILES").expect("TWISTED_CLOVER_FILES is not set");
    let file = read_gauge::<f64>(PathBuf::from(folder).join(name)).unwrap();
    GaugeField::import(&lattice(file.extents.to_array()), &file.values).unwrap()
}

/// Chroma's width 2 in 5 steps.
fn smeared_sources(gauge: &GaugeField<f64>) -> SpinorField<f64> {
    let mut sources = PionSource::Point([0; 4]).spinors(gauge.lattice(), 0..12).unwrap();
    gauge.smear(&mut sources, &GaussianSmearing::new(-1.0), 5).unwrap();
    sources
}

/// milc-qcd/milc_qcd at 9782cb0, `wilson_flow/test/wilson_flow.wilson.2.sample-out`.
#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn the_flow_is_that_of_milc() {
    let history =
        Flow::new(&read("milc_4x4x4x8.milc"), 1.0 / 16.0, 0.0).unwrap().record(16).unwrap();
    for (step, clover, plaquettes, charge) in [
        (
            0,
            1.0578659327458 + 1.030934998403563,
            1.690586048164112 + 1.723748273963273,
            0.09554287095824406,
        ),
        (
            1,
            0.9057920856915209 + 0.8796763820494508,
            2.197197056299902 + 2.216509410522774,
            0.05574407551897611,
        ),
        (
            16,
            0.04943445691703316 + 0.03297478460438698,
            2.989615598876857 + 2.992854278477389,
            0.0004799888742834227,
        ),
    ] {
        let found = &history[step];
        assert_reals_within(&[found.clover_energy], &[clover], 1e-12);
        assert_reals_within(&[6.0 - found.plaquette_energy / 6.0], &[plaquettes], 1e-13);
        assert!((found.charge - charge).abs() < 1e-13, "{found:?}");
    }
}

/// JeffersonLab/chroma at 91c587d, `tests/chroma/hadron/propagator/seoprec_clover-stout3d.bicgstab.out.xml`.
#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn a_smeared_source_has_the_norm_of_chromas() {
    let norm = smeared_sources(&read("chroma_weak_4x4x4x8.lime")).norm_squared().unwrap();
    assert_reals_within(&[norm], &[6.63399911108962], 1e-14);
}

/// The same commit, `tests/chroma/hadron/hadspec/hadspec.out.xml`, which is in `f32`.
#[test]
#[ignore = "needs TWISTED_CLOVER_FILES"]
fn the_pion_from_a_smeared_source_is_that_of_chroma() {
    const KAPPA: f64 = 0.11;
    let gauge = read("chroma_weak_4x4x4x8.lime");
    let b =
        smeared_sources(&gauge.ape(0.4, Directions::Space, Projection::LargestTrace, 1).unwrap());
    let mut x = b.zeros_like().unwrap();
    let mut dirac = Dirac::new(&gauge, Parameters { kappa: KAPPA, mu: 0.0, csw: 0.0 }).unwrap();
    dirac.solve(&b, &mut x, &SolveOptions::default()).unwrap();
    x.scale(2.0 * KAPPA).unwrap();

    let unit =
        |k: usize| [0, 1, 2].map(|axis| if axis == k / 2 { [1.0, -1.0][k % 2] } else { 0.0 });
    let momenta = SliceMomenta::new((0..7).map(unit).collect::<Vec<_>>(), [0; 3]);
    let pion = x.meson(&x, Gamma::Five, Gamma::Five, &momenta).unwrap();
    let at_rest = [1.926089e-1, 1.598078e-2, 6.18063e-3, 2.84181e-3];
    let moving = [4.926671e-2, 1.075229e-3, 1.467003e-4, 3.275170e-5];
    for t in 0..4 {
        assert_reals_within(&[pion[6][t].re], &[at_rest[t]], 2e-5);
        assert_reals_within(&[pion[..6].iter().map(|it| it[t].re / 6.0).sum()], &[moving[t]], 2e-5);
    }
}
