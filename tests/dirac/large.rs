//! Lattices of production size, for a GPU with 80 GB, which does not hold both tests at once.

use twisted_clover::{
    Dirac, GaugeField, InnerPrecision, Operator, Sites, SolveOptions, SpinorField,
};
use twisted_clover_oracle::{self as oracle, Links};
use twisted_clover_testkit::{
    device::open_gpu,
    fields::assert_close,
    setup::{Case, THETA},
    take_turn,
};

use crate::reference::QUDA;

const LIGHT: Case = Case { kappa: 0.134, mu: 0.003, csw: 1.69, ..QUDA };

#[test]
#[ignore = "needs a GPU"]
fn a_solve_on_48x48x48x96_takes_under_25_gb() {
    let _turn = take_turn();
    let device = open_gpu();
    let lattice = Case { extents: [48, 48, 48, 96], ..LIGHT }.lattice(&device);
    let gauge = GaugeField::<f64>::random(&lattice, 1, LIGHT.roughness).unwrap();
    assert_eq!(gauge.reals_per_link(), 12);
    let mut dirac = Dirac::new(&gauge, LIGHT.parameters()).unwrap();
    let b = SpinorField::random(&lattice, Sites::All, 2).unwrap();
    let mut x = SpinorField::zeros(&lattice, Sites::All).unwrap();
    let report = dirac.solve(&b, &mut x, &SolveOptions::new(1e-10)).unwrap();
    assert_eq!(report.inner_precision, InnerPrecision::Fixed16);
    let peak = device.memory_use().peak_bytes;
    assert!(peak < 25_000_000_000, "it took {peak} bytes");

    let mut residual = SpinorField::zeros(&lattice, Sites::All).unwrap();
    dirac.apply(Operator::Dirac, &x, &mut residual).unwrap();
    residual.axpy(-1.0, &b).unwrap();
    let residual = (residual.norm_squared().unwrap() / b.norm_squared().unwrap()).sqrt();
    assert!(residual <= 1e-10, "the residual is {residual:e}");
}

/// The links hold more than 2^31 reals, and each field more than 2^32 bytes.
#[test]
#[ignore = "needs a GPU"]
fn the_operator_is_right_on_the_last_sites_of_64x64x64x128() {
    let _turn = take_turn();
    let extents = [64, 64, 64, 128];
    let case = Case { extents, boundary: THETA, ..LIGHT };
    let lattice = case.lattice(&open_gpu());
    // At most 47 GB: 19 of links, 15 of C, and two spinor fields.
    let values = {
        let gauge = GaugeField::<f64>::random(&lattice, 1, case.roughness).unwrap().uncompressed();
        let gauge = gauge.unwrap();
        assert_eq!(gauge.reals_per_link(), 18);
        let psi = SpinorField::random(&lattice, Sites::All, 2).unwrap();
        let mut output = SpinorField::zeros(&lattice, Sites::All).unwrap();
        let mut dirac = Dirac::new(&gauge, case.parameters()).unwrap();
        dirac.apply(Operator::Dirac, &psi, &mut output).unwrap();
        output.to_vec().unwrap()
    };

    let expected = case.oracle(Links::formula(extents, 1, case.roughness)).dirac();
    let actual = oracle::spinor_stored(extents, &values);
    let psi = oracle::spinor_formula(extents, 2);
    let volume = oracle::volume(extents);
    let throughout = (0..volume).step_by(volume / 61);
    for site in (volume - 130..volume).chain(throughout).map(|it| oracle::site_at(extents, it)) {
        assert_close::<f64>(&actual(site), &expected.at(site, &psi), site);
    }
}
