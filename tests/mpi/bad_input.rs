//! Bad input on any rank is an error on all of them, after which they are still in step.

use twisted_clover::{
    Boundary, CloverField, Complex, Convention, Dirac, Error, GaugeField, Lattice, LinkOrder,
    Operator, Result, Sites, SolveOptions, SpinorField,
    mpi::{Communicator, Transport, rsmpi},
};
use twisted_clover_testkit::{device::device, fields::rough, files::fields::Links};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, Pair, assert_same_on_all_ranks, grid, slabs, split},
};

#[track_caller]
fn assert_says<T>(outcome: Result<T>, text: &str) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(message.contains(text), "no {text:?} in {message:?}");
}

/// Fails unless `rank` has an error that says this, and the others have heard of it.
#[track_caller]
pub(crate) fn assert_fails_on<T>(rank: usize, outcome: Result<T>, text: &str) {
    let message = match outcome.err().expect("it is refused") {
        Error::OtherRank { rank: failed, message, .. }
            if failed == rank && failed != world().rank() =>
        {
            message
        }
        own if world().rank() == rank => own.to_string(),
        other => panic!("{other:?}"),
    };
    assert!(message.contains(text), "no {text:?} in {message:?}");
}

fn assert_in_step(lattice: &Lattice) {
    assert_same_on_all_ranks(&[rough::<f64>(lattice).plaquette().unwrap()]);
}

#[test]
fn a_bad_grid() {
    on_ranks(2, || {
        let (rank, in_time) = (world().rank(), grid([1, 1, 1, 2]));
        let transport = [Transport::Host, Transport::Device][rank];
        for (extents, grid, text) in [
            ([4; 4], grid([1, 1, 2, 2]), "does not match the 2 ranks"),
            ([4; 4], grid([0, 1, 1, 3]), "cannot be chosen"),
            ([4; 4], grid([1, 1, 1, 2 + rank]), "does not match the 2 ranks"),
            ([4, 4, 4, 6], in_time, "into even extents"),
            ([4, 3, 4, 4], in_time, "not all even"),
            ([4; 4], in_time.with_coordinates([0; 4]), "no rank at the coordinates [0, 0, 0, 1]"),
            ([4; 4], in_time.with_coordinates([0, 0, 0, rank * usize::MAX]), "no rank at"),
            ([4, 4, 4, 4 + 4 * rank], in_time, "from rank to rank"),
            ([4; 4], grid([1, 1, 1 + rank, 2 - rank]), "from rank to rank"),
            ([4; 4], in_time.with_halo_with_self([rank == 0; 4]), "from rank to rank"),
            ([4; 4], in_time.with_transport(transport), "from rank to rank"),
        ] {
            assert_says(split(&device(), extents, grid), text);
        }
        assert_in_step(&split(&device(), [4; 4], in_time).unwrap());
    });
}

#[test]
fn a_bad_communicator_or_convention() {
    on_ranks(2, || {
        // SAFETY: the handles are those of the null communicator and of the world.
        let [null, fortran] = unsafe {
            [rsmpi::ffi::RSMPI_COMM_NULL, rsmpi::ffi::RSMPI_COMM_WORLD]
                .map(|raw| Communicator::from_fortran(rsmpi::ffi::RSMPI_Comm_c2f(raw)))
        };
        assert_says(null, "null communicator");

        let make = |convention, communicator| {
            Lattice::split(&device(), [4; 4].into(), convention, communicator, &grid([2, 1, 1, 1]))
        };
        let angle = [0.0, f64::NAN][world().rank()];
        let convention = Convention::default().with_boundary(Boundary::theta([angle; 4]));
        assert_says(make(convention, world()), "a boundary angle");

        let mut convention = Convention::default();
        convention.link_order = LinkOrder::AroundOddSites;
        let lattice = make(convention, fortran.unwrap()).unwrap();
        assert_says(rough::<f64>(&lattice).to_vec(), "openQCD's link order");

        let elsewhere = make(lattice.convention().clone(), world()).unwrap();
        let [mut x, y] = [&lattice, &elsewhere].map(|it| SpinorField::<f64>::zeros(it, Sites::All));
        assert_says(x.as_mut().unwrap().axpy(1.0, &y.unwrap()), "split over ranks separately");
    });
}

