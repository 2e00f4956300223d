//! Spinors that are too small for their precision.

use twisted_clover::{Complex, Error, Fixed16, Precision, Sites, SpinorField, f16};
use twisted_clover_testkit::{fields::scaled, setup::SMALL};

/// How an import and a conversion end, which must be alike, for two sources of these sizes.
fn narrowed<P: Precision>(sizes: [f64; 2], tail: f64) -> Result<(), Error> {
    let setup = SMALL.setup();
    let mut values = sizes.map(|size| scaled(size, &setup.spinor(2))).concat();
    values.iter_mut().rev().take(setup.spinor_len() - 12).for_each(|value| *value *= tail);
    let shape = Sites::All.batch(2);
    let imported = SpinorField::<P>::import(&setup.lattice, shape, &values).map(drop);
    let wide = SpinorField::<f64>::import(&setup.lattice, shape, &values).unwrap();
    assert_eq!(wide.convert::<P>().map(drop), imported);
    imported
}

#[test]
fn a_source_that_is_lost_as_a_whole_is_refused() {
    for tiny in [1e-43, 1e-50, 1e-320] {
        assert_eq!(narrowed::<f32>([1.0, tiny], 1.0), Err(Error::Underflow));
    }
    assert_eq!(narrowed::<Fixed16>([1e-36, 1.0], 1.0), Err(Error::Underflow));
    assert_eq!(narrowed::<f16>([1.0, 1e-50], 1.0), Err(Error::Underflow));
}

#[test]
fn zeros_tails_and_small_values_that_fit_are_kept() {
    for (sizes, tail) in [([0.0, 1e-30], 1.0), ([1.0, 1.0], 1e-50), ([1.0, 1e-28], 1e-50)] {
        assert_eq!(narrowed::<f32>(sizes, tail), Ok(()));
        assert_eq!(narrowed::<Fixed16>(sizes, tail), Ok(()));
    }
    assert_eq!(narrowed::<f32>([1e-37, 1.0], 1.0), Ok(()));
}

#[test]
fn an_export_to_f32_is_refused_before_it_overflows_or_loses_a_source() {
    let setup = SMALL.setup();
    let export = |size: f64| {
        let values = [1.0, size].map(|it| scaled(it, &setup.spinor(2))).concat();
        let wide =
            SpinorField::<f64>::import(&setup.lattice, Sites::All.batch(2), &values).unwrap();
        let mut narrow = vec![Complex::<f32>::ZERO; values.len()];
        let outcome = wide.export(&mut narrow);
        assert_eq!(narrow[0] == Complex::ZERO, outcome.is_err());
        outcome
    };
    assert_matches!(export(1e60), Err(Error::NotFinite { .. }));
    assert_eq!(export(1e-60), Err(Error::Underflow));
    assert_eq!([0.0, 1e-37, 1e38].map(export), [Ok(()), Ok(()), Ok(())]);
}
