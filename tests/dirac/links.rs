//! Links in 12 and 18 reals, and links that carry the antiperiodic sign.

use twisted_clover::{Complex, Convention, Fixed16, GaugeField, Lattice};
use twisted_clover_oracle as oracle;
use twisted_clover_testkit::{
    device::device,
    fields::{Tested, Values, assert_close, assert_same_bits, scaled},
    in_each_precision,
    setup::{Action, Case, SMALL, Setup, all_results},
};

in_each_precision!(
    uncompressed_links,
    links_outside_su3,
    two_rows_that_are_not_orthonormal,
    permutation_and_diagonal_links,
    the_boundary_sign_is_applied_once,
    links_convert_to_every_precision,
    links_go_to_and_from_f32_arrays,
);

const ANTIPERIODIC: Case = Case { boundary: oracle::Boundary::Antiperiodic, ..SMALL };

fn reals_in_each_precision(setup: &Setup) -> [usize; 3] {
    let wide = setup.gauge::<f64>();
    let imported =
        [setup.gauge::<f32>().reals_per_link(), setup.gauge::<Fixed16>().reals_per_link()];
    let converted = [
        wide.convert::<f32>().unwrap().reals_per_link(),
        wide.convert::<Fixed16>().unwrap().reals_per_link(),
    ];
    assert_eq!(imported, converted);
    [wide.reals_per_link(), imported[0], imported[1]]
}

/// The links as a file in `f32` holds them.
pub(crate) fn widened(links: &[Complex<f64>]) -> Values {
    let round = |real: f64| f64::from(real as f32);
    links.iter().map(|value| Complex::new(round(value.re), round(value.im))).collect()
}

#[test]
fn the_worst_third_row_decides_at_16_epsilon() {
    assert_eq!(reals_in_each_precision(&SMALL.setup()), [12; 3]);
    let unit = Case { roughness: 0.0, ..SMALL };
    let narrow = f64::from(f32::EPSILON);
    for (error, expected) in [
        (15.0 * f64::EPSILON, [12, 12, 12]),
        (17.0 * f64::EPSILON, [18, 12, 12]),
        (15.0 * narrow, [18, 12, 12]),
        (17.0 * narrow, [18, 18, 18]),
    ] {
        for link in [0, 401, 4 * oracle::volume(unit.extents) - 1] {
            let mut links = unit.links();
            links[9 * link + 7].im += error;
            assert_eq!(reals_in_each_precision(&unit.with_links(links)), expected, "{error:e}");
        }
    }
}

#[test]
fn links_widened_from_f32_keep_the_tolerance_of_f64() {
    let setup = SMALL.with_links(widened(&SMALL.links()));
    assert_eq!(reals_in_each_precision(&setup), [18, 12, 12]);
    setup.check_all::<f64>();
}

fn uncompressed_links<P: Tested>() {
    let setup = SMALL.setup();
    let gauge = setup.gauge::<P>().uncompressed().unwrap();
    assert_eq!(gauge.reals_per_link(), 18);
    setup.check(&mut setup.dirac_on(&gauge), &Action::all(), 1);
}

/// Smearing without projection gives such links.
fn links_outside_su3<P: Tested>() {
    let setup = SMALL.with_links(scaled(1.1, &SMALL.links()));
    assert_eq!(setup.gauge::<P>().reals_per_link(), 18);
    setup.check_all::<P>();
}

/// A file with two rows in `f32` gives such links, if much nearer to SU(3).
fn two_rows_that_are_not_orthonormal<P: Tested>() {
    let mut links = scaled(0.97, &SMALL.links());
    for link in links.chunks_mut(9) {
        link[6..].iter_mut().for_each(|entry| *entry *= 0.97);
    }
    let setup = SMALL.with_links(links);
    assert_eq!(setup.gauge::<P>().reals_per_link(), 12);
    setup.check_all::<P>();
}

fn permutation_and_diagonal_links<P: Tested>() {
    let link = |index: usize| {
        let [first, second] = [0, 1].map(|k| 3.0 * oracle::noise_at(6, 2 * index + k));
        let phases = [first, second, -first - second].map(Complex::cis);
        let shift = index % 3;
        (0..9).map(move |k| if k % 3 == (k / 3 + shift) % 3 { phases[k / 3] } else { 0.0.into() })
    };
    let links = (0..4 * oracle::volume(SMALL.extents)).flat_map(link).collect();
    let setup = Case { csw: 0.7, ..SMALL }.with_links(links);
    assert_eq!(setup.gauge::<P>().reals_per_link(), 12);
    setup.check_all::<P>();
}

