//! Each kind of bad input is a typed error, and leaves the output as it was.

use twisted_clover::{
    Basis, Boundary, CloverField, CloverParameters, Convention, Device, Error, Fixed16, GaugeField,
    Lattice, Parity, Result, Sites, SoftF64, SpinorField,
};
use twisted_clover_oracle::{self as dense, Complex64, Site};
use twisted_clover_testkit::{
    device::{device, lattice, lattice_with},
    fields::{random, rough},
};

use crate::{
    problem::{COUPLINGS, Kind, MU, Problem, Term, exported},
    support::{SMALL, Tested, lattice_in},
};

const NOT_FINITE: [f64; 3] = [f64::NAN, f64::INFINITY, f64::NEG_INFINITY];

/// The outcome of each call in which `other` meets an even field on `lattice`, which must survive.
pub(crate) fn meetings(lattice: &Lattice, other: &SpinorField<f64>) -> Vec<Result<()>> {
    let clover = Problem::new(lattice, Term::Compact, 1).clover::<f64>();
    let mut field = random::<f64>(lattice, Sites::Even, 2);
    let before = field.to_vec().unwrap();
    let mut outcomes =
        vec![field.axpy(1.0, other), field.copy_from(other), field.inner_product(other).map(drop)];
    for kind in Kind::ALL {
        outcomes.push(kind.at(MU).operator(&clover).unwrap().apply(other, &mut field));
    }
    assert!(field.to_vec().unwrap() == before, "a refused call wrote its output");
    outcomes
}

#[test]
fn odd_zero_and_overflowing_extents_are_refused() {
    let open = |extents: [usize; 4]| Lattice::new(&device(), extents.into());
    for axis in 0..4 {
        for length in [0, 1, 3] {
            let mut extents = [4; 4];
            extents[axis] = length;
            assert_error!(open(extents), Error::InvalidExtents(named) if named == extents.into());
        }
    }
    for extents in [[256; 4], [1 << 16; 4], [2, 2, 2, (1 << 32) + 2], [usize::MAX - 1; 4]] {
        assert_error!(open(extents), Error::TooManySites(_));
    }
}

#[test]
fn fields_of_other_lattices_are_refused() {
    let own = lattice(SMALL);
    for other in [lattice([2, 4, 6, 2]), lattice_in(&device(), SMALL, Basis::Tmlqcd)] {
        let mut field = random::<f64>(&other, Sites::Even, 3);
        for outcome in meetings(&own, &field) {
            assert_error!(outcome, Error::LatticeMismatch(_));
        }
        let mut clover = Problem::new(&own, Term::Compact, 1).clover::<f64>();
        let before = exported(&clover);
        assert_error!(
            clover.twist(MU).unwrap().apply_in_place(&mut field),
            Error::LatticeMismatch(_)
        );
        let gauge = rough::<f64>(&other);
        assert_error!(clover.rebuild(&gauge), Error::LatticeMismatch(_));
        assert!(exported(&clover) == before);
    }
}

#[test]
fn fields_of_other_shapes_are_refused() {
    let lattice = lattice(SMALL);
    for sites in [Sites::Odd, Sites::All] {
        for outcome in meetings(&lattice, &random(&lattice, sites, 3)) {
            assert_error!(outcome, Error::SitesMismatch { .. });
        }
    }
    for outcome in meetings(&lattice, &random(&lattice, Sites::Even.batch(2), 3)) {
        assert_error!(outcome, Error::SourcesMismatch { .. });
    }
    let [mut even, mut all] = [Sites::Even, Sites::All].map(|on| random::<f64>(&lattice, on, 2));
    assert_error!(even.copy_parity_from(Parity::Odd, &all), Error::SitesMismatch { .. });
    assert_error!(all.copy_parity_from(Parity::Odd, &even), Error::SitesMismatch { .. });
    assert_error!(
        all.overwrite_source(1, &dense::spinor(SMALL, 2)),
        Error::InvalidParameter { .. }
    );
    for sources in [0, 1025, usize::MAX] {
        let field = SpinorField::<f64>::zeros(&lattice, Sites::All.batch(sources));
        assert_error!(field, Error::InvalidParameter { name: "the number of sources", .. });
    }
}

