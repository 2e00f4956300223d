//! A GPU against the CPU.

use twisted_clover::{
    Device, Directions, Flow, Gamma, GaussianSmearing, Lattice, Projection, Sites, SliceMomenta,
};
use twisted_clover_testkit::{
    device::open_gpu,
    fields::{Values, assert_same_bits, random, rough},
};

fn results(lattice: &Lattice) -> Vec<Values> {
    let gauge = rough::<f64>(lattice);
    let mut flow = Flow::new(&gauge, 0.05, 0.0).unwrap();
    let measured = flow.record(1).unwrap().remove(1);
    let densities = [
        measured.plaquette_energy_by_slice,
        measured.clover_energy_by_slice,
        measured.charge_by_slice,
    ];
    let fat = gauge.ape(0.5, Directions::Space, Projection::Polar, 2).unwrap();
    let mut psi = random(lattice, Sites::All.batch(12), 2);
    fat.smear(&mut psi, &GaussianSmearing::new(4.0).with_momentum([0.5, 0.0, 1.0]), 2).unwrap();
    let momenta = SliceMomenta::new([[1.0, 0.0, -2.0]], [1, 1, 1]);
    vec![
        flow.into_gauge().to_vec().unwrap(),
        densities.concat().into_iter().map(Into::into).collect(),
        fat.to_vec().unwrap(),
        psi.to_vec().unwrap(),
        psi.meson(&psi, Gamma::X, Gamma::T5, &momenta).unwrap().concat(),
    ]
}

#[test]
#[ignore = "needs a GPU"]
fn fields_and_sums_have_the_bits_of_the_cpu() {
    // The second is large enough for its tiles to be walked in boxes.
    for extents in [[6, 2, 4, 10], [32, 32, 32, 2]] {
        let [found, expected] = [open_gpu(), Device::cpu()]
            .map(|device| results(&Lattice::new(&device, extents.into()).unwrap()));
        found.iter().zip(&expected).for_each(|(found, expected)| assert_same_bits(found, expected));
    }
}
