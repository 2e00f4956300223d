//! Everything commutes with gauge transformations, on random lattices from a fixed seed.

use proptest::{
    array::{uniform3, uniform4},
    prelude::*,
    sample::select,
    test_runner::{Config, RngSeed},
};
use twisted_clover::{
    Directions, Flow, GaugeField, GaussianSmearing, Projection, Sites, SliceMomenta, SpinorField,
};
use twisted_clover_oracle::{self as oracle, Extents, GaugeTransformation};
use twisted_clover_testkit::{device::lattice, fields::Values};

use crate::setup::*;

const TOLERANCE: f64 = 1e-13;

/// A field, and its transform.
#[derive(Debug)]
struct Fields {
    extents: Extents,
    seed: u64,
    gauges: [GaugeField<f64>; 2],
}

impl Fields {
    fn transformation(&self) -> GaugeTransformation {
        GaugeTransformation::random(self.extents, self.seed + 1)
    }

    fn check_links(&self, smear: impl Fn(&GaugeField<f64>) -> GaugeField<f64>) {
        let [plain, transformed] = self.gauges.each_ref().map(|it| smear(it).to_vec().unwrap());
        assert_within(&transformed, &self.transformation().links(&plain), TOLERANCE);
    }

    /// What `work` makes of a spinor on each field.
    fn on_spinors<T>(&self, work: impl Fn(&GaugeField<f64>, SpinorField<f64>) -> T) -> [T; 2] {
        let psi = oracle::spinor(self.extents, self.seed + 2);
        let values = [&psi, &self.transformation().spinor(&psi)];
        [0, 1].map(|k| {
            work(
                &self.gauges[k],
                SpinorField::import(self.gauges[k].lattice(), Sites::All, values[k]).unwrap(),
            )
        })
    }

    fn check_spinors(&self, work: impl Fn(&GaugeField<f64>, SpinorField<f64>) -> SpinorField<f64>) {
        let [plain, transformed] = self.on_spinors(|gauge, psi| work(gauge, psi).to_vec().unwrap());
        assert_within(&transformed, &self.transformation().spinor(&plain), TOLERANCE);
    }
}

prop_compose! {
    fn fields()(extents in uniform4(select(&[2, 2, 4, 6][..])), seed in 0..1000_u64, roughness in 0.05..0.4) -> Fields {
        let links = oracle::gauge(extents, seed, roughness);
        let transformed = GaugeTransformation::random(extents, seed + 1).links(&links);
        let lattice = lattice(extents);
        Fields { extents, seed, gauges: [links, transformed].map(|it| GaugeField::import(&lattice, &it).unwrap()) }
    }
}

proptest! {
    #![proptest_config(Config { cases: 16, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 64, ..Config::default() })]

    #[test]
    fn smeared_links_are_covariant(
        fields in fields(),
        weight in 0.0..1.0,
        directions in select(&[Directions::Space, Directions::Spacetime][..]),
        projection in select(&[Projection::Polar, Projection::LargestTrace][..]),
        steps in 1..4_u32,
    ) {
        fields.check_links(|gauge| gauge.ape(weight, directions, projection, steps).unwrap());
        fields.check_links(|gauge| gauge.stout(0.15 * weight, directions, steps).unwrap());
    }

    #[test]
    fn the_flow_is_covariant_and_its_observables_invariant(
        fields in fields(),
        step in 0.01..0.09,
        c1 in select(&[0.0, -1.0 / 12.0][..]),
    ) {
        let flowed = |gauge: &GaugeField<f64>| {
            let mut flow = Flow::new(gauge, step, c1).unwrap();
            flow.advance(2).unwrap();
            flow
        };
        fields.check_links(|gauge| flowed(gauge).into_gauge());
        let [plain, transformed] = fields.gauges.each_ref().map(|gauge| {
            let measured = flowed(gauge).measure().unwrap();
            [measured.plaquette_energy_by_slice, measured.clover_energy_by_slice, measured.charge_by_slice].concat()
        });
        assert_reals_within(&transformed, &plain, 10.0 * TOLERANCE);
    }

    #[test]
    fn smeared_and_shifted_quarks_are_covariant_and_their_bilinears_invariant(
        fields in fields(),
        alpha in 0.0..5.0,
        momentum in uniform3(-2.0..2.0),
        (direction, sign) in (0..4_usize, select(&[1, -1][..])),
    ) {
        let smearing = GaussianSmearing::new(alpha).with_momentum(momentum);
        fields.check_spinors(|gauge, mut psi| gauge.smear(&mut psi, &smearing, 3).map(|()| psi).unwrap());
        let shifted = |gauge: &GaugeField<f64>, psi: &SpinorField<f64>| {
            let mut output = psi.zeros_like().unwrap();
            gauge.shift(direction, sign, psi, &mut output).map(|()| output).unwrap()
        };
        fields.check_spinors(|gauge, psi| shifted(gauge, &psi));
        let momenta = SliceMomenta::new([momentum], [0; 3]);
        let [plain, transformed]: [Values; 2] = fields.on_spinors(|gauge, psi| {
            let sums = psi.bilinears(&shifted(gauge, &psi), &[[0, 0]], &momenta).unwrap();
            sums.concat().concat().as_flattened().concat()
        });
        assert_within(&transformed, &plain, TOLERANCE);
    }
}
