//! The gauge action that a list of paths describes.
//!
//! A path goes from the end of a link back to its start. A step of d goes along the axis d, and one of `7 - d`
//! against it.

use std::ffi::c_int;

use twisted_clover::GaugeAction;

use crate::failure::{Failure, Outcome};

pub(crate) const PLAQUETTE_PATHS: usize = 6;
pub(crate) const ALL_PATHS: usize = 24;
pub(crate) const LONGEST_PATH: usize = 5;

/// The paths round the plaquettes of a link, and those round its rectangles.
fn loops_of(link: c_int) -> [Vec<Vec<c_int>>; 2] {
    let back = 7 - link;
    let sideways = || (0..8).filter(move |&step| step != link && step != back);
    let rectangles = |out| {
        let home = 7 - out;
        [[out, out, back, home, home], [link, out, back, back, home], [out, back, back, home, link]]
    };
    [
        sideways().map(|out| vec![out, back, 7 - out]).collect(),
        sideways().flat_map(rectangles).map(Vec::from).collect(),
    ]
}

/// The coefficient that all these loops have, which is 0 if none of them is listed.
fn common_coefficient(
    loops: &[Vec<c_int>],
    paths: &[&[c_int]],
    coefficients: &[f64],
) -> Option<f64> {
    let sum_for = |wanted: &Vec<c_int>| {
        let listed = paths.iter().zip(coefficients).filter(|(path, _)| *path == wanted);
        listed.map(|(_, coefficient)| coefficient).sum::<f64>()
    };
    let first = sum_for(loops.first()?);
    loops.iter().all(|it| sum_for(it) == first).then_some(first)
}

/// An action at beta = 1, and the factor that turns its force into that of the paths of x, y, z and t.
pub(crate) fn action_of(
    paths: &[Vec<&[c_int]>; 4],
    coefficients: &[f64],
) -> Outcome<(GaugeAction, f64)> {
    let of_direction = |link: c_int| {
        let (own, loops) = (&paths[link as usize], loops_of(link));
        let is_known = |path: &&[c_int]| loops.iter().flatten().any(|it| it == path);
        let [plaquette, rectangle] =
            loops.each_ref().map(|it| common_coefficient(it, own, coefficients));
        plaquette.zip(rectangle).filter(|_| own.iter().all(is_known))
    };
    let common =
        of_direction(0).filter(|&first| (1..4).all(|link| of_direction(link) == Some(first)));
    let (plaquette, rectangle) = common.ok_or_else(|| {
        let wanted = "one value for all plaquettes and one for all rectangles, with no other path";
        Failure::refused("loop_coeff", coefficients, wanted)
    })?;
    let sum = plaquette + 8.0 * rectangle;
    let c1 = if rectangle == 0.0 { 0.0 } else { rectangle / sum };
    Ok((GaugeAction::with_rectangles(1.0, c1), -3.0 * sum))
}
