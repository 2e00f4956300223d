//! The case that contracts two propagators.

use std::array;

use twisted_clover::{Complex, Gamma, Lattice, Result, Sites, SliceMomenta, SpinorField};
use twisted_clover_oracle::{Basis, Meson, slice_sum, source_seed, spinor_formula};

use crate::random_fields::SPINOR_SEED;
use crate::sample::HostBuffer;
use crate::workload::Workload;

const SEEDS: [u64; 2] = [SPINOR_SEED, SPINOR_SEED + 1];

pub(crate) fn prepare(lattice: &Lattice) -> Result<Box<dyn Workload>> {
    let [quark, other] = SEEDS.map(|seed| SpinorField::random(lattice, Sites::All.batch(12), seed));
    let cube = (0..125).map(|k| [k % 5, k / 5 % 5, k / 25].map(|place| f64::from(place - 2)));
    let ball: Vec<_> = cube.filter(|p| p.iter().map(|it| it * it).sum::<f64>() <= 4.0).collect();
    let momenta = SliceMomenta::new(ball, [0; 3]);
    Ok(Box::new(Contraction { quark: quark?, other: other?, momenta, correlator: Vec::new() }))
}

struct Contraction {
    quark: SpinorField<f64>,
    other: SpinorField<f64>,
    momenta: SliceMomenta,
    correlator: Vec<Vec<Complex<f64>>>,
}

impl Workload for Contraction {
    fn call(&mut self) -> Result<()> {
        self.correlator = self.quark.meson(&self.other, Gamma::X, Gamma::X, &self.momenta)?;
        Ok(())
    }

    fn bytes(&self) -> usize {
        self.quark.bytes() + self.other.bytes()
    }

    /// On the first slice, for a momentum that has all three components.
    fn error(&self, _: &mut HostBuffer) -> Result<f64> {
        const CHECKED: usize = 1;
        let extents = self.quark.lattice().extents().to_array();
        let [x, ..] = Basis::DeGrandRossi.gammas();
        let meson = Meson { sink: x, source: x, gamma5: Basis::DeGrandRossi.gamma5() };
        let expected = slice_sum(extents, 0, self.momenta.momenta[CHECKED], [0; 3], |site| {
            let [quark, other] = SEEDS.map(|seed| {
                array::from_fn(|source| {
                    spinor_formula(extents, source_seed(extents, seed, source))(site)
                })
            });
            meson.at(&quark, &other)
        });
        Ok((self.correlator[CHECKED][0] / expected - 1.0).norm())
    }
}
