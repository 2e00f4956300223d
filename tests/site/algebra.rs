//! Norms, inner products, sums and copies of spinor fields.

use twisted_clover::{Complex, Error, Gamma, Lattice, Parity, Shape, Sites, SpinorField};
use twisted_clover_oracle::{self as dense, Complex64};
use twisted_clover_testkit::{
    device::{device, lattice},
    fields::{random, scaled},
};

use crate::support::{
    AWKWARD, BASES, SITES, SMALL, Tested, assert_close, axpy, batch, covers, dense_basis,
    lattice_in, random_batch,
};

const BETA: Complex64 = Complex64::new(-0.6, 0.2);
const ALPHA: Complex64 = Complex64::new(0.3, -1.7);

#[test]
fn norms_and_inner_products_match_for_each_source() {
    fn check<P: Tested>(lattice: &Lattice, shape: Shape, [x, y]: &[Vec<Complex64>; 2]) {
        let [left, right] = [x, y].map(|v| SpinorField::<P>::import(lattice, shape, v).unwrap());
        let compare = |norm: f64, product: Complex64, x: &[_], y: &[_]| {
            let context = (P::NAME, lattice, shape);
            assert_close(&[norm.into()], &[dense::norm_squared(x).into()], P::TOLERANCE, context);
            assert_close(&[product], &[dense::inner_product(x, y)], P::TOLERANCE, context);
        };
        compare(left.norm_squared().unwrap(), left.inner_product(&right).unwrap(), x, y);
        let norms = left.norms_squared().unwrap();
        let products = left.inner_products(&right).unwrap();
        assert_eq!([norms.len(), products.len()], [shape.sources; 2]);
        let length = x.len() / shape.sources;
        for (k, (x, y)) in x.chunks(length).zip(y.chunks(length)).enumerate() {
            compare(norms[k], products[k], x, y);
        }
    }
    // The last lattice takes many blocks. The squares of the extreme sizes do not fit an `f32`.
    for (extents, size) in
        AWKWARD.into_iter().chain([[8, 10, 6, 14]]).zip([1.0, 1e25, 1e-25].repeat(3))
    {
        for shape in [Sites::Even.batch(1), Sites::Odd.batch(3), Sites::All.batch(2)] {
            let x = scaled(size, &random_batch(extents, shape, 2));
            // Correlated with x, so that the inner product does not cancel.
            let y = axpy(ALPHA, &x, &scaled(size, &random_batch(extents, shape, 20)));
            let fields = [x, y];
            each_precision!(check(&lattice(extents), shape, &fields));
        }
    }
}

#[test]
fn sources_and_sums_by_slice_are_those_of_f64_in_every_precision() {
    fn measured<P: Tested>(lattice: &Lattice) -> (f64, [Vec<Complex64>; 3]) {
        let mut field = SpinorField::<P>::zeros(lattice, Sites::All.batch(3)).unwrap();
        field.set_gaussian(5, 7).unwrap();
        field.set_point_source(0, [1, 0, 3, 1], 2, 1).unwrap();
        field.set_wall_source(1, 0, Some(3), 5, 7).unwrap();
        let mut product = field.try_clone().unwrap();
        product.apply_gamma(Gamma::T).unwrap();
        let norms = field.norms_squared_by_slice().unwrap().concat();
        let overlaps = product.inner_products_by_slice(Gamma::T, &field).unwrap().concat();
        let norms = norms.into_iter().map(Complex64::from).collect();
        (P::TOLERANCE, [product.to_vec().unwrap(), norms, overlaps])
    }
    let [(_, expected), others @ ..] = each_precision!(measured(&lattice(SMALL)));
    for (tolerance, found) in others {
        for (part, (found, expected)) in found.iter().zip(&expected).enumerate() {
            assert_close(found, expected, tolerance, part);
        }
    }
}

#[test]
fn sums_and_multiples_match() {
    fn check<P: Tested>(lattice: &Lattice, shape: Shape) {
        let [x, y] = [2, 20].map(|seed| random_batch(SMALL, shape, seed));
        let (own, wide) = (random::<P>(lattice, shape, 2), random::<f64>(lattice, shape, 2));
        let compare = |change: &dyn Fn(&mut SpinorField<P>), expected: &[_], name| {
            let mut field = random::<P>(lattice, shape, 20);
            change(&mut field);
            assert_close(&field.to_vec().unwrap(), expected, P::TOLERANCE, (P::NAME, shape, name));
        };
        compare(&|y| y.axpy(ALPHA, &own).unwrap(), &axpy(ALPHA, &x, &y), "axpy");
        compare(&|y| y.axpy(ALPHA, &wide).unwrap(), &axpy(ALPHA, &x, &y), "mixed axpy");
        let sum = axpy(ALPHA, &x, &scaled(BETA, &y));
        compare(&|y| y.axpby(ALPHA, &own, BETA).unwrap(), &sum, "axpby");
        compare(&|y| y.scale(ALPHA).unwrap(), &scaled(ALPHA, &y), "scale");
        compare(&|y| y.copy_from(&own).unwrap(), &x, "copy");
        compare(&|y| *y = own.try_clone().unwrap(), &x, "clone");
        compare(&|y| y.set_random(2).unwrap(), &x, "random");
        compare(&|y| *y = y.zeros_like().unwrap(), &scaled(0.0, &y), "zeros");
        compare(&|y| y.set_zero().unwrap(), &scaled(0.0, &y), "zero");
    }
    for sites in SITES {
        each_precision!(check(&lattice(SMALL), sites.batch(2)));
    }
}

