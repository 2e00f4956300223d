//! The cycle, on more levels than a small lattice would get.

use super::fixture::Fine;
use crate::{
    base::error::Result,
    field::{tiled::Field, view::ViewMut},
    lattice::handle::Lattice,
    multigrid::{
        cycle::{CoarseSolver, Coarsening},
        fine::FineOperator,
        level::Level,
        smoother::subtract_image,
    },
};

/// The part of the residual of noise that is left after three steps `x += z(r)`.
fn residual_left(
    lattice: &Lattice,
    level: &mut dyn Level,
    mut approximate: impl FnMut(&mut dyn Level, &mut ViewMut<'_>, &mut ViewMut<'_>) -> Result<()>,
) -> Result<f64> {
    let zeros = || Field::zeros(level.space(lattice));
    let [mut r, mut copy, mut z] = [zeros()?, zeros()?, zeros()?];
    level.set_noise(1, &mut r.view_mut())?;
    let first = level.real_overlaps(r.view(), 0)?[0];
    for _ in 0..3 {
        copy.view_mut().set(r.view())?;
        approximate(level, &mut copy.view_mut(), &mut z.view_mut())?;
        subtract_image(level, z.view(), &mut r.view_mut())?;
    }
    Ok((level.real_overlaps(r.view(), 0)?[0] / first).sqrt())
}

fn assert_beats_its_smoother(above: &mut dyn Level, below: &mut Coarsening) -> Result<()> {
    let lattice = below.lattice.clone();
    let cycled = residual_left(&lattice, above, |above, r, z| below.cycle(above, r, z))?;
    let smoothed = residual_left(&lattice, above, |above, r, z| {
        z.set_zero()?;
        let mut direction = Field::zeros(z.space())?;
        let last = below.smoother.smooth(above, r, z.view(), &mut direction.view_mut())?;
        above.step(last, Some(direction.view()), r.view(), z)
    })?;
    let grid = below.coarse.operator.grid;
    assert!(cycled < 1e-3 && cycled < smoothed / 20.0, "{cycled:e} and {smoothed:e} over {grid:?}");
    Ok(())
}

fn set_up(above: &mut dyn Level, below: &mut Coarsening, a: f64) -> Result<()> {
    below.build_from_noise(above, a)?;
    below.fit_smoother(above)?;
    (0..3).try_for_each(|_| below.inverse_iteration(above, a))?;
    below.complete(above, a, |it| it.in_set_up).map(drop)
}

/// The quarks are nearly massless, so that a smoother alone gains little.
#[test]
fn each_of_four_levels_gains_from_those_below() -> Result<()> {
    let a = 0.001;
    let mut fine = Fine::new([4, 4, 4, 16], 0.35, 0.142, a);
    let mut first = fine.coarsening(&[[2, 2, 2, 8], [2, 2, 2, 4], [2; 4]]);
    let mut level = fine.level(&first);
    set_up(&mut level, &mut first, a)?;

    assert_beats_its_smoother(&mut level, &mut first)?;
    let mut own = &mut first;
    while let CoarseSolver::Cycle(below) = &mut own.coarse.solver {
        assert_beats_its_smoother(&mut own.coarse.operator, below)?;
        own = below;
    }
    Ok(())
}

#[test]
fn a_set_up_without_rho_serves_one_that_counts_half_on_the_coarse_levels() -> Result<()> {
    let a = 0.001;
    let mut fine = Fine::new([4, 4, 4, 8], 0.35, 0.142, a);
    // A cycle here leaves less than rough terms can resolve.
    fine.is_precise = true;
    let mut below = fine.coarsening(&[[2; 4]]);
    let lattice = below.lattice.clone();
    set_up(&mut fine.level(&below), &mut below, a)?;
    let mut left_at = |extra_twist, follows: bool| {
        fine.extra_twist = extra_twist;
        let mut level = fine.level(&below);
        let twist = if follows { FineOperator(level.operator.even).coarse_twist() } else { a };
        below.coarse.set_twist(twist)?;
        residual_left(&lattice, &mut level, |above, r, z| below.cycle(above, r, z))
    };
    let without_rho = left_at(0.0, true)?;
    let [followed, ignored] = [left_at(0.1, true)?, left_at(0.1, false)?];
    assert!(followed < 2.0 * without_rho, "{followed:e} with rho, {without_rho:e} without");
    assert!(
        followed < ignored / 2.0,
        "{followed:e}, and {ignored:e} if the coarse level ignores it"
    );
    Ok(())
}
