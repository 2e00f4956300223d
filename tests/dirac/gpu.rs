//! A GPU against the CPU.

use twisted_clover::{Device, Dirac, Error, Operator, Sites, SpinorField};
use twisted_clover_oracle::Basis;
use twisted_clover_testkit::{
    device::open_gpu,
    fields::{Tested, assert_same_bits},
    setup::{Case, SMALL, Setup, all_results},
};

use crate::{
    clovers::{with_general_clover, with_indefinite_clover},
    doublet::of_both_kinds,
    reference::QUDA,
};

fn check_bits<P: Tested>() {
    let results = |setup: &Setup| {
        let gauges = [setup.gauge::<P>(), setup.gauge().uncompressed().unwrap()];
        let of = |sources| {
            gauges.each_ref().map(|it| all_results(&mut setup.dirac_on(it), &setup.batch(sources)))
        };
        let sizes = if setup.case.epsilon.is_some() { [2, 6] } else { [1, 3] };
        sizes.map(of).concat().concat()
    };
    let gpu = open_gpu();
    let [real, imaginary] = of_both_kinds(SMALL);
    for setup in [SMALL, real, imaginary].into_iter().flat_map(|case| {
        [
            Case { epsilon: case.epsilon, ..QUDA }.setup(),
            Case { basis: Basis::Ukqcd, extents: [2, 2, 2, 6], ..case }.setup(),
            with_general_clover(case),
            with_indefinite_clover(case),
        ]
    }) {
        let setup = setup.on_device(&gpu);
        let on_gpu = results(&setup);
        assert_same_bits(&on_gpu, &results(&setup.on_device(&Device::cpu())));
    }
}

#[test]
#[ignore = "needs a GPU"]
fn operators_give_the_bits_of_the_cpu() {
    check_bits::<f64>();
    check_bits::<f32>();
}

#[test]
#[ignore = "needs a GPU"]
fn a_field_on_the_cpu_is_refused() {
    let mut dirac: Dirac<f64> = SMALL.setup().on_device(&open_gpu()).dirac();
    let input = SpinorField::zeros(&SMALL.lattice(&Device::cpu()), Sites::All).unwrap();
    let mut output = SpinorField::zeros(dirac.lattice(), Sites::All).unwrap();
    assert_matches!(dirac.apply(Operator::Dirac, &input, &mut output), Err(Error::DeviceMismatch));
}
