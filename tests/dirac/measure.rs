//! Wall sources, gamma matrices and inner products by time slice.

use std::f64::consts::FRAC_1_SQRT_2;

use twisted_clover::{Complex, Device, Error, Gamma, Lattice, Sites, SpinorField};
use twisted_clover_oracle::{Basis, SpinMatrix};
use twisted_clover_testkit::{
    device::open_gpu,
    fields::{Tested, Values, assert_close, assert_same_bits, download},
    in_each_precision,
    setup::{Case, SMALL},
};

in_each_precision!(gamma_matrices_are_the_oracles, a_wall_is_noise_on_one_slice);

/// The product of the oracle's matrices that the name spells.
fn matrix(gamma: Gamma, basis: Basis) -> SpinMatrix {
    let factor = |letter| match "xyzt".find(letter) {
        Some(direction) => basis.gammas()[direction],
        None if letter == '5' => basis.gamma5(),
        None => SpinMatrix::identity(),
    };
    gamma.name().chars().fold(SpinMatrix::identity(), |product, letter| product * factor(letter))
}

fn times(matrix: SpinMatrix, values: &[Complex<f64>]) -> Values {
    let entry = |k: usize| {
        let (site, spin, colour) = (&values[k / 12 * 12..], k % 12 / 3, k % 3);
        (0..4).map(|column| matrix.0[spin][column] * site[3 * column + colour]).sum()
    };
    (0..values.len()).map(entry).collect()
}

fn gamma_matrices_are_the_oracles<P: Tested>() {
    for (basis, sites) in Basis::ALL.into_iter().zip([Sites::All, Sites::Odd, Sites::All]) {
        let setup = Case { basis, ..SMALL }.setup();
        let random = |seed| SpinorField::<P>::random(&setup.lattice, sites.batch(2), seed).unwrap();
        let (x, y) = (random(2), random(3));
        let slice_len = setup.spinor_len() / SMALL.extents[3];
        for gamma in Gamma::ALL {
            let matrix = matrix(gamma, basis);
            assert_eq!(gamma.matrix(setup.lattice.convention().basis), matrix.0);

            let expected = times(matrix, &download(&y));
            let mut product = y.try_clone().unwrap();
            product.apply_gamma(gamma).unwrap();
            assert_close::<P>(&download(&product), &expected, (basis, gamma));

            let terms: Values =
                download(&x).iter().zip(&expected).map(|(x, y)| x.conj() * y).collect();
            let sums: Values = terms.chunks(slice_len).map(|slice| slice.iter().sum()).collect();
            let found = x.inner_products_by_slice(gamma, &y).unwrap().concat();
            assert_close::<P>(&found, &sums, (basis, gamma));
        }
    }
}

fn wall<P: Tested>(lattice: &Lattice, sites: Sites, spin: Option<usize>, draw: u32) -> Values {
    let mut field = SpinorField::<P>::random(lattice, sites, 2).unwrap();
    field.set_wall_source(0, 2, spin, 7, draw).unwrap();
    download(&field)
}

fn a_wall_is_noise_on_one_slice<P: Tested>() {
    let reference = SMALL.setup();
    let slice_len = reference.spinor_len() / SMALL.extents[3];
    let noise = wall::<f64>(&reference.lattice, Sites::All, None, 0);
    for (k, value) in noise.iter().enumerate() {
        let part = if k / slice_len == 2 { FRAC_1_SQRT_2 } else { 0.0 };
        assert_eq!([value.re.abs(), value.im.abs()], [part; 2]);
    }
    for basis in Basis::ALL {
        let lattice = Case { basis, ..SMALL }.setup().lattice;
        assert_close::<P>(&wall::<P>(&lattice, Sites::All, None, 0), &noise, basis);
        for spin in 0..4 {
            let diluted =
                |k: usize| if k % 12 / 3 == spin { noise[k - 3 * spin] } else { Complex::ZERO };
            let expected: Values = (0..noise.len()).map(diluted).collect();
            assert_close::<P>(&wall::<P>(&lattice, Sites::All, Some(spin), 0), &expected, basis);
        }
        let [even, odd] = [Sites::Even, Sites::Odd].map(|half| wall::<P>(&lattice, half, None, 0));
        let both: Values = even.iter().zip(&odd).map(|(even, odd)| even + odd).collect();
        assert_close::<P>(&both, &noise, basis);
    }
}

#[test]
fn the_noise_of_walls_is_uncorrelated() {
    let lattice = SMALL.setup().lattice;
    let draws = (0..32).flat_map(|draw| wall::<f64>(&lattice, Sites::All, None, draw));
    let noise: Values = draws.filter(|&value| value != Complex::ZERO).collect();
    let bound = 4.0 * (noise.len() as f64).sqrt();
    assert!(noise.iter().sum::<Complex<f64>>().norm() < bound);
    assert!(noise.iter().map(|value| value * value).sum::<Complex<f64>>().norm() < bound);
    // The next colour, spin, site and draw.
    for lag in [1, 3, 12, noise.len() / 32] {
        let overlap: Complex<f64> =
            noise.iter().zip(&noise[lag..]).map(|(a, b)| a.conj() * b).sum();
        assert!(overlap.norm() < bound, "{overlap} at the lag {lag}");
    }
}

#[test]
fn what_does_not_fit_is_refused() {
    let lattice = SMALL.setup().lattice;
    let mut odd = SpinorField::<f64>::random(&lattice, Sites::Odd, 2).unwrap();
    let before = odd.to_vec();
    for (source, time, spin) in [(1, 0, None), (0, 4, None), (0, 0, Some(4))] {
        let outcome = odd.set_wall_source(source, time, spin, 1, 0);
        assert_matches!(outcome, Err(Error::InvalidParameter { .. }));
    }
    assert_eq!(odd.to_vec(), before);
    let even = SpinorField::zeros(&lattice, Sites::Even).unwrap();
    assert_matches!(odd.inner_products_by_slice(Gamma::T, &even), Err(Error::SitesMismatch { .. }));
}

#[test]
#[ignore = "needs a GPU"]
fn measurements_give_the_bits_of_the_cpu() {
    let [on_gpu, on_cpu] = [open_gpu(), Device::cpu()].map(|device| {
        let lattice = Case { basis: Basis::Ukqcd, ..SMALL }.lattice(&device);
        let x = SpinorField::<f64>::random(&lattice, Sites::All.batch(2), 2).unwrap();
        let mut y = SpinorField::random(&lattice, Sites::All.batch(2), 3).unwrap();
        y.set_wall_source(1, 3, None, 7, 5).unwrap();
        y.apply_gamma(Gamma::YT).unwrap();
        [download(&y), x.inner_products_by_slice(Gamma::Z5, &y).unwrap().concat()].concat()
    });
    assert_same_bits(&on_gpu, &on_cpu);
}
