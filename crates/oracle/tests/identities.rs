//! What the other programs' numbers do not cover, the oracle shows by identities.

use std::f64::consts::PI;

use twisted_clover_oracle::Parity::{Even, Odd};
use twisted_clover_oracle::*;

const EXTENTS: Extents = [4, 2, 6, 4];
const THETA: [f64; 4] = [0.3, -0.7, 0.2, 1.0];
const PARAMETERS: Parameters =
    Parameters { boundary: Boundary::Theta(THETA), ..reference::PARAMETERS };
const RHO: f64 = 0.4;

fn links() -> Vec<Complex64> {
    gauge(EXTENTS, 5, 0.4)
}

fn psi() -> Vec<Complex64> {
    spinor(EXTENTS, 6)
}

fn operator(parameters: Parameters) -> Operator {
    Operator::new(Links::stored(EXTENTS, links()), parameters)
}

/// One map of each kind that a change of basis leaves as it is.
fn maps(m: &Operator, rho: f64) -> [Map; 7] {
    [
        m.site().twist(),
        m.site().twist_inverse(),
        m.site().twist_product(),
        m.hop(),
        m.dirac(),
        m.schur_asymmetric(Odd, rho),
        m.schur_symmetric(Even, rho),
    ]
}

#[track_caller]
fn assert_same(actual: &[Complex64], expected: &[Complex64]) {
    let error = relative_error(actual, expected);
    assert!(error < 3e-15, "the error is {error:e}");
}

#[test]
fn single_sites_from_formulas_are_those_of_the_stored_field() {
    let from_formula = Operator::new(Links::formula(EXTENTS, 5, 0.4), PARAMETERS);
    for (whole, sampled) in maps(&operator(PARAMETERS), RHO).iter().zip(maps(&from_formula, RHO)) {
        let field = whole.apply(&psi());
        for site in [[0, 0, 0, 0], [3, 1, 5, 3], [1, 0, 2, 0]] {
            let value = sampled.at(site, &spinor_formula(EXTENTS, 6));
            assert_eq!(value, spinor_stored(EXTENTS, &field)(site));
        }
    }
}

#[test]
fn adjoints_move_across_the_inner_product() {
    let (psi, chi) = (psi(), spinor(EXTENTS, 7));
    for map in maps(&operator(PARAMETERS), RHO) {
        let forward = inner_product(&chi, &map.apply(&psi));
        let backward = inner_product(&map.adjoint().apply(&chi), &psi);
        assert!((forward - backward).norm() < 1e-15 * norm(&psi) * norm(&chi));
    }
}

#[test]
fn the_adjoint_of_gamma5_m_has_the_opposite_mu() {
    let opposite = operator(Parameters { mu: -PARAMETERS.mu, ..PARAMETERS });
    let adjoint = operator(PARAMETERS).gamma5_dirac().adjoint();
    assert_same(&adjoint.apply(&psi()), &opposite.gamma5_dirac().apply(&psi()));
}

#[test]
fn each_basis_is_degrand_rossi_rotated() {
    for basis in Basis::ALL {
        let sign = basis.mu_sign();
        let native = maps(&operator(Parameters { basis, ..PARAMETERS }), RHO);
        let inner = operator(Parameters { mu: sign * PARAMETERS.mu, ..PARAMETERS });
        for (native, inner) in native.iter().zip(maps(&inner, sign * RHO)) {
            let result = inner.apply(&basis.convert(&psi(), Basis::DeGrandRossi));
            assert_same(&Basis::DeGrandRossi.convert(&result, basis), &native.apply(&psi()));
        }
    }
}

#[test]
fn every_map_is_gauge_covariant() {
    let g = GaugeTransformation::random(EXTENTS, 8);
    assert!(relative_error(&g.spinor(&psi()), &psi()) > 0.5);
    let transformed = Operator::new(Links::stored(EXTENTS, g.links(&links())), PARAMETERS);
    for (before, after) in maps(&operator(PARAMETERS), RHO).iter().zip(maps(&transformed, RHO)) {
        assert_same(&after.apply(&g.spinor(&psi())), &g.spinor(&before.apply(&psi())));
    }
}

#[test]
fn a_constant_free_field_has_the_momentum_of_theta() {
    let free = Operator::new(Links::formula(EXTENTS, 0, 0.0), PARAMETERS);
    let constant = |_| spinor_formula(EXTENTS, 6)([0; 4]);
    let terms = PARAMETERS.basis.gammas().into_iter().enumerate().map(|(m, gamma)| {
        let (sin, cos) = (PI * THETA[m] / EXTENTS[m] as f64).sin_cos();
        SpinMatrix::identity() * (2.0 * cos) - gamma * Complex64::new(0.0, 2.0 * sin)
    });
    let expected = SiteMatrix::tensor(terms.sum(), ColourMatrix::identity());
    assert_same(&free.hop().at([0; 4], &constant), &expected.apply(&constant([0; 4])));
}

#[test]
fn rho_twists_the_outer_block_only() {
    let m = operator(PARAMETERS);
    let extra = (m.schur_asymmetric(Odd, RHO) - m.schur_asymmetric(Odd, 0.0)).apply(&psi());
    let only_rho = operator(Parameters { mu: RHO, ..PARAMETERS }).site().clone();
    let expected = (only_rho.twist() - only_rho.clover()).apply(&on_parity(EXTENTS, &psi(), Odd));
    assert_same(&extra, &expected);
}

#[test]
fn the_product_twists_after_the_clover_term() {
    let site = SiteOperator::from_blocks(EXTENTS, noise_blocks(EXTENTS, 9, 1.0, 0.1), 0.3);
    let mut expected = site.clover().apply(&psi());
    for (i, value) in expected.iter_mut().enumerate() {
        *value *= Complex64::new(1.0, if i % 12 < 6 { 0.3 } else { -0.3 });
    }
    assert_same(&site.twist_product().apply(&psi()), &expected);
}

#[test]
fn the_inverse_pivots_past_a_zero_diagonal() {
    let swaps = Block::from_fn(|row, column| if row + column == 5 { 2.0 } else { 0.0 }.into());
    let site = SiteOperator::from_blocks(EXTENTS, vec![[swaps; 2]; volume(EXTENTS)], 0.0);
    assert_same(&site.twist_inverse().apply(&psi()), &(0.25 * site.twist()).apply(&psi()));
    let expected = (6 * volume(EXTENTS)) as f64 * 4.0_f64.ln();
    assert!((site.log_det(Even) / expected - 1.0).abs() < 1e-14);
}

#[test]
fn packing_undoes_unpacking() {
    let packed = noise(10, 72 * volume(EXTENTS));
    let blocks = unpack_clover(EXTENTS, &packed);
    assert!(blocks.iter().flatten().all(|block| *block == block.adjoint()));
    assert_eq!(pack_clover(EXTENTS, |site| blocks[site_index(EXTENTS, site)]), packed);
}

#[test]
fn relative_error_hides_nothing() {
    let [zero, one, nan] = [0.0, 1.0, f64::NAN].map(|value| [Complex64::from(value)]);
    assert_eq!(relative_error(&zero, &zero), 0.0);
    assert_eq!(relative_error(&zero, &one), 1.0);
    assert_eq!(relative_error(&one, &zero), f64::INFINITY);
    assert!(relative_error(&nan, &one).is_nan());
}
