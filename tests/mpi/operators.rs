//! Fields, operators and sums on a split lattice against those on one rank.

use twisted_clover::{
    Boundary, CloverField, Complex, Convention, Dirac, Fixed16, GaugeField, Operator, Sites,
    SpinorField,
    mpi::{RankGrid, Transport},
};
use twisted_clover_testkit::{
    dynamics::PHASES,
    fields::{Tested, packed_clover, random, rough},
    setup::Action,
};

use crate::{
    launch::{on_ranks, world},
    pair::{PARAMETERS, Pair, dirac, direct_transport, grid},
};

/// No rank has a site that is not on an edge, and the last tile is not full.
const THIN: [usize; 4] = [2, 2, 2, 2];
/// Unless x or y is split, some tiles touch no edge.
const THICK: [usize; 4] = [4, 6, 6, 4];

#[test]
fn two_ranks_in_each_direction() {
    on_ranks(2, || {
        for ranks in [[2, 1, 1, 1], [1, 2, 1, 1], [1, 1, 2, 1], [1, 1, 1, 2]] {
            check_everything([4, 2, 6, 4], grid(ranks));
        }
    });
}

/// Only from three ranks on does the forward neighbour differ from the backward one.
#[test]
fn three_ranks_in_each_direction() {
    on_ranks(3, || {
        for ranks in [[3, 1, 1, 1], [1, 3, 1, 1], [1, 1, 3, 1], [1, 1, 1, 3]] {
            check_everything(THIN, grid(ranks));
        }
    });
}

#[test]
fn four_ranks_in_two_directions() {
    on_ranks(4, || {
        check_everything(THICK, grid([1, 1, 2, 2]));
        check_everything([6, 2, 4, 2], grid([2, 2, 1, 1]));
    });
}

#[test]
fn eight_ranks_in_three_directions() {
    on_ranks(8, || {
        check_everything(THIN, grid([2, 1, 2, 2]).with_halo_with_self([true; 4]));
        let pair = Pair::new([2, 4, 2, 2], grid([1, 2, 1, 4]), Convention::default());
        check_precision::<f64>(&pair);
    });
}

#[test]
fn a_callers_own_map_of_ranks() {
    on_ranks(4, || {
        let t = [2, 0, 3, 1][world().rank()];
        let grid = grid([1, 1, 1, 4]).with_coordinates([0, 0, 0, t]);
        assert_eq!(Pair::new(THIN, grid, Convention::default()).part.origin(), [0, 0, 0, 2 * t]);
        check_everything(THIN, grid);
    });
}

#[test]
fn one_rank_exchanging_with_itself() {
    on_ranks(1, || {
        check_everything(THIN, grid([1; 4]));
        for transport in [Transport::Host, direct_transport()] {
            let alone = grid([1; 4]).with_transport(transport);
            check_everything(THICK, alone.with_halo_with_self([false, false, true, true]));
            check_everything([2, 4, 2, 6], alone.with_halo_with_self([true; 4]));
        }
    });
}

#[test]
fn links_that_carry_the_boundary() {
    on_ranks(4, || {
        for ranks in [[2, 1, 1, 2], [1, 2, 2, 1], [1, 1, 1, 4]] {
            for (boundary, is_declared) in [(PHASES, true), (Boundary::ANTIPERIODIC, false)] {
                let mut convention = Convention::default().with_boundary(boundary);
                convention.links_carry_boundary = true;
                let carrying = Pair::new(THIN, grid(ranks), convention.clone());
                let [own, links] = carrying.each(|it| rough::<f64>(it).to_vec().unwrap());
                let expected = carrying.cut(&links, Sites::All, 36);
                carrying.assert_close(&own, &expected, f64::TOLERANCE, "the exported links");

                convention.links_carry_boundary = is_declared;
                let pair = Pair::new(THIN, grid(ranks), convention);
                let imported = GaugeField::<f64>::import(&pair.part, &own).unwrap();
                assert_eq!(imported.had_boundary_sign(), !is_declared);
                assert_eq!(imported.reals_per_link(), 12);
                let mut both = [Dirac::new(&imported, PARAMETERS).unwrap(), dirac(&pair.whole)];
                check_operator(&pair, &mut both, Action::DIRAC, 1);
            }
        }
    });
}

