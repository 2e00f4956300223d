//! Seeded operands that favour ties, cancellation, subnormals and overflow.

/// Biased exponents of 1.0 and of infinity.
const UNIT: i64 = 1023;
const TOP: i64 = 2047;

pub(crate) const EDGES: [f64; 10] = [
    0.0,
    f64::from_bits(1),
    f64::MIN_POSITIVE.next_down(),
    f64::MIN_POSITIVE,
    1.0_f64.next_down(),
    1.0,
    1.0_f64.next_up(),
    f64::MAX,
    f64::INFINITY,
    f64::NAN,
];

fn exponent_of(value: f64) -> i64 {
    (value.to_bits() >> 52) as i64 & TOP
}

/// Draws from the SplitMix64 generator.
pub(crate) struct Cases(u64);

impl Cases {
    pub(crate) fn million<T>(draw: fn(&mut Self) -> T) -> impl Iterator<Item = T> {
        let mut cases = Self(1);
        (0..1_000_000).map(move |_| draw(&mut cases))
    }

    fn bits(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.bits() % limit
    }

    fn near(&mut self, centre: i64, radius: i64) -> i64 {
        centre - radius + self.below(2 * radius as u64 + 1) as i64
    }

    /// Long runs of zeros make exact results and ties, and long runs of ones make carries.
    fn pattern(&mut self, width: u64) -> u64 {
        let pattern = match self.below(6) {
            0 => self.bits() << self.below(width),
            1 => self.bits() | ((1 << self.below(width)) - 1),
            2 => 1 << self.below(width) | 1 << self.below(width),
            3 => (u64::MAX << self.below(width)) ^ (u64::MAX << self.below(width + 1)),
            4 => self.bits() >> (63 - self.below(width)),
            _ => self.bits(),
        };
        pattern & ((1 << width) - 1)
    }

    fn with_exponent(&mut self, exponent: i64) -> f64 {
        let exponent = exponent.clamp(0, TOP - 1) as u64;
        f64::from_bits(self.below(2) << 63 | exponent << 52 | self.pattern(52))
    }

    fn with_exponent_near(&mut self, centre: i64, radius: i64) -> f64 {
        let exponent = self.near(centre, radius);
        self.with_exponent(exponent)
    }

    /// `value`, or one of its closest neighbours.
    fn nudged(&mut self, value: f64) -> f64 {
        f64::from_bits(value.to_bits().wrapping_add_signed(self.near(0, 2)))
    }

    fn exponent(&mut self) -> i64 {
        match self.below(4) {
            0 => self.near(-20, 35),
            1 => self.near(TOP - 1, 2),
            2 => self.near(UNIT, 60),
            _ => self.near(UNIT, UNIT),
        }
    }

    pub(crate) fn value(&mut self) -> f64 {
        match self.below(32) {
            0 => EDGES[self.below(EDGES.len() as u64) as usize].copysign(self.with_exponent(UNIT)),
            1 => f64::from_bits(self.bits()),
            _ => {
                let exponent = self.exponent();
                self.with_exponent(exponent)
            }
        }
    }

    /// A term that cancels `value`, overlaps it, or lies near its last bit.
    fn term_for(&mut self, value: f64) -> f64 {
        match self.below(6) {
            0 => self.nudged(value),
            1 => self.nudged(-value),
            2 => self.with_exponent_near(exponent_of(value), 2),
            3 => self.with_exponent_near(exponent_of(value) - 53, 2),
            4 => self.with_exponent_near(exponent_of(value), 130),
            _ => self.value(),
        }
    }

    pub(crate) fn terms(&mut self) -> [f64; 2] {
        let a = self.value();
        let b = self.term_for(a);
        if self.below(2) == 0 { [a, b] } else { [b, a] }
    }

    pub(crate) fn factors(&mut self) -> [f64; 2] {
        let (a, product_exponent) = (self.value(), self.exponent());
        match self.below(4) {
            0 => [a, self.value()],
            _ => [a, self.with_exponent(product_exponent - exponent_of(a) + UNIT)],
        }
    }

    /// Half of these have a quotient that is exact or nearly so.
    pub(crate) fn fraction(&mut self) -> [f64; 2] {
        let (b, quotient_exponent) = (self.value(), self.exponent());
        match self.below(4) {
            0 => [self.value(), b],
            1 => [self.with_exponent(quotient_exponent + exponent_of(b) - UNIT), b],
            _ => {
                let product = b * self.value();
                [self.nudged(product), b]
            }
        }
    }

    pub(crate) fn factors_and_term(&mut self) -> [f64; 3] {
        let [a, b] = self.factors();
        [a, b, self.term_for(a * b)]
    }

    /// Most of these have a root close to a number, or to the midpoint of two.
    pub(crate) fn radicand(&mut self) -> [f64; 1] {
        let root = self.with_exponent_near(UNIT, 540);
        [match self.below(4) {
            0 => self.nudged(root * root),
            1 => self.nudged(root * root.next_up()),
            2 => self.value().abs(),
            _ => self.value(),
        }]
    }

    /// A value near the subnormals or the largest values of `f32`, or between them.
    pub(crate) fn narrowable(&mut self) -> f64 {
        match self.below(4) {
            0 => self.with_exponent_near(UNIT - 138, 15),
            1 => self.with_exponent_near(UNIT + 127, 1),
            2 => self.with_exponent_near(UNIT, 127),
            _ => self.value(),
        }
    }

    pub(crate) fn word(&mut self) -> u32 {
        self.pattern(32) as u32
    }
}
