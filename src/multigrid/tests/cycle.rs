//! The cycle, on more levels than a small lattice would get.

use twisted_clover_kernels::variant::Storage;

use super::fixture::Fine;
use crate::{
    base::error::Result,
    field::{
        tiled::Field,
        view::{View, ViewMut},
    },
    lattice::handle::Lattice,
    multigrid::{
        cycle::{CoarseSolver, Coarsening, CycleKind},
        level::Level,
    },
};

/// The part of the residual of noise that is left after three steps `x += z(r)`.
fn residual_left(
    lattice: &Lattice,
    level: &mut dyn Level,
    mut approximate: impl FnMut(&mut dyn Level, View<'_>, &mut ViewMut<'_>) -> Result<()>,
) -> Result<f64> {
    let space = level.space(lattice);
    let mut r = Field::zeros(space)?;
    let mut z = Field::zeros(space)?;
    let mut widened = Field::zeros(space.stored_as(Storage::F32))?;
    let mut image = Field::zeros(space.stored_as(Storage::F32))?;
    level.set_noise(1, &mut r.view_mut())?;
    let first = r.view().norms_squared(1.0)?[0];
    for _ in 0..3 {
        approximate(level, r.view(), &mut z.view_mut())?;
        widened.view_mut().set(z.view())?;
        level.apply(widened.view(), &mut image.view_mut())?;
        r.view_mut().axpby(-1.0, image.view(), 1.0)?;
    }
    Ok((r.view().norms_squared(1.0)?[0] / first).sqrt())
}

fn assert_beats_its_smoother(above: &mut dyn Level, below: &mut Coarsening) -> Result<()> {
    let lattice = below.lattice.clone();
    let cycled =
        residual_left(&lattice, above, |above, r, z| below.cycle(above, CycleKind::Solve, r, z))?;
    let smoothed = residual_left(&lattice, above, |above, r, z| {
        z.set_zero()?;
        below.smoother.in_solves.iter().try_for_each(|&omega| above.relax(omega, r, z))
    })?;
    let grid = below.operator.grid;
    assert!(cycled < 1e-3 && cycled < smoothed / 20.0, "{cycled:e} and {smoothed:e} over {grid:?}");
    Ok(())
}

fn set_up(above: &mut dyn Level, below: &mut Coarsening, a: f64) -> Result<()> {
    below.build(above, a, &mut |_, above, range, vectors| {
        above.set_noise(range.start as u64, vectors)
    })?;
    for _ in 0..2 {
        below.fit_smoother(above)?;
        below.inverse_iteration(above, a)?;
    }
    below.fit_smoother(above)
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
    while let CoarseSolver::KCycle(below) = &mut own.solver {
        assert_beats_its_smoother(&mut own.operator, below)?;
        own = below;
    }
    Ok(())
}

#[test]
fn a_set_up_without_rho_serves_one_that_counts_half_on_the_coarse_levels() -> Result<()> {
    let a = 0.001;
    let mut fine = Fine::new([4, 4, 4, 8], 0.35, 0.142, a);
    let mut below = fine.coarsening(&[[2; 4]]);
    let lattice = below.lattice.clone();
    let mut level = fine.level(&below);
    set_up(&mut level, &mut below, a)?;
    let mut left_at = |level: &mut dyn Level, twist| {
        below.set_twist(twist)?;
        residual_left(&lattice, level, |above, r, z| below.cycle(above, CycleKind::Solve, r, z))
    };
    let without_rho = left_at(&mut level, a)?;

    level.operator.in_f32.extra_twist = 0.1;
    level.operator.in_fixed16.extra_twist = 0.1;
    let twist = level.operator.coarse_twist();
    let [followed, ignored] = [left_at(&mut level, twist)?, left_at(&mut level, a)?];
    assert!(followed < 2.0 * without_rho, "{followed:e} with rho, {without_rho:e} without");
    assert!(
        followed < ignored / 2.0,
        "{followed:e}, and {ignored:e} if the coarse level ignores it"
    );
    Ok(())
}