#[test]
fn a_value_that_is_not_finite_on_one_rank() {
    on_ranks(3, || {
        let lattice = slabs();
        let ending_in = |value: f64, per_site: usize| {
            let mut values = vec![Complex::ONE; 16 * per_site];
            if world().rank() == 1 {
                values[16 * per_site - 1].im = value;
            }
            values
        };
        let text = "(x, y, z, t) = [1, 1, 1, 3] is not finite";
        let spinor =
            |value| SpinorField::<f64>::import(&lattice, Sites::All, &ending_in(value, 12));
        assert_says(spinor(f64::NAN), text);
        assert_says(spinor(1e300).unwrap().convert::<f32>(), text);
        assert_says(GaugeField::<f64>::import(&lattice, &ending_in(f64::INFINITY, 36)), text);
        let packed: Vec<f64> = bytemuck::cast_slice(&ending_in(f64::NAN, 36)).to_vec();
        assert_says(CloverField::<f64>::import(&lattice, 0.1, &packed), text);
        assert_in_step(&lattice);
    });
}

#[test]
fn a_singular_block_on_one_rank() {
    on_ranks(3, || {
        let lattice = slabs();
        let mut blocks = [std::array::from_fn::<_, 36, _>(|k| f64::from(k < 6)); 2 * 16];
        if world().rank() == 2 {
            blocks[0] = [0.0; 36];
        }
        let clover =
            CloverField::import(&lattice, PARAMETERS.kappa, blocks.as_flattened()).unwrap();
        let mut dirac = Dirac::with_clover(&rough(&lattice), &clover, 0.0).unwrap();
        let b = SpinorField::<f64>::random(&lattice, Sites::All, 2).unwrap();
        let mut x = SpinorField::zeros(&lattice, Sites::All).unwrap();

        let text = "singular at the site (x, y, z, t) = [0, 0, 0, 4]";
        assert_says(clover.twist_inverse(0.0).unwrap().apply(&b, &mut x), text);
        assert_says(clover.stored_inverse(0.0), text);
        assert_says(clover.log_det(0.0, Sites::All), text);
        assert_says(dirac.apply(Operator::HopInverse, &b, &mut x), text);
        assert_says(dirac.solve(&b, &mut x, &SolveOptions::default()), text);
        assert_in_step(&lattice);
    });
}

#[test]
fn a_wrong_length_on_one_rank() {
    on_ranks(3, || {
        let lattice = slabs();
        let missing = usize::from(world().rank() == 2);
        let short = |needed: usize| format!("holds {} values, where {needed} are", needed - 1);

        let mut values = vec![Complex::<f64>::ONE; 16 * 12 - missing];
        let mut psi = SpinorField::<f64>::zeros(&lattice, Sites::All).unwrap();
        assert_fails_on(2, psi.overwrite(&values), &short(16 * 12));
        assert_fails_on(2, psi.export(&mut values), &short(16 * 12));

        let mut links = vec![Complex::<f64>::ONE; 16 * 36 - missing];
        assert_fails_on(2, GaugeField::<f64>::import(&lattice, &links), &short(16 * 36));
        assert_fails_on(2, rough::<f64>(&lattice).export(&mut links), &short(16 * 36));

        let packed = vec![1.0; 16 * 72 - missing];
        assert_fails_on(2, CloverField::<f64>::import(&lattice, 0.1, &packed), &short(16 * 72));
        assert_in_step(&lattice);
    });
}

#[test]
fn links_that_are_transposed_or_end_on_the_last_rank() {
    on_ranks(2, || {
        let pair = Pair::new([4; 4], grid([1, 1, 1, 2]), Convention::default());
        let mut links = Links::thermal(pair.whole.extents()).values;
        links.rchunks_mut(36).take(64).for_each(|site| site[27..].fill(Complex::ZERO));
        let mut own = pair.cut(&links, Sites::All, 36);
        assert!(GaugeField::<f64>::import(&pair.part, &own).unwrap().has_open_boundary());

        for link in own.chunks_mut(9) {
            [(1, 3), (2, 6), (5, 7)].into_iter().for_each(|(a, b)| link.swap(a, b));
        }
        assert_says(GaugeField::<f64>::import(&pair.part, &own), "column, row");
        assert_in_step(&pair.part);
    });
}

#[test]
fn a_gpu_by_rank_opens_on_all_ranks_or_on_none() {
    on_ranks(2, || match twisted_clover::Device::gpu_count() {
        Ok(1..) => assert!(world().open_gpu().unwrap().is_gpu()),
        _ => assert!(world().open_gpu().is_err()),
    });
}
