//! Whether a source converges so slowly that `f32` would be quicker than 16 bits.

/// A source leaves 16 bits once a factor of ten in `|c - S x|` has taken this many iterations. Rounding
/// then adds a third to their number, which is more than 16 bits save.
const SLOWEST_DECADE: u64 = 2000;

#[derive(Default)]
pub(super) struct Pace {
    /// The iterations and `|c - S x|²` when its norm last fell tenfold.
    decade: Option<(u64, f64)>,
    has_been_slow: bool,
}

impl Pace {
    /// Takes `|c - S x|²` at a reliable update. It says so only once, since a source that finds no
    /// memory for `f32` goes on as it was.
    pub(super) fn has_become_slow(&mut self, iterations: u64, residual: f64) -> bool {
        match self.decade {
            Some((since, from)) if residual >= from / 100.0 => {
                let is_news = iterations - since >= SLOWEST_DECADE && !self.has_been_slow;
                self.has_been_slow |= is_news;
                is_news
            }
            _ => {
                self.decade = Some((iterations, residual));
                false
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The updates at which it is called slow, if each factor of ten takes `per_decade` iterations.
    fn slow_at(per_decade: f64) -> Vec<u64> {
        let mut pace = Pace::default();
        let residual = |iterations: u64| 0.01_f64.powf(iterations as f64 / per_decade);
        (0..30_000).step_by(64).filter(|&at| pace.has_become_slow(at, residual(at))).collect()
    }

    #[test]
    fn only_a_slow_decade_counts_and_only_once() {
        assert_eq!(slow_at(1900.0), []);
        assert_eq!(slow_at(2900.0), [2048]);
    }
}
