//! The kernels that serve the ranks.

use super::{exact_sum::RoundArgs, mirror::RepeatArgs};
use crate::launch::table::table;

table! {
    /// Rounds exact sums.
    fn round_sums() -> RoundArgs {
        () => fn exact_sum::round;
    }

    /// Repeats or multiplies a rank's words, as equal ranks would.
    fn repeat_words() -> RepeatArgs {
        () => fn mirror::repeat;
    }

    /// Takes this many nanoseconds.
    fn delay() -> u64 {
        () => fn mirror::delay;
    }
}
