//! Point sources, and norms by time slice.

use twisted_clover::{Complex, Error, Sites, SpinorField};
use twisted_clover_oracle::{Basis, site_index};
use twisted_clover_testkit::{
    fields::{Tested, assert_close, download},
    in_each_precision,
    setup::{Case, SMALL},
};

in_each_precision!(a_point_source_is_one_in_the_callers_basis, norms_by_slice);

fn a_point_source_is_one_in_the_callers_basis<P: Tested>() {
    let site = [3, 0, 5, 2];
    for basis in [Basis::DeGrandRossi, Basis::Tmlqcd, Basis::Ukqcd] {
        let setup = Case { basis, ..SMALL }.setup();
        for sites in [Sites::All, Sites::Even] {
            let mut batch = SpinorField::<P>::random(&setup.lattice, sites.batch(2), 2).unwrap();
            let mut expected = download(&batch);
            let second = &mut expected[setup.spinor_len()..];
            second.fill(Complex::ZERO);
            second[12 * site_index(SMALL.extents, site) + 3 * 2 + 1] = Complex::ONE;
            batch.set_point_source(1, site, 2, 1).unwrap();
            assert_close::<P>(&download(&batch), &expected, basis);
        }
    }
}

/// A parity of a slice has 24 sites, so that slices begin within tiles.
fn norms_by_slice<P: Tested>() {
    let setup = SMALL.setup();
    for sites in [Sites::All, Sites::Odd] {
        let batch = SpinorField::<P>::random(&setup.lattice, sites.batch(2), 2).unwrap();
        let found = batch.norms_squared_by_slice().unwrap().concat();
        let found: Vec<_> = found.into_iter().map(|square| square.sqrt().into()).collect();
        let expected: Vec<_> =
            setup.slice_norms(&download(&batch)).iter().map(Into::into).collect();
        assert_close::<P>(&found, &expected, sites);
    }
}

#[test]
fn a_point_that_the_field_lacks_is_refused() {
    let mut odd = SpinorField::<f64>::random(&SMALL.setup().lattice, Sites::Odd, 2).unwrap();
    let before = odd.to_vec();
    assert_matches!(odd.set_point_source(0, [0; 4], 0, 0), Err(Error::SitesMismatch { .. }));
    for (source, x, spin, colour) in [(1, 1, 0, 0), (0, 5, 0, 0), (0, 1, 4, 0), (0, 1, 0, 3)] {
        let outcome = odd.set_point_source(source, [x, 0, 0, 0], spin, colour);
        assert_matches!(outcome, Err(Error::InvalidParameter { .. }));
    }
    assert_eq!(odd.to_vec(), before);
}
