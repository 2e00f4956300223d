//! The random numbers of Markov chains: Philox4x32-10, of Salmon, Moraes, Dror and Shaw (SC11).
//!
//! Each number is a function of the seed and of what it is drawn for, so it depends neither on the
//! device nor on how the lattice is split.

const MULTIPLIERS: [u64; 2] = [0xD251_1F53, 0xCD9E_8D57];
const KEY_INCREMENTS: [u32; 2] = [0x9E37_79B9, 0xBB67_AE85];
const ROUNDS: usize = 10;

/// The 128 random bits that `key` gives for `counter`.
#[inline(always)]
pub fn philox(mut counter: [u32; 4], mut key: [u32; 2]) -> [u32; 4] {
    for _ in 0..ROUNDS {
        let [a_low, a_high] = halves(MULTIPLIERS[0] * u64::from(counter[0]));
        let [b_low, b_high] = halves(MULTIPLIERS[1] * u64::from(counter[2]));
        counter = [b_high ^ counter[1] ^ key[0], b_low, a_high ^ counter[3] ^ key[1], a_low];
        key = [key[0].wrapping_add(KEY_INCREMENTS[0]), key[1].wrapping_add(KEY_INCREMENTS[1])];
    }
    counter
}

#[inline(always)]
fn halves(word: u64) -> [u32; 2] {
    [word as u32, (word >> 32) as u32]
}

/// What numbers are drawn for. Two purposes share none, even under one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u32)]
pub enum Purpose {
    /// The heatbath of links.
    LinkHeatbath,
    /// Gaussian momenta.
    Momenta,
    /// Gaussian spinors.
    Spinors,
    /// The noise of wall sources.
    Walls,
    /// The seeds of a trajectory's fields, and its accept step.
    Trajectory,
}

/// The random numbers of one link in one step of a chain.
#[derive(Clone, Debug)]
pub struct Stream {
    key: [u32; 2],
    /// The site, the step, the purpose with the direction, and the draws so far.
    counter: [u32; 4],
}

impl Stream {
    /// For the link that leaves `site`, counted lexicographically over the whole lattice.
    #[inline(always)]
    pub fn new(seed: u64, purpose: Purpose, step: u32, site: u32, direction: u32) -> Self {
        Self { key: halves(seed), counter: [site, step, 4 * purpose as u32 + direction, 0] }
    }

    /// Skips this many draws.
    #[inline(always)]
    pub fn skip(&mut self, draws: u32) {
        self.counter[3] += draws;
    }

    /// The next draw.
    #[inline(always)]
    pub fn bits(&mut self) -> [u32; 4] {
        let bits = philox(self.counter, self.key);
        self.counter[3] += 1;
        bits
    }

    /// The next draw, as two numbers that are uniform in (0, 1].
    #[inline(always)]
    pub fn uniform_pair(&mut self) -> [f64; 2] {
        let bits = self.bits();
        [uniform(bits[0], bits[1]), uniform(bits[2], bits[3])]
    }
}

/// From the top 53 bits. It is never 0, so it has a logarithm.
#[inline(always)]
fn uniform(low: u32, high: u32) -> f64 {
    let bits = u64::from(high) << 32 | u64::from(low);
    ((bits >> 11) + 1) as f64 * (f64::EPSILON / 2.0)
}