#[test]
fn the_conventions_of_host_codes() {
    on_ranks(4, || {
        for convention in [Convention::quda(), Convention::chroma(), Convention::tmlqcd()] {
            let pair = Pair::new([2, 4, 2, 6], grid([2, 1, 1, 2]), convention);
            let overlaps = pair.each(|lattice| {
                let links = rough::<f64>(lattice).to_vec().unwrap();
                let imported = GaugeField::<f64>::import(lattice, &links).unwrap();
                let psi = SpinorField::random(lattice, Sites::All, 2).unwrap();
                let input = SpinorField::import(lattice, Sites::All, &psi.to_vec().unwrap());
                let mut image = SpinorField::zeros(lattice, Sites::All).unwrap();
                let mut dirac = Dirac::new(&imported, PARAMETERS).unwrap();
                dirac.apply(Operator::Dirac, &input.unwrap(), &mut image).unwrap();
                psi.inner_product(&image).unwrap().re
            });
            pair.assert_sums_match(overlaps, f64::TOLERANCE, "the overlap");
        }
    });
}

/// Their kernels are not fused with the hop, and all ranks must choose alike.
#[test]
fn links_and_clover_blocks_that_are_unusual_on_one_rank() {
    on_ranks(2, || {
        let pair = Pair::new(THIN, grid([1, 1, 1, 2]), Convention::default());
        let mut links = rough::<f64>(&pair.whole).to_vec().unwrap();
        *links.last_mut().unwrap() += 0.1;
        let mut packed = packed_clover(&dirac::<f64>(&pair.whole).clover());
        let last_block = packed.len() - 36;
        packed[last_block] = -2.0;

        let mut both = [
            (&pair.part, pair.cut(&links, Sites::All, 36), pair.cut(&packed, Sites::All, 72)),
            (&pair.whole, links, packed),
        ]
        .map(|(lattice, links, packed)| {
            let gauge = GaugeField::<f64>::import(lattice, &links).unwrap();
            assert_eq!(gauge.reals_per_link(), 18);
            let clover = CloverField::import(lattice, PARAMETERS.kappa, &packed).unwrap();
            Dirac::with_clover(&gauge, &clover, PARAMETERS.mu).unwrap()
        });
        check_operators(&pair, &mut both, 1);
    });
}

/// A rank with a second handle to the term needs new memory, and allocating is collective.
#[test]
fn rebuilding_a_clover_term_that_only_one_rank_shares() {
    on_ranks(2, || {
        let pair = Pair::new(THIN, grid([1, 1, 1, 2]), Convention::default());
        let new_links = pair.each(|lattice| GaugeField::<f64>::random(lattice, 5, 0.35).unwrap());
        let old = packed_clover(&dirac::<f64>(&pair.part).clover());
        let own_rank = world().rank();
        let handle_on = |rank, dirac: &Dirac<f64>| (own_rank == rank).then(|| dirac.clover());

        // The other rank's field outlives its operator, and is then the only handle.
        let (mut clovers, first) = {
            let both = pair.each(dirac::<f64>);
            (both.each_ref().map(Dirac::clover), handle_on(0, &both[0]))
        };
        clovers.iter_mut().zip(&new_links).for_each(|(it, links)| it.rebuild(links).unwrap());
        check_clover(&pair, clovers);

        let mut both = pair.each(dirac::<f64>);
        let second = handle_on(1, &both[0]);
        both.iter_mut().zip(&new_links).for_each(|(it, links)| it.set_gauge(links).unwrap());
        check_operators(&pair, &mut both, 1);

        // Each rank exports the one handle that it kept.
        assert!(packed_clover(&first.or(second).unwrap()) == old, "a shared term has changed");
    });
}

fn check_everything(local: [usize; 4], grid: RankGrid) {
    let pair = Pair::new(local, grid, Convention::default());
    check_precision::<f64>(&pair);
    check_precision::<f32>(&pair);
    check_precision::<Fixed16>(&pair);
}

