//! The kernels in binary16, against the operator in `f32`, which other tests hold to the oracle.

use twisted_clover_kernels::variant::Storage;
use twisted_clover_oracle::inner_product;

use super::{
    fixture::{Fine, TWISTS},
    host::{FLOAT16, Values, assert_close},
};
use crate::{
    base::{convention::boundary::Boundary, error::Result, sites::Sites},
    field::{spinor::SpinorField, tiled::Field},
    multigrid::{
        fine::FineLevel,
        level::{Level, Step},
    },
};

/// Two hops, each of which rounds some ten times.
const PRECISE: f64 = 4.0 * FLOAT16;
/// Two hops on links whose entries are off by up to 1 / 256.
const ROUGH: f64 = 4.0 / 256.0;

fn noise(fine: &Fine, sources: usize, seed: u64) -> Result<SpinorField<f32>> {
    let mut field = SpinorField::random(&fine.lattice, Sites::Even.batch(sources), seed)?;
    field.scale(field.norm_squared()?.sqrt().recip())?;
    Ok(field)
}

fn narrowed(level: &FineLevel<'_>, field: &SpinorField<f32>) -> Result<Field> {
    let mut narrow = Field::zeros(field.view().space().stored_as(Storage::Half2))?;
    level.narrow(field.view(), &mut narrow.view_mut())?;
    Ok(narrow)
}

/// A step with a result in binary16, and then one that is widened, against the same in `f32`.
fn check_steps(fine: &mut Fine, sources: usize, tolerance: f64) -> Result<()> {
    let [input, x] = [noise(fine, sources, 1)?, noise(fine, sources, 2)?];
    let what = (fine.is_precise, fine.terms.a, fine.terms.boundary, sources);
    let below = fine.coarsening(&[[2; 4]]);
    let mut level = fine.level(&below);
    let (operator, widening) = (level.operator, level.gain().recip());
    let step = Step { hops: 3.0, x: -0.3, old: 0.2, ..Step::K };

    let mut expected = input.try_clone()?;
    let mut between = Field::zeros(input.view().space().opposite())?;
    for _ in 0..2 {
        let old = expected.try_clone()?;
        operator.even.symmetric(old.view(), &mut between.view_mut(), &mut expected.view_mut())?;
        expected.view_mut().axpby(step.hops + step.old, old.view(), -step.hops)?;
        expected.axpy(step.x, &x)?;
    }

    let (mut direction, narrow_x) = (narrowed(&level, &input)?, narrowed(&level, &x)?);
    level.step(step, None, narrow_x.view(), &mut direction.view_mut())?;
    let mut found = input.zeros_like()?;
    let sum = level.first_hop(step, direction.view(), narrow_x.view())?;
    operator.set_widened(sum, direction.view(), widening, &mut found.view_mut())?;
    assert_close(&found.to_vec()?, &expected.to_vec()?, tolerance, what);
    Ok(())
}

/// The batches take the kernels for one source, for pairs, and for pairs with one left over.
#[test]
fn a_step_is_the_schur_operator_in_each_form_for_either_twist_and_any_batch() -> Result<()> {
    for (is_precise, tolerance) in [(false, ROUGH), (true, PRECISE)] {
        for (a, sources) in TWISTS.into_iter().cycle().zip([1, 2, 9]) {
            let mut fine =
                Fine::new([4, 6, 4, 8], 0.35, 0.131, if is_precise { a } else { a / 20.0 });
            (fine.is_precise, fine.extra_twist) = (is_precise, 0.01);
            check_steps(&mut fine, sources, tolerance)?;
            fine.terms.boundary = Boundary::ANTIPERIODIC;
            check_steps(&mut fine, sources, tolerance)?;
        }
    }
    Ok(())
}

#[test]
fn overlaps_are_the_real_parts_of_inner_products() -> Result<()> {
    let mut fine = Fine::new([4, 6, 4, 8], 0.35, 0.131, 0.0);
    let vectors = noise(&fine, 3, 1)?;
    let below = fine.coarsening(&[[2; 4]]);
    let level = fine.level(&below);
    let found = level.real_overlaps(narrowed(&level, &vectors)?.view(), 2)?;
    let found: Values = found.iter().map(|sum| (sum / level.gain().powi(2)).into()).collect();
    let values = vectors.to_vec()?;
    let each: Vec<_> = values.chunks(values.len() / 3).collect();
    let expected: Values = each.iter().map(|v| inner_product(v, each[2]).re.into()).collect();
    assert_close(&found, &expected, FLOAT16, "overlaps");
    Ok(())
}
