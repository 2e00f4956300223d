//! The parts in which a batch is smeared. No time slice sees another, so each part takes all its
//! steps in turn, and the second field that a step writes need only be as large as a part.

use std::ops::Range;

/// Sources, on time slices that are counted from each rank's first. All ranks take the same parts, so
/// that their exchanges match.
#[derive(Debug, PartialEq)]
pub(super) struct Part {
    pub(super) sources: Range<usize>,
    pub(super) slices: Range<usize>,
}

impl Part {
    /// Its slices of all its sources.
    pub(super) fn size(&self) -> usize {
        self.sources.len() * self.slices.len()
    }
}

/// The parts that cover what is `wanted`, by source and slice of the whole lattice, where a rank has
/// `local_slices`. On each rank, all of a part is wanted or none. None has a size over `most`, or 1.
pub(super) fn parts(wanted: &[Vec<bool>], local_slices: usize, most: usize) -> Vec<Part> {
    let most = most.max(1);
    let mut parts = Vec::new();
    for sources in runs(wanted).flat_map(|run| pieces(run, most)) {
        let on_each_rank =
            |t| wanted[sources.start][t..].iter().step_by(local_slices).copied().collect();
        let patterns: Vec<Vec<bool>> = (0..local_slices).map(on_each_rank).collect();
        let needed = runs(&patterns).filter(|run| patterns[run.start].contains(&true));
        let slices = needed.flat_map(|run| pieces(run, most / sources.len()));
        parts.extend(slices.map(|slices| Part { sources: sources.clone(), slices }));
    }
    parts
}

/// The places of each run of equal values.
fn runs<T: PartialEq>(values: &[T]) -> impl Iterator<Item = Range<usize>> {
    values.chunk_by(T::eq).scan(0, |end, run| {
        *end += run.len();
        Some(*end - run.len()..*end)
    })
}

fn pieces(range: Range<usize>, length: usize) -> impl Iterator<Item = Range<usize>> {
    range.clone().step_by(length).map(move |start| start..range.end.min(start + length))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sources_on_one_slice_make_one_part() {
        let wanted = vec![vec![false, false, true, false]; 12];
        assert_eq!(parts(&wanted, 4, 100), [Part { sources: 0..12, slices: 2..3 }]);
        assert_eq!(parts(&wanted, 2, 100), [Part { sources: 0..12, slices: 0..1 }]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn each_rank_smears_what_is_wanted_once(
            patterns in prop::collection::vec((prop::collection::vec(any::<bool>(), 12), 1..4_usize), 1..4),
            local_slices in prop::sample::select(vec![2, 4, 6, 12]),
            most in 0..20_usize,
        ) {
            let wanted: Vec<_> = patterns.into_iter().flat_map(|(slices, count)| vec![slices; count]).collect();
            let mut smeared = vec![vec![false; 12]; wanted.len()];
            for part in parts(&wanted, local_slices, most) {
                prop_assert!(part.size() <= most.max(1));
                let origins = (0..12).step_by(local_slices);
                for origin in origins.filter(|origin| wanted[part.sources.start][origin + part.slices.start]) {
                    for source in &mut smeared[part.sources.clone()] {
                        for slice in &mut source[origin..][part.slices.clone()] {
                            prop_assert!(!std::mem::replace(slice, true));
                        }
                    }
                }
            }
            prop_assert_eq!(smeared, wanted);
        }
    }
}
