//! What a chain refuses.

use twisted_clover::{Complex, Error, GaugeAction, GaugeField, Heatbath};
use twisted_clover_oracle::{gauge, site_index};

use crate::setup::*;

#[test]
fn couplings_out_of_range_are_refused() {
    let lattice = lattice([4; 4]);
    let refused = |action| match Heatbath::cold(&lattice, action, 1) {
        Err(Error::InvalidParameter { name, .. }) => name,
        other => panic!("{action:?} gives {other:?}"),
    };
    for beta in [f64::NAN, f64::INFINITY, -1e-9, 1e300] {
        assert_eq!(refused(GaugeAction::wilson(beta)), "beta");
    }
    for c1 in [f64::NAN, f64::NEG_INFINITY, 1e300] {
        assert_eq!(refused(GaugeAction::with_rectangles(1.0, c1)), "c1");
    }
}

#[test]
fn rectangles_need_extents_that_four_divides() {
    for extents in [[6, 4, 4, 4], [4, 2, 4, 4], [4, 4, 4, 10]] {
        let error = Heatbath::cold(&lattice(extents), SYMANZIK, 1).unwrap_err();
        assert_eq!(error, Error::ExtentsUnfitForRectangles(extents.into()));
    }
}

#[test]
fn a_link_outside_su3_is_refused_with_its_site() {
    let (extents, faulty) = ([4, 2, 2, 4], [3, 0, 1, 2]);
    let start = 36 * site_index(extents, faulty) + 9;
    let phase = Complex::from_polar(1.0, 0.1);
    // The last factors keep the third row that of the first two, so the links are stored in two.
    for row_factors in [[phase; 3], [0.0.into(); 3], [0.9.into(), 1.0.into(), 0.9.into()]] {
        let mut links = gauge(extents, 1, 0.35);
        for entry in 0..9 {
            links[start + entry] *= row_factors[entry / 3];
        }
        let field = GaugeField::import(&lattice(extents), &links).unwrap();
        assert_error!(Heatbath::new(&field, WILSON, 1), Error::NotSpecialUnitary { site, .. } if site == faulty);
    }
}

#[test]
fn a_run_past_the_end_of_the_stream_is_refused_before_it_starts() {
    let mut chain = after(0, &lattice([2; 4]), WILSON);
    chain.set_sweeps_done(u32::MAX - 1);
    assert!(matches!(chain.run(2), Err(Error::InvalidParameter { .. })));
    assert_eq!(chain.plaquette().unwrap(), 1.0);
    chain.run(1).unwrap();
    assert_eq!(chain.sweeps_done(), u32::MAX);
}
