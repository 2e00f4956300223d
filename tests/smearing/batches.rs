//! Batches as sets of vectors, their time slices, and Z4 noise.

use std::f64::consts::FRAC_1_SQRT_2;

use twisted_clover::{Complex, Sites, SpinorField};
use twisted_clover_oracle::{inner_product, noise};
use twisted_clover_testkit::{
    device::lattice,
    fields::{Tested, Values, assert_close, random},
    in_each_precision,
};

use crate::setup::*;

in_each_precision!(combinations_and_gram_matrices_match_their_definitions);

fn combinations_and_gram_matrices_match_their_definitions<P: Tested>() {
    let lattice = lattice(EXTENTS);
    let matrix: Values = bytemuck::cast_slice(&noise(4, 12)).to_vec();
    for sites in [Sites::All, Sites::Odd] {
        let x = random::<P>(&lattice, sites.batch(3), 2);
        let mut y = random::<P>(&lattice, sites.batch(2), 3);
        y.set_combinations(&matrix, &x).unwrap();
        let [x_values, y_values] = [&x, &y].map(|it| it.to_vec().unwrap());
        let length = x_values.len() / 3;
        let entry = |k: usize| {
            (0..3).map(|j| matrix[k / length * 3 + j] * x_values[j * length + k % length]).sum()
        };
        assert_close::<P>(&y_values, &(0..2 * length).map(entry).collect::<Values>(), sites);

        let row = |left| y_values.chunks(length).map(move |right| inner_product(left, right));
        let expected: Values = x_values.chunks(length).flat_map(row).collect();
        assert_close::<P>(&x.gram(&y).unwrap().concat(), &expected, sites);
    }
}

#[test]
fn only_the_slices_that_are_kept_stay() {
    let mut psi = random::<f64>(&lattice(EXTENTS), Sites::All.batch(2), 2);
    let before = psi.norms_squared_by_slice().unwrap();
    psi.keep_slices(&[3, 1]).unwrap();
    let expected: Vec<_> = before.iter().map(|norms| [0.0, norms[1], 0.0, norms[3]]).collect();
    assert_eq!(psi.norms_squared_by_slice().unwrap(), expected);
}

#[test]
fn z4_noise_has_four_values_and_independent_sources() {
    let lattice = lattice(EXTENTS);
    let mut noise = SpinorField::<f64>::zeros(&lattice, Sites::All.batch(3)).unwrap();
    noise.set_z4_noise(7, 2).unwrap();
    let values = noise.to_vec().unwrap();
    assert!(values.iter().all(|z| z.re.abs() == FRAC_1_SQRT_2 && z.im.abs() == FRAC_1_SQRT_2));
    let deviation = (values.len() as f64).sqrt();
    for power in 1..4 {
        assert!(
            values.iter().map(|z| z.powi(power)).sum::<Complex<f64>>().norm() < 3.0 * deviation
        );
    }
    let gram = noise.gram(&noise).unwrap();
    assert!(
        [gram[0][1], gram[0][2], gram[1][2]].iter().all(|overlap| overlap.norm() < 2.0 * deviation)
    );

    let mut wall = SpinorField::<f64>::zeros(&lattice, Sites::All).unwrap();
    wall.set_wall_source(0, 2, None, 7, 2).unwrap();
    noise.keep_slices(&[2]).unwrap();
    assert!(noise.to_vec().unwrap().starts_with(&wall.to_vec().unwrap()));
}
