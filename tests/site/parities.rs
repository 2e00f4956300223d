//! Spinors from and to separate even and odd arrays.

use twisted_clover::{Convention, Error, Parity, Sites, SpinorField};
use twisted_clover_oracle::Complex64;
use twisted_clover_testkit::{
    device::{lattice, lattice_with},
    fields::random,
};

use crate::support::SMALL;

/// One parity of `field`, by way of a field on that parity.
fn half_of(field: &SpinorField<f64>, parity: Parity) -> Vec<Complex64> {
    let shape = Sites::from(parity).batch(field.shape().sources);
    let mut half = SpinorField::<f64>::zeros(field.lattice(), shape).unwrap();
    half.copy_parity_from(parity, field).unwrap();
    half.to_vec().unwrap()
}

#[test]
fn an_array_is_that_of_a_field_on_its_parity() {
    for convention in [Convention::default(), Convention::quda(), Convention::tmlqcd()] {
        let lattice = lattice_with(SMALL, convention);
        let [psi, mut copy] =
            [2, 20].map(|seed| random::<f64>(&lattice, Sites::All.batch(3), seed));
        for parity in Parity::BOTH {
            let expected = half_of(&psi, parity);
            let (first, others) = expected.split_at(expected.len() / 3);
            let mut exported = vec![Complex64::ZERO; others.len()];
            psi.export_parity(parity, 1..3, &mut exported).unwrap();
            assert!(exported == others);
            copy.overwrite_parity(parity, 1..3, others).unwrap();
            copy.overwrite_parity(parity, 0..1, first).unwrap();
        }
        assert!(copy.to_vec() == psi.to_vec());
    }
}

#[test]
fn an_error_leaves_the_rest_of_the_field() {
    let lattice = lattice(SMALL);
    let mut psi = random::<f64>(&lattice, Sites::All.batch(2), 2);
    let [even, odd] = Parity::BOTH.map(|parity| half_of(&psi, parity));
    let mut one = vec![Complex64::ONE; odd.len() / 2];
    for sources in [2..3, 1..1] {
        let outcome = psi.overwrite_parity(Parity::Odd, sources, &one);
        assert!(matches!(outcome, Err(Error::InvalidParameter { .. })));
    }
    let outcome = psi.overwrite_parity(Parity::Odd, 0..2, &one);
    assert!(matches!(outcome, Err(Error::WrongLength { .. })));
    let outcome =
        random::<f64>(&lattice, Sites::Even, 2).export_parity(Parity::Odd, 0..1, &mut one);
    assert!(matches!(outcome, Err(Error::SitesMismatch { .. })));
    assert!(half_of(&psi, Parity::Odd) == odd);

    one[5].re = f64::NAN;
    assert!(matches!(psi.overwrite_parity(Parity::Odd, 1..2, &one), Err(Error::NotFinite { .. })));
    assert!(half_of(&psi, Parity::Even) == even);
    let zeros = vec![Complex64::ZERO; one.len()];
    assert!(half_of(&psi, Parity::Odd) == [&odd[..one.len()], &zeros].concat());
}