fn check_precision<P: Tested>(pair: &Pair) {
    let compressed = pair.each(rough::<P>);
    let full = compressed.each_ref().map(|gauge| gauge.uncompressed().unwrap());
    for (gauges, reals, sources) in [(compressed, 12, 3), (full, 18, 1)] {
        assert_eq!(gauges[0].reals_per_link(), reals);
        let plaquettes = gauges.each_ref().map(|gauge| gauge.plaquette().unwrap());
        pair.assert_sums_match(plaquettes, P::TOLERANCE, "the plaquette");

        let mut both = gauges.each_ref().map(|gauge| Dirac::new(gauge, PARAMETERS).unwrap());
        check_clover(pair, both.each_ref().map(Dirac::clover));
        // Signs alone have kernels of their own.
        for operator in [Operator::HopInverse, Operator::Dirac] {
            check_operator(pair, &mut both, Action::new(operator, Sites::All), 1);
        }
        both.iter_mut().for_each(|dirac| dirac.set_boundary(PHASES).unwrap());
        check_operators(pair, &mut both, sources);
    }
    check_sums::<P>(pair);
}

fn check_clover<P: Tested>(pair: &Pair, clovers: [CloverField<P>; 2]) {
    let [own, all] = clovers.each_ref().map(packed_clover);
    let expected = pair.cut(&all, Sites::All, 72);
    let [own, expected] = [&own, &expected].map(|it| bytemuck::cast_slice::<_, Complex<f64>>(it));
    pair.assert_close(own, expected, P::TOLERANCE, "the clover term");

    // A large twist keeps the terms of the sum from cancelling.
    let log_dets = clovers.each_ref().map(|clover| clover.log_det(4.0, Sites::Odd).unwrap());
    pair.assert_sums_match(log_dets, P::TOLERANCE, "the log-determinant");

    let images = clovers.map(|clover| {
        let mut psi = SpinorField::random(clover.lattice(), Sites::All, 2).unwrap();
        clover.twist_inverse(PARAMETERS.mu).unwrap().apply_in_place(&mut psi).map(|()| psi).unwrap()
    });
    pair.assert_fields_match(&images, P::TOLERANCE, "the inverse twist");
}

fn check_sums<P: Tested>(pair: &Pair) {
    let [part, whole] = pair.each(|lattice| {
        let random = |seed| SpinorField::<P>::random(lattice, Sites::Odd.batch(2), seed).unwrap();
        let (psi, mut chi) = (random(2), random(5));
        chi.axpy(Complex::new(1.0, 2.0), &psi).unwrap();
        let products = psi.inner_products(&chi).unwrap();
        [&psi.norms_squared().unwrap(), bytemuck::cast_slice(&products)].concat()
    });
    for sums in part.into_iter().zip(whole) {
        pair.assert_sums_match(sums.into(), f64::TOLERANCE, "a norm or an inner product");
    }
}

fn check_operators<P: Tested>(pair: &Pair, both: &mut [Dirac<P>; 2], sources: usize) {
    for (operator, from) in [
        (Operator::Hop, Sites::All),
        (Operator::HopInverse, Sites::Odd),
        (Operator::Dirac, Sites::All),
        (Operator::Gamma5Dirac, Sites::All),
        (Operator::Schur { rho: 0.43 }, Sites::Odd),
        (Operator::SymmetricSchur { rho: 0.43 }, Sites::Even),
    ] {
        check_operator(pair, both, Action::new(operator, from), sources);
    }
}

/// The operator and its adjoint. Halos are rounded to 16 bits once more, after the projection.
pub(crate) fn check_operator<P: Tested>(
    pair: &Pair,
    both: &mut [Dirac<P>; 2],
    action: Action,
    sources: usize,
) {
    for action in [action, action.adjoint()] {
        let images = both.each_mut().map(|dirac| {
            let input = random(dirac.lattice(), action.from.batch(sources), 2);
            let mut output = random(dirac.lattice(), action.to().batch(sources), 99);
            action.apply(dirac, &input, &mut output).map(|()| output).unwrap()
        });
        pair.assert_fields_match(&images, P::TOLERANCE, (action, sources));
    }
}