/// Gives `bad` to every parameter of a clover term in the precision `P`.
fn assert_parameter_refused<P: Tested>(bad: f64) {
    let lattice = lattice(SMALL);
    let gauge = rough::<f64>(&lattice);
    let build = |couplings| CloverField::<P>::from_gauge(&gauge, couplings);
    let clover = build(COUPLINGS).unwrap();
    let packed = vec![1.0; 72 * dense::volume(SMALL)];
    let outcomes = [
        ("kappa", build(CloverParameters { kappa: bad, ..COUPLINGS }).map(drop)),
        ("csw", build(CloverParameters { csw: bad, ..COUPLINGS }).map(drop)),
        ("kappa", CloverField::<P>::import(&lattice, bad, &packed).map(drop)),
        ("mu", clover.log_det(bad, Sites::All).map(drop)),
    ];
    let operators = Kind::ALL.map(|kind| ("mu", kind.at(bad).operator(&clover).map(drop)));
    for (culprit, outcome) in outcomes.into_iter().chain(operators) {
        assert_error!(outcome, Error::InvalidParameter { name, .. } if name == culprit);
    }
}

#[test]
fn coefficients_that_are_not_finite_are_refused_by_name() {
    let [x, mut y] = [2, 3].map(|seed| random::<f64>(&lattice(SMALL), Sites::All, seed));
    for bad in NOT_FINITE {
        let complex = Complex64::new(1.0, bad);
        assert_error!(y.scale(bad), Error::InvalidParameter { name: "alpha", .. });
        assert_error!(y.axpy(complex, &x), Error::InvalidParameter { name: "alpha", .. });
        assert_error!(y.axpby(1.0, &x, bad), Error::InvalidParameter { name: "beta", .. });
    }
    assert!(y.to_vec().unwrap() == dense::spinor(SMALL, 3));
}

#[test]
fn a_roughness_is_refused_before_links_leave_su3() {
    let random = |roughness| GaugeField::<f64>::random(&lattice(SMALL), 1, roughness);
    for too_rough in [1e154, -1e200] {
        assert_error!(random(too_rough), Error::InvalidParameter { name: "the roughness", .. });
    }
    for row in random(1e153).unwrap().to_vec().unwrap().chunks(3) {
        assert!((row.iter().map(|entry| entry.norm_sqr()).sum::<f64>() - 1.0).abs() < 1e-14);
    }
}

#[test]
fn parameters_that_are_not_finite_are_refused_by_name() {
    for bad in NOT_FINITE {
        each_precision!(assert_parameter_refused(bad));
        let gauge = GaugeField::<f64>::random(&lattice(SMALL), 1, bad);
        assert_error!(gauge, Error::InvalidParameter { name: "the roughness", .. });
        let convention = Convention::tmlqcd().with_boundary(Boundary::theta([0.0, bad, 0.0, 0.0]));
        let lattice = Lattice::with_convention(&device(), SMALL.into(), convention);
        assert_error!(lattice, Error::InvalidParameter { name: "a boundary angle", .. });
    }
    assert_parameter_refused::<f32>(1e300);
    assert_parameter_refused::<Fixed16>(-1e300);
}

#[test]
fn mass_normalisation_refuses_a_kappa_of_zero() {
    let lattice = lattice_with(SMALL, Convention::grid());
    let gauge = rough::<f64>(&lattice);
    let clover = CloverField::<f64>::from_gauge(&gauge, CloverParameters { kappa: 0.0, csw: 1.0 });
    assert_error!(clover, Error::InvalidParameter { name: "kappa", .. });
}

/// The first is odd, so that the order of files decides, and not that of the device.
const SPOILT: [Site; 2] = [[1, 0, 3, 1], [3, 1, 5, 1]];

/// `field` with `bad` as the last real of each site of `SPOILT`.
fn spoilt(mut field: Vec<Complex64>, bad: f64) -> Vec<Complex64> {
    let per_site = field.len() / dense::volume(SMALL);
    for site in SPOILT {
        field[per_site * (dense::site_index(SMALL, site) + 1) - 1].im = bad;
    }
    field
}

#[track_caller]
fn assert_names_the_first_site<T>(outcome: Result<T>) {
    assert_error!(outcome, Error::NotFinite { site, .. } if site == SPOILT[0]);
}

fn assert_import_refused<P: Tested>(bad: f64) {
    let problem = Problem::new(&lattice(SMALL), Term::General, 1);
    let lattice = &problem.lattice;
    let spinors = spoilt(dense::spinor(SMALL, 2), bad);
    assert_names_the_first_site(SpinorField::<P>::import(lattice, Sites::All, &spinors));
    let mut field = random::<P>(lattice, Sites::All, 2);
    assert_names_the_first_site(field.overwrite(&spinors));
    assert_eq!(field.norm_squared().unwrap(), 0.0);
    let packed = spoilt(problem.packed(), bad);
    let reals: &[f64] = bytemuck::cast_slice(&packed);
    assert_names_the_first_site(CloverField::<P>::import(lattice, COUPLINGS.kappa, reals));
    // The failure must not affect the next import.
    field.overwrite(&dense::spinor(SMALL, 2)).unwrap();
}

