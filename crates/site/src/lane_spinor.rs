//! A spinor in [`Half2`], with the two spins of a chirality in the lanes. A link then acts on both
//! spins at once, with each of its entries in both lanes.

use bytemuck::{Pod, Zeroable, must_cast};

use crate::{
    Arithmetic, Complex,
    color::ColorVector,
    complex::{quarter_turns, scale_add, zeros},
    half2::Half2,
    spinor::{GAMMA, HalfSpinor, Spinor},
};

/// The colours of each chirality.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(transparent)]
pub struct LaneSpinor(pub [ColorVector<Half2>; 2]);

/// The upper two spins of a projected spinor.
pub type LaneProjection = ColorVector<Half2>;

#[inline(always)]
fn swapped(z: Complex<Half2>) -> Complex<Half2> {
    Complex::new(z.re.swapped(), z.im.swapped())
}

#[inline(always)]
fn transposed([a, b]: [Complex<Half2>; 2]) -> [Complex<Half2>; 2] {
    let (re, im) = (Half2::transposed([a.re, b.re]), Half2::transposed([a.im, b.im]));
    [Complex::new(re[0], im[0]), Complex::new(re[1], im[1])]
}

impl LaneSpinor {
    /// Zeros.
    pub const ZERO: Self = Self([zeros(); 2]);

    /// The nearest that is finite, unless `spinor` has a NaN.
    #[inline(always)]
    pub fn new(spinor: &Spinor<f32>) -> Self {
        let mut narrow = Self::ZERO;
        for side in 0..2 {
            for color in 0..3 {
                let [a, b] = [spinor[6 * side + color], spinor[6 * side + 3 + color]];
                narrow.0[side][color] =
                    Complex::new(Half2::saturating([a.re, b.re]), Half2::saturating([a.im, b.im]));
            }
        }
        narrow
    }

    /// The same values, in the usual order.
    #[inline(always)]
    pub fn widened(&self) -> Spinor<f32> {
        let mut spinor = zeros();
        for side in 0..2 {
            for color in 0..3 {
                let (re, im) = (self.0[side][color].re.lanes(), self.0[side][color].im.lanes());
                for spin in 0..2 {
                    spinor[6 * side + 3 * spin + color] = Complex::new(re[spin], im[spin]);
                }
            }
        }
        spinor
    }

    /// The values of stored words.
    #[inline(always)]
    pub fn unpack(words: &[u32; 12]) -> Self {
        must_cast(Half2::unpack(words))
    }

    /// The words that store it.
    #[inline(always)]
    pub fn pack(&self) -> [u32; 12] {
        Half2::pack(&must_cast(*self))
    }

    /// `self + s x`.
    #[inline(always)]
    pub fn plus_scaled(mut self, s: Half2, x: &Self) -> Self {
        for side in 0..2 {
            for color in 0..3 {
                self.0[side][color] = scale_add(s, x.0[side][color], self.0[side][color]);
            }
        }
        self
    }

    /// The same spinor with the chiralities in the lanes, as the clover term takes it.
    #[inline(always)]
    pub fn by_chirality(&self) -> HalfSpinor<Half2> {
        let mut halves = zeros();
        for color in 0..3 {
            [halves[color], halves[3 + color]] = transposed([self.0[0][color], self.0[1][color]]);
        }
        halves
    }

    /// The reverse of [`Self::by_chirality`].
    #[inline(always)]
    pub fn from_chiralities(halves: &HalfSpinor<Half2>) -> Self {
        let mut spinor = Self::ZERO;
        for color in 0..3 {
            [spinor.0[0][color], spinor.0[1][color]] =
                transposed([halves[color], halves[3 + color]]);
        }
        spinor
    }
}

/// [`Projector`](crate::spinor::Projector) on lanes: `1 + γ_direction`, or `1 - γ_direction`.
#[derive(Clone, Copy, Debug)]
pub struct LaneProjector {
    /// Whether γ exchanges the two spins of a chirality.
    swaps: bool,
    /// Its entry in the first row as a power of i, with the projector's sign.
    power: usize,
    /// Whether its entry in the second row has the other sign.
    alternates: bool,
}

impl LaneProjector {
    /// The compiler must know both arguments.
    #[inline(always)]
    pub fn new(direction: usize, is_negative: bool) -> Self {
        let [(partner, power), (_, second_power)] = GAMMA[direction];
        let sign = if is_negative { 2 } else { 0 };
        Self { swaps: partner == 1, power: (power + sign) % 4, alternates: power != second_power }
    }

    #[inline(always)]
    fn signs(self) -> Half2 {
        match self.alternates {
            true => const { Half2::constant([1.0, -1.0]) },
            false => const { Half2::constant([1.0; 2]) },
        }
    }

    /// The upper two spins of the projected spinor.
    #[inline(always)]
    pub fn project(self, spinor: &LaneSpinor) -> LaneProjection {
        self.project_unless(false, spinor)
    }

    /// As [`Self::project`], unless the upper spins are a projection already.
    #[inline(always)]
    pub fn project_unless(
        self,
        is_projected: bool,
        LaneSpinor([upper, lower]): &LaneSpinor,
    ) -> LaneProjection {
        let signs = if is_projected { Half2::ZERO } else { self.signs() };
        let mut half = zeros();
        for color in 0..3 {
            let partners = if self.swaps { swapped(lower[color]) } else { lower[color] };
            half[color] = scale_add(signs, quarter_turns(self.power, partners), upper[color]);
        }
        half
    }

    /// Adds to `sum`, times `weight`, the projected spinor whose upper two spins are `half`.
    #[inline(always)]
    pub fn accumulate(self, weight: Half2, half: &LaneProjection, sum: &mut HopSum) {
        sum.order_lower_spins(self.swaps);
        let [upper, lower] = &mut sum.spinor.0;
        let signed = if self.alternates { weight * self.signs() } else { weight };
        for color in 0..3 {
            upper[color] = scale_add(weight, half[color], upper[color]);
            lower[color] =
                scale_add(signed, quarter_turns(4 - self.power, half[color]), lower[color]);
        }
    }
}

/// A sum of hops. Its lower spins stay exchanged for as long as the hops exchange them.
#[derive(Clone, Copy, Debug)]
pub struct HopSum {
    spinor: LaneSpinor,
    /// None while it is zero.
    is_swapped: Option<bool>,
}

impl HopSum {
    /// No hops.
    pub const ZERO: Self = Self { spinor: LaneSpinor::ZERO, is_swapped: None };

    #[inline(always)]
    fn order_lower_spins(&mut self, is_swapped: bool) {
        if self.is_swapped == Some(!is_swapped) {
            for z in &mut self.spinor.0[1] {
                *z = swapped(*z);
            }
        }
        self.is_swapped = Some(is_swapped);
    }

    /// The sum.
    #[inline(always)]
    pub fn total(mut self) -> LaneSpinor {
        self.order_lower_spins(false);
        self.spinor
    }
}
