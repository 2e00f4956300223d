//! The update of one link among fixed neighbours, whose weight is `exp(β/3 Re tr(link staples))`.
//!
//! The update is made in three SU(2) subgroups in turn (Cabibbo and Marinari, Phys. Lett. B 119,
//! 387).

use crate::{
    Arithmetic, Complex, Number, Real,
    color::ColorMatrix,
    complex::scale,
    elementary::{ln, phase},
    philox::Stream,
    su2::{Su2, Subgroup},
};

/// How a link moves within one subgroup.
pub trait SubgroupMove {
    /// The g that multiplies the link, if `Re tr(g link staples) = k Re tr(g v) + constant`.
    fn choose(&mut self, k: f64, v: &Su2) -> Su2;
}

/// A fresh draw from the link's distribution.
pub struct Heatbath {
    /// The coupling.
    pub beta: f64,
    /// This link's random numbers.
    pub stream: Stream,
}

impl SubgroupMove for Heatbath {
    #[inline(always)]
    fn choose(&mut self, k: f64, v: &Su2) -> Su2 {
        let alpha = 2.0 / 3.0 * self.beta * k;
        draw_su2(alpha, &mut self.stream).product(&v.adjoint())
    }
}

/// The reflection about the least action, which keeps the action.
pub struct Overrelaxation;

impl SubgroupMove for Overrelaxation {
    #[inline(always)]
    fn choose(&mut self, _k: f64, v: &Su2) -> Su2 {
        v.product(v).adjoint()
    }
}

/// The link after a move in each subgroup, reunitarised.
#[inline(always)]
pub fn update_link(
    link: &ColorMatrix<f64>,
    staples: &ColorMatrix<f64>,
    mut moves: impl SubgroupMove,
) -> ColorMatrix<f64> {
    let mut link = *link;
    let mut loops = link.product(staples);
    move_in_subgroup::<0, 1>(&mut link, &mut loops, &mut moves);
    move_in_subgroup::<1, 2>(&mut link, &mut loops, &mut moves);
    move_in_subgroup::<0, 2>(&mut link, &mut loops, &mut moves);
    link.reunitarised()
}

#[inline(always)]
fn move_in_subgroup<const I: usize, const J: usize>(
    link: &mut ColorMatrix<f64>,
    loops: &mut ColorMatrix<f64>,
    moves: &mut impl SubgroupMove,
) {
    let (k, v) = Subgroup::<I, J>::project(loops);
    let g = moves.choose(k, &v);
    *link = Subgroup::<I, J>::multiply(&g, link);
    *loops = Subgroup::<I, J>::multiply(&g, loops);
}

/// An element `h = h0 + i h·σ` of SU(2), with the weight `exp(alpha h0)` in the Haar measure.
#[inline(always)]
pub fn draw_su2(alpha: f64, stream: &mut Stream) -> Su2 {
    let delta = draw_delta(alpha, stream);
    let radius = Real::sqrt(delta * (2.0 - delta));

    let [height, turns] = stream.uniform_pair();
    let cos_theta = Arithmetic::mul_add(2.0, height, -1.0);
    let sin_theta = Real::sqrt(Arithmetic::mul_add(-cos_theta, cos_theta, 1.0));
    Su2 {
        u: Complex::new(1.0 - delta, radius * cos_theta),
        v: scale(radius * sin_theta, phase(turns)),
    }
}

/// Where the two kinds of proposal are kept equally often, two times in five. Elsewhere the one that
/// is used does better.
const KENNEDY_PENDLETON_FROM: f64 = 0.73;

/// `δ = 1 - h0`, with the density `√(δ (2 - δ)) exp(-alpha δ)` between 0 and 2.
///
/// The comparisons are those that reject, so that a NaN ends the loop.
#[inline(always)]
fn draw_delta(alpha: f64, stream: &mut Stream) -> f64 {
    loop {
        let [r1, r2] = stream.uniform_pair();
        let [r3, r4] = stream.uniform_pair();
        let exponential = -ln(r1);
        let (delta, is_rejected) = if alpha < KENNEDY_PENDLETON_FROM {
            // A flat proposal, and a test for each factor. Unlike Creutz's, it holds at alpha = 0.
            let delta = 2.0 * r2;
            (delta, (alpha * delta > exponential) | (r4 * r4 > delta * (2.0 - delta)))
        } else {
            // Kennedy and Pendleton (Phys. Lett. B 156, 393) propose with √δ exp(-alpha δ).
            let cosine = phase(r2).re;
            let delta =
                Arithmetic::mul_add(cosine * cosine, -ln(r3), exponential) * alpha.reciprocal();
            (delta, Arithmetic::mul_add(2.0 * r4, r4, delta) > 2.0)
        };
        if !is_rejected {
            return delta;
        }
    }
}