#[test]
fn an_imported_value_that_is_not_finite_is_named_by_its_site() {
    for bad in NOT_FINITE {
        each_precision!(assert_import_refused(bad));
        let links = spoilt(dense::gauge(SMALL, 1, 0.35), bad);
        assert_names_the_first_site(GaugeField::<f64>::import(&lattice(SMALL), &links));
        assert_names_the_first_site(GaugeField::<Fixed16>::import(&lattice(SMALL), &links));
    }
}

#[test]
fn a_value_too_large_for_its_new_precision_is_named_by_its_site() {
    assert_import_refused::<f32>(1e300);
    assert_import_refused::<Fixed16>(1e300);
    let lattice = lattice(SMALL);
    let spinors = spoilt(dense::spinor(SMALL, 2), 1e100);
    let field = SpinorField::<SoftF64>::import(&lattice, Sites::All, &spinors).unwrap();
    assert_names_the_first_site(field.convert::<f32>());
    assert_names_the_first_site(field.convert::<f64>().unwrap().convert::<Fixed16>());
    let links = spoilt(dense::gauge(SMALL, 1, 0.35), 1e100);
    assert_names_the_first_site(GaugeField::<f32>::import(&lattice, &links));
    assert_names_the_first_site(
        GaugeField::<f64>::import(&lattice, &links).unwrap().convert::<f32>(),
    );
    let packed = spoilt(Problem::new(&lattice, Term::General, 1).packed(), 1e100);
    let clover = CloverField::<f64>::import(&lattice, 0.1, bytemuck::cast_slice::<_, f64>(&packed));
    assert_names_the_first_site(clover.unwrap().convert::<Fixed16>());
}

#[test]
fn arrays_of_the_wrong_length_are_refused() {
    let lattice = lattice(SMALL);
    let volume = dense::volume(SMALL);
    let gauge = rough::<f64>(&lattice);
    let clover = CloverField::<f64>::from_gauge(&gauge, COUPLINGS).unwrap();
    let mut field = random::<f64>(&lattice, Sites::All, 2);
    let lengths: [fn(usize) -> usize; 3] = [|_| 0, |right| right - 1, |right| right + 12];
    for length in lengths {
        let [mut spinors, mut links] = [12, 36].map(|n| vec![Complex64::ONE; length(n * volume)]);
        let mut packed = vec![1.0; length(72 * volume)];
        for (per_site, outcome) in [
            (12, field.overwrite(&spinors)),
            (12, field.export(&mut spinors)),
            (36, GaugeField::<f64>::import(&lattice, &links).map(drop)),
            (36, gauge.export(&mut links)),
            (72, CloverField::<f64>::import(&lattice, 0.1, &packed).map(drop)),
            (72, clover.export(&mut packed)),
        ] {
            let lengths = (per_site * volume, length(per_site * volume));
            assert_error!(outcome, Error::WrongLength { expected, found, .. } if (expected, found) == lengths);
        }
        assert!(spinors.iter().chain(&links).all(|&value| value == Complex64::ONE));
        assert!(packed.iter().all(|&value| value == 1.0));
    }
    assert!(field.to_vec().unwrap() == dense::spinor(SMALL, 2));
}

#[test]
fn calls_that_do_not_fit_the_convention_or_the_term_are_refused() {
    let lattice = lattice(SMALL);
    let volume = dense::volume(SMALL);
    let direction = vec![Complex64::ONE; 9 * volume];
    let gauge = GaugeField::<f64>::import_directions(&lattice, [&direction; 4]);
    assert_error!(gauge, Error::Unsupported(_));
    let [diagonal, triangle] = [24, 60].map(|reals| vec![1.0; reals * volume]);
    let clover = CloverField::<f64>::import_split(&lattice, 0.1, &diagonal, &triangle);
    assert_error!(clover, Error::Unsupported(_));
    let gauge = rough::<f64>(&lattice);
    let mut imported = Problem::new(&lattice, Term::General, 1).clover::<f64>();
    assert_error!(imported.rebuild(&gauge), Error::Unsupported(_));
}

#[test]
fn a_device_that_is_not_there_is_never_replaced_by_the_cpu() {
    for name in ["", "gpu", "cuda:", "cuda:-1", "cuda:one", "cpu:0"] {
        assert_error!(name.parse::<Device>(), Error::UnknownDevice(text) if text == name);
    }
    if cfg!(feature = "cuda") {
        assert_error!(
            "cuda:4096".parse::<Device>(),
            Error::NoSuchGpu { .. } | Error::Driver { .. }
        );
    } else {
        assert_error!("cuda".parse::<Device>(), Error::CudaNotBuilt);
        assert_error!(Device::gpu_count(), Error::CudaNotBuilt);
    }
}