/// Permutations are exact in every precision, so they can always lose their third row again.
fn links_convert_to_every_precision<P: Tested>() {
    fn check<Q: Tested>(gauge: &GaugeField<impl Tested>, reals: usize) {
        let copy = gauge.convert::<Q>().unwrap();
        assert_eq!(copy.reals_per_link(), reals);
        assert_close::<Q>(&copy.to_vec().unwrap(), &gauge.to_vec().unwrap(), reals);
    }
    let entry = |k: usize| Complex::from(f64::from(k % 3 == (k / 3 + k / 9) % 3));
    let permutations = SMALL.with_links((0..SMALL.links().len()).map(entry).collect()).gauge::<P>();
    let outside = SMALL.with_links(scaled(1.1, &SMALL.links())).gauge::<P>();
    for (gauge, reals) in
        [(permutations.uncompressed().unwrap(), 12), (permutations, 12), (outside, 18)]
    {
        check::<f64>(&gauge, reals);
        check::<f32>(&gauge, reals);
        check::<Fixed16>(&gauge, reals);
    }
}

fn links_go_to_and_from_f32_arrays<P: Tested>() {
    let narrow = |value: &Complex<f64>| Complex::new(value.re as f32, value.im as f32);
    for links in [SMALL.links(), scaled(1.1, &SMALL.links())] {
        let mut array: Vec<_> = links.iter().map(narrow).collect();
        let setup = SMALL.with_links(links);
        for gauge in [GaugeField::<P>::import(&setup.lattice, &array).unwrap(), setup.gauge()] {
            array.fill(Complex::ZERO);
            gauge.export(&mut array).unwrap();
            let back: Values =
                array.iter().map(|it| Complex::new(it.re.into(), it.im.into())).collect();
            let error = oracle::relative_error(&back, &setup.links);
            assert!(error < P::TOLERANCE.max(f32::TOLERANCE), "{error:e}");
        }
    }
}

/// The links with a sign on the time links of the last `sites` sites.
fn signed(links: &[Complex<f64>], sites: usize) -> Values {
    let mut links = links.to_vec();
    let time_links = links.rchunks_mut(36).take(sites).flat_map(|site| &mut site[27..]);
    time_links.for_each(|value| *value = -*value);
    links
}

const SLICE: usize = SMALL.extents[0] * SMALL.extents[1] * SMALL.extents[2];

fn the_boundary_sign_is_applied_once<P: Tested>() {
    let setup = ANTIPERIODIC.setup();
    assert!(!setup.gauge::<P>().had_boundary_sign());
    let gauge = GaugeField::<P>::import(&setup.lattice, &signed(&setup.links, SLICE)).unwrap();
    assert!(gauge.had_boundary_sign());
    assert_close::<P>(&gauge.to_vec().unwrap(), &setup.links, "the links");
    assert_eq!(gauge.reals_per_link(), 12);
    setup.check(&mut setup.dirac_on(&gauge), &Action::all(), 1);
}

#[test]
fn a_sign_that_the_convention_declares_is_not_reported() {
    let setup = ANTIPERIODIC.setup();
    let mut convention = Convention::default();
    convention.links_carry_boundary = true;
    let lattice = Lattice::with_convention(&device(), SMALL.extents.into(), convention).unwrap();
    let gauge = GaugeField::<f64>::import(&lattice, &signed(&setup.links, SLICE)).unwrap();
    assert!(!gauge.had_boundary_sign());
    let results =
        [gauge, setup.gauge()].map(|it| all_results(&mut setup.dirac_on(&it), &setup.spinor(2)));
    assert_same_bits(&results[0], &results[1]);
}

#[test]
fn a_sign_on_only_some_links_stays() {
    let setup = ANTIPERIODIC.with_links(signed(&SMALL.links(), SLICE - 1));
    let gauge = setup.gauge::<f64>();
    assert_eq!((gauge.had_boundary_sign(), gauge.reals_per_link()), (false, 18));
    setup.check_all::<f64>();
}
