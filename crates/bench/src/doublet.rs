//! The operators of a doublet, with the couplings of strange and charm quarks.

use twisted_clover::{
    Dirac, GaugeField, Lattice, LinkPrecision, Operator, Parameters, Result, Sites,
};
use twisted_clover_oracle::{Doublet, Parity, source_seed, spinor_formula};

use crate::light_quarks::USUAL;
use crate::list::{Case, Operation};
use crate::operators::{Applied, hop_bytes, schur_bytes};
use crate::random_fields::{SPINOR_SEED, gauge, oracle_links, oracle_on, random_and_zeros};
use crate::sample::Expected;
use crate::workload::Workload;

const HEAVY: Parameters = Parameters { mu: 0.1408, ..USUAL };
const EPSILON: f64 = 0.1521;

pub(crate) fn heavy_doublet<P: LinkPrecision>(gauge: &GaugeField<P>) -> Result<Dirac<P>> {
    let mut dirac = Dirac::new(gauge, HEAVY)?;
    dirac.set_epsilon(Some(EPSILON))?;
    Ok(dirac)
}

pub(crate) fn doublet<P: LinkPrecision>(
    case: Case,
    lattice: &Lattice,
) -> Result<Box<dyn Workload>> {
    let gauge = gauge::<P>(lattice)?;
    let mut dirac = heavy_doublet(&gauge)?;
    let dense = Doublet::new(oracle_on(lattice, oracle_links(lattice), HEAVY), EPSILON);
    let from =
        if case.operation == Operation::DoubletHopInverse { Sites::Even } else { Sites::Odd };
    let (input, output) = random_and_zeros(lattice, from, Sites::Odd, 2 * case.sources)?;
    let hop_bytes = hop_bytes(&gauge, &dirac);
    let (operator, map, other_bytes) = match case.operation {
        Operation::DoubletTwistInverse => {
            (Operator::TwistInverse, dense.twist_inverse(), dirac.clover().bytes() / 2)
        }
        Operation::DoubletHopInverse => {
            (Operator::HopInverse, dense.twist_inverse() * dense.hop(), hop_bytes)
        }
        _ => {
            let bytes = schur_bytes(hop_bytes, input.bytes());
            (Operator::Schur { rho: 0.0 }, dense.schur_asymmetric(Parity::Odd), bytes)
        }
    };
    let extents = lattice.extents().to_array();
    let expected: Expected = Box::new(move |source, site| {
        let [up, down] = [source & !1, source | 1]
            .map(|member| spinor_formula(extents, source_seed(extents, SPINOR_SEED, member)));
        map.at(site, &|near| bytemuck::cast([up(near), down(near)])).as_chunks().0[source % 2]
    });
    let apply = move |input: &_, output: &mut _| dirac.apply(operator, input, output);
    Ok(Box::new(Applied { input, output, apply, expected, other_bytes }))
}