#[test]
fn a_coefficient_for_each_source() {
    fn check<P: Tested>(lattice: &Lattice, shape: Shape) {
        let [x, y] = [2, 20].map(|seed| random_batch(SMALL, shape, seed));
        let (x, y) = (x.split_at(x.len() / 2), y.split_at(y.len() / 2));
        let mut field = random::<P>(lattice, shape, 20);
        field.scale_each(&[2.0, -3.0]).unwrap();
        let other = random::<f64>(lattice, shape, 2);
        field.axpby_each(&[ALPHA, BETA], &other, &[BETA, Complex::ONE]).unwrap();

        // None of these may change the first source before it fails.
        let outcome = field.scale_each(&[2.0, f64::NAN]);
        assert!(matches!(outcome, Err(Error::InvalidParameter { name: "alpha", .. })));
        let outcome = field.axpby_each(&[1.0; 2], &other, &[1.0]);
        assert!(matches!(outcome, Err(Error::WrongLength { expected: 2, found: 1, .. })));
        let outcome = field.axpby_each(&[1.0; 2], &random::<P>(lattice, shape.sites, 2), &[1.0; 2]);
        assert!(matches!(outcome, Err(Error::SourcesMismatch { .. })));

        let sums =
            [axpy(ALPHA, x.0, &scaled(2.0 * BETA, y.0)), axpy(BETA, x.1, &scaled(-3.0, y.1))];
        assert_close(&field.to_vec().unwrap(), &sums.concat(), P::TOLERANCE, (P::NAME, shape));
    }
    for sites in SITES {
        each_precision!(check(&lattice(SMALL), sites.batch(2)));
    }
}

#[test]
fn gamma5_is_that_of_the_basis() {
    fn check<P: Tested>(lattice: &Lattice, expected: &[Complex64]) {
        let mut field = random::<P>(lattice, Sites::All, 2);
        field.apply_gamma5().unwrap();
        assert_close(&field.to_vec().unwrap(), expected, P::TOLERANCE, (P::NAME, lattice));
    }
    for basis in BASES {
        let matrix =
            dense::SiteMatrix::tensor(dense_basis(basis).gamma5(), dense::Matrix::identity());
        let expected = dense::Map::per_site(SMALL, move |_| matrix).apply(&dense::spinor(SMALL, 2));
        each_precision!(check(&lattice_in(&device(), SMALL, basis), &expected));
    }
}

/// From 2^18 sites on, several blocks share the last step of a sum.
#[test]
fn a_sum_over_many_sites_counts_each_once() {
    let lattice = lattice([16, 16, 32, 34]);
    let values = 12 * 16 * 16 * 32 * 34;
    let ones = SpinorField::<f32>::import(&lattice, Sites::All, &vec![Complex::<f32>::ONE; values]);
    assert_eq!(ones.unwrap().norm_squared(), Ok(values as f64));
}

#[test]
fn a_beta_of_zero_overwrites_infinities() {
    let [x, mut y] = [2, 20].map(|seed| random::<f64>(&lattice(SMALL), Sites::All, seed));
    (0..2).for_each(|_| y.scale(1e300).unwrap());
    assert!(!y.norm_squared().unwrap().is_finite());
    y.axpby(1.0, &x, 0.0).unwrap();
    assert_eq!(y.to_vec(), x.to_vec());
}

#[test]
fn batches_from_neighbouring_seeds_share_no_noise() {
    let batch = |seed| random::<f64>(&lattice(SMALL), Sites::All.batch(2), seed).to_vec().unwrap();
    let (first, second) = (batch(1), batch(2));
    assert!(first.iter().all(|value| !second.contains(value)));
}

#[test]
fn copying_a_parity_leaves_the_other() {
    fn check<P: Tested>(lattice: &Lattice, parity: Parity, to: Sites, from: Sites) {
        let mut field = random::<P>(lattice, to.batch(2), 2);
        field.copy_parity_from(parity, &random::<f64>(lattice, from.batch(2), 20)).unwrap();
        let expected = batch(SMALL, field.shape(), |source| {
            let first = |site| if covers(parity.into(), site) { 20 } else { 2 };
            let seed = |site| dense::source_seed(SMALL, first(site), source as usize);
            dense::spinor_field(SMALL, |site| dense::spinor_formula(SMALL, seed(site))(site))
        });
        assert_close(&field.to_vec().unwrap(), &expected, P::TOLERANCE, (P::NAME, to, from));
    }
    for parity in Parity::BOTH {
        let (half, all) = (Sites::from(parity), Sites::All);
        for (to, from) in [(half, all), (all, half), (all, all), (half, half)] {
            each_precision!(check(&lattice(SMALL), parity, to, from));
        }
    }
}
