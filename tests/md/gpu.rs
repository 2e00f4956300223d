//! A GPU against the CPU, and against the literature.

use twisted_clover::{Device, GaugeAction, Lattice};
use twisted_clover_testkit::device::open_gpu;

use crate::setup::*;

fn on_gpu(extents: [usize; 4]) -> Lattice {
    Lattice::new(&open_gpu(), extents.into()).unwrap()
}

#[test]
#[ignore = "needs a GPU"]
fn a_chain_has_the_bits_of_the_cpu() {
    for (action, extents) in [
        (WILSON, [6, 2, 4, 10]),
        // Large enough for its tiles to be walked in boxes.
        (WILSON, [32, 32, 32, 2]),
        (GaugeAction::wilson(0.0), [4; 4]),
        (GaugeAction::wilson(1.0), [4; 4]),
        (SYMANZIK, [8, 4, 4, 4]),
        (IWASAKI, [12, 8, 4, 8]),
    ] {
        let on_cpu = Lattice::new(&Device::cpu(), extents.into()).unwrap();
        let [found, expected] = [on_gpu(extents), on_cpu].map(|it| bits(&after(3, &it, action)));
        assert!(found == expected, "{action:?} on {extents:?}");
    }
}

/// Boyd et al., hep-lat/9602007, are quoted for 0.5936846(39). The standard error here is under 1e-5.
#[test]
#[ignore = "needs a GPU"]
fn the_plaquette_at_beta_6_is_the_published_one() {
    let plaquette = mean_plaquette(&mut after(1000, &on_gpu([32; 4]), WILSON), 1500);
    println!("plaquette {plaquette:.7}");
    assert!((plaquette - 0.59368).abs() < 3e-5, "{plaquette}");
}
